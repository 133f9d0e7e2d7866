"""Stemming, by NLTK's Porter and Snowball stemmers."""

import functools
import unicodedata
import zlib
from collections.abc import Callable

import numpy as np

from classmark_engine.text.tokenizer import Keys, Terms

_MAX_WORD_BYTES = 60  # bytes
SNOWBALL = {
    "ar": "arabic", "da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish",
}  # fmt: skip


def stem_keys(terms: Terms, stemmer: str) -> Keys:
    """Return the hash of each term's stem. `stemmer` is "porter" or one of Snowball's languages."""
    _, firsts, which = np.unique(terms.keys, return_index=True, return_inverse=True)
    starts = terms.starts[firsts]
    spans = zip(
        starts.tolist(), np.minimum(terms.ends[firsts], starts + _MAX_WORD_BYTES).tolist(), strict=True
    )
    key_of = _stem_hasher(stemmer)
    return np.array([key_of(terms.source[start:end]) for start, end in spans], np.uint32)[which]


@functools.cache
def _stem_hasher(stemmer: str) -> Callable[[bytes], int]:
    from nltk.stem import PorterStemmer, SnowballStemmer

    stem = (PorterStemmer() if stemmer == "porter" else SnowballStemmer(stemmer)).stem

    @functools.lru_cache(1 << 17)
    def key_of(spelling: bytes) -> int:
        """Hash a word's stem, after normalizing the word as the tokenizer does."""
        folded = unicodedata.normalize("NFKD", spelling.decode(errors="ignore")).casefold()
        visible = "".join(character for character in folded if unicodedata.category(character) != "Cf")
        return zlib.crc32(stem(unicodedata.normalize("NFC", visible)).encode())

    return key_of
