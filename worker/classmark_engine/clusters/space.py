"""Projects documents into the vector space in which they are clustered."""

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


_EMBEDDING_WEIGHT = np.float32(1.1)  # of the encoder's embedding, where the words weigh 1
_SUBLINEAR_TF = np.log(np.arange(1, 257), dtype=np.float32) + 1  # 1 + log(count), for counts from 1
_EXPLANATION_TERMS = 10


class StoredEmbedding(TypedDict):
    """The encoder that a space was fitted with, and the mean of its embeddings."""

    encoder: str  # the encoder's fingerprint
    mean: Floats


class StoredSpace(TypedDict):
    """A space as it is stored: a vocabulary, its terms' weights, and the LSA axes."""

    table: Table  # the vocabulary's
    weights: Floats  # by term
    axes: NDArray[np.int8]  # terms by axes, quantized: multiply a row by the term's value in `steps`
    steps: Floats
    mean: Floats
    meaning: StoredEmbedding | None  # in the `accurate` profile


class Projected(NamedTuple):
    """Documents as unit vectors in a space, and how well the space represents each."""

    vectors: Floats
    captured: Floats  # how much of a document's term vector lies along the axes, from 0 to 1
    novelty: Floats  # the share of its words that are not in the vocabulary


class Space:
    """Turns documents into unit vectors: their LSA coordinates, and with an encoder their embeddings too."""

    def __init__(self, stored: StoredSpace, encoder: Encoder | None) -> None:
        self._vocabulary = Vocabulary(stored["table"], len(stored["weights"]))
        self._weights, self._steps = np.array(stored["weights"]), np.array(stored["steps"])
        self._axes, self._mean = np.asarray(stored["axes"]), np.array(stored["mean"])
        self._embedding, self._encoder = stored["meaning"], encoder

    def project(self, documents: Sequence[Content]) -> Projected:
        """Return the documents' vectors. A document's vector does not depend on the others."""
        along = np.zeros((len(documents), AXES), np.float32)
        novelty = np.ones(len(documents), np.float32)
        for first, batch in batches(documents):
            counts = self._vocabulary.count(word_terms(list(map(body, batch))))
            _project(*counts, self._weights, self._axes, self._steps, along[first:], novelty[first:])
        vectors = unit_rows(unit_rows(along) - self._mean)
        if self._embedding and self._encoder:
            embeddings = self._encoder.embed(documents)
            vectors = unit_rows(
                np.hstack([vectors, _EMBEDDING_WEIGHT * unit_rows(embeddings - self._embedding["mean"])])
            )
        return Projected(vectors, row_lengths(along), novelty)

    def explain(self, document: Content, centre: Floats) -> list[Term]:
        """Return the terms that add the most to a document's cosine with a centre, with their shares."""
        terms = word_terms([body(document)])
        columns, first_uses, counts = np.unique(
            self._vocabulary.columns(terms.keys), return_index=True, return_counts=True
        )
        values = sublinear_tf(counts) * self._weights[columns] * self._steps[columns]
        contributions = (
            values * (self._axes[columns] @ centre[:AXES]) * ~is_language_stop_word(terms)[first_uses]
        )
        return top_contributions(contributions, lambda place: terms.spelling(first_uses[place]))


def top_contributions(contributions: Floats, spell: Callable[[int], str]) -> list[Term]:
    """Return the terms with the largest positive contributions. `spell` gives the term at an index."""
    contributions = np.maximum(contributions, 0)
    return [
        Term(term=spell(best), weight=round(float(contributions[best] / contributions.sum()), 4))
        for best in np.argsort(-contributions)[:_EXPLANATION_TERMS]
        if contributions[best]
    ]


def sublinear_tf(counts: NDArray[np.integer]) -> Floats:
    """Return `1 + log(count)`, with counts capped at 256."""
    return _SUBLINEAR_TF.take(counts - 1, mode="clip")


@compiled
def _project(
    counts: Keys, columns: Keys, bounds: Bounds,
    weights: Floats, axes: NDArray[np.int8], steps: Floats, along: Floats, novelty: Floats,
) -> None:  # fmt: skip
    """Fill `along` with each text's unit term vector projected on the axes, and fill `novelty`."""
    values = np.empty(len(counts), np.float32)
    for text in range(len(bounds) - 1):
        uses = unknown = 0
        square = np.float32(1e-9)
        for at in range(bounds[text], bounds[text + 1]):
            column = columns[at]
            prefetch(axes, column * AXES)
            prefetch(axes, column * AXES + AXES - 1)
            value = _SUBLINEAR_TF[min(counts[at], len(_SUBLINEAR_TF)) - 1] * weights[column]
            values[at] = value * steps[column]
            uses += counts[at]
            if column == UNKNOWN:  # all unknown terms share this column; each counts as used once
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
