"""Decides whether a newly trained version may replace the serving one."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from classmark_engine.categories.pairing import Pairing, pair
from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.stored import Flags, Floats

__all__ = ["Predictions", "Verdict", "judge"]

_ENOUGH = 20


class Verdict(NamedTuple):
    passed: bool
    reason: str
    batches: list[str]  # to blame, the worst first
    documents: list[str]  # the ids most at odds with the earlier data


def judge(candidate: Predictions, serving: Predictions, earlier: Iterable[Predictions] = ()) -> Verdict:
    for rival in itertools.chain([serving], earlier):
        pairing = pair(candidate, rival)
        if len(pairing.rows) >= _ENOUGH and (harm := _harm(pairing)):
            known = set(zip(rival.keys, map(tuple, rival.labels), strict=True))
            rows = [
                r for r, key in enumerate(candidate.keys) if (key, tuple(candidate.labels[r])) not in known
            ]
            batches = list(dict.fromkeys(candidate.batches[row] for row in rows))
            reason = f"Worse than version {rival.version}: {harm}."
            return Verdict(False, reason, batches, [candidate.ids[row] for row in rows[:20]])
    return Verdict(True, f"No worse than version {serving.version}.", [], [])


def _harm(pairing: Pairing) -> str | None:
    rise = pairing.after.loss - pairing.before.loss
    everywhere = _rises(rise, 0.015, 2) or _rises(rise[pairing.unchanged], 0.015, 2)
    harmed = [c for c, rows in enumerate(pairing.before.truth.T) if _rises(rise[rows], 0.15, 4)]
    if not everywhere and not harmed:
        return None
    worst = (rise @ pairing.before.truth).argmax()
    rows: Flags = pairing.before.truth[:, worst]
    taker = (pairing.after.probabilities[rows] - pairing.before.probabilities[rows]).sum(axis=0).argmax()
    return f"{pairing.names[worst]} is more often taken for {pairing.names[taker]}"


def _rises(rise: Floats, by: float, errors: float) -> bool:
    return len(rise) >= 5 and bool(rise.mean() > max(by, errors * rise.std(ddof=1) / np.sqrt(len(rise))))
