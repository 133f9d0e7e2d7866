"""Fits the `accurate` profile's model over sentence embeddings, by kernel ridge regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.embedding.languages import other_languages, survey_languages
from classmark_engine.categories.embedding.predictor import gaussian_kernel, score_embeddings
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.stored import EmbeddingModel, Languages
from classmark_engine.categories.validation.calibration import calibrate
from classmark_engine.encoder.model import Encoder

_LANDMARKS = 4000
_SHARPNESS = 2.0  # at the mean distance between documents
_RIDGE = 0.3
_MAX_NAMES_WEIGHT = 1.0
_JITTER = 1e-3  # copies among the landmarks make the equations singular
_CHUNK = 2048
_MIN_READABLE_SHARE = 0.05  # of the examples, for the encoder to be used at all
_MAX_UNREAD_SHARE = 0.5  # of the examples; if more are unreadable, embeddings alone answer no document

_Matrix = NDArray[np.float64]


class KernelRidgeLearner:
    """Kernel ridge regression over embeddings, with a sample of them (the landmarks) as kernel centres.

    Its time therefore grows linearly with the examples. It learns only from the `readable` examples, and its
    scores for the others are NaN. Given `names`, an embedding of each category's name, it adds a weighted
    similarity to those to its scores, and the regression fits only the residual.
    """

    def __init__(
        self,
        examples: Examples,
        encoder: Encoder,
        readable: Flags,
        languages: Languages | None,
        names: Floats | None,
    ) -> None:
        self._fingerprint, self._truth, self._names = encoder.fingerprint, examples.truth, names
        self._readable, self.languages = readable, languages
        rows = np.flatnonzero(readable)
        self._embeddings = np.full((len(readable), encoder.dimensions), np.nan, np.float32)
        self._embeddings[rows] = encoder.embed([examples.documents[row] for row in rows.tolist()])
        self._landmarks = self._embeddings[np.random.default_rng(0).permutation(rows)[:_LANDMARKS]]
        mean_distance = 1 - float(np.square(self._landmarks.mean(axis=0)).sum())
        self._sharpness = _SHARPNESS / max(mean_distance, 0.5)
        self._rows = rows
        self._gram, self._targets = self._moments(rows)
        self._gram += _RIDGE * gaussian_kernel(self._landmarks, self._landmarks, self._sharpness)
        self._gram[np.diag_indices_from(self._gram)] += _JITTER

    def held_out_scores(self, test_rows: Flags) -> Floats:
        """Return raw scores for `test_rows`, from a model fitted on all other rows."""
        rows = np.flatnonzero(test_rows)
        gram, targets = self._moments(rows[self._readable[rows]])
        model = self._solve(self._gram - gram, self._targets - targets, self._rows[~test_rows[self._rows]])
        return np.vstack([score_embeddings(model, self._embeddings[chunk]) for chunk in _chunks(rows)])

    def fit(self) -> EmbeddingModel:
        """Return the model of all rows."""
        return self._solve(self._gram, self._targets, self._rows)

    def _moments(self, rows: Indices) -> tuple[_Matrix, _Matrix]:
        """Return `K.T @ K` and `K.T @ Y`, where K is the kernel of `rows` and Y is their `_outputs`."""
        size = len(self._landmarks)
        gram, targets = np.zeros((size, size)), np.zeros((size, self._outputs(rows[:0]).shape[1]))
        for chunk in _chunks(rows):
            kernel = gaussian_kernel(self._embeddings[chunk], self._landmarks, self._sharpness).astype(
                np.float64
            )
            gram += kernel.T @ kernel
            targets += kernel.T @ self._outputs(chunk)
        return gram, targets

    def _outputs(self, rows: Indices) -> Floats:
        """Return the regression's targets: the rows' 0/1 labels, then their similarities to any names."""
        truth = self._truth[rows].astype(np.float32)
        return truth if self._names is None else np.hstack([truth, self._embeddings[rows] @ self._names.T])

    def _solve(self, gram: _Matrix, targets: _Matrix, rows: Indices) -> EmbeddingModel:
        weights = cho_solve(cho_factor(gram), targets)
        model = EmbeddingModel(
            encoder=self._fingerprint,
            landmarks=self._landmarks,
            sharpness=self._sharpness,
            weights=weights.astype(np.float32),
            gibberish=None,
        )
        if self._names is not None:
            # The names' weight is the generalized least squares estimate.
            (truth, scores), (for_truth, for_scores) = (
                np.hsplit(self._outputs(rows), 2),
                np.hsplit(weights, 2),
            )
            score_targets = np.hsplit(targets, 2)[1]
            covariance = np.vdot(scores, truth) - np.vdot(score_targets, for_truth)
            variance = np.vdot(scores, scores) - np.vdot(score_targets, for_scores)
            weight = float(np.clip(covariance / (variance + _JITTER), 0, _MAX_NAMES_WEIGHT))
            model["weights"] = (for_truth - weight * for_scores).astype(np.float32)
            model["names"] = weight * self._names
        return model


def choose_embedding_learner(
    examples: Examples, encoder: Encoder, names: Floats | None
) -> KernelRidgeLearner | None:
    """Return a learner for the examples, or None if the encoder lacks their languages."""
    languages, readable = None, np.ones(len(examples.documents), bool)
    if encoder.languages:
        languages, readable = survey_languages(examples.documents, encoder.languages)
    if readable.mean() < _MIN_READABLE_SHARE:
        return None
    return KernelRidgeLearner(examples, encoder, readable, languages, names)


def fit_embedding_model(
    learner: KernelRidgeLearner | None, examples: Examples, held_out: Floats | None, has_cascade: bool
) -> EmbeddingModel | None:
    """Return the embedding model to store, or None if serving would never use it.

    It is used in a cascade, and for languages that the encoder has and the examples lack. `held_out` are the
    learner's out-of-fold raw scores.
    """
    if learner is None or held_out is None:
        return None
    languages, calibration = learner.languages, None
    unread = np.flatnonzero(np.isnan(held_out[:, 0]))
    if languages and other_languages(languages) and len(unread) <= _MAX_UNREAD_SHARE * len(held_out):
        calibration = calibrate(held_out, examples, np.setdiff1d(examples.calibration_rows, unread))
    if not (has_cascade or calibration):
        return None
    model = learner.fit()
    if languages:
        model["languages"] = languages | {"calibration": calibration}
    return model


def _chunks(rows: Indices) -> list[Indices]:
    return np.array_split(rows, 1 + len(rows) // _CHUNK)
