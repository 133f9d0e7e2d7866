"""Decides whether a newly trained version may replace the serving one."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import Predictions
from classmark_engine.categories.gate.regressions import Harm, find_harm, learnt_nothing
from classmark_engine.categories.gate.suspects import Blame, Predict, blame

__all__ = ["Predictions", "Verdict", "judge"]

_ENOUGH = 50  # documents in common, to call a pass more than a lack of evidence


class Verdict(NamedTuple):
    passed: bool
    reason: str
    batches: list[str]  # to blame, the worst first
    documents: list[str]  # the ids most at odds with the earlier data


def judge(
    candidate: Predictions,
    serving: Predictions,
    earlier: Iterable[Predictions] = (),
    *,
    predict: Predict,
) -> Verdict:
    """`earlier` are older versions that served, so that small losses cannot add up.

    `predict` is called only once harm is found, to tell which batches caused it.
    """
    pairing = Pairing(candidate, serving)
    for rival, harm in _harms(pairing, earlier):
        blamed = blame(pairing, rival, predict)
        if harm.grave or blamed.batches:
            return Verdict(
                False, f"Worse than version {rival.version}: {harm.words}. {_advice(blamed)}", *blamed
            )
    return Verdict(True, _approval(pairing), [], [])


def _harms(pairing: Pairing, earlier: Iterable[Predictions]) -> Iterator[tuple[Predictions, Harm]]:
    candidate, serving = pairing.candidate, pairing.rival
    for against in itertools.chain([pairing], (Pairing(candidate, rival) for rival in earlier)):
        if harm := find_harm(against):
            yield against.rival, harm
    if harm := learnt_nothing(candidate, serving):
        yield serving, harm


def _advice(blamed: Blame) -> str:
    if not blamed.batches:
        return (
            "No batch stands out, so look for deleted documents or lopsided additions, or promote it anyway."
        )
    which, them = (
        ("One batch is", "it")
        if len(blamed.batches) == 1
        else (f"{len(blamed.batches):,} batches are", "them")
    )
    return f"{which} at odds with the earlier data: correct or delete {them}, or promote this version anyway."


def _approval(pairing: Pairing) -> str:
    version, before, after = pairing.rival.version, pairing.before, pairing.after
    if pairing.shared < _ENOUGH or after.truth.shape[1] < 2:
        return (
            f"There is too little evidence to compare it with version {version}: "
            "they have few labelled documents or categories in common."
        )
    groups = after.truth.shape[1]
    coarser = groups < min(len(pairing.rival.categories), len(pairing.candidate.categories))
    return (
        f"No clear sign that it is worse than version {version}: on {pairing.shared:,} documents "
        f"that both know, accuracy is {after.right.mean():.1%}, against {before.right.mean():.1%} before."
        + (f" The categories have changed, so that is over {groups} groups of them only." if coarser else "")
    )
