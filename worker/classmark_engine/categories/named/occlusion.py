"""Explains a model that has no weights to read, by what a score loses without each word."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.contract import Term
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.tokenizer import words

_OPENING = 2000  # characters; the work grows with their square
_MOST_WORDS = 200
_TERMS = 10


def leave_out(document: Content, scores: Callable[[Sequence[str]], Floats]) -> list[Term]:
    """`scores` gives one category's score for each of some texts, the first of which is whole."""
    terms = words([body(document)[:_OPENING]])
    source = np.frombuffer(terms.source, np.uint8)
    firsts = np.sort(np.unique(terms.keys, return_index=True)[1])[:_MOST_WORDS]
    variants = [terms.source.decode()]
    for first in firsts:
        blanked = source.copy()
        for use in np.flatnonzero(terms.keys == terms.keys[first]):
            blanked[terms.starts[use] : terms.ends[use]] = ord(" ")
        variants.append(blanked.tobytes().decode())
    found = scores(variants)
    return heaviest(dict(zip(map(terms.spelling, firsts), (found[0] - found[1:]).tolist(), strict=True)))


def heaviest(weights: Mapping[str, float]) -> list[Term]:
    ranked = sorted(weights, key=lambda term: -weights[term])[:_TERMS]
    return [Term(term=term, weight=weight) for term in ranked if (weight := round(weights[term], 4)) > 0]
