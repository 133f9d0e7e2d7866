"""Ranks the categories for documents. Validation and serving share these steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.ranking.combiner import combine
from classmark_engine.categories.ranking.embeddings import EmbeddingSpace
from classmark_engine.categories.ranking.index import NO_ITEM, Matches, dot_products, search
from classmark_engine.categories.ranking.names import NameFinder
from classmark_engine.categories.ranking.shortlist import (
    SIGNALS_PER_SOURCE,
    Shortlists,
    Source,
    draw_up,
    with_branches,
)
from classmark_engine.categories.ranking.stored import Halves, Index, Items, StoredNames, StoredRanker
from classmark_engine.categories.ranking.terms import Reading, TermSpace
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content

LONGEST_POSTINGS = 100  # documents kept for each term; a search seldom reads more
_NEIGHBOURS = 90
_BUDGET = 25  # postings, for each term of a document

# How many places on the shortlist each source fills.
_BY_TERMS_BASE, _BY_TERMS_PER_LABEL, _MAX_BY_TERMS = 12, 8, 48  # more where documents have more labels
_BY_NAME = 6
_BY_EMBEDDING, _BY_NAME_EMBEDDING = 16, 8

_CLOSE_MATCHES = 0, 0.3, 0.3, 0, 0  # by source: the score that its best match must exceed


class Ranking(NamedTuple):
    """Each document's likeliest categories, the best first. `NO_ITEM` fills any places that are left."""

    categories: Items
    probabilities: Floats

    @classmethod
    def of(cls, categories: Items, probabilities: Floats) -> "Ranking":
        """Sort shortlists by their probabilities."""
        order = np.argsort(np.where(categories == NO_ITEM, 1, -probabilities), axis=1, kind="stable")
        return cls(np.take_along_axis(categories, order, 1), np.take_along_axis(probabilities, order, 1))

    def take(self, rows: Indices) -> "Ranking":
        """Return the rankings of `rows`."""
        return Ranking(self.categories[rows], self.probabilities[rows])


class Shortlister:
    """Shortlists categories by the labels of near documents, and by the names that match."""

    def __init__(
        self, documents: Index, label_bounds: Indices, labels: Items, names: StoredNames, categories: int
    ) -> None:
        self._documents, self._labels = documents, (label_bounds, labels)
        self.names = NameFinder(names)
        self._named = _one_each(names["categories"])
        self._themselves = _one_each(np.arange(categories, dtype=np.int32))
        self._categories = categories
        mean_labels = len(labels) / max(1, len(label_bounds) - 1)
        self._by_terms = min(_MAX_BY_TERMS, round(_BY_TERMS_BASE + _BY_TERMS_PER_LABEL * mean_labels))

    def allocate(self, documents: int, *, embedded: bool) -> tuple[Items, Halves]:
        """Return empty tables for the shortlists and signals of many documents."""
        places = [self._by_terms, _BY_NAME, _BY_NAME]
        places += [_BY_EMBEDDING, _BY_NAME_EMBEDDING] if embedded else []
        shape, signals = (documents, sum(places)), SIGNALS_PER_SOURCE * len(places) + 2 * embedded
        return np.empty(shape, np.int32), np.empty((*shape, signals), np.float16)

    @staticmethod
    def are_close(signals: Halves) -> Flags:
        """Return a mask (documents x places) of the categories that were shortlisted on good evidence.

        That is any match with a training document or an embedding, or a name match above `_CLOSE_MATCHES`.
        """
        close = np.zeros(signals.shape[:2], bool)
        for source, least in enumerate(_CLOSE_MATCHES[: signals.shape[2] // SIGNALS_PER_SOURCE]):
            close |= signals[..., source * SIGNALS_PER_SOURCE] > least
        return close

    def neighbours(self, vectors: csr_array, folds: tuple[Items, Items] | None = None) -> Matches:
        """Return the training documents with the most similar terms. `folds` are as for `search`."""
        return search(self._documents, vectors, _NEIGHBOURS, _BUDGET, folds)

    def shortlist(
        self, reading: Reading, neighbours: Matches, embedded: tuple[EmbeddingSpace, Floats] | None
    ) -> tuple[Items, Floats]:
        """Return the shortlists (documents x places) and their signals, which do not yet have SVM margins.

        `embedded` is the space to search and the documents' embeddings, or None without an encoder.
        """
        sources = [Source(neighbours, *self._labels, self._by_terms)]
        sources += [Source(matches, *self._named, _BY_NAME) for matches in self.names.find(reading)]
        if embedded is None:
            return draw_up(sources, self._categories)
        space, embeddings = embedded
        sources += [
            Source(space.nearest_documents(embeddings), *self._labels, _BY_EMBEDDING),
            Source(space.nearest_names(embeddings), *self._themselves, _BY_NAME_EMBEDDING),
        ]
        listed, signals = draw_up(sources, self._categories)
        return listed, np.dstack([signals, *space.similarities(embeddings, listed)])


class Ranker:
    """Serves a stored ranker. It is thread-safe."""

    def __init__(self, stored: StoredRanker, space: TermSpace, *, multi_label: bool) -> None:
        self.stored, self.space, self._multi_label = stored, space, multi_label
        self.shortlister = Shortlister(
            stored["documents"],
            stored["label_bounds"],
            stored["labels"],
            stored["names"],
            len(stored["support"]),
        )
        self._embeddings = EmbeddingSpace.load(stored["embeddings"]) if stored["embeddings"] else None

    def rank(self, documents: Sequence[Content]) -> tuple[Ranking, Floats]:
        """Return the ranking for a batch of documents, and each one's share of unknown words."""
        stored, reading, embedded = self.stored, Reading(documents), None
        vectors, novelty = self.space.vectors(reading)
        if self._embeddings and stored["embeddings"]:
            embedded = self._embeddings, load_encoder(stored["embeddings"]["encoder"]).embed(documents)
        listed, signals = self.shortlister.shortlist(reading, self.shortlister.neighbours(vectors), embedded)
        asked = with_branches(listed, stored["branches"])
        margins = dot_products(stored["weights"], vectors, asked) + stored["biases"][asked]
        shortlists = Shortlists.of(listed, signals, margins, stored["support"][listed] > 0)
        probabilities = combine(stored["combiner"], shortlists, multi_label=self._multi_label)
        return Ranking.of(listed, probabilities), novelty


def _one_each(categories: Items) -> tuple[Indices, Items]:
    """Return the `bounds` and `categories` of a `Source` in which item i has only `categories[i]`."""
    bounds, categories = np.arange(len(categories) + 1), categories.view()
    bounds.flags.writeable = categories.flags.writeable = False
    return bounds, categories
