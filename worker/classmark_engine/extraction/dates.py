"""Finds the publication date that a page states in its metadata."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone

from dateutil import parser

from classmark_engine.extraction.outline import Outline

_META_NAMES = (
    "article:published_time", "og:article:published_time", "og:published_time", "datepublished",
    "parsely-pub-date", "sailthru.date", "dcterms.issued", "dc.date.issued", "pubdate", "publishdate",
    "publish-date", "citation_publication_date", "citation_date", "dc.date", "date",
)  # fmt: skip
_JSON_LD = re.compile(r'"datePublished"\s*:\s*("[^"]{8,64}")')
_FIRST_YEAR = 1971  # templates print year 1 or 1970 for a date that is not set
_MAX_TRIED, _MAX_LENGTH = 20, 64
_UNIX_TIME = re.compile(r"1\d{9}(?:\d{3})?")  # in seconds or milliseconds
_YEAR = re.compile(r"\d{4}")
_DOTTED = re.compile(r"^(\d\d?)\. ?(\d\d?)\. ?(\d{4})")  # with dots, the day is always first
_EAST_ASIAN = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]")


def publication_time(outline: Outline) -> float | None:
    """Return the first unambiguous publication date in the page's metadata, in Unix seconds, or None.

    A date without a time zone is taken as UTC.
    """
    for stated in itertools.islice(_stated_dates(outline), _MAX_TRIED):
        with contextlib.suppress(ValueError, ArithmeticError):
            parsed = _parse(stated.strip()[:_MAX_LENGTH])
            if parsed and parsed.year >= _FIRST_YEAR:
                return parsed.replace(microsecond=0, tzinfo=parsed.tzinfo or UTC).astimezone(UTC).timestamp()
    return None


def _parse(text: str) -> datetime | None:
    """Parse a date. Return None if it lacks a year, month or day, or is ambiguous, as 05/02/2019 is."""
    if _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _DOTTED.sub(r"\3-\2-\1", _EAST_ASIAN.sub(r"\1-\2-\3 ", text))
    if not (year := _YEAR.search(text)):
        return None
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first and year.start() > 0, tzinfos=_zone)
        for default, day_first in ((datetime(1, 1, 1), False), (datetime(4, 3, 2), True))
    )
    return one if one == other else None


def _zone(_name: str | None, offset: int | None) -> timezone:
    """Return a stated offset's zone. A name alone counts as UTC, since CST and others are ambiguous."""
    return timezone(timedelta(seconds=offset or 0))


def _stated_dates(outline: Outline) -> Iterator[str]:
    """Yield what Open Graph and other meta tags, JSON-LD and microdata say, in that order."""
    yield from (outline.meta[name] for name in _META_NAMES if name in outline.meta)
    for script in outline.json_ld:
        for quoted in _JSON_LD.findall(script):
            with contextlib.suppress(ValueError):
                yield json.loads(quoted)  # some sites escape the plus sign or the slashes
    elements = outline.having("itemprop")
    elements = elements[[name == "datePublished" for name in outline.values("itemprop", elements)]]
    for pair in zip(outline.values("content", elements), outline.values("datetime", elements), strict=True):
        yield pair[0] or pair[1]
