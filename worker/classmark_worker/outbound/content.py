"""Fetches a URL's page, text or PDF, and returns it as HTML for a worker to read."""

import asyncio
import html

import httpx

from classmark.readers import decode_page
from classmark.server.ledger.job_spec import FetchedPage
from classmark_worker.outbound import parsers
from classmark_worker.outbound.http import urls
from classmark_worker.outbound.http.downloads import Downloader, DownloadOptions
from classmark_worker.outbound.http.failures import FetchError
from classmark_worker.outbound.http.robots import Robots
from classmark_worker.outbound.sandbox import SandboxedParser

_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
_TEXT_TYPES = ("text/plain", "text/markdown")
_PDF_TYPES = ("application/pdf", "application/octet-stream", "binary/octet-stream")
_ACCEPT = "text/html,application/xhtml+xml,text/plain;q=0.9,application/pdf;q=0.8,*/*;q=0.1"


class PageFetcher:
    """Fetches the URLs of documents, obeying robots.txt."""

    def __init__(self, downloader: Downloader, robots: Robots) -> None:
        self._downloader, self._pdfs = downloader, SandboxedParser("PDF", parsers.pdf)
        self._options = DownloadOptions({"Accept": _ACCEPT}, admit=robots.admit, check=_check_type)

    async def fetch(self, address: str) -> FetchedPage:
        """Return the URL's content as HTML. A failure is returned too, and not raised."""
        try:
            url = urls.parse(address)
            response, body = await self._downloader.get(url, self._options)
            page = await self._as_html(response, body)
        except FetchError as error:
            return FetchedPage(error=error.failure)
        return FetchedPage(page, None if response.url == url else str(response.url))

    async def _as_html(self, response: httpx.Response, body: bytes) -> str:
        media_type = _media_type(response)
        if body.startswith(b"%PDF-"):
            return _text_as_html(await self._pdfs.parse(body))
        if media_type in _PDF_TYPES:
            raise _unsupported(f"{media_type}, but holds no PDF")
        text = await asyncio.to_thread(decode_page, body, response.charset_encoding)
        return _text_as_html(text) if media_type in _TEXT_TYPES else text


def _media_type(response: httpx.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].partition(",")[0].strip().lower()


def _check_type(response: httpx.Response) -> None:
    if (media_type := _media_type(response)) not in (*_HTML_TYPES, *_TEXT_TYPES, *_PDF_TYPES):
        raise _unsupported(ascii(media_type[:80]))


def _unsupported(what: str) -> FetchError:
    return FetchError("unsupported_type", f"The answer is {what}. Only HTML, plain text and PDF are read.")


def _text_as_html(text: str) -> str:
    """Wrap plain text in a single HTML block, so that extraction takes none of it for a menu."""
    return f"<article><pre>{html.escape(text, quote=False)}</pre></article>"
