"""Counts the words of the documents whose topics are to be found."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from scipy.sparse import csr_array

from classmark_engine.contract import EngineError
from classmark_engine.features.bag import count_terms
from classmark_engine.text.boilerplate import remove_boilerplate
from classmark_engine.text.sampling import even_sample, sample_by_length

_MAX_TERMS = 30_000
_MAX_DOCUMENTS = 25_000
_MAX_CHARACTERS = 60_000_000
_FEW_DOCUMENTS = 50  # with more documents than this, a word must occur in at least two
_NUMBER = re.compile(r"[0-9](?<!\w[0-9])[0-9]*\b")


class Collection(NamedTuple):
    """Documents as word counts, with notes for the user on how they were counted."""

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
    """Count the words of all the texts, and of a sample without boilerplate in which to find topics.

    Signatures, quotations and form letters are perfectly coherent, and would pass for the best topics.
    """
    chosen = sample_by_length(even_sample(texts, _MAX_DOCUMENTS), _MAX_CHARACTERS)
    cleaned = remove_boilerplate(_NUMBER.sub("", text) for text in chosen)
    min_documents = 1 + (sum(map(bool, cleaned)) > _FEW_DOCUMENTS)
    bag = count_terms(cleaned, stop_words=stop_words, min_documents=min_documents, max_terms=_MAX_TERMS)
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
