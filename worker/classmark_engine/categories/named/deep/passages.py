"""A text's first known words, as a table of short passages that a network reads side by side."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from classmark_engine.features.bag import Lexicon
from classmark_engine.text.tokenizer import Terms

PASSAGES, WORDS = 12, 16
Table = NDArray[np.int32]  # text by passage by word

_SENTENCE_END = re.compile(r"[.!?]\s|\n\n|。|！|？|।|؟".encode())


def passages(lexicon: Lexicon, texts: Sequence[str], *, sentences: bool) -> Table:
    """Return the texts as a network's input: each word's column plus one, and zero for padding."""
    tables = []
    for terms, columns in lexicon.read(texts):
        places = word_places(terms, columns, sentences=sentences)
        tables.append(np.append(columns + 1, np.int32(0))[places])
    return np.concatenate(tables)


def word_places(terms: Terms, columns: NDArray[np.int32], *, sentences: bool) -> Table:
    """Lay out the known words as texts x passages x words, each as its index in `terms`, or -1 for padding.

    With `sentences`, each sentence starts a new passage.
    """
    known = np.flatnonzero(columns >= 0)
    owners = terms.bounds.searchsorted(known, side="right") - 1
    stretches = owners
    if sentences:
        ends = [match.start() for match in _SENTENCE_END.finditer(terms.source)]
        stretches = owners + np.searchsorted(ends, terms.starts[known])
    word = (np.arange(len(known)) - stretches.searchsorted(stretches)) % WORDS
    begun = np.cumsum(word == 0)
    passage = begun - begun[owners.searchsorted(owners)]
    read = passage < PASSAGES
    places = np.full((len(terms.bounds) - 1, PASSAGES, WORDS), -1, np.int32)
    places[owners[read], passage[read], word[read]] = known[read]
    return places
