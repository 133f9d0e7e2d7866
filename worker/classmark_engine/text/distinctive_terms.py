"""Finds the words and phrases that set groups of texts apart, as the texts spell them."""

from collections.abc import Iterator, Sequence

import numpy as np

from classmark_engine.text.boilerplate import remove_boilerplate
from classmark_engine.text.phrases import MAX_PHRASE_BYTES, PhraseFinder
from classmark_engine.text.stop_words import StopWords

_TERMS = 10
_CANDIDATES = 60
_CHARACTERS = 4000  # of a document
_MIN_LIFT = 2  # how many times commoner than elsewhere a term must be
_RARE = 0.01  # the share of documents below which a term's use elsewhere hardly counts


def distinctive_terms(groups: Sequence[Sequence[str]], stop_words: Sequence[str] = ()) -> list[list[str]]:
    """Return, for each group's texts, the terms that many of them use and few others do, best first."""
    stops = StopWords.of(stop_words, segmented=True)
    finders = [
        PhraseFinder(remove_boilerplate(text[:_CHARACTERS] for text in texts), stops) for texts in groups
    ]
    keys, which = np.unique(np.concatenate([finder.keys for finder in finders]), return_inverse=True)
    overall = np.bincount(which, np.concatenate([finder.shares for finder in finders]))
    found = []
    for finder in finders:
        elsewhere = (overall[keys.searchsorted(finder.keys)] - finder.shares) / max(len(finders) - 1, 1)
        scores = finder.shares * np.log((finder.shares + _RARE) / (_MIN_LIFT * elsewhere + _RARE))
        best = np.argsort(-scores, kind="stable")[:_CANDIDATES]
        found.append(_without_repeats(map(finder.phrase, finder.keys[best[scores[best] > 0]])))
    return found


def _without_repeats(phrases: Iterator[str]) -> list[str]:
    """Return the first `_TERMS` phrases, skipping numbers, single letters and variants of earlier ones."""
    kept: list[str] = []
    for phrase in phrases:
        readable = sum(map(str.isalpha, phrase)) > 1 and len(phrase) < 2 * MAX_PHRASE_BYTES
        if readable and not any(_is_variant(phrase, other) for other in kept):
            kept.append(phrase)
        if len(kept) == _TERMS:
            break
    return kept


def _is_variant(one: str, other: str) -> bool:
    short, long = sorted((one.casefold(), other.casefold()), key=len)
    return short in (long[:-1], *long.split()) or (short in long and len(short.encode()) > 3)
