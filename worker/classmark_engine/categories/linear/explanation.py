"""The terms of a document that raised a category's raw score the most."""

from collections.abc import Mapping

import numpy as np

from classmark_engine.categories.linear.blocks import BLOCKS, Reading, weigh
from classmark_engine.categories.stored import WEIGHT_STEP, Head
from classmark_engine.contract import Term
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import Terms, words
from classmark_engine.text.vocabulary import Vocabulary

_TERMS = 10


def explain(
    document: Content, category: int, head: Head, vocabularies: Mapping[str, Vocabulary]
) -> list[Term]:
    """A word's weight sums all its uses in all blocks, and the runs of characters centred on it."""
    reading = Reading([document])
    sources: list[Terms] = []
    weights = []
    for name, block in head["blocks"].items():
        if name == "markup":  # signals, which the document does not spell
            continue
        terms = BLOCKS[name].read(reading)
        counts = vocabularies[name].count(terms)
        learnt = block["weights"][counts.columns.astype(np.int64) * len(head["biases"]) + category]
        by_column = weigh(counts, block["term_weights"]) * learnt * WEIGHT_STEP / counts.counts
        order = np.argsort(counts.columns)
        by_use = by_column[order[counts.columns[order].searchsorted(vocabularies[name].columns(terms.keys))]]
        if name.endswith("grams"):
            centres = (terms.starts + terms.ends) // 2
            terms = words([terms.source.decode()])
            owners = terms.starts.searchsorted(centres, side="right")
            by_use = np.bincount(owners, by_use, minlength=len(terms.keys) + 1)[1:].astype(np.float32)
        elif name.endswith("pairs"):  # the last one is a word alone
            terms.keys[-1:] = reading.words.keys[: len(terms.keys)][-1:]
        sources.append(terms)
        weights.append(by_use)

    keys = np.concatenate([terms.keys for terms in sources])
    _, first_uses, which = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(which, np.concatenate(weights))
    return [
        Term(term=_spelling(sources, first_uses[best]), weight=round(float(totals[best]), 4))
        for best in np.argsort(-totals)[:_TERMS]
        if totals[best] >= WEIGHT_STEP
    ]


def _spelling(sources: list[Terms], index: int) -> str:
    for terms in sources:
        if index < len(terms.keys):
            break
        index -= len(terms.keys)
    return terms.spelling(index)
