"""Getting a URL politely: taking turns at its host, following redirects, and trying again."""

import asyncio
import contextlib
import time
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx

from classmark import limits
from classmark.server.ledger import rate_limits
from classmark.server.ledger.connection import Link
from classmark_worker.outbound.http import exchange, urls
from classmark_worker.outbound.http.failures import FetchError, status_error
from classmark_worker.outbound.storage import Permit, patiently

HOST_REQUESTS = 4  # at a time
HOST_GAP_SECONDS = 0.05
LONGEST_WAIT_SECONDS = 120  # for a host that has asked for a pause
MOST_REDIRECTS = 10


@dataclass(frozen=True)
class Terms:
    headers: Mapping[str, str] = field(default_factory=dict)
    attempts: int = 3
    seconds: float = 30  # for all attempts and redirects; waiting for a turn does not count
    most_bytes: int = limits.DOCUMENT_BYTES
    truncate: bool = False  # in place of refusing a larger body
    # Both may raise FetchError. The first is asked before each request, and gives the host's own gap.
    admit: Callable[[httpx.URL], Awaitable[float]] | None = None
    check: Callable[[httpx.Response], None] | None = None  # before a body is read


class Download(NamedTuple):
    response: httpx.Response
    body: bytes


class Downloader:
    def __init__(self, link: Link, pool: exchange.Pool) -> None:
        self._link, self._pool = link, pool
        self._queues: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def get(self, url: httpx.URL, terms: Terms) -> Download:
        """A 2xx or 304 answer; anything else raises FetchError."""
        cookies = httpx.Cookies()  # some sites redirect until they get their cookie back
        seconds, attempt, redirects = terms.seconds, 1, 0
        while True:
            gap = await terms.admit(url) if terms.admit else 0
            limit = _host_limit(url, gap)
            request = httpx.Request("GET", url, headers={"Accept-Encoding": "gzip", **terms.headers})
            cookies.set_cookie_header(request)
            async with self._turn(limit):
                started = time.monotonic()
                outcome = await self._try(request, terms, seconds, limit)
                seconds -= time.monotonic() - started
            if isinstance(outcome, FetchError):
                pause = max(2 ** (attempt - 1), outcome.retry_after)
                spent = attempt == terms.attempts or seconds <= 0 or pause > LONGEST_WAIT_SECONDS
                if spent or not outcome.failure.retryable:
                    raise outcome
                await asyncio.sleep(pause)
                attempt += 1
            elif not outcome.response.has_redirect_location:
                return outcome
            elif redirects == MOST_REDIRECTS:
                raise FetchError("redirect_loop", f"It still redirects after {MOST_REDIRECTS} redirects.")
            else:
                cookies.extract_cookies(outcome.response)
                url, redirects = urls.parse(outcome.response.headers["location"], url), redirects + 1

    @contextlib.asynccontextmanager
    async def _turn(self, limit: rate_limits.Limit) -> AsyncIterator[None]:
        permit = Permit(self._link, limit)
        async with self._queues.setdefault(limit.name, asyncio.Lock()):  # only the first in line asks Redis
            while wait := await permit.request():
                if wait > LONGEST_WAIT_SECONDS:
                    message = f"The host has asked not to be called for another {wait:.0f} seconds."
                    raise FetchError("rate_limited", message, retryable=True)
                await asyncio.sleep(wait)
        async with permit.held():
            yield

    async def _try(
        self, request: httpx.Request, terms: Terms, seconds: float, limit: rate_limits.Limit
    ) -> Download | FetchError:
        try:
            async with exchange.send(self._pool, request, seconds) as response:
                return Download(response, await _body(response, terms))
        except FetchError as error:
            if error.retry_after:
                await patiently(rate_limits.pause, self._link, limit, error.retry_after)
            return error


def _host_limit(url: httpx.URL, gap: float) -> rate_limits.Limit:
    return rate_limits.Limit(f"host:{url.netloc.decode()}", HOST_REQUESTS, max(gap, HOST_GAP_SECONDS))


async def _body(response: httpx.Response, terms: Terms) -> bytes:
    unchanged = response.status_code == 304 and any(name.startswith("If-") for name in terms.headers)
    if response.has_redirect_location or unchanged:
        return b""
    if not response.is_success:
        raise status_error(response)
    if terms.check:
        terms.check(response)
    if terms.truncate:
        return await exchange.read_body(response, terms.most_bytes)
    # h11 has checked that a Content-Length is a number.
    if int(response.headers.get("content-length", 0)) <= terms.most_bytes:
        body = await exchange.read_body(response, terms.most_bytes)
        if len(body) <= terms.most_bytes:
            return body
    raise FetchError("page_too_large", f"The answer is over the limit of {terms.most_bytes:,} bytes.")
