"""The tests for regressions: the ways in which a candidate can be worse than an earlier version."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import stdtrit

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import VersionPredictions

_SIGNIFICANCE = 0.005  # the probability that noise alone passes a test
_MIN_DOCUMENTS = 5  # for a test

# Rises in mean loss. The first of each pair rejects if a batch is suspected, and the second always does.
_OVERALL_RISE = 0.01, 0.025
_CATEGORY_RISE = 0.1, 0.3
# For a ranker, this share of its gain over all-zero scores is used if it is below `_OVERALL_RISE[0]`.
_RANKER_RISE = 0.02

_SETTINGS_SIGNIFICANCE = 0.05  # a person who changed a setting sees a false alarm, and can overrule it
_RELABELLED_FALL = 0.1  # in accuracy; honest corrections can be harder to learn than the labels they replace
_REPLACED = 0.2  # a category that keeps a smaller share of its documents, and gains others, was replaced
_LEANING = 0.05  # a gain in mean probability worth naming
_NO_SKILL, _SOME_SKILL = 0.02, 0.1
_MIN_DOCUMENTS_FOR_SKILL = 100
_MAX_NAMED = 3

_Sums = NDArray[np.float64]


class Regression(NamedTuple):
    """One way in which a candidate is worse."""

    description: str
    severe: bool  # enough to reject even if no batch is suspected


def find_regression(pairing: Pairing) -> Regression | None:
    """Compare two versions on their shared documents, and return the most severe regression, or None."""
    tests = (_worse_labels, _swapped_categories, _worse_predictions) if pairing.shared else ()
    found = [regression for test in tests if (regression := test(pairing))]
    return max(found, key=lambda regression: regression.severe, default=None)


def no_better_than_chance(candidate: VersionPredictions, serving: VersionPredictions) -> Regression | None:
    """Return a regression if the candidate predicts its own labels no better than guessing, or else None.

    The test needs no documents in common. It is skipped if the candidate has few documents, or if the serving
    version was measured to be little better than guessing itself.
    """
    if len(candidate.keys) < _MIN_DOCUMENTS_FOR_SKILL or _brier_skill(candidate) > _NO_SKILL:
        return None
    if len(serving.keys) >= _MIN_DOCUMENTS_FOR_SKILL and _brier_skill(serving) < _SOME_SKILL:
        return None
    return Regression(
        "it predicts its own labels no better than guessing, so they may have been shuffled", severe=True
    )


def less_accurate(pairing: Pairing, least_fall: float) -> Regression | None:
    """Return a regression if accuracy fell significantly and by at least `least_fall`, or else None.

    The tests of the loss can miss this, since another kind of model may have a lower loss and a lower
    accuracy.
    """
    if not pairing.shared:
        return None
    rows = pairing.unchanged
    fall = (pairing.before.right - pairing.after.right)[rows]
    if _significant_mean(fall, _SETTINGS_SIGNIFICANCE) < least_fall:
        return None
    return Regression(
        f"on {rows.sum():,} documents whose labels did not change, {_describe_accuracy(pairing, rows)}",
        severe=True,
    )


def _worse_predictions(pairing: Pairing) -> Regression | None:
    """Find a rise in loss, overall or in one category.

    Only documents whose labels are unchanged count, so that a bad batch cannot vouch for itself.
    """
    before, after, rows = pairing.before, pairing.after, pairing.unchanged
    rise, members = after.loss - before.loss, before.truth[rows].T.tocsr()
    counts, sums, squares = (members @ rise[rows].astype(np.float64) ** power for power in range(3))
    rises = _significant_means(counts, sums, squares, _SIGNIFICANCE / len(counts))
    # Ignore a category whose loss did not rise once its relabelled documents are counted too.
    rises[rise @ before.truth <= 0] = 0
    # If accuracy rose, a higher loss only means that a more confident model disagrees with wrong labels.
    overall = 0 if _more_accurate(pairing) else _significant_mean(rise[rows])
    worse_overall = overall > 0 and overall >= _least_overall_rise(pairing)
    if not worse_overall and rises.max() < _CATEGORY_RISE[0]:
        return None
    worse = np.flatnonzero(rises >= _CATEGORY_RISE[0])
    worst = worse[np.argsort(-rises[worse])] if len(worse) else np.argsort(-sums)[:1]
    clauses = [
        _describe_confusion(pairing, category, _column(before.truth, category) & rows)
        for category in worst[:_MAX_NAMED].tolist()
    ]
    if len(worst) > _MAX_NAMED:
        clauses.append(f"{len(worst) - _MAX_NAMED} more of its categories suffered too")
    if worse_overall:
        clauses.insert(
            0, f"on {rows.sum():,} documents whose labels did not change, {_describe_accuracy(pairing, rows)}"
        )
    return Regression(
        "; ".join(clauses), severe=overall >= _OVERALL_RISE[1] or rises.max() >= _CATEGORY_RISE[1]
    )


def _more_accurate(pairing: Pairing) -> bool:
    """Whether accuracy rose. A ranker's must rise clearly, since shuffled labels leave it about level."""
    gain = (pairing.after.right - pairing.before.right)[pairing.unchanged]
    if pairing.reference.shortlisted:
        return _significant_mean(gain) > 0
    return bool(gain.sum() > 0)


def _least_overall_rise(pairing: Pairing) -> float:
    """Return the smallest rise in mean loss that counts as a regression.

    It can be lower for a ranker: among thousands of categories, probabilities are low and move the loss
    little.
    """
    if not pairing.reference.shortlisted:
        return _OVERALL_RISE[0]
    loss_without_scores = pairing.before.truth.sum(axis=1) / 2
    return min(_OVERALL_RISE[0], _RANKER_RISE * float(np.mean(loss_without_scores - pairing.before.loss)))


def _worse_labels(pairing: Pairing) -> Regression | None:
    """Find a relabelling that lowers accuracy: corrections make labels easier to learn, shuffling harder."""
    changed = ~pairing.unchanged
    fall = pairing.before.right - pairing.after.right
    if _significant_mean(fall) < _RELABELLED_FALL or fall[changed].sum() < fall.sum() / 2:
        return None
    return Regression(
        f"{changed.sum():,} of {pairing.shared:,} documents were relabelled, and the new labels fit "
        f"their texts badly: {_describe_accuracy(pairing, np.ones_like(changed))}; "
        f"{_describe_relabelling(pairing, changed)}",
        severe=True,
    )


def _swapped_categories(pairing: Pairing) -> Regression | None:
    """Find categories that swapped their documents, which keeps the accuracy yet changes every answer."""
    before, after = pairing.before, pairing.after
    sizes = np.minimum(before.truth.sum(axis=0), after.truth.sum(axis=0))
    replaced = (sizes >= _MIN_DOCUMENTS) & ((before.truth * after.truth).sum(axis=0) < _REPLACED * sizes)
    rows = before.truth @ replaced
    if not rows.any() or _significant_mean(before.loss - after.loss) > 0:
        return None
    return Regression(
        f"categories traded their documents with no gain in accuracy: {_describe_relabelling(pairing, rows)}",
        severe=True,
    )


def _significant_mean(differences: Floats, significance: float = _SIGNIFICANCE) -> float:
    """The mean, if a one-sided paired t-test shows it to be above zero; otherwise 0."""
    count, total, squares = (np.array([np.sum(differences**power, dtype=float)]) for power in range(3))
    return float(_significant_means(count, total, squares, significance)[0])


def _significant_means(counts: _Sums, sums: _Sums, squares: _Sums, significance: float) -> _Sums:
    """Like `_significant_mean` for many groups, given the count, sum and sum of squares of each."""
    enough, counts = counts >= _MIN_DOCUMENTS, counts.clip(_MIN_DOCUMENTS)
    means = sums / counts
    errors = np.sqrt((squares / counts - means**2).clip(0) / (counts - 1))
    return np.where(enough & (means > stdtrit(counts - 1, 1 - significance) * errors), means, 0)


def _column(table: csr_array, category: int) -> Flags:
    return np.asarray(table[:, [category]].toarray()[:, 0])


def _brier_skill(predictions: VersionPredictions) -> float:
    """Return the Brier skill score: 1 if perfect, 0 if no better than predicting each category's share."""
    error = sum(float((found - truth).power(2).sum()) for truth, found in predictions.chunks())
    guessing = float(predictions.sizes @ (1 - predictions.sizes / len(predictions.keys)))
    return 1 - error / guessing if guessing else 1


def _describe_accuracy(pairing: Pairing, rows: Flags) -> str:
    before, after = pairing.before.right[rows].mean(), pairing.after.right[rows].mean()
    if before - after < 0.005:
        return f"accuracy stayed near {after:.0%} but the scores are less reliable"
    return f"accuracy fell from {before:.1%} to {after:.1%}"


def _describe_confusion(pairing: Pairing, category: int, rows: Flags) -> str:
    before, after = pairing.before, pairing.after
    change = after.probabilities[rows] - before.probabilities[rows]
    gains = (change - change * before.truth[rows]).sum(axis=0) / max(rows.sum(), 1)
    trouble = (
        f"now leans towards {pairing.name(gains.argmax())}"
        if gains.max() > _LEANING
        else "is recognised less well"
    )
    was, now = (round(100 * float(side.right[rows].mean())) for side in (before, after))
    figures = f"still {now}% right, but less sure" if now >= was else f"{now}% right, against {was}% before"
    return f"{pairing.name(category)} {trouble} ({figures})"


def _describe_relabelling(pairing: Pairing, rows: Flags) -> str:
    before, after = pairing.before.truth[rows], pairing.after.truth[rows]
    source = int((before > after).sum(axis=0).argmax())
    moved = (after > before)[_column(before > after, source)].sum(axis=0)
    if not moved.any():
        return f"{pairing.name(source)} lost the most"
    return f"{moved.max():,} went from {pairing.name(source)} to {pairing.name(moved.argmax())}"
