"""Explains the default model's answers by the terms that add most to a category's raw score."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.linear.blocks import BLOCKS, TokenizedDocuments, weigh
from classmark_engine.categories.report import TOP_TERMS
from classmark_engine.categories.stored import WEIGHT_STEP, BlockWeights
from classmark_engine.compiled import compiled
from classmark_engine.contract import Term
from classmark_engine.page import Content
from classmark_engine.text.phrases import shown_words
from classmark_engine.text.segmentation import needs_dictionary
from classmark_engine.text.tokenizer import Bounds, Keys, Terms, words
from classmark_engine.text.vocabulary import Vocabulary


def top_terms(
    blocks: Mapping[str, BlockWeights],
    vocabularies: Mapping[str, Vocabulary],
    documents: Sequence[Content],
    categories: Indices,
    stride: int,
) -> list[list[Term]]:
    """Return, for each document, the terms that add most to the raw score of its item in `categories`.

    `stride` is the number of categories in the model. A word's weight sums all its occurrences in all blocks,
    and the character n-grams that are centred on it.
    """
    reading, sources, weights = TokenizedDocuments(documents), [], []
    fields = {field for name in blocks if (field := BLOCKS[name].field)}
    unspaced = any(map(needs_dictionary, [reading.bodies, *map(reading.field, fields)]))
    split = cache(lambda source: shown_words([source.decode()]))  # most blocks read the same source
    for name, block in blocks.items():
        if name == "markup":  # its terms are not in the document's text
            continue
        terms = BLOCKS[name].read(reading)
        by_use = _weigh_uses(terms, vocabularies[name], block, categories, stride)
        if name.endswith("grams"):
            terms, by_use = _sum_by_word(terms, by_use)
        elif name.endswith("pairs"):  # a text's last pair is only its last word, so it gets that word's key
            lengths = np.diff(terms.bounds)
            last_words = (reading.words.bounds[:-1] + lengths - 1)[lengths > 0]
            terms.keys[terms.bounds[1:][lengths > 0] - 1] = reading.words.keys[last_words]
        for some, weighed in _as_whole_words(terms, by_use, split) if unspaced else [(terms, by_use)]:
            sources.append(some)
            weights.append(weighed)

    offsets = np.cumsum([0, *map(len, weights)])[:-1]
    bounds = np.array([terms.bounds for terms in sources]) + offsets[:, None]
    uses, totals = np.zeros((len(documents), TOP_TERMS), np.int64), np.zeros((len(documents), TOP_TERMS))
    _rank(np.concatenate([terms.keys for terms in sources]), np.concatenate(weights), bounds, uses, totals)
    shown = totals >= WEIGHT_STEP
    in_block = offsets.searchsorted(uses[shown], side="right") - 1
    places = zip(in_block.tolist(), (uses[shown] - offsets[in_block]).tolist(), strict=True)
    flat: list[Term] = [
        {"term": sources[source].spelling(index), "weight": weight}
        for (source, index), weight in zip(places, totals[shown].round(4).tolist(), strict=True)
    ]
    ends = shown.sum(axis=1).cumsum().tolist()
    return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _weigh_uses(
    terms: Terms, vocabulary: Vocabulary, block: BlockWeights, categories: Indices, stride: int
) -> Floats:
    """Return what each occurrence of a term adds to the raw score of its text's category."""
    counts = vocabulary.count(terms)
    places = counts.columns.astype(np.int64) * stride + np.repeat(categories, np.diff(counts.bounds))
    shares = weigh(counts, block["term_weights"]) * block["weights"][places] * WEIGHT_STEP / counts.counts
    columns = vocabulary.columns(terms.keys)
    by_use, by_column = np.empty(len(columns), np.float32), np.empty(vocabulary.width, np.float32)
    _spread(shares, counts.columns, counts.bounds, columns, terms.bounds, by_column, by_use)
    return by_use


def _sum_by_word(grams: Terms, weights: Floats) -> tuple[Terms, Floats]:
    """Return the words of the n-grams' texts, and for each the weight of the n-grams centred on it."""
    found = words([grams.source.decode()])
    text_starts = np.append(grams.starts, len(grams.source))[grams.bounds]
    found = found._replace(bounds=found.starts.searchsorted(text_starts))
    lengths = np.diff(grams.bounds)
    ends = np.minimum(grams.ends, np.repeat(text_starts[1:], lengths))  # a table's last ones reach further
    in_word = found.starts.searchsorted((grams.starts + ends) // 2, side="right") - 1
    own = in_word >= np.repeat(found.bounds[:-1], lengths)  # not before its text's first word
    return found, np.bincount(in_word[own], weights[own], len(found.keys)).astype(np.float32)


def _as_whole_words(
    terms: Terms, weights: Floats, split: Callable[[bytes], Terms]
) -> Iterator[tuple[Terms, Floats]]:
    """Yield the terms twice, with half their weight each time, and with whole words in place of pieces.

    In a script without spaces, a term is replaced first by the word that it starts in, and then by the word
    that it ends in.
    """
    whole = split(terms.source)
    first, last = (whole.starts.searchsorted(at, side="right") - 1 for at in (terms.starts, terms.ends - 1))
    piece = (whole.starts[first] < terms.starts) | (whole.ends[last] > terms.ends) | (first == last)
    for word in (first, last):
        yield (
            terms._replace(
                keys=np.where(piece, whole.keys[word], terms.keys),
                starts=np.where(piece, whole.starts[word], terms.starts),
                ends=np.where(piece, whole.ends[word], terms.ends),
            ),
            weights / np.float32(2),
        )


@compiled
def _spread(
    shares: NDArray[np.float64], counted: Keys, counted_bounds: Bounds, columns: Keys, bounds: Bounds,
    by_column: Floats, by_use: Floats,
) -> None:  # fmt: skip
    """Fill `by_use` with each occurrence's value: the item of `shares` for its term in its text.

    `by_column` is scratch space.
    """
    for text in range(len(bounds) - 1):
        for at in range(counted_bounds[text], counted_bounds[text + 1]):
            by_column[counted[at]] = shares[at]
        for at in range(bounds[text], bounds[text + 1]):
            by_use[at] = by_column[columns[at]]


@compiled
def _rank(keys: Keys, weights: Floats, bounds: Bounds, uses: Indices, totals: NDArray[np.float64]) -> None:
    """Sum each text's weights by key, and fill its row of `totals` with the highest sums, in order.

    `uses` gets the position of the first occurrence of each of those keys. `bounds` has a row for each block.
    """
    for text in range(len(uses)):
        count, size = 0, 2
        for block in range(len(bounds)):
            count += bounds[block, text + 1] - bounds[block, text]
        while size < 2 * count:
            size *= 2
        # A hash table from a key to its number, counted from 1 in the order of first use.
        numbers, distinct = np.zeros(size, np.int32), 0
        firsts, sums = np.empty(count + 1, np.int64), np.empty(count + 1)
        for block in range(len(bounds)):
            for at in range(bounds[block, text], bounds[block, text + 1]):
                slot = keys[at] & (size - 1)
                while numbers[slot] and keys[firsts[numbers[slot]]] != keys[at]:
                    slot = (slot + 1) & (size - 1)
                if not numbers[slot]:
                    distinct += 1
                    numbers[slot], firsts[distinct], sums[distinct] = distinct, at, 0
                sums[numbers[slot]] += weights[at]
        for number in range(1, distinct + 1):
            place = TOP_TERMS
            while place and sums[number] > totals[text, place - 1]:
                place -= 1
            if place < TOP_TERMS:
                for later in range(TOP_TERMS - 1, place, -1):
                    totals[text, later], uses[text, later] = totals[text, later - 1], uses[text, later - 1]
                totals[text, place], uses[text, place] = sums[number], firsts[number]
