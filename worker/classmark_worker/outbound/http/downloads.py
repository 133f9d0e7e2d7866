"""Downloads a URL within its host's rate limit, following redirects and retrying failures."""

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
from classmark.server.ledger.connection import LedgerConnection
from classmark_worker.outbound.http import exchange, urls
from classmark_worker.outbound.http.failures import FetchError, status_error
from classmark_worker.outbound.storage import RateLimitSlot, retry_through_outages

HOST_REQUESTS = 4  # at a time
HOST_GAP_SECONDS = 0.05
MAX_PAUSE_SECONDS = 120  # for a host that has asked for a pause
MAX_REDIRECTS = 10


@dataclass(frozen=True)
class DownloadOptions:
    """The headers, limits and checks of one download."""

    headers: Mapping[str, str] = field(default_factory=dict)
    attempts: int = 3
    seconds: float = 30  # for all attempts and redirects; waiting for the rate limit does not count
    max_bytes: int = limits.DOCUMENT_BYTES
    truncate: bool = False  # cut a larger body off, in place of refusing it
    # Both may raise FetchError. `admit` is called before each request, and returns the site's crawl delay.
    admit: Callable[[httpx.URL], Awaitable[float]] | None = None
    check: Callable[[httpx.Response], None] | None = None  # before a body is read


class Download(NamedTuple):
    """A response and its decoded body."""

    response: httpx.Response
    body: bytes


class Downloader:
    """Downloads URLs. Each host's rate limit is shared with the other fetchers through Redis."""

    def __init__(self, ledger: LedgerConnection, pool: exchange.Pool) -> None:
        self._ledger, self._pool = ledger, pool
        self._host_locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def get(self, url: httpx.URL, options: DownloadOptions) -> Download:
        """Download a URL and return its 2xx or 304 response. Raise FetchError for anything else."""
        cookies = httpx.Cookies()  # some sites redirect until they get their cookie back
        seconds, attempt, redirects = options.seconds, 1, 0
        while True:
            gap = await options.admit(url) if options.admit else 0
            limit = _host_rate_limit(url, gap)
            request = httpx.Request("GET", url, headers={"Accept-Encoding": "gzip", **options.headers})
            cookies.set_cookie_header(request)
            async with self._rate_limited(limit):
                started = time.monotonic()
                outcome = await self._request_once(request, options, seconds, limit)
                seconds -= time.monotonic() - started
            if isinstance(outcome, FetchError):
                pause = max(2 ** (attempt - 1), outcome.retry_after)
                exhausted = attempt == options.attempts or seconds <= 0 or pause > MAX_PAUSE_SECONDS
                if exhausted or not outcome.failure.retryable:
                    raise outcome
                await asyncio.sleep(pause)
                attempt += 1
            elif not outcome.response.has_redirect_location:
                return outcome
            elif redirects == MAX_REDIRECTS:
                raise FetchError("redirect_loop", f"It still redirects after {MAX_REDIRECTS} redirects.")
            else:
                cookies.extract_cookies(outcome.response)
                url, redirects = urls.parse(outcome.response.headers["location"], url), redirects + 1

    @contextlib.asynccontextmanager
    async def _rate_limited(self, limit: rate_limits.RateLimit) -> AsyncIterator[None]:
        """Wait until the host's rate limit allows a request, and hold that slot during the block."""
        permit = RateLimitSlot(self._ledger, limit)
        # Of the requests that wait for one host, only the first polls Redis.
        async with self._host_locks.setdefault(limit.name, asyncio.Lock()):
            while wait := await permit.request():
                if wait > MAX_PAUSE_SECONDS:
                    message = f"The host has asked not to be called for another {wait:.0f} seconds."
                    raise FetchError("rate_limited", message, retryable=True)
                await asyncio.sleep(wait)
        async with permit.held():
            yield

    async def _request_once(
        self, request: httpx.Request, options: DownloadOptions, seconds: float, limit: rate_limits.RateLimit
    ) -> Download | FetchError:
        """Make one request. If the answer has Retry-After, pause the whole host."""
        try:
            async with exchange.send(self._pool, request, seconds) as response:
                return Download(response, await _read_checked_body(response, options))
        except FetchError as error:
            if error.retry_after:
                await retry_through_outages(rate_limits.pause, self._ledger, limit, error.retry_after)
            return error


def _host_rate_limit(url: httpx.URL, gap: float) -> rate_limits.RateLimit:
    return rate_limits.RateLimit(f"host:{url.netloc.decode()}", HOST_REQUESTS, max(gap, HOST_GAP_SECONDS))


async def _read_checked_body(response: httpx.Response, options: DownloadOptions) -> bytes:
    """Read the body of a successful response. A redirect's or a 304's is not read."""
    unchanged = response.status_code == 304 and any(name.startswith("If-") for name in options.headers)
    if response.has_redirect_location or unchanged:
        return b""
    if not response.is_success:
        raise status_error(response)
    if options.check:
        options.check(response)
    if options.truncate:
        return await exchange.read_body(response, options.max_bytes)
    # h11 has checked that a Content-Length is a number.
    if int(response.headers.get("content-length", 0)) <= options.max_bytes:
        body = await exchange.read_body(response, options.max_bytes)
        if len(body) <= options.max_bytes:
            return body
    raise FetchError("page_too_large", f"The answer is over the limit of {options.max_bytes:,} bytes.")
