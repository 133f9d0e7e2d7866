"""The text of a document that a model reads, and its hash."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from classmark_engine.page import Content

MAX_CHARACTERS = 20_000
"""How much of a field is read, which bounds the time and memory that one document can take."""


def body(document: Content) -> str:
    """Return a plain text, or a page's title, description and main text, cut to `MAX_CHARACTERS`."""
    if not isinstance(document, str):
        parts = (document.title, document.description, document.text or document.rest)
        document = "\n".join(filter(None, parts))
    return document[:MAX_CHARACTERS]


def bodies(documents: Sequence[Content]) -> list[str]:
    """Return the `body` of each document, skipping the call for short plain texts to save time."""
    return [one if isinstance(one, str) and len(one) <= MAX_CHARACTERS else body(one) for one in documents]


def content_hashes(documents: Sequence[Content]) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each document's `body`."""
    texts = (text.encode(errors="replace") for text in bodies(documents))
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64)
