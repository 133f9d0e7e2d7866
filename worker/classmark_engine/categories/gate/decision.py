"""Decides whether a newly trained version may replace the serving one."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from classmark_engine.categories.gate.pairing import Pairing
from classmark_engine.categories.gate.predictions import VersionPredictions
from classmark_engine.categories.gate.regressions import (
    Regression,
    find_regression,
    less_accurate,
    no_better_than_chance,
)
from classmark_engine.categories.gate.suspects import Predict, find_suspects
from classmark_engine.contract import GateDecision

_MIN_SHARED = 50  # with fewer documents in common, a pass is reported as "too little evidence"
# The fall in accuracy that rejects a candidate after a change of settings, and after a switch to or from
# the ranker.
_SETTINGS_FALL, _OTHER_MODEL_FALL = 0.01, 0.03


def decide(
    candidate: VersionPredictions,
    serving: VersionPredictions,
    earlier: Iterable[VersionPredictions] = (),
    *,
    predict: Predict,
    changed_settings: Sequence[str] = (),
) -> GateDecision:
    """Decide whether the candidate may replace the serving version.

    It is rejected for a severe regression, or for a milder one if a batch of labels is suspected of causing
    it. `earlier` are older versions that served; it is compared with them too, so that small losses cannot
    add up. `predict` is called only once a regression is found, to tell which batches caused it.
    """
    pairing = Pairing(candidate, serving)
    for reference, regression in _regressions(pairing, earlier, changed_settings):
        suspects = find_suspects(pairing, reference, predict)
        if regression.severe or suspects.batches:
            advice = _advice(suspects.batches, changed_settings, _change_of_model(candidate, reference))
            reason = f"Worse than version {reference.version}: {regression.description}. {advice}"
            return GateDecision(False, reason, batches=suspects.batches, documents=suspects.documents)
    return GateDecision(True, _describe_pass(pairing) + _change_of_model(candidate, serving))


def _regressions(
    pairing: Pairing, earlier: Iterable[VersionPredictions], changed_settings: Sequence[str]
) -> Iterator[tuple[VersionPredictions, Regression]]:
    """Each way in which the candidate is worse, with the version that it is worse than."""
    candidate, serving = pairing.candidate, pairing.reference
    for against in itertools.chain([pairing], (Pairing(candidate, older) for older in earlier)):
        for regression in _test_each_level(against, find_regression):
            yield against.reference, regression
    if changed_settings or candidate.shortlisted != serving.shortlisted:
        test = partial(less_accurate, least_fall=_SETTINGS_FALL if changed_settings else _OTHER_MODEL_FALL)
        for regression in _test_each_level(pairing, test):
            yield serving, regression
    if no_skill := no_better_than_chance(candidate, serving):
        yield serving, no_skill


def _test_each_level(pairing: Pairing, test: Callable[[Pairing], Regression | None]) -> Iterator[Regression]:
    """Run a test on the categories, then on the top levels, where harm to many small categories adds up."""
    if regression := test(pairing):
        yield regression
    for grouped in pairing.top_levels():
        if grouped.level and (regression := test(grouped)):
            description = f"at level {grouped.level.number}, {regression.description}"
            yield regression._replace(description=description)


def _advice(batches: Sequence[str], changed_settings: Sequence[str], change_of_model: str) -> str:
    """What a person can do about a rejection."""
    if batches:
        which, them = (
            ("One batch is", "it") if len(batches) == 1 else (f"{len(batches):,} batches are", "them")
        )
        remedy = f"correct or delete {them}, or promote this version anyway"
        return f"{which} at odds with the earlier data: {remedy}."
    if changed_settings:
        return "No batch stands out, so change the settings back, or promote this version anyway."
    if change_of_model:
        return f"No batch stands out.{change_of_model} If you want these categories, promote this version."
    return "No batch stands out, so look for deleted documents or lopsided additions, or promote it anyway."


def _change_of_model(candidate: VersionPredictions, reference: VersionPredictions) -> str:
    """Return a sentence with a leading space if only one of the versions is a ranker, or else ""."""
    if candidate.shortlisted == reference.shortlisted:
        return ""
    change = "now gets" if candidate.shortlisted else "no longer gets"
    return (
        f" With {len(candidate.categories):,} categories, the project {change} the model for many categories."
    )


def _describe_pass(pairing: Pairing) -> str:
    """The reason that is given when no regression was found."""
    version, before, after = pairing.reference.version, pairing.before, pairing.after
    if pairing.shared < _MIN_SHARED or after.truth.shape[1] < 2:
        return (
            f"There is too little evidence to compare it with version {version}: "
            "they have few labelled documents or categories in common."
        )
    groups = after.truth.shape[1]
    coarser = groups < min(len(pairing.reference.categories), len(pairing.candidate.categories))
    levels = "".join(
        f" At the top level it is {top.after.right.mean():.1%}, against {top.before.right.mean():.1%}."
        for top in pairing.top_levels()[:1]
    )
    return (
        f"No clear sign that it is worse than version {version}: on {pairing.shared:,} documents "
        f"that both know, accuracy is {after.right.mean():.1%}, against {before.right.mean():.1%} before."
        + (f" The categories have changed, so that is over {groups} groups of them only." if coarser else "")
        + levels
    )
