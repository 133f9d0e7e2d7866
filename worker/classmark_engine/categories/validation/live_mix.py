"""Estimates the live mix: how common each category is among the documents that a project is really sent.

This is the EM algorithm for prior shift (Saerens, Latinne and Decaestecker, 2002).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.examples import Examples, content_order
from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.stored import Model
from classmark_engine.contract import Arrays
from classmark_engine.page import Content
from classmark_engine.text.fields import content_hashes
from classmark_engine.text.tokenizer import batches

_MIN_DOCUMENTS = 200  # both held out and collected
_MAX_COLLECTED = 5000
_MAX_COLLECTED_TO_EMBED = 2000
_SIGNIFICANCE = 0.001
# The training mix's weight in the estimate, so that a category absent from recent traffic can still be given.
_TRAINING_SHARE = 0.1
_ITERATIONS = 50

_Doubles = NDArray[np.float64]


class MixEstimate(NamedTuple):
    """The estimated live mix."""

    shares: Floats  # by category
    prior_ratios: Floats  # those shares over the training shares
    documents: int  # the collected documents that were read


def new_documents(collected: Sequence[Content], known: Sequence[Content]) -> list[Content]:
    """Return the collected documents, sorted by hash, without duplicates or copies of `known` documents."""
    if not collected:
        return []
    ordered = [collected[row] for row in content_order(collected)]
    hashes, firsts = np.unique(content_hashes(ordered), return_index=True)
    return [ordered[row] for row in firsts[~np.isin(hashes, content_hashes(known))]]


def estimate_live_mix(
    vectorizer: Arrays,
    model: Model,
    examples: Examples,
    out_of_fold: Predictions,
    collected: Sequence[Content],
) -> MixEstimate | None:
    """Estimate the live mix from the collected documents that the model finds familiar.

    The result is None with several labels a document, while a category has no labels, with too few
    documents, and when the mix does not clearly differ from the training mix.
    """
    truth = examples.truth[: examples.labelled]
    if (
        examples.multi_label
        or not truth.any(axis=0).all()
        or min(len(collected), len(truth)) < _MIN_DOCUMENTS
    ):
        return None
    collected = collected[: _MAX_COLLECTED_TO_EMBED if model["meaning"] else _MAX_COLLECTED]
    scorer = CategoryScorer(vectorizer, dict(model))
    live = [
        predictions.probabilities[predictions.familiar & (novelty < model["novelty_limit"])]
        for predictions, novelty in (scorer.predict(batch) for _, batch in batches(collected))
    ]
    familiar = out_of_fold.familiar
    ratios = _estimate_prior_ratios(out_of_fold.probabilities[familiar], truth[familiar], np.vstack(live))
    if ratios is None:
        return None
    counts = ratios * truth.sum(axis=0, dtype=np.float32)
    return MixEstimate(shares=counts / counts.sum(), prior_ratios=ratios, documents=len(collected))


def _estimate_prior_ratios(held_out: Floats, truth: Flags, collected: Floats) -> Floats | None:
    """Return each category's live share divided by its training share.

    `held_out` and `collected` are probabilities at the training mix, and `truth` labels the first.
    The result is None if there are too few documents, or if chance could explain the difference.
    """
    if min(len(held_out), len(collected)) < _MIN_DOCUMENTS:
        return None
    counts = truth.sum(axis=0) + 0.5
    training_mix = counts / counts.sum()
    # EM would mistake a calibration bias towards a category for a shift, so that bias is corrected first.
    correction = np.ones(len(counts))
    for _ in range(_ITERATIONS):
        correction *= training_mix / _mean_posterior(held_out, correction)
    ratios = np.ones(len(counts))
    for _ in range(_ITERATIONS):
        estimate = _mean_posterior(collected, correction * ratios)
        ratios = _TRAINING_SHARE + (1 - _TRAINING_SHARE) * estimate / training_mix

    gain = np.log((collected @ (correction * ratios)) / (collected @ correction)).sum()
    statistic = 2 * gain / (1 + len(collected) / len(held_out))  # the held-out documents are a sample too
    return ratios.astype(np.float32) if statistic > chdtri(len(counts) - 1, _SIGNIFICANCE) else None


def _mean_posterior(probabilities: Floats, factors: _Doubles) -> _Doubles:
    """Return each category's mean probability, once every row is multiplied by `factors` and normalized."""
    totals = probabilities @ factors.astype(np.float32)
    return np.asarray((factors * ((1 / totals) @ probabilities) / len(totals)).clip(1e-9))
