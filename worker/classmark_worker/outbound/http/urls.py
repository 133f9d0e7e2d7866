"""Parses and validates the URLs to fetch."""

import re

import httpx

from classmark_worker.outbound.http.failures import FetchError

MAX_URL_CHARACTERS = 8000
_HOST = re.compile(r"\w+://(?:[^/?#]*@)?([^/?#\s]{0,260})")


def parse(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Parse an http or https URL, relative to `base` if given. Raise FetchError for any other."""
    if len(text) > MAX_URL_CHARACTERS:
        raise FetchError("invalid_url", f"A URL holds at most {MAX_URL_CHARACTERS:,} characters.")
    try:
        url = base.join(text) if base else httpx.URL(text)
        host = url.host  # reading it decodes an international name, which can fail
    except (httpx.InvalidURL, ValueError):
        raise FetchError("invalid_url", "The URL is malformed.") from None
    if url.scheme not in ("http", "https"):
        raise FetchError("unsupported_scheme", "Only a URL that starts with http:// or https:// is fetched.")
    if not host or "%" in host or not 0 <= (url.port or 0) < 1 << 16:
        raise FetchError("invalid_url", "The URL has no valid host and port.")
    return url


def host_of(text: str) -> str:
    """Return a URL's host and port without validating it.

    It is twenty times as fast as `parse`, which matters when a large queue is sorted by host.
    """
    found = _HOST.match(text)
    return found[1].lower() if found else ""
