"""Places documents on the unit sphere where they are clustered."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats, row_lengths, unit_rows
from classmark_engine.compiled import LANES, add_scaled, compiled, load, prefetch, store
from classmark_engine.contract import Term
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.stop_words import is_language_stop_word
from classmark_engine.text.tokenizer import Bounds, Keys, batches, word_terms
from classmark_engine.text.vocabulary import UNKNOWN, Table, Vocabulary

AXES = 6 * LANES


_MEANING_WEIGHT = np.float32(1.1)  # of the encoder's embedding, where the words weigh 1
_DAMPED = np.log(np.arange(1, 257), dtype=np.float32) + 1  # what one, two, three... uses count for
_EXPLAINING_TERMS = 10


class Meaning(TypedDict):
    encoder: str  # its fingerprint
    mean: Floats


class StoredSpace(TypedDict):
    table: Table
    weights: Floats  # by term
    axes: NDArray[np.int8]  # a row a term, in units of its step
    steps: Floats
    mean: Floats
    meaning: Meaning | None


class Placed(NamedTuple):
    vectors: Floats
    captured: Floats  # how much of a document's term vector lies along the axes, from 0 to 1
    novelty: Floats


class Space:
    def __init__(self, stored: StoredSpace, encoder: Encoder | None) -> None:
        self._vocabulary = Vocabulary(stored["table"], len(stored["weights"]))
        self._weights, self._steps = np.array(stored["weights"]), np.array(stored["steps"])
        self._axes, self._mean = np.asarray(stored["axes"]), np.array(stored["mean"])
        self._meaning, self._encoder = stored["meaning"], encoder

    def place(self, documents: Sequence[Content]) -> Placed:
        along = np.zeros((len(documents), AXES), np.float32)
        novelty = np.ones(len(documents), np.float32)
        for first, batch in batches(documents):
            counts = self._vocabulary.count(word_terms(list(map(body, batch))))
            _project(*counts, self._weights, self._axes, self._steps, along[first:], novelty[first:])
        vectors = unit_rows(unit_rows(along) - self._mean)
        if self._meaning and self._encoder:
            embeddings = self._encoder.embed(documents)
            vectors = unit_rows(
                np.hstack([vectors, _MEANING_WEIGHT * unit_rows(embeddings - self._meaning["mean"])])
            )
        return Placed(vectors, row_lengths(along), novelty)

    def explain(self, document: Content, centre: Floats) -> list[Term]:
        """The terms that pull a document towards a centre the most, with their shares of the pull."""
        terms = word_terms([body(document)])
        columns, first_uses, counts = np.unique(
            self._vocabulary.columns(terms.keys), return_index=True, return_counts=True
        )
        values = damped(counts) * self._weights[columns] * self._steps[columns]
        pulls = values * (self._axes[columns] @ centre[:AXES]) * ~is_language_stop_word(terms)[first_uses]
        return strongest(pulls, lambda place: terms.spelling(first_uses[place]))


def strongest(pulls: Floats, spell: Callable[[int], str]) -> list[Term]:
    pulls = np.maximum(pulls, 0)
    return [
        Term(term=spell(best), weight=round(float(pulls[best] / pulls.sum()), 4))
        for best in np.argsort(-pulls)[:_EXPLAINING_TERMS]
        if pulls[best]
    ]


def damped(counts: NDArray[np.integer]) -> Floats:
    return _DAMPED.take(counts - 1, mode="clip")


@compiled
def _project(
    counts: Keys, columns: Keys, bounds: Bounds,
    weights: Floats, axes: NDArray[np.int8], steps: Floats, along: Floats, novelty: Floats,
) -> None:  # fmt: skip
    """Fills the last two arrays. Each text's term vector is scaled to unit length first."""
    values = np.empty(len(counts), np.float32)
    for text in range(len(bounds) - 1):
        uses = unknown = 0
        square = np.float32(1e-9)
        for at in range(bounds[text], bounds[text + 1]):
            column = columns[at]
            prefetch(axes, column * AXES)
            prefetch(axes, column * AXES + AXES - 1)
            value = _DAMPED[min(counts[at], len(_DAMPED)) - 1] * weights[column]
            values[at] = value * steps[column]
            uses += counts[at]
            if column == UNKNOWN:  # many terms, taken to be used once each
                unknown = counts[at]
                square += np.float32(unknown) * weights[column] ** 2
            else:
                square += value * value
        if uses:
            novelty[text] = unknown / uses
        scale = np.float32(1) / np.sqrt(square)
        for lane in range(0, AXES, 2 * LANES):  # two sums at a time keep the processor's adders busy
            target = text * AXES + lane
            low, high = load(along, target), load(along, target + LANES)
            for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
                source = columns[at] * AXES + lane
                low = add_scaled(low, load(axes, source), values[at] * scale)
                high = add_scaled(high, load(axes, source + LANES), values[at] * scale)
            store(along, target, low)
            store(along, target + LANES, high)
