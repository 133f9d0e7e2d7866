"""The documents as counts of words, with and without their boilerplate."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from scipy.sparse import csr_array

from classmark_engine.contract import EngineError
from classmark_engine.features.bag import count_terms
from classmark_engine.text.boilerplate import fresh_sentences
from classmark_engine.text.sampling import spread, within

_MOST_TERMS = 30_000
_MOST_DOCUMENTS = 25_000
_MOST_CHARACTERS = 60_000_000
_FEW_DOCUMENTS = 50  # up to here, a word of one document counts too
_NUMBER = re.compile(r"[0-9](?<!\w[0-9])[0-9]*\b")


class Collection(NamedTuple):
    ids: Sequence[str]
    groups: Sequence[Sequence[str]]
    terms: Sequence[str]
    counts: csr_array  # document by term
    sample: csr_array  # the counts that topics are found in
    notes: list[str]


def count_words(
    texts: Sequence[str],
    *,
    ids: Sequence[str],
    groups: Sequence[Sequence[str]],
    stop_words: Sequence[str],
    notes: Sequence[str],
) -> Collection:
    """Signatures, quotations and form letters are perfectly coherent, and would pass for the best topics."""
    chosen = within(spread(texts, _MOST_DOCUMENTS), _MOST_CHARACTERS)
    fresh = fresh_sentences(_NUMBER.sub("", text) for text in chosen)
    least = 1 + (sum(map(bool, fresh)) > _FEW_DOCUMENTS)
    bag = count_terms(fresh, stop_words=stop_words, least=least, most=_MOST_TERMS)
    if not bag.counts.nnz:
        raise EngineError("The documents share no words but stop words. Add more documents, or longer ones.")
    sampled = f"The topics were found in a sample of {len(chosen):,} documents, and then measured in all."
    return Collection(
        ids=ids,
        groups=groups,
        terms=bag.terms,
        counts=bag.lexicon.count(texts),
        sample=bag.counts,
        notes=[*notes, sampled] if len(chosen) < len(texts) else list(notes),
    )
