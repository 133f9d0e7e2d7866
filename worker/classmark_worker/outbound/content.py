"""From a URL to the HTML that a worker reads."""

import asyncio
import html

import httpx

from classmark.readers import decode_page
from classmark.server.ledger.job_spec import Fetched
from classmark_worker.outbound import parsers
from classmark_worker.outbound.http import urls
from classmark_worker.outbound.http.downloads import Downloader, Terms
from classmark_worker.outbound.http.failures import FetchError
from classmark_worker.outbound.http.robots import Robots
from classmark_worker.outbound.sandbox import ConfinedParser

_PAGES = ("text/html", "application/xhtml+xml", "")
_TEXTS = ("text/plain", "text/markdown")
_PDFS = ("application/pdf", "application/octet-stream", "binary/octet-stream")
_ACCEPT = "text/html,application/xhtml+xml,text/plain;q=0.9,application/pdf;q=0.8,*/*;q=0.1"


class PageSource:
    def __init__(self, downloader: Downloader, robots: Robots) -> None:
        self._downloader, self._pdfs = downloader, ConfinedParser("PDF", parsers.pdf)
        self._terms = Terms({"Accept": _ACCEPT}, admit=robots.admit, check=_check_type)

    async def fetch(self, address: str) -> Fetched:
        try:
            url = urls.parse(address)
            response, body = await self._downloader.get(url, self._terms)
            page = await self._as_html(response, body)
        except FetchError as error:
            return Fetched(error=error.failure)
        return Fetched(page, None if response.url == url else str(response.url))

    async def _as_html(self, response: httpx.Response, body: bytes) -> str:
        kind = _media_type(response)
        if body.startswith(b"%PDF-"):
            return _page_of(await self._pdfs.parse(body))
        if kind in _PDFS:
            raise _unsupported(f"{kind}, but holds no PDF")
        text = await asyncio.to_thread(decode_page, body, response.charset_encoding)
        return _page_of(text) if kind in _TEXTS else text


def _media_type(response: httpx.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].partition(",")[0].strip().lower()


def _check_type(response: httpx.Response) -> None:
    if (kind := _media_type(response)) not in (*_PAGES, *_TEXTS, *_PDFS):
        raise _unsupported(ascii(kind[:80]))


def _unsupported(what: str) -> FetchError:
    return FetchError("unsupported_type", f"The answer is {what}. Only HTML, plain text and PDF are read.")


def _page_of(text: str) -> str:
    """One block, so that the extractor takes none of it for a menu."""
    return f"<article><pre>{html.escape(text, quote=False)}</pre></article>"
