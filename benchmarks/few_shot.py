"""Fits how far a start from category names can be trusted, and checks the fit on corpora left out of it.

    python -m benchmarks.few_shot CORPORA_FOLDER

It reads training splits only. Copy the coefficients that it prints into `few_shot/calibration.py`.
Set CLASSMARK_ENCODER_CACHE, or every trial embeds its documents again.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.corpora import Row, read
from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.few_shot.calibration import (
    FITTED,
    Adaptation,
    Coefficients,
    SchemeShape,
    Similarities,
    choose_branches,
    choose_reliability,
    choose_weights,
    discount,
    sharpen_branches,
    to_probabilities,
)
from classmark_engine.categories.few_shot.predictor import byte_lengths, similarities
from classmark_engine.categories.few_shot.training import FewShotLearner
from classmark_engine.categories.stored import MAX_MARGIN, MORE_LIKELY_THAN_NOT
from classmark_engine.contract import TrainingConfig
from classmark_engine.encoder.model import choose_encoder

CORPORA = {  # each with its encoder, and how many of its documents are read
    "20newsgroups": ("english", 2600),
    "ag_news": ("english", 2600),
    "banking77": ("english", 2600),
    "bbc": ("english", 1558),
    "cfpb": ("english", 1500),
    "huffpost": ("english", 2600),
    "makupalat_fi": ("multilingual", 1500),
    "masakhanews_fr": ("multilingual", 209),
    "sib200_de": ("multilingual", 700),
    "thucnews_zh": ("multilingual", 2600),
    "tnews_zh": ("multilingual", 2282),
}
MIN_TESTED, MAX_TESTED = 30, 600
SMALL_POOL = 200
OFF_TOPIC_SHARE = 0.1  # of a trial's weight, for documents whose category is not on offer
ERROR_WEIGHT, SHARPNESS = 30, 20  # of a smooth error rate: log loss alone gives up points of accuracy
PRIOR_WEIGHT = 0.002  # draws the slopes towards zero
LEAST_PRECISION, SHORTFALL_WEIGHT = 0.75, 10  # of any one trial's `ok` answers
FEW_OK = 0.02  # a smaller share of `ok` answers says little about their precision
OK = MORE_LIKELY_THAN_NOT + MAX_MARGIN


class Trial(NamedTuple):
    """One model's scores for held-out documents. An off-topic document has no true category."""

    corpus: str
    kind: str
    adaptation: Adaptation | None
    shape: SchemeShape
    scores: Similarities
    lengths: Indices
    truth: Flags

    def probabilities(self, coefficients: Coefficients) -> Floats:
        return to_probabilities(
            self.scores, choose_weights(self.truth.shape[1], self.adaptation, coefficients)
        )

    def discounted(self, probabilities: Floats, coefficients: Coefficients) -> Floats:
        reliability = choose_reliability(self.truth.shape[1], self.shape, self.adaptation, coefficients)
        probabilities = sharpen_branches(probabilities, choose_branches(self.shape, self.adaptation))
        return discount(probabilities, self.scores.names, self.lengths, reliability)


def trials(corpora: Path, corpus: str) -> Iterator[Trial]:
    """Yield a corpus's trials: with and without documents, with all its categories and with a few."""
    everything = read(corpora, corpus, "train")
    names = sorted({label for row in everything for label in row["labels"]})
    rows = everything[: CORPORA[corpus][1]]
    tested = min(MAX_TESTED, len(rows) // 3)
    test, pool = rows[:tested], rows[tested:]
    common = sorted({row["labels"][0] for row in test})
    draw = random.Random(corpus)

    def within(some: Sequence[Row], chosen: Sequence[str]) -> list[Row]:
        return [row for row in some if row["labels"][0] in chosen]

    yield _run(corpus, "names", names, test)
    yield _run(corpus, "names and documents", names, test, pool=pool)
    yield _run(corpus, "names and few documents", names, test, pool=pool[:SMALL_POOL])
    few = [row for name in names for row in within(pool, [name])[:2]]
    yield _run(corpus, "two labels each", names, test, labelled=few)
    rest = [row for row in pool[:1000] if row not in few]
    yield _run(corpus, "two labels each, and documents", names, test, labelled=few, pool=rest)
    for share in (0.3, 0.6):
        chosen = sorted(draw.sample(common, max(2, min(round(share * len(common)), 12))))
        yield _run(corpus, "some names", chosen, test)
        yield _run(corpus, "some names and documents", chosen, test, pool=within(pool, chosen))
    narrow = draw.sample(common, max(1, len(common) // 3))
    yield _run(corpus, "documents of few categories", names, within(test, narrow), pool=within(pool, narrow))
    kept = {name: 1 / rank for rank, name in enumerate(draw.sample(names, len(names)), 1)}
    test, pool = ([row for row in some if draw.random() < kept[row["labels"][0]]] for some in (test, pool))
    if len(test) >= MIN_TESTED:
        yield _run(corpus, "uneven documents", names, test, pool=pool)


def _run(
    corpus: str,
    kind: str,
    names: Sequence[str],
    test: Sequence[Row],
    *,
    labelled: Sequence[Row] = (),
    pool: Sequence[Row] = (),
) -> Trial:
    def truth(rows: Sequence[Row]) -> Flags:
        flags = [[name in row["labels"] for name in names] for row in rows]
        return np.array(flags, bool).reshape(len(rows), len(names))

    def texts(rows: Sequence[Row]) -> list[str]:
        return [row["text"] for row in rows]

    encoder = choose_encoder("accurate", CORPORA[corpus][0])
    assert encoder
    examples = Examples(texts(labelled), truth(labelled), labelled=len(labelled), multi_label=False)
    learner = FewShotLearner(
        examples, names, aliases={}, unlabelled=texts(pool), config=TrainingConfig(), encoder=encoder
    )
    fitted = learner.fit(np.ones(len(labelled), bool))
    scores = similarities(fitted.model, encoder.embed(texts(test)), fitted.predict_by_terms(texts(test)))
    return Trial(
        corpus=corpus,
        kind=kind,
        adaptation=fitted.adaptation,
        shape=learner.shape,
        scores=scores,
        lengths=byte_lengths(texts(test)),
        truth=truth(test),
    )


def _top_loss(trial: Trial, probabilities: Floats) -> float:
    """Return the log loss of the best score, as the chance that the best guess is right."""
    on_topic, best = trial.truth.any(axis=1), (np.arange(len(probabilities)), probabilities.argmax(axis=1))
    losses = -np.log(np.abs(~trial.truth[best] - probabilities[best]) + 1e-4, dtype=np.float64)
    return float(
        losses[on_topic].mean() + (0 if on_topic.all() else OFF_TOPIC_SHARE * losses[~on_topic].mean())
    )


def _whole_loss(trial: Trial, probabilities: Floats) -> float:
    """Return the log losses of the best score and of the true category, plus a smooth error rate."""
    on_topic = trial.truth.any(axis=1)
    true = -np.log((probabilities * trial.truth).sum(axis=1)[on_topic] + 1e-4, dtype=np.float64)
    odds = np.log(probabilities / probabilities.max(axis=1, keepdims=True) + 1e-30)
    sharpened = np.exp(np.maximum(SHARPNESS * odds / (odds.std(axis=1, keepdims=True) + 1e-6), -30))
    right = ((sharpened * trial.truth).sum(axis=1) / sharpened.sum(axis=1))[on_topic].mean(dtype=np.float64)
    return float(true.mean() + _top_loss(trial, probabilities) + ERROR_WEIGHT * (1 - right))


def _cautious_loss(trial: Trial, probabilities: Floats) -> float:
    """Return the log loss of the best score, plus a penalty if too few of the `ok` answers are right.

    Log loss alone makes the scores right on average, and so too high for every project that is harder.
    """
    on_topic, best = trial.truth.any(axis=1), (np.arange(len(probabilities)), probabilities.argmax(axis=1))
    ok = expit(SHARPNESS * (probabilities[best][on_topic].astype(np.float64) - OK))
    shortfall = np.mean(ok * (LEAST_PRECISION - trial.truth[best][on_topic])) / (ok.mean() + FEW_OK)
    return _top_loss(trial, probabilities) + SHORTFALL_WEIGHT * max(float(shortfall), 0) ** 2


def fit(some: Sequence[Trial]) -> Coefficients:
    """Fit the coefficients that decide the best guess, then the softmax's sharpness, then the discount."""
    trust, reliable = (
        [n for n in Coefficients._fields if n.startswith(one)] for one in ("trust", "reliable")
    )
    others = [name for name in Coefficients._fields if name not in trust + reliable]
    fitted = _minimize(lambda c: [_whole_loss(t, t.probabilities(c)) for t in some], FITTED, others)
    fitted = _minimize(lambda c: [_top_loss(t, t.probabilities(c)) for t in some], fitted, trust)
    scored = [(trial, trial.probabilities(fitted)) for trial in some]
    fitted = fitted._replace(**dict.fromkeys(reliable, 0.0))  # so that a corpus that is left out has no say
    return _minimize(lambda c: [_cautious_loss(t, t.discounted(p, c)) for t, p in scored], fitted, reliable)


def _minimize(
    losses: Callable[[Coefficients], list[float]], start: Coefficients, names: Sequence[str]
) -> Coefficients:
    slopes = np.array(["_by_" in name for name in names])

    def changed(values: np.ndarray) -> Coefficients:
        return start._replace(**dict(zip(names, values.tolist(), strict=True)))

    def mean_loss(values: np.ndarray) -> float:
        return float(np.mean(losses(changed(values))) + PRIOR_WEIGHT * np.square(values[slopes]).sum())

    first = np.array([getattr(start, name) for name in names])
    return changed(
        minimize(mean_loss, first, method="L-BFGS-B", options={"eps": 1e-3, "ftol": 1e-5}).x.round(3)
    )


def describe(trial: Trial, coefficients: Coefficients) -> str:
    """Return a row of the table: accuracy, mean best score, share ok, and right when ok."""
    on_topic = trial.truth.any(axis=1)
    probabilities = trial.discounted(trial.probabilities(coefficients), coefficients)[on_topic]
    best = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    right, ok = trial.truth[on_topic][best], probabilities[best] > OK
    figures = [right.mean(), probabilities[best].mean(), ok.mean()]
    cells = [
        *(f"{100 * figure:.0f}" for figure in figures),
        f"{100 * right[ok].mean():.0f}" if ok.any() else "",
    ]
    return f"| {trial.corpus} | {trial.kind} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    corpora = parser.parse_args().corpora
    everything = [trial for corpus in CORPORA for trial in trials(corpora, corpus)]
    print(fit(everything), "\n\nEach corpus, with coefficients that were fitted on the others:\n")
    print("| corpus | start | accuracy | mean best score | ok | right when ok |\n|---|---|---|---|---|---|")
    for corpus in CORPORA:
        coefficients = fit([trial for trial in everything if trial.corpus != corpus])
        for trial in everything:
            if trial.corpus == corpus and not trial.kind.startswith("some"):
                print(describe(trial, coefficients), flush=True)


if __name__ == "__main__":
    main()
