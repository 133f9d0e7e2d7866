"""Reads the values in a document's metadata, in a form that does not depend on the file they came from."""

import contextlib
import math
import unicodedata
from typing import Any

import msgspec

from classmark_engine.page import Content

Value = str | float

_MAX_EXACT = 2**53  # a longer number is an identifier, which a float would round


def read_metadata(document: Content) -> dict[str, Any]:
    """Return a document's metadata, or an empty dict if it has none or it is not a JSON object."""
    metadata = None if isinstance(document, str) else msgspec.json.decode(document.metadata or "null")
    return metadata if isinstance(metadata, dict) else {}


def normalize_values(found: Any) -> list[Value]:
    """Return a value, or each item of a list, as a number or as folded text. Others are left out.

    A table's cells arrive as text, so `"3"` equals `3`, and `"TRUE"` equals `true`.
    """
    items = found if isinstance(found, list) else [found]
    texts = (fold_text(str(item)) for item in items if isinstance(item, str | int | float))
    return [_as_number(text) for text in texts if text]


def fold_text(text: str) -> str:
    """Return a text in Unicode NFKC, case-folded, and with single spaces between its words."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _as_number(text: str) -> Value:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)) and abs(number) < _MAX_EXACT and "_" not in text:
            return number
    return text
