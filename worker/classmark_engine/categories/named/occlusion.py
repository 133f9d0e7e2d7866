"""Explains a model that has no weights to read, by what a score loses without each word."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.categories.report import TOP_TERMS
from classmark_engine.contract import Term
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.phrases import shown_words

_OPENING = 2000  # characters; the work grows with their square
_MAX_WORDS = 200


def explain_by_occlusion(document: Content, scores: Callable[[Sequence[str]], Floats]) -> list[Term]:
    """Return the words whose removal lowers a category's score the most.

    `scores` returns that category's score for each of a list of texts. It is given the start of the document,
    followed by copies that each lack one word.
    """
    terms = shown_words([body(document)[:_OPENING]])
    source = np.frombuffer(terms.source, np.uint8)
    firsts = np.sort(np.unique(terms.keys, return_index=True)[1])[:_MAX_WORDS]
    variants = [terms.source.decode()]
    for first in firsts:
        blanked = source.copy()
        for use in np.flatnonzero(terms.keys == terms.keys[first]):
            blanked[terms.starts[use] : terms.ends[use]] = ord(" ")
        variants.append(blanked.tobytes().decode())
    by_variant = scores(variants)
    return top_weights(
        dict(zip(map(terms.spelling, firsts), (by_variant[0] - by_variant[1:]).tolist(), strict=True))
    )


def top_weights(weights: Mapping[str, float]) -> list[Term]:
    """Return the terms with the highest positive weights."""
    ranked = sorted(weights, key=lambda term: -weights[term])[:TOP_TERMS]
    return [Term(term=term, weight=weight) for term in ranked if (weight := round(weights[term], 4)) > 0]
