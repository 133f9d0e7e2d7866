"""Downloads, caches and obeys each site's robots.txt, as RFC 9309 describes."""

import asyncio
import weakref
from collections.abc import MutableMapping
from typing import NamedTuple

import httpx
from cachetools import TLRUCache
from protego import Protego

from classmark.messages.jobs import Failure
from classmark_worker.outbound.http.downloads import Downloader, DownloadOptions
from classmark_worker.outbound.http.exchange import PRODUCT
from classmark_worker.outbound.http.failures import FetchError

MAX_CRAWL_DELAY_SECONDS = 10
CACHE_SECONDS = 3600
CACHE_FAILURE_SECONDS = 30  # long enough that the queue for a dead host fails at once
CACHE_BYTES = 4 << 20  # of text; parsed rules take some twenty times as much

_DOWNLOAD_OPTIONS = DownloadOptions(seconds=15, max_bytes=500 << 10, truncate=True)
_ENTRY_BYTES = 200


class Rules(NamedTuple):
    """A site's parsed robots.txt, or the failure that blocks the whole site, with its size in the cache."""

    parsed: Protego | Failure
    size: int = _ENTRY_BYTES


def _expiry(_: str, rules: Rules, now: float) -> float:
    return now + (CACHE_FAILURE_SECONDS if isinstance(rules.parsed, Failure) else CACHE_SECONDS)


def new_cache() -> MutableMapping[str, Rules]:
    """Return an empty cache of rules, keyed by the URL of their robots.txt."""
    return TLRUCache(CACHE_BYTES, _expiry, getsizeof=lambda rules: rules.size)


class Robots:
    """Checks URLs against robots.txt, which it downloads once for each site."""

    def __init__(self, downloader: Downloader, cache: MutableMapping[str, Rules]) -> None:
        self._downloader, self._cache = downloader, cache
        self._site_locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def admit(self, url: httpx.URL) -> float:
        """Return the site's crawl delay in seconds. Raise FetchError if the URL may not be fetched."""
        robots_url = f"{url.scheme}://{url.netloc.decode()}/robots.txt"
        async with self._site_locks.setdefault(robots_url, asyncio.Lock()):
            if not (rules := self._cache.get(robots_url)):
                rules = self._cache[robots_url] = await self._download(robots_url)
        parsed = rules.parsed
        if isinstance(parsed, Failure):
            raise FetchError(parsed.code, parsed.message, retryable=parsed.retryable)
        if not parsed.can_fetch(str(url.copy_with(userinfo=b"", fragment=None)), PRODUCT):
            raise FetchError("robots_disallowed", f"The site's robots.txt bars {PRODUCT} from this page.")
        delay = parsed.crawl_delay(PRODUCT) or 0
        return min(delay, MAX_CRAWL_DELAY_SECONDS) if delay > 0 else 0

    async def _download(self, robots_url: str) -> Rules:
        body = b""
        try:
            _, body = await self._downloader.get(httpx.URL(robots_url), _DOWNLOAD_OPTIONS)
        except FetchError as error:
            if failure := _blocking_failure(error.failure):
                return Rules(failure)
        if len(body) > _DOWNLOAD_OPTIONS.max_bytes:
            body = body.rpartition(b"\n")[0]  # half a rule would match more than the whole one
        parsed = await asyncio.to_thread(Protego.parse, body.decode("utf-8-sig", "replace"))
        return Rules(parsed, _ENTRY_BYTES + len(body))


def _blocking_failure(failure: Failure) -> Failure | None:
    """Given why robots.txt did not load, return the error for all the site's URLs, or None to allow them.

    A permanent HTTP error, such as 404, or a redirect loop counts as having no robots.txt.
    """
    if failure.code == "http_status" and failure.retryable:
        return Failure("robots_unavailable", f"The site's robots.txt cannot be read. {failure.message}", True)
    return None if failure.code in ("http_status", "redirect_loop") else failure
