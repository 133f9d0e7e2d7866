"""Takes a project's stop words out of documents, so that no pair or run of characters holds them either."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from classmark_engine.compiled import compiled
from classmark_engine.page import Content
from classmark_engine.text.fields import MAX_CHARACTERS
from classmark_engine.text.stop_words import listed_keys, subject_terms
from classmark_engine.text.tokenizer import Keys, batches
from classmark_engine.text.vocabulary import Vocabulary

_FIELDS = ("text", "title", "description", "headings", "rest", "url")
_SPACE = ord(" ")
_ERASED = 0xFF  # no UTF-8 has this byte, so decoding drops it


class StopWords:
    def __init__(self, entries: Sequence[str]) -> None:
        self._vocabulary = Vocabulary.of(np.unique(listed_keys(" ".join(entries).split())))

    def removed(self, documents: Sequence[Content]) -> list[Content]:
        found: list[Content] = []
        for _, batch in batches(documents):
            texts = iter(self._erased([text[:MAX_CHARACTERS] for one in batch for text in _texts(one)]))
            found += [
                next(texts)
                if isinstance(one, str)
                else replace(one, **{name: next(texts) for name in _FIELDS})
                for one in batch
            ]
        return found

    def _erased(self, texts: Sequence[str]) -> list[str]:
        terms = subject_terms(texts)
        source, stopped = bytearray(terms.source), np.flatnonzero(self._vocabulary.columns(terms.keys))
        _erase(np.frombuffer(source, np.uint8), terms.starts[stopped], terms.ends[stopped])
        kept, start = [], 0
        for text in texts:  # each is followed by a space
            end = start + len(text.encode(errors="replace"))
            kept.append(source[start:end].decode(errors="ignore"))
            start = end + 1
        return kept


def _texts(document: Content) -> list[str]:
    return [document] if isinstance(document, str) else [getattr(document, name) for name in _FIELDS]


@compiled
def _erase(source: NDArray[np.uint8], starts: Keys, ends: Keys) -> None:
    """Each term, with the space after it. With none there, one is left, or its neighbours could join."""
    for term in range(len(starts)):
        spaced = source[ends[term]] == _SPACE
        source[starts[term] : ends[term] + spaced] = _ERASED
        if not spaced:
            source[starts[term]] = _SPACE
