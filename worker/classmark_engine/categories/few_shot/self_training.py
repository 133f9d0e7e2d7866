"""Estimates the categories of unlabelled documents, from the prototypes and from each other.

Each round scores a document by the prototypes, by its neighbours' categories, by the categories' mean
embeddings and by their words. A document never counts towards its own score, or an early mistake would
confirm itself.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import softmax

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.few_shot.calibration import USUAL_DOCUMENTS, Adaptation
from classmark_engine.categories.few_shot.predictor import unit_length
from classmark_engine.categories.linear.term_matrix import TermMatrix
from classmark_engine.categories.stored import AdaptedPrototypes
from classmark_engine.page import Content

_ROUNDS, _ROUNDS_WITH_WORDS = 10, 4  # the words join last, once the categories have taken shape
_NEIGHBOURS = 15
# The weights of a round's scores. The prototypes weigh less as the number of documents per category grows.
_FIRST_WEIGHT, _PROTOTYPES_POWER = 1.25, -0.4
_NEIGHBOURS_WEIGHT, _MEANS_WEIGHT, _WORDS_WEIGHT = 4.0, 4.0, 1.5
_CENTRING = 0.3  # the share of a prototype's mean similarity to subtract, since generic names score high

# Where the prototypes divide the documents evenly, the categories are drawn towards equal sizes.
# Elsewhere they are drawn towards the sizes that the prototypes give.
_UNEVEN = 0.6
_EQUAL_SIZES_WEIGHTS = (0.1, 1.3)  # at an evenness of `_UNEVEN` or less, and at an evenness of 1
_FIRST_SIZES_WEIGHT = 0.7
_SIZE_SMOOTHING, _MEAN_SMOOTHING = 4, 2  # in documents

_WORD_FOLDS = 8
_MAX_WORD_COUNTS = 4_000_000  # words times categories
_WORD_SMOOTHING, _LENGTH_SMOOTHING = 4, 5


class SelfTraining:
    """Adapts prototypes to unlabelled documents, whose neighbour graph and words it computes only once."""

    def __init__(
        self, documents: Sequence[Content], embeddings: Floats, categories: int, *, read_words: bool
    ) -> None:
        # Imported late, since other trainings need no scikit-learn.
        from sklearn.neighbors import kneighbors_graph

        self._embeddings, self._centre = embeddings, embeddings.mean(axis=0)
        self._centred = unit_length(embeddings - self._centre)
        links = csr_array(kneighbors_graph(self._centred, _NEIGHBOURS), dtype=np.float32)
        links += links.T
        self._neighbours = diags_array(1 / links.sum(axis=1)) @ links
        self._words = _word_presence(documents, _MAX_WORD_COUNTS // categories) if read_words else None

    def adapt(self, prototypes: Floats) -> tuple[AdaptedPrototypes, Adaptation, Floats]:
        """Return the adapted prototypes, statistics on their quality, and logits (documents x categories)."""
        similarity = self._embeddings @ prototypes.T
        documents, categories = similarity.shape
        by_prototypes = similarity - _CENTRING * similarity.mean(axis=0)
        by_prototypes /= by_prototypes.std(axis=1).mean() + 1e-9
        first = (by_prototypes + self._neighbours @ by_prototypes).argmax(axis=1)
        first_shares = _smoothed_shares(np.bincount(first, minlength=categories))
        evenness = float(np.exp(-first_shares @ np.log(first_shares)) / categories)
        to_equal = float(np.interp(evenness, (_UNEVEN, 1), _EQUAL_SIZES_WEIGHTS))
        to_first = float(np.interp(evenness, (_UNEVEN, 1), (_FIRST_SIZES_WEIGHT, 0)))
        fixed = by_prototypes * (documents / categories / USUAL_DOCUMENTS) ** _PROTOTYPES_POWER
        fixed += to_first * np.log(first_shares)

        odds = _FIRST_WEIGHT * by_prototypes
        for rounds_left in range(_ROUNDS, 0, -1):
            members = softmax(odds, axis=1)
            odds = fixed - to_equal * np.log(_smoothed_shares(members.sum(axis=0)))
            odds += _NEIGHBOURS_WEIGHT * (self._neighbours @ members)
            odds += _MEANS_WEIGHT * self._cosines_to_means(members, prototypes)
            if self._words is not None and rounds_left <= _ROUNDS_WITH_WORDS:
                odds += _WORDS_WEIGHT * _held_out_word_scores(self._words, members)

        members = softmax(odds, axis=1)
        adapted = AdaptedPrototypes(
            centre=self._centre,
            prototypes=unit_length(members.T @ self._centred + prototypes),
            log_shares=np.log(_smoothed_shares(members.sum(axis=0))),
        )
        last = odds.argmax(axis=1)
        kept = similarity.argmax(axis=1) == last
        adaptation = Adaptation(
            documents=documents / categories,
            evenness=evenness,
            agreement=float(kept.mean()),
            agreements=_smoothed_means(kept, last, categories),
        )
        return adapted, adaptation, odds

    def _cosines_to_means(self, members: Floats, prototypes: Floats) -> Floats:
        """Return each document's cosine with each category's centroid, computed without that document.

        `members` has the soft assignments (documents x categories). A prototype counts as one more document.
        """
        sums = members.T @ self._centred + prototypes
        products = self._centred @ sums.T
        squared_lengths = np.square(sums).sum(axis=1) - 2 * members * products + np.square(members)
        return np.asarray((products - members) / np.sqrt(np.maximum(squared_lengths, 0.1)))


def _smoothed_shares(sizes: Floats | Indices) -> Floats:
    smoothed = np.asarray(sizes + _SIZE_SMOOTHING, np.float32)
    return np.asarray(smoothed / smoothed.sum())


def _smoothed_means(flags: Flags, groups: Indices, count: int) -> Floats:
    """Return the share of each group that is flagged, drawn towards that of all groups."""
    flagged = np.bincount(groups, flags, count) + _MEAN_SMOOTHING * flags.mean()
    return np.asarray(flagged / (np.bincount(groups, minlength=count) + _MEAN_SMOOTHING), np.float32)


def _word_presence(documents: Sequence[Content], max_words: int) -> csr_array:
    """Return a 0/1 matrix of document by word, for the words that at least two documents have."""
    matrix = TermMatrix("words", documents, np.ones((len(documents), 1), bool), max_words)
    recurring = 1 + np.flatnonzero(matrix.document_frequency > 1)  # the first column is for unknown words
    features = matrix.features(np.ones(matrix.vocabulary.width, np.float32), 1)
    return csr_array(features[:, recurring] > 0, dtype=np.float32)


def _held_out_word_scores(words: csr_array, members: Floats) -> Floats:
    """Return naive Bayes scores, each from the other folds' documents, and damped for long documents."""
    lengths = words.sum(axis=1)
    counts, smoothing = words.T @ members, _WORD_SMOOTHING * members.shape[1] ** 0.5
    shares = (lengths @ members + 1) / (lengths.sum() + members.shape[1])
    scores = np.empty_like(members)
    for first in range(_WORD_FOLDS):
        fold = slice(first, None, _WORD_FOLDS)
        others = np.maximum(counts - words[fold].T @ members[fold], 0)
        scores[fold] = words[fold] @ np.log(others / shares + smoothing)
    return np.asarray(scores / np.sqrt(lengths + _LENGTH_SMOOTHING)[:, None])
