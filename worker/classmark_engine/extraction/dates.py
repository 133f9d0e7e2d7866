"""Finds the publication date that a page states in its metadata."""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from classmark_engine.extraction.outline import Outline

_META_NAMES = (
    "article:published_time", "og:article:published_time", "og:published_time", "datepublished",
    "parsely-pub-date", "sailthru.date", "dcterms.issued", "dc.date.issued", "pubdate", "publishdate",
    "publish-date", "dc.date", "date",
)  # fmt: skip
_JSON_LD = re.compile(r'"datePublished"\s*:\s*"([^"]{8,40})"')
_FIRST_YEAR = 1971  # templates print year 1 or 1970 for a date that is not set


def publication_time(outline: Outline) -> float | None:
    """Return the page's first ISO 8601 publication date, in Unix seconds. The default zone is UTC."""
    for stated in _stated_dates(outline):
        with contextlib.suppress(ValueError, OverflowError):
            parsed = datetime.fromisoformat(stated.strip())
            if parsed.year >= _FIRST_YEAR:
                return parsed.replace(microsecond=0, tzinfo=parsed.tzinfo or UTC).astimezone(UTC).timestamp()
    return None


def _stated_dates(outline: Outline) -> Iterator[str]:
    """Yield what Open Graph and other meta tags, JSON-LD and microdata say, in that order."""
    yield from (outline.meta[name] for name in _META_NAMES if name in outline.meta)
    for script in outline.json_ld:
        yield from _JSON_LD.findall(script)
    for attributes in outline.attributes:
        if attributes.get("itemprop") == "datePublished":
            yield attributes.get("content") or attributes.get("datetime", "")
