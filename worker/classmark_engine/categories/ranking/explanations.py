"""Explains a ranker's score by the words of the document that speak for the category."""

import numpy as np

from classmark_engine.categories.ranking.index import NO_ITEM, item_weights
from classmark_engine.categories.ranking.ranker import Ranker
from classmark_engine.categories.ranking.terms import BLOCKS, Reading
from classmark_engine.categories.report import TOP_TERMS
from classmark_engine.contract import Term
from classmark_engine.page import Content
from classmark_engine.text.phrases import shown_words
from classmark_engine.text.tokenizer import words

_MIN_WEIGHT = 0.001
_MIN_SHARE = 0.1  # of the heaviest word's weight


def explain(ranker: Ranker, document: Content, category: int) -> list[Term]:
    """Return the document's words that speak most for the category.

    A word's weight sums its part in the category's linear model, in the similarity to the category's nearest
    training document, and in the match with its name. A pair of words counts towards the rarer one, and a
    character n-gram towards the word that it is centred on.
    """
    stored, reading = ranker.stored, Reading([document])
    vectors, _ = ranker.space.vectors(reading)
    evidence = item_weights(stored["weights"], vectors.indices, category)
    for neighbour in ranker.shortlister.neighbours(vectors).items[0].tolist():
        first, last = stored["label_bounds"][[neighbour, neighbour + 1]]
        if neighbour != NO_ITEM and category in stored["labels"][first:last]:
            evidence += item_weights(stored["documents"], vectors.indices, neighbour)
            break
    by_column = dict(zip(vectors.indices.tolist(), (evidence * vectors.data).tolist(), strict=True))

    text, offset = reading.words, 0
    rarity = ranker.space.blocks["words"]["weights"][ranker.space.vocabularies["words"].columns(text.keys)]
    by_word = ranker.shortlister.names.word_shares(text.keys, category).astype(np.float64)
    for name, block in BLOCKS.items():
        terms, vocabulary = block.read(reading), ranker.space.vocabularies[name]
        columns, use_of, uses = np.unique(
            vocabulary.columns(terms.keys), return_inverse=True, return_counts=True
        )
        by_use = (np.array([by_column.get(offset + one, 0) for one in columns.tolist()]) / uses)[use_of]
        places = np.arange(len(by_use))
        if name == "grams":
            starts = words([terms.source.decode()]).starts
            places = starts.searchsorted((terms.starts + terms.ends) // 2, side="right").clip(1) - 1
        elif name == "pairs":
            following = (places + 1).clip(max=len(rarity) - 1)
            places = np.where(rarity[following] > rarity[places], following, places)
        by_word += np.bincount(places, by_use, len(by_word))[: len(by_word)]
        offset += vocabulary.width
    shown = shown_words([text.source.decode()])
    _, first_uses, which = np.unique(shown.keys, return_index=True, return_inverse=True)
    totals = np.bincount(which[shown.starts.searchsorted(text.starts, side="right") - 1], by_word)
    return [
        Term(term=shown.spelling(first_uses[best]), weight=round(float(totals[best]), 4))
        for best in np.argsort(-totals)[:TOP_TERMS]
        if totals[best] >= max(_MIN_WEIGHT, _MIN_SHARE * totals.max())
    ]
