"""The words and phrases that mark each cluster, as its documents spell them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from classmark_engine.text.boilerplate import fresh_sentences
from classmark_engine.text.phrases import LONGEST_PHRASE, Reading
from classmark_engine.text.stop_words import StopWords

_TERMS = 10
_TERMS_IN_NAME = 3
_CANDIDATES = 60
_CHARACTERS = 4000  # of a document
_LIFT = 2  # how many times commoner than elsewhere a term must be
_RARE = 0.01  # the share of documents below which a term's use elsewhere hardly counts


def marking_terms(clusters: Sequence[Sequence[str]], stop_words: Sequence[str] = ()) -> list[list[str]]:
    """For each cluster's texts, the terms that many of them use and few others do, best first."""
    unwanted = StopWords.of(stop_words)
    read = [Reading(fresh_sentences(text[:_CHARACTERS] for text in texts), unwanted) for texts in clusters]
    keys, which = np.unique(np.concatenate([reading.keys for reading in read]), return_inverse=True)
    overall = np.bincount(which, np.concatenate([reading.shares for reading in read]))
    found = []
    for reading in read:
        elsewhere = (overall[keys.searchsorted(reading.keys)] - reading.shares) / max(len(read) - 1, 1)
        merits = reading.shares * np.log((reading.shares + _RARE) / (_LIFT * elsewhere + _RARE))
        best = np.argsort(-merits, kind="stable")[:_CANDIDATES]
        found.append(_without_repeats(map(reading.phrase, reading.keys[best[merits[best] > 0]])))
    return found


def names(terms: Sequence[Sequence[str]], ids: Sequence[int]) -> list[str]:
    """Distinct names: a cluster's id stands in where its best terms are missing or another's too."""
    joined = [", ".join(best[:_TERMS_IN_NAME]) or "Cluster" for best in terms]
    uses = Counter([*joined, "Cluster"])
    return [name if uses[name] == 1 else f"{name} {id_}" for name, id_ in zip(joined, ids, strict=True)]


def _without_repeats(phrases: Iterator[str]) -> list[str]:
    """Drops numbers, single characters, and other forms or parts of a phrase that is already there."""
    kept: list[str] = []
    for phrase in phrases:
        readable = sum(map(str.isalpha, phrase)) > 1 and len(phrase) < 2 * LONGEST_PHRASE
        if readable and not any(_alike(phrase, other) for other in kept):
            kept.append(phrase)
        if len(kept) == _TERMS:
            break
    return kept


def _alike(one: str, other: str) -> bool:
    short, long = sorted((one.casefold(), other.casefold()), key=len)
    return short in (long[:-1], *long.split()) or (short in long and len(short.encode()) > 3)
