"""Word segmentation for scripts without spaces, by ICU's dictionaries, for terms that people are shown."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from classmark_engine.text.tokenizer import Keys, Terms, batches, words

_HAN = (0xE4, 0xE9)  # the range of the first UTF-8 byte of Chinese characters
_CACHE_BYTES = 32 << 20
_ENTRY_BYTES = 400
_FACTOR = np.uint32(0x9E3779B1)


def whole_words(texts: Sequence[str], stops: Keys) -> Terms:
    """Split texts into words, using a dictionary for scripts without spaces. `stops` are the stop words."""
    terms = words(texts)
    return join_characters(terms, np.isin(terms.keys, stops)) if has_unspaced_text(terms) else terms


def join_characters(terms: Terms, is_stop: NDArray[np.bool_]) -> Terms:
    """Join the single characters among `terms` into whole words. `has_unspaced_text` must hold.

    Adjacent Chinese characters that the dictionary leaves single are joined too, since they are mostly a
    name, unless the mask `is_stop` marks them as stop words.
    """
    touching = _touching(terms)
    begins = np.unpackbits(_word_starts(terms, touching), count=len(touching)).view(np.bool_)
    first = np.frombuffer(terms.source, np.uint8)[terms.starts]
    single = begins & np.roll(begins, -1) & (first == first.clip(*_HAN)) & ~is_stop
    firsts = np.flatnonzero(begins & ~(touching & single & np.roll(single, 1)))
    lengths = np.diff(firsts, append=len(terms.keys))
    steps = (np.arange(len(terms.keys)) - np.repeat(firsts, lengths)).astype(np.uint32)
    keys = np.add.reduceat(terms.keys * _FACTOR**steps, firsts, dtype=np.uint32)
    bounds = firsts.searchsorted(terms.bounds)
    return Terms(keys, bounds, terms.starts[firsts], terms.ends[firsts + lengths - 1], terms.source)


def needs_dictionary(texts: Sequence[str]) -> bool:
    """Return whether any text is in a script without spaces."""
    return any(has_unspaced_text(words(batch)) for _, batch in batches(texts))


def has_unspaced_text(terms: Terms) -> bool:
    """Return whether any tokens have nothing between them, as in Chinese, Japanese or Thai."""
    return bool(_touching(terms).any())


def _touching(terms: Terms) -> NDArray[np.bool_]:
    return np.asarray(terms.starts == np.roll(terms.ends, 1))


@cached(
    LRUCache(_CACHE_BYTES, lambda bits: len(bits) + _ENTRY_BYTES),
    key=lambda terms, _: xxh3_128_digest(terms.source),
    lock=Lock(),
)
def _word_starts(terms: Terms, touching: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Return a bit for each term: whether a word starts there. Cached, as texts are read several times."""
    from icu4py.breakers import WordBreaker

    breaks = []
    for text in np.unique(terms.bounds.searchsorted(np.flatnonzero(touching), side="right") - 1):
        start, end = int(terms.starts[terms.bounds[text]]), terms.ends[terms.bounds[text + 1] - 1]
        pieces = WordBreaker(terms.source[start:end].decode(), "und")
        breaks.append(start + np.cumsum([len(piece.encode()) for piece in pieces]))
    return np.packbits(~touching | np.isin(terms.starts, np.concatenate(breaks)))
