"""Trains a category model: validates, calibrates, fits and describes it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.capacity import check_capacity
from classmark_engine.categories.embedding.head import MeaningLearner, SketchLearner
from classmark_engine.categories.embedding.pseudo_labels import guess_labels
from classmark_engine.categories.examples import Examples, content_order
from classmark_engine.categories.heads import judge_held_out, plan_heads
from classmark_engine.categories.linear.learner import Learner
from classmark_engine.categories.linear.stop_words import StopWords
from classmark_engine.categories.report import CategoryReport, LiveMix
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.stored import LAYOUT_VERSION, Model
from classmark_engine.categories.validation.calibration import min_probability
from classmark_engine.categories.validation.card import describe
from classmark_engine.categories.validation.folds import FOLDS
from classmark_engine.categories.validation.live_mix import MIN_DOCUMENTS, estimate_prior_ratios
from classmark_engine.categories.validation.metrics import coverage_curve
from classmark_engine.categories.verdicts import Verdicts, shift_priors
from classmark_engine.contract import Arrays, EngineError, Trained, TrainingConfig
from classmark_engine.page import Content
from classmark_engine.text.fields import hashes_of
from classmark_engine.text.tokenizer import batches

_PROFILES = ("fast", "accurate")
_MULTI_LABEL_SHARE = 0.02
_DEFAULT_CONFIG = TrainingConfig()
_MAX_COLLECTED = 5000
_MAX_COLLECTED_TO_EMBED = 2000


def train_categories(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    config: TrainingConfig = _DEFAULT_CONFIG,
    *,
    unlabelled: Sequence[Content] = (),
    collected: Sequence[Content] = (),
    dates: Sequence[float | None] | None = None,
    folds: int = FOLDS,
    descriptions: Mapping[str, str] | None = None,
    **settings: Any,
) -> Trained[CategoryReport]:
    """Train a model of categories. The same documents give the same model, in whatever order they come.

    Only the `accurate` profile reads descriptions, and `unlabelled` only while a category has no labels.
    `collected` is a sample of the documents that the project is sent, from which the live mix is estimated.
    With `dates`, precision thresholds are set on the newest documents.
    """
    if descriptions or settings:
        config = TrainingConfig(categories=descriptions, **settings)
    profile, method, features, stop_words = config.profile, config.method, config.features, config.stop_words
    if profile not in _PROFILES:
        raise EngineError(f"There is no profile {profile!r}. Choose {' or '.join(_PROFILES)}.")
    if len(labels) != len(documents) or not all(labels) or (dates and len(dates) != len(documents)):
        raise EngineError("Each document needs its own list of labels, not empty, and its own date if any.")
    described = dict(sorted((config.categories or {}).items())) if profile == "accurate" else {}
    categories = _categories(labels, described)
    check_capacity(labels, described)
    collected = _distinct(collected, besides=documents)
    ignored = [] if method or features else list(stop_words)  # named features leave them out themselves
    if ignored:
        documents, unlabelled = map(StopWords(ignored).removed, (documents, unlabelled))
    order = content_order(documents, list(map(sorted, labels)), list(map(str, dates or [None] * len(labels))))
    documents, labels = [documents[row] for row in order], [labels[row] for row in order]
    dates = [dates[row] for row in order] if dates else None
    unlabelled = [unlabelled[row] for row in content_order(unlabelled)]
    examples = _examples(documents, labels, categories, config.multi_label, described, unlabelled, folds)

    learner = Learner(examples)
    if learner.matrix("words").vocabulary.width == 1:
        raise EngineError("The labelled documents have no words to learn from. Add some that have text.")
    named = None
    if method or features:
        from classmark_engine.categories.named.training import NamedDesign  # the default loads no features

        named = NamedDesign(learner, method or "svm", features, stop_words)
    encoded = None
    if profile == "accurate":
        encoded = SketchLearner(examples) if examples.sketchy else MeaningLearner(examples)

    def meaning(judged: Sequence[Flags]) -> Floats | None:
        return examples.held_out(encoded.scores, judged) if encoded else None

    plans, verdicts = plan_heads(learner, meaning(examples.folds), named)
    recent, truth = verdicts, examples.truth[: examples.labelled]
    if dates and (newest := examples.newest(dates)) is not None:
        recent, truth = judge_held_out(plans, examples, meaning([newest]), newest), examples.truth[newest]

    fitted = [plan.design.fit(plan.judge) for plan in plans]
    consults = any(plan.judge["consultation"] for plan in plans)
    vectorizer = {name: part for one in fitted for name, part in one.vectorizer.items()}
    model = Model(
        layout=LAYOUT_VERSION,
        categories=categories,
        stop_words=ignored,
        heads=[one.head for one in fitted],
        meaning=encoded.fit() if encoded and consults else None,
        multi_label=examples.multi_label,
        novelty_limit=_novelty_limit(learner, consults),
        min_probability=0.0 if examples.multi_label else min_probability(verdicts.confidence),
        coverage=[],
        prior_ratios=None,
    )
    metrics, report = describe(categories, verdicts, examples, fitted[0].top_terms())
    live_shares = None
    collected = collected[: _MAX_COLLECTED_TO_EMBED if consults else _MAX_COLLECTED]
    if (ratios := _prior_ratios(vectorizer, model, verdicts, examples, collected)) is not None:
        live_shares = ratios * examples.truth[: examples.labelled].sum(axis=0, dtype=np.float32)
        live_shares /= live_shares.sum()
        shares = {name: round(share, 6) for name, share in zip(categories, live_shares.tolist(), strict=True)}
        model["prior_ratios"], report["live_mix"] = ratios, LiveMix(documents=len(collected), shares=shares)
        recent = shift_priors(recent, ratios)
    model["coverage"] = report["coverage"] = coverage_curve(
        recent, truth, model["min_probability"], live_shares
    )
    report["recipe"] = {
        "profile": profile,
        "multi_label": examples.multi_label,
        "guessed_labels": len(examples.documents) - examples.labelled - len(described),
        "heads": [plan.summary() for plan in plans],
    }
    as_given = np.argsort(order)
    return Trained(
        vectorizer=vectorizer,
        model=dict(model),
        validation={
            "categories": categories,
            "probabilities": verdicts.probabilities.astype(np.float16)[as_given],
            "chosen": verdicts.chosen[as_given],
        },
        metrics=metrics,
        report=report,
        libraries=fitted[0].libraries,
    )


def _distinct(documents: Sequence[Content], besides: Sequence[Content]) -> list[Content]:
    """One document for each body that is not among `besides`, in the order of their hashes."""
    ordered = [documents[row] for row in content_order(documents)]
    hashes, firsts = np.unique(hashes_of(ordered), return_index=True)
    return [ordered[row] for row in firsts[~np.isin(hashes, hashes_of(besides))]] if ordered else []


def _prior_ratios(
    vectorizer: Arrays, model: Model, held_out: Verdicts, examples: Examples, collected: Sequence[Content]
) -> Floats | None:
    """Estimate the live mix from the collected documents that the model finds familiar, where it can be."""
    truth = examples.truth[: examples.labelled]
    if examples.multi_label or not truth.any(axis=0).all() or min(len(collected), len(truth)) < MIN_DOCUMENTS:
        return None
    scorer = CategoryScorer(vectorizer, dict(model))
    live = [
        verdicts.probabilities[verdicts.familiar & (novelty < model["novelty_limit"])]
        for verdicts, novelty in (scorer.judge(batch) for _, batch in batches(collected))
    ]
    familiar = held_out.familiar
    return estimate_prior_ratios(held_out.probabilities[familiar], truth[familiar], np.vstack(live))


def _categories(labels: Sequence[Sequence[str]], described: Mapping[str, str]) -> list[str]:
    categories = sorted({label for given in labels for label in given} | set(described))
    if len(categories) < 2:
        found = f"only {categories[0]!r}" if categories else "none"
        raise EngineError(
            f"Training needs at least two categories, and found {found}. Add labelled documents, "
            "or describe the categories and use the `accurate` profile."
        )
    return categories


def _examples(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    categories: Sequence[str],
    multi_label: bool | None,
    described: Mapping[str, str],
    unlabelled: Sequence[Content],
    folds: int,
) -> Examples:
    """A description is one more example of its category, so labels outweigh it as they come."""
    labelled = len(documents)
    documents = [*documents, *(f"{name}: {description}" for name, description in described.items())]
    columns = {name: column for column, name in enumerate(categories)}
    truth = np.zeros((len(documents), len(categories)), bool)
    for row, given in enumerate([*labels, *([name] for name in described)]):
        truth[row, [columns[label] for label in given]] = True
    if multi_label is None:
        multi_label = bool(np.count_nonzero(truth.sum(axis=1) > 1) > _MULTI_LABEL_SHARE * labelled)
    if not truth[:labelled].any(axis=0).all():
        guessed, guesses = guess_labels(documents, truth, unlabelled)
        documents, truth = [*documents, *guessed], np.vstack([truth, guesses])
    return Examples(documents, truth, labelled, multi_label, folds)


def _novelty_limit(learner: Learner, consults: bool) -> float:
    """Halfway from the share of new words in nearly any training document to nothing but new words."""
    if learner.examples.sketchy and consults:
        return np.inf
    return (1 + float(np.quantile(learner.matrix("words").novelty(), 0.99))) / 2
