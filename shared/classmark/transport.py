"""HTTP calls to the service: typed answers, errors as exceptions, and patience with a busy service."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx
import msgspec

from classmark import intake, limits
from classmark.errors import ClassmarkError, Invalid, Unavailable, error_for
from classmark.messages.base import Problem

T = TypeVar("T")


class Transport:
    def __init__(
        self, url: str, key: str, patience: float, on_wait: Callable[[ClassmarkError], None] | None
    ) -> None:
        self.url, self.patience, self.on_wait = url.rstrip("/"), patience, on_wait
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={b"Authorization": f"Bearer {key}".encode(), b"Content-Type": b"application/json"},
                timeout=httpx.Timeout(limits.WAIT_SECONDS + 60, connect=5),
                verify=self.url.startswith(
                    "https:"
                ),  # loading the authorities takes 20 ms that http never uses
                trust_env=httpx.URL(self.url).host
                not in ("127.0.0.1", "localhost", "::1"),  # no proxy for those
            )
        except httpx.InvalidURL as error:
            raise Invalid("invalid_environment", f"{url!r} is not the URL of a service: {error}.") from None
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
        """Waits for as long as the service says 429, and for `patience` seconds while it is away."""
        content = None if body is None else intake.encode(body)
        given = {name: value for name, value in (query or {}).items() if value is not None}
        deadline = time.monotonic() + self.patience
        while True:
            try:
                response = self._http.request(method, path, content=content, params=given, headers=headers)
            except httpx.TransportError as cause:
                error: ClassmarkError = Unavailable(
                    "unreachable", f"No service answers at {self.url}: {cause}."
                )
            else:
                self._reached = True
                if response.is_success:
                    return self._decode(response, answer)
                problem = self._decode(response, Problem) if response.status_code not in (502, 504) else None
                error = (
                    error_for(problem.status, problem.code, problem.detail)
                    if problem
                    else Unavailable("unreachable", f"{self.url} answered {response.status_code}.")
                )
            if error.status == 429:
                deadline = time.monotonic() + self.patience
            if error.status not in (429, 503) or not self._reached or time.monotonic() >= deadline:
                raise error
            if self.on_wait:
                self.on_wait(error)
            time.sleep(0.5)

    def _decode(self, response: httpx.Response, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except msgspec.DecodeError as error:
            detail = f"{self.url} answered {response.status_code}, but not as classmark does: {error}."
            raise error_for(max(response.status_code, 400), "unexpected_answer", detail) from None
