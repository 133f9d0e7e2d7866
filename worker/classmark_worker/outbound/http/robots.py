"""robots.txt, as RFC 9309 has it."""

import asyncio
import weakref
from collections.abc import MutableMapping
from typing import NamedTuple

import httpx
from cachetools import TLRUCache
from protego import Protego

from classmark.messages.jobs import Failure
from classmark_worker.outbound.http.downloads import Downloader, Terms
from classmark_worker.outbound.http.exchange import PRODUCT
from classmark_worker.outbound.http.failures import FetchError

LONGEST_DELAY_SECONDS = 10
KEEP_SECONDS = 3600
KEEP_FAILURE_SECONDS = 30  # long enough that the queue for a dead host fails at once
CACHE_BYTES = 4 << 20  # of text; parsed rules take some twenty times as much

_TERMS = Terms(seconds=15, most_bytes=500 << 10, truncate=True)
_ENTRY_BYTES = 200


class Rules(NamedTuple):
    verdict: Protego | Failure
    size: int = _ENTRY_BYTES


def _expiry(_: str, rules: Rules, now: float) -> float:
    return now + (KEEP_FAILURE_SECONDS if isinstance(rules.verdict, Failure) else KEEP_SECONDS)


def new_cache() -> MutableMapping[str, Rules]:
    """Rules by their file's URL."""
    return TLRUCache(CACHE_BYTES, _expiry, getsizeof=lambda rules: rules.size)


class Robots:
    def __init__(self, downloader: Downloader, cache: MutableMapping[str, Rules]) -> None:
        self._downloader, self._cache = downloader, cache
        self._asking: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def admit(self, url: httpx.URL) -> float:
        """The seconds that the host wants between requests. Raises FetchError if the URL is barred."""
        place = f"{url.scheme}://{url.netloc.decode()}/robots.txt"
        async with self._asking.setdefault(place, asyncio.Lock()):
            if not (rules := self._cache.get(place)):
                rules = self._cache[place] = await self._download(place)
        verdict = rules.verdict
        if isinstance(verdict, Failure):
            raise FetchError(verdict.code, verdict.message, retryable=verdict.retryable)
        if not verdict.can_fetch(str(url.copy_with(userinfo=b"", fragment=None)), PRODUCT):
            raise FetchError("robots_disallowed", f"The site's robots.txt bars {PRODUCT} from this page.")
        delay = verdict.crawl_delay(PRODUCT) or 0
        return min(delay, LONGEST_DELAY_SECONDS) if delay > 0 else 0

    async def _download(self, place: str) -> Rules:
        body = b""
        try:
            _, body = await self._downloader.get(httpx.URL(place), _TERMS)
        except FetchError as error:
            if failure := _barring(error.failure):
                return Rules(failure)
        if len(body) > _TERMS.most_bytes:
            body = body.rpartition(b"\n")[0]  # half a rule would match more than the whole one
        parsed = await asyncio.to_thread(Protego.parse, body.decode("utf-8-sig", "replace"))
        return Rules(parsed, _ENTRY_BYTES + len(body))


def _barring(failure: Failure) -> Failure | None:
    """A site with no robots.txt allows everything; one that cannot say allows nothing."""
    if failure.code == "http_status" and failure.retryable:
        return Failure("robots_unavailable", f"The site's robots.txt cannot be read. {failure.message}", True)
    return None if failure.code in ("http_status", "redirect_loop") else failure
