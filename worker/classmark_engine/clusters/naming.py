"""The words and phrases that mark each cluster, as its documents spell them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from classmark_engine import subject
from classmark_engine.features.languages import stop_keys
from classmark_engine.tokenizer import Keys, Terms
from classmark_engine.vocabulary import frequencies

_TERMS = 10
_TERMS_IN_NAME = 3
_CANDIDATES = 60
_CHARACTERS = 4000  # of a document
_USES_READ = 60
_LONGEST_PHRASE = 40  # bytes
_LIFT = 2  # how many times commoner than elsewhere a term must be
_RARE = 0.01  # the share of documents below which a term's use elsewhere hardly counts
_SENTENCE_END = re.compile(r"[\n.!?。！？]")

_Indices = NDArray[np.intp]


def marking_terms(clusters: Sequence[Sequence[str]], stop_words: Sequence[str] = ()) -> list[list[str]]:
    """For each cluster's texts, the terms that many of them use and few others do, best first."""
    unwanted = stop_keys(stop_words)
    read = [_Reading(texts, unwanted) for texts in clusters]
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


class _Reading:
    """One cluster's texts, with the share of them that uses each key."""

    def __init__(self, texts: Sequence[str], unwanted: Keys) -> None:
        self._terms = terms = subject.subject_terms(list(_fresh_sentences(texts)))
        self._unwanted = np.isin(terms.keys, unwanted)
        self._stops = subject.stop_words(terms) | self._unwanted
        keys, users = frequencies([terms._replace(keys=terms.keys * ~self._stops)])
        self.keys, self.shares = keys[keys > 0], users[keys > 0] / len(texts)

    def phrase(self, key: np.uint32) -> str:
        """A term's commonest spelling, with the neighbours that it mostly comes with."""
        terms = self._terms
        uses = np.flatnonzero(terms.keys == key)
        uses = uses[:: len(uses) // _USES_READ + 1]
        firsts, lasts = self._extend(uses, uses, len(uses), forwards=True)
        firsts, lasts = self._extend(firsts, lasts, len(uses), forwards=False)
        spans = zip(terms.starts[firsts].tolist(), terms.ends[lasts].tolist(), strict=True)
        return Counter(terms.source[start:end].decode() for start, end in spans).most_common(1)[0][0]

    def _extend(
        self, firsts: _Indices, lasts: _Indices, uses: int, *, forwards: bool
    ) -> tuple[_Indices, _Indices]:
        terms = self._terms
        while int(terms.ends[lasts[0]]) - int(terms.starts[firsts[0]]) < _LONGEST_PHRASE:
            neighbours, joined = _beside(terms, lasts if forwards else firsts, forwards)
            joined &= (
                ~self._stops[neighbours] | _inside_a_name(terms, neighbours) & ~self._unwanted[neighbours]
            )
            for key, count in Counter(terms.keys[neighbours[joined]].tolist()).most_common(1):
                joined &= (terms.keys[neighbours] == key) & (count > max(uses * 0.6, 1))
            if not joined.any():
                break
            firsts, lasts = (firsts, neighbours) if forwards else (neighbours, lasts)
            firsts, lasts = firsts[joined], lasts[joined]
        return firsts, lasts


def _beside(terms: Terms, places: _Indices, forwards: bool) -> tuple[_Indices, NDArray[np.bool_]]:
    """The word after or before each place, and whether no more than a space or hyphen parts the two."""
    if forwards:
        neighbours = np.minimum(terms.starts.searchsorted(terms.ends[places]), len(terms.keys) - 1)
        left, right = terms.ends[places], terms.starts[neighbours]
    else:
        neighbours = np.maximum(terms.ends.searchsorted(terms.starts[places], side="right") - 1, 0)
        left, right = terms.ends[neighbours], terms.starts[places]
    gaps = zip(left.tolist(), right.tolist(), strict=True)
    return neighbours, np.array([a <= b and terms.source[a:b] in (b"", b" ", b"-") for a, b in gaps])


def _inside_a_name(terms: Terms, places: _Indices) -> NDArray[np.bool_]:
    """Whether a word has a capital that no start of a sentence explains, as "New" in "to New York"."""
    letters, starts = np.frombuffer(terms.source, "S1"), terms.starts[places].astype(np.intp)
    return np.strings.isupper(letters[starts]) & np.strings.equal(letters[starts - 1], b" ")


def _fresh_sentences(texts: Sequence[str]) -> Iterator[str]:
    """The texts without the sentences that earlier ones had, which is how boilerplate shows."""
    seen: set[str] = set()
    for text in texts:
        sentences = _SENTENCE_END.split(text[:_CHARACTERS])
        yield "".join(f"\n{sentence}" for sentence in sentences if sentence not in seen)
        seen.update(sentences)


def _without_repeats(phrases: Iterator[str]) -> list[str]:
    """Drops numbers, single characters, and other forms or parts of a phrase that is already there."""
    kept: list[str] = []
    for phrase in phrases:
        readable = sum(map(str.isalpha, phrase)) > 1 and len(phrase) < 2 * _LONGEST_PHRASE
        if readable and not any(_alike(phrase, other) for other in kept):
            kept.append(phrase)
        if len(kept) == _TERMS:
            break
    return kept


def _alike(one: str, other: str) -> bool:
    short, long = sorted((one.casefold(), other.casefold()), key=len)
    return short in (long[:-1], *long.split()) or (short in long and len(short.encode()) > 3)
