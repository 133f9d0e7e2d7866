"""A collection's languages, and the stop words and stems that follow from them."""

import functools
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from classmark_engine.features.sampling import spread
from classmark_engine.features.segmentation import whole_words
from classmark_engine.text.stop_words import best_lists, listed_keys, stop_list, subject_terms
from classmark_engine.text.tokenizer import Keys, Terms

_SAMPLE = 500
_OPENING = 2000
_LEAST_SHARE = 0.05  # of the stop words found, for a language to count
_LONGEST_WORD = 60  # bytes
SNOWBALL = {
    "ar": "arabic", "da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish",
}  # fmt: skip


def languages(texts: Sequence[str]) -> list[str]:
    """ISO codes, the commonest first, judged by the stop words in an even sample."""
    sample = [text[:_OPENING] for text in spread(texts, _SAMPLE)]
    evidence: Counter[str] = Counter()
    for language, listed in best_lists(subject_terms(sample)):
        evidence[language] += int(listed.sum())
    return [code for code, found in evidence.most_common() if found >= _LEAST_SHARE * evidence.total()]


def stop_keys(own: Iterable[str], codes: Iterable[str] = (), *, whole: bool = False) -> Keys:
    """The keys of the languages' stop words, and of every word in the entries of `own`.

    They are those of `subject_terms`, or of `whole_words`.
    """
    entries = [*" ".join(own).split(), *(entry for code in codes for entry in stop_list(code))]
    if whole:
        return np.unique(
            whole_words([entry for entry in entries if " " not in entry], np.empty(0, np.uint32)).keys
        )
    return np.unique(listed_keys(entries))


def stem_keys(terms: Terms, stemmer: str) -> Keys:
    """Keys that a stem's spellings share. `stemmer` is "porter" or one of Snowball's languages."""
    _, firsts, which = np.unique(terms.keys, return_index=True, return_inverse=True)
    starts = terms.starts[firsts]
    spans = zip(starts.tolist(), np.minimum(terms.ends[firsts], starts + _LONGEST_WORD).tolist(), strict=True)
    key_of = _stem_hasher(stemmer)
    return np.array([key_of(terms.source[start:end]) for start, end in spans], np.uint32)[which]


@functools.cache
def _stem_hasher(stemmer: str) -> Callable[[bytes], int]:
    from nltk.stem import PorterStemmer, SnowballStemmer

    stem = (PorterStemmer() if stemmer == "porter" else SnowballStemmer(stemmer)).stem

    @functools.lru_cache(1 << 17)
    def key_of(spelling: bytes) -> int:
        """Folded as the tokenizer folds it, since any spelling of a key may stand for the others."""
        folded = unicodedata.normalize("NFKD", spelling.decode(errors="ignore")).casefold()
        visible = "".join(character for character in folded if unicodedata.category(character) != "Cf")
        return zlib.crc32(stem(unicodedata.normalize("NFC", visible)).encode())

    return key_of
