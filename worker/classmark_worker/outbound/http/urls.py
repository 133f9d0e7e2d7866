"""Checking a URL, and naming its host."""

import re

import httpx

from classmark_worker.outbound.http.failures import FetchError

LONGEST_URL = 8000
_HOST = re.compile(r"\w+://(?:[^/?#]*@)?([^/?#\s]{0,260})")


def parse(text: str, base: httpx.URL | None = None) -> httpx.URL:
    if len(text) > LONGEST_URL:
        raise FetchError("invalid_url", f"A URL holds at most {LONGEST_URL:,} characters.")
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
    """For sorting a queue: twenty times as fast as `parse`, and it takes any text."""
    found = _HOST.match(text)
    return found[1].lower() if found else ""
