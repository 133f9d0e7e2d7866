"""The ways in which a candidate can be worse than an earlier version, each measured and put in words."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import Predictions

_CHANCE = 0.005  # that noise alone passes a test
_FEWEST = 5  # documents for a test

# Rises in loss. The first rejects when a batch is at odds with the earlier data, the second regardless.
_OVERALL_RISE = 0.01, 0.025
_CATEGORY_RISE = 0.1, 0.3

_SETTINGS_FALL = 0.01  # in accuracy
_RELABELLED_FALL = 0.1  # in accuracy; honest corrections can be harder to learn than the labels they replace
_REPLACED = 0.2  # a category that keeps less of its documents, and takes in others, has been replaced
_LEANING = 0.05  # a gain in mean probability worth naming
_NO_SKILL, _SOME_SKILL = 0.02, 0.1
_FEWEST_FOR_SKILL = 100
_NAMED = 3


class Harm(NamedTuple):
    words: str
    grave: bool  # enough to reject even with no batch to blame


def find_harm(pairing: Pairing) -> Harm | None:
    tests = (_worse_labels, _traded_places, _worse_predictions) if pairing.after.truth.size else ()
    found = [harm for test in tests if (harm := test(pairing))]
    return max(found, key=lambda harm: harm.grave, default=None)


def learnt_nothing(candidate: Predictions, serving: Predictions) -> Harm | None:
    """The one test that needs no document in common."""
    if len(candidate.keys) < _FEWEST_FOR_SKILL or _skill(candidate) > _NO_SKILL:
        return None
    if len(serving.keys) >= _FEWEST_FOR_SKILL and _skill(serving) < _SOME_SKILL:
        return None
    return Harm("it predicts its own labels no better than guessing, so they may have been shuffled", True)


def less_accurate(pairing: Pairing) -> Harm | None:
    """A proven fall in accuracy. Changed settings are held to this, since they are meant to improve it."""
    rows = pairing.unchanged
    if (
        not pairing.after.truth.size
        or _proven((pairing.before.right - pairing.after.right)[rows]) < _SETTINGS_FALL
    ):
        return None
    return Harm(f"on {rows.sum():,} documents whose labels did not change, {_accuracy(pairing, rows)}", True)


def _worse_predictions(pairing: Pairing) -> Harm | None:
    """Judged on documents whose labels are unchanged, so that a bad batch is not its own judge."""
    before, after, rows = pairing.before, pairing.after, pairing.unchanged
    rise, members = after.loss - before.loss, before.truth.T & rows
    rises = np.array([_proven(rise[member], len(members)) for member in members])
    rises[rise @ before.truth <= 0] = 0  # what is left of a category that corrections have thinned out
    # With accuracy up, a higher loss is a surer model meeting the wrong labels among the old ones.
    overall = _proven(rise[rows]) if after.right[rows].sum() <= before.right[rows].sum() else 0
    if overall < _OVERALL_RISE[0] and rises.max() < _CATEGORY_RISE[0]:
        return None
    harmed = np.flatnonzero(rises >= _CATEGORY_RISE[0])
    worst = harmed[np.argsort(-rises[harmed])] if len(harmed) else np.argsort(-(members @ rise))[:1]
    clauses = [_confusion(pairing, category, members[category]) for category in worst[:_NAMED].tolist()]
    if len(worst) > _NAMED:
        clauses.append(f"{len(worst) - _NAMED} more of its categories suffered too")
    if overall >= _OVERALL_RISE[0]:
        clauses.insert(
            0, f"on {rows.sum():,} documents whose labels did not change, {_accuracy(pairing, rows)}"
        )
    return Harm("; ".join(clauses), overall >= _OVERALL_RISE[1] or rises.max() >= _CATEGORY_RISE[1])


def _worse_labels(pairing: Pairing) -> Harm | None:
    """Each version is held to its own labels: corrections make them easier to learn, shuffling harder."""
    changed = ~pairing.unchanged
    fall = pairing.before.right - pairing.after.right
    if _proven(fall) < _RELABELLED_FALL or fall[changed].sum() < fall.sum() / 2:
        return None
    return Harm(
        f"{changed.sum():,} of {pairing.shared:,} documents were relabelled, and the new labels fit "
        f"their texts badly: {_accuracy(pairing, np.ones_like(changed))}; {_move(pairing, changed)}",
        True,
    )


def _traded_places(pairing: Pairing) -> Harm | None:
    """Labels swapped wholesale are as easy to learn as the right ones, yet every answer changes."""
    before, after = pairing.before, pairing.after
    sizes = np.minimum(before.truth.sum(axis=0), after.truth.sum(axis=0))
    replaced = (sizes >= _FEWEST) & ((before.truth & after.truth).sum(axis=0) < _REPLACED * sizes)
    rows = before.truth @ replaced
    if not rows.any() or _proven(before.loss - after.loss) > 0:
        return None
    return Harm(f"categories traded their documents with no gain in accuracy: {_move(pairing, rows)}", True)


def _proven(differences: Floats, tests: int = 1) -> float:
    """The mean, if a paired t-test that is one of so many shows it to be above zero; otherwise 0."""
    count = len(differences)
    if count < _FEWEST:
        return 0
    margin = stdtrit(count - 1, 1 - _CHANCE / tests) * differences.std(ddof=1) / np.sqrt(count)
    return float(differences.mean()) if differences.mean() > margin else 0


def _skill(predictions: Predictions) -> float:
    """The share of the squared error saved, against always answering with the categories' frequencies."""
    error = sum(float(np.square(found - truth).sum()) for truth, found in predictions.chunks())
    guessing = float(predictions.sizes @ (1 - predictions.sizes / len(predictions.keys)))
    return 1 - error / guessing if guessing else 1


def _accuracy(pairing: Pairing, rows: Flags) -> str:
    before, after = pairing.before.right[rows].mean(), pairing.after.right[rows].mean()
    if before - after < 0.005:
        return f"accuracy stayed near {after:.0%} but the scores are less reliable"
    return f"accuracy fell from {before:.1%} to {after:.1%}"


def _confusion(pairing: Pairing, category: int, rows: Flags) -> str:
    before, after = pairing.before, pairing.after
    gains = ((after.probabilities[rows] - before.probabilities[rows]) * ~before.truth[rows]).mean(axis=0)
    trouble = (
        f"now leans towards {pairing.name(gains.argmax())}"
        if gains.max() > _LEANING
        else "is recognised less well"
    )
    was, now = (f"{side.right[rows].mean():.0%}" for side in (before, after))
    figures = f"still {now} right, but less sure" if now == was else f"{now} right, against {was} before"
    return f"{pairing.name(category)} {trouble} ({figures})"


def _move(pairing: Pairing, rows: Flags) -> str:
    before, after = pairing.before.truth[rows], pairing.after.truth[rows]
    source = int((before > after).sum(axis=0).argmax())
    moved = (after > before)[(before > after)[:, source]].sum(axis=0)
    if not moved.any():
        return f"{pairing.name(source)} lost the most"
    return f"{moved.max():,} went from {pairing.name(source)} to {pairing.name(moved.argmax())}"
