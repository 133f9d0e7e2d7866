"""Gives a model's card whole words where the model's own terms are pieces of words."""

import numpy as np

from classmark_engine.categories.examples import Examples
from classmark_engine.text.distinctive_terms import distinctive_terms
from classmark_engine.text.fields import body
from classmark_engine.text.segmentation import needs_dictionary

_SAMPLE = 5000  # documents of all the categories together
_MIN_SAMPLE = 5  # documents of each category


def as_whole_words(top_terms: list[list[str]], examples: Examples) -> list[list[str]]:
    """Replace a category's top terms with its documents' distinctive words, if their script has no spaces.

    A model reads such scripts as single characters and their pairs, which tell a person little.
    """
    in_pieces = [needs_dictionary(["".join(terms)]) for terms in top_terms]
    if not any(in_pieces):
        return top_terms
    each = max(_SAMPLE // len(top_terms), _MIN_SAMPLE)
    members = [np.flatnonzero(flags)[:each] for flags in examples.truth.T]
    whole = distinctive_terms([[body(examples.documents[row]) for row in rows] or [""] for rows in members])
    return [new if wanted else old for old, new, wanted in zip(top_terms, whole, in_pieces, strict=True)]
