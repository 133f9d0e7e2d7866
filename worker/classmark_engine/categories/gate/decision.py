"""Decides whether a newly trained version may replace the serving one."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import Predictions
from classmark_engine.categories.gate.regressions import Harm, find_harm, learnt_nothing, less_accurate
from classmark_engine.categories.gate.suspects import Predict, blame
from classmark_engine.contract import GateDecision

_MIN_SHARED = 50  # documents in common, to call a pass more than a lack of evidence


def decide(
    candidate: Predictions,
    serving: Predictions,
    earlier: Iterable[Predictions] = (),
    *,
    predict: Predict,
    changed_settings: Sequence[str] = (),
) -> GateDecision:
    """Reject the candidate if it is clearly worse, or somewhat worse with a batch or setting to suspect.

    `earlier` are older versions that served, so that small losses cannot add up.
    `predict` is called only once a regression is found, to tell which batches caused it.
    """
    pairing = Pairing(candidate, serving)
    for reference, regression in _regressions(pairing, earlier, changed_settings):
        suspects = blame(pairing, reference, predict)
        if regression.grave or suspects.batches:
            advice = _advice(suspects.batches, changed_settings)
            reason = f"Worse than version {reference.version}: {regression.words}. {advice}"
            return GateDecision(False, reason, batches=suspects.batches, documents=suspects.documents)
    return GateDecision(True, _approval(pairing))


def _regressions(
    pairing: Pairing, earlier: Iterable[Predictions], changed_settings: Sequence[str]
) -> Iterator[tuple[Predictions, Harm]]:
    """Each way in which the candidate is worse, with the version that it is worse than."""
    candidate, serving = pairing.candidate, pairing.rival
    for against in itertools.chain([pairing], (Pairing(candidate, older) for older in earlier)):
        if regression := find_harm(against):
            yield against.rival, regression
        if changed_settings and (regression := less_accurate(against)):
            yield against.rival, regression
    if regression := learnt_nothing(candidate, serving):
        yield serving, regression


def _advice(batches: Sequence[str], changed_settings: Sequence[str]) -> str:
    if batches:
        which, them = (
            ("One batch is", "it") if len(batches) == 1 else (f"{len(batches):,} batches are", "them")
        )
        remedy = f"correct or delete {them}, or promote this version anyway"
        return f"{which} at odds with the earlier data: {remedy}."
    if changed_settings:
        return "No batch stands out, so change the settings back, or promote this version anyway."
    return "No batch stands out, so look for deleted documents or lopsided additions, or promote it anyway."


def _approval(pairing: Pairing) -> str:
    version, before, after = pairing.rival.version, pairing.before, pairing.after
    if pairing.shared < _MIN_SHARED or after.truth.shape[1] < 2:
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
