"""Sends the client's HTTP requests, decodes the answers, and retries while the service is busy or away."""

import contextlib
import secrets
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import httpx
import msgspec

from classmark import limits
from classmark.errors import ClassmarkError, Invalid, Unavailable, error_for
from classmark.messages import validation
from classmark.messages.base import Problem

T = TypeVar("T")
_FILE_TIMEOUT = httpx.Timeout(15 * 60, connect=5)  # the service packs or checks a model before it answers


class Transport:
    """A connection pool to one service. `on_wait` is called with the error before each retry."""

    def __init__(
        self, url: str, key: str, patience: float, on_wait: Callable[[ClassmarkError], None] | None
    ) -> None:
        self.url, self.patience, self.on_wait = url.rstrip("/"), patience, on_wait
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise Invalid("invalid_environment", f"{url!r} is not the URL of a service: {error}.") from None
        self._http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {key}".encode(), b"Content-Type": b"application/json"},
            timeout=httpx.Timeout(limits.WAIT_SECONDS + 60, connect=5),
            verify=address.scheme != "http",  # loading the CA certificates takes 20 ms
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),  # loopback needs no proxy
        )
        self._reached = False

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        answer: type[T],
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> T:
        """Send a request and return its answer, decoded as the type `answer`.

        A 429 is retried without end. An outage is retried for `patience` seconds, but only if the service has
        been reached before, so that a wrong address fails at once. Other errors are raised.
        """
        content = None if body is None else validation.encode(body)
        given = {name: value for name, value in (query or {}).items() if value is not None}
        response = self._retry(
            lambda: self._http.request(method, path, content=content, params=given, headers=headers)
        )
        return self._decode(response, answer)

    def upload(self, answer: type[T], path: str, file: Path) -> T:
        """Post a file without holding it in memory, and return the decoded answer. It retries like `call`."""
        headers = {"Content-Type": f"multipart/form-data; boundary={secrets.token_hex(16)}"}
        with file.open("rb") as opened:
            files = {"file": (file.name, opened)}
            response = self._retry(
                lambda: self._http.post(path, files=files, headers=headers, timeout=_FILE_TIMEOUT)
            )
        return self._decode(response, answer)

    def download(self, path: str, file: Path) -> None:
        """Save an answer as a file, which is replaced only once all has arrived. It retries like `call`."""
        partial = file.with_name(f".{file.name}.{secrets.token_hex(4)}")

        def send() -> httpx.Response:
            with (
                partial.open("wb") as opened,
                self._http.stream("GET", path, timeout=_FILE_TIMEOUT) as response,
            ):
                if response.is_success:
                    opened.writelines(response.iter_bytes())
                else:
                    response.read()
            return response

        try:
            self._retry(send)
            partial.replace(file)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()

    def _retry(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        """Call `send` until it succeeds, and raise any error that a retry cannot fix.

        A 429 is retried for as long as it lasts, and a 503 or a lost connection for `patience` seconds. If
        the service has never answered, nothing is retried.
        """
        deadline = time.monotonic() + self.patience
        while True:
            try:
                response = send()
            except httpx.TransportError as cause:
                error: ClassmarkError = Unavailable(
                    "unreachable", f"No service answers at {self.url}: {cause}."
                )
            else:
                self._reached = True
                if response.is_success:
                    return response
                error = self._error_from(response)
            if error.status == 429:
                deadline = time.monotonic() + self.patience
            if error.status not in (429, 503) or not self._reached or time.monotonic() >= deadline:
                raise error
            if self.on_wait:
                self.on_wait(error)
            time.sleep(0.5)

    def _error_from(self, response: httpx.Response) -> ClassmarkError:
        from_service = response.headers.get("content-type") == "application/problem+json"
        if response.status_code in (502, 503, 504) and not from_service:  # a proxy, while the service is away
            return Unavailable("unreachable", f"{self.url} answered {response.status_code}.")
        problem = self._decode(response, Problem)
        return error_for(problem.status, problem.code, problem.detail, problem.field)

    def _decode(self, response: httpx.Response, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except msgspec.DecodeError as error:
            detail = f"{self.url} answered {response.status_code}, but not as classmark does: {error}."
            raise error_for(max(response.status_code, 400), "unexpected_answer", detail) from None
