"""The documents as counts of words, with and without their boilerplate."""

import random
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.contract import EngineError
from classmark_engine.features.bag import Bag, count_terms
from classmark_engine.fields import body

_MOST_TERMS = 30_000
_MOST_DOCUMENTS = 25_000
_MOST_CHARACTERS = 60_000_000
_FEW_DOCUMENTS = 50  # up to here, a word of one document counts too
_SENTENCE_END = re.compile(r"\n|[.!?] |[。！？]")
_MARGIN = " \t\r>|:"  # what a reply puts before the lines that it quotes
_REDACTED = re.compile("xx+", re.IGNORECASE)


class Collection(NamedTuple):
    ids: Sequence[str]
    groups: Sequence[Sequence[str]]
    terms: Sequence[str]
    counts: csr_array  # document by term
    sample: csr_array  # the counts that topics are found in


def collect(corpus: Corpus) -> Collection:
    """Signatures, quotations and form letters are perfectly coherent, and would pass for the best topics."""
    texts = list(map(body, corpus.documents))
    most = min(_MOST_DOCUMENTS, _MOST_CHARACTERS * len(texts) // max(sum(map(len, texts)), 1))
    chosen = sorted(random.Random(0).sample(range(len(texts)), min(most, len(texts))))
    seen: set[str] = set()
    fresh = [_fresh_sentences(texts[index], seen) for index in chosen]
    least = 1 + (sum(map(bool, fresh)) > _FEW_DOCUMENTS)
    bag = count_terms(fresh, stop_words=corpus.stop_words, least=least, most=_MOST_TERMS)
    kept = [
        column
        for column, (term, straddles) in enumerate(zip(bag.terms, _straddling(bag), strict=True))
        if not straddles and not _REDACTED.fullmatch(term)
    ]
    if not kept:
        raise EngineError("The documents share no words but stop words. Add more documents, or longer ones.")
    terms = [bag.terms[column] for column in kept]
    return Collection(
        corpus.ids, corpus.groups, terms, bag.lexicon.count(texts)[:, kept], bag.counts[:, kept]
    )


def _fresh_sentences(text: str, seen: set[str]) -> str:
    """Those that no earlier text had, without their email and web addresses."""
    sentences = [sentence.strip(_MARGIN) for sentence in _SENTENCE_END.split(text)]
    fresh = [sentence for sentence in sentences if sentence and sentence not in seen]
    seen.update(fresh)
    return "\n".join(
        " ".join(word for word in sentence.split() if not _has_address(word))
        if _has_address(sentence)
        else sentence
        for sentence in fresh
    )


def _has_address(text: str) -> bool:
    return ("@" in text or "://" in text) and text.isascii()


def _straddling(bag: Bag) -> Any:
    """Without spaces, terms are pairs of characters, and many are the end of one word and the start of another.

    Such a pair nearly always overlaps a commoner one, which is itself the commonest at that place.
    """
    losses = np.zeros(bag.lexicon.width)
    for terms, columns in bag.lexicon.read([text for text in bag.texts if not text.isascii()]):
        left = np.flatnonzero(terms.ends[:-1] > terms.starts[1:])
        ranks = columns.view(np.uint32)  # an unknown term ranks last
        commoner, rarer = left + (ranks[left] > ranks[left + 1]), left + (ranks[left] <= ranks[left + 1])
        lost = columns[np.unique(rarer[~np.isin(commoner, rarer)])]
        losses += np.bincount(lost[lost >= 0], minlength=len(losses))
    return losses > 0.7 * bag.counts.sum(axis=0)
