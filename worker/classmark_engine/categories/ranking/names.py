"""Finds the categories whose names or aliases occur in a document, as words or as parts of words."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import diags_array, vstack

from classmark_engine.arrays import Floats
from classmark_engine.categories.hierarchy import SEPARATOR
from classmark_engine.categories.ranking.index import Matches, build_index, item_weights, search
from classmark_engine.categories.ranking.stored import NameTerms, StoredNames
from classmark_engine.categories.ranking.terms import (
    BLOCKS,
    Reading,
    TermSpace,
    fit_terms,
    open_vocabulary,
    readings,
    sparse_rows,
)
from classmark_engine.text.tokenizer import Keys
from classmark_engine.text.vocabulary import UNKNOWN

NAME_BLOCKS = ("words", "grams")

_MAX_ALIASES = 20
_MATCHES = 16
_BUDGET = 20  # postings, for each term of a document
# Added to a name's total weight, so that short names match less strongly. The rarest term weighs 1.
_SHORT_NAME = 1.0


def index_names(
    categories: Sequence[str], aliases: Mapping[str, Sequence[str]], space: TermSpace
) -> StoredNames:
    """Index each category's own name and its aliases. A term weighs by how rare it is in the documents."""
    named = [[label.rpartition(SEPARATOR)[2], *aliases.get(label, ())[:_MAX_ALIASES]] for label in categories]
    names = [name.replace("_", " ") for some in named for name in some]
    blocks = {}
    for block in NAME_BLOCKS:
        terms = fit_terms(names, BLOCKS[block]._replace(min_documents=1))
        vocabulary = open_vocabulary(terms)
        keys = terms["keys"]
        weights = np.zeros(vocabulary.width, np.float32)
        known = space.blocks[block]["weights"]
        weights[vocabulary.columns(keys)] = known[space.vocabularies[block].columns(keys)] / known[UNKNOWN]
        weights[UNKNOWN] = 0
        counted = (vocabulary.count(BLOCKS[block].read(reading)) for reading in readings(names))
        shares = vstack([sparse_rows(weights[one.columns], one, vocabulary.width) for one in counted])
        shares = diags_array(1 / (shares.sum(axis=1) + np.float32(_SHORT_NAME))) @ shares
        shares.eliminate_zeros()
        blocks[block] = NameTerms(keys=terms["keys"], weights=weights, index=build_index(shares))
    owners = np.repeat(np.arange(len(categories), dtype=np.int32), list(map(len, named)))
    owners.flags.writeable = False
    return StoredNames(categories=owners, blocks=blocks)


class NameFinder:
    """Searches documents for the stored names."""

    def __init__(self, stored: StoredNames) -> None:
        self._categories = stored["categories"]
        self._blocks = [
            (BLOCKS[name], open_vocabulary(stored["blocks"][name]), stored["blocks"][name]["index"])
            for name in NAME_BLOCKS
        ]

    def find(self, reading: Reading) -> list[Matches]:
        """Return, for each block, the names that have the greatest share of their terms in each document."""
        found = []
        for block, vocabulary, index in self._blocks:
            counts = vocabulary.count(block.read(reading))
            presence = 1 - np.float32(0.25) / counts.counts.astype(np.float32)  # a repeat adds a little
            found.append(search(index, sparse_rows(presence, counts, vocabulary.width), _MATCHES, _BUDGET))
        return found

    def word_shares(self, words: Keys, category: int) -> Floats:
        """Return, for each word of a text, its largest share of the weight of any of the category's names.

        A word that occurs several times has its share divided among the occurrences.
        """
        _, vocabulary, index = self._blocks[NAME_BLOCKS.index("words")]
        columns, use_of, uses = np.unique(vocabulary.columns(words), return_inverse=True, return_counts=True)
        names = np.flatnonzero(self._categories == category).tolist()
        shares = np.max([item_weights(index, columns.view(np.int32), name) for name in names], axis=0)
        return np.asarray((shares / uses)[use_of], np.float32)
