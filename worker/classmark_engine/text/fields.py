"""The parts of a document that a model reads."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from classmark_engine.page import Content

MAX_CHARACTERS = 20_000
"""How much of a field is read, which bounds the time and memory that one document can take."""


def body(document: Content) -> str:
    """What a page and a plain text have in common: the title, description and main text."""
    if not isinstance(document, str):
        parts = (document.title, document.description, document.text or document.rest)
        document = "\n".join(filter(None, parts))
    return document[:MAX_CHARACTERS]


def hashes_of(documents: Sequence[Content]) -> NDArray[np.uint64]:
    """Equal for documents with the same body."""
    texts = (body(document).encode(errors="replace") for document in documents)
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64)
