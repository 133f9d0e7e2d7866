"""Trains a category model: validates, calibrates, fits and describes it."""

from collections.abc import Mapping, Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.capacity import check_capacity
from classmark_engine.categories.embedding.head import MeaningLearner, SketchLearner
from classmark_engine.categories.embedding.pseudo_labels import guess_labels
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.heads import judge_held_out, plan_heads
from classmark_engine.categories.linear.learner import Learner
from classmark_engine.categories.linear.stop_words import StopWords
from classmark_engine.categories.stored import Model
from classmark_engine.categories.validation.card import describe
from classmark_engine.categories.validation.folds import FOLDS
from classmark_engine.categories.validation.metrics import coverage_curve, right_answers
from classmark_engine.contract import EngineError, Trained
from classmark_engine.page import Content

_PROFILES = ("fast", "accurate")
_MULTI_LABEL_SHARE = 0.02


def train_categories(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    *,
    profile: str = "fast",
    method: str | None = None,
    features: Sequence[str] = (),
    stop_words: Sequence[str] = (),
    multi_label: bool | None = None,
    descriptions: Mapping[str, str] | None = None,
    unlabelled: Sequence[Content] = (),
    dates: Sequence[float | None] | None = None,
    folds: int = FOLDS,
) -> Trained:
    """The same input always gives the same model.

    `method` and `features` replace the default recipe.
    Only `accurate` reads `descriptions`, and it reads `unlabelled` only while a category has no labels.
    With `dates`, precision thresholds are set on the newest documents.
    """
    if profile not in _PROFILES:
        raise EngineError(f"There is no profile {profile!r}. Choose {' or '.join(_PROFILES)}.")
    if len(labels) != len(documents) or not all(labels) or (dates and len(dates) != len(documents)):
        raise EngineError("Each document needs its own list of labels, not empty, and its own date if any.")
    described = dict(descriptions or {}) if profile == "accurate" else {}
    categories = _categories(labels, described)
    check_capacity(labels, described)
    ignored = [] if method or features else list(stop_words)  # named features leave them out themselves
    if ignored:
        documents, unlabelled = map(StopWords(ignored).removed, (documents, unlabelled))
    examples = _examples(documents, labels, categories, multi_label, described, unlabelled, folds)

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
    coverage = coverage_curve(recent.confidence, right_answers(recent.chosen, truth, examples.multi_label))

    fitted = [plan.design.fit(plan.judge) for plan in plans]
    consults = any(plan.judge["consultation"] for plan in plans)
    model = Model(
        categories=categories,
        stop_words=ignored,
        heads=[one.head for one in fitted],
        meaning=encoded.fit() if encoded and consults else None,
        novelty_limit=_novelty_limit(learner, consults),
        coverage=coverage,
    )
    metrics, report = describe(categories, verdicts, examples, fitted[0].top_terms())
    recipe = {
        "profile": profile,
        "multi_label": examples.multi_label,
        "guessed_labels": len(examples.documents) - examples.labelled - len(described),
        "heads": [plan.summary() for plan in plans],
    }
    return Trained(
        vectorizer={name: part for one in fitted for name, part in one.vectorizer.items()},
        model=dict(model),
        validation={
            "categories": categories,
            "probabilities": verdicts.probabilities.astype(np.float16),
            "chosen": verdicts.chosen,
        },
        metrics=metrics,
        report=report | {"coverage": coverage, "recipe": recipe},
        libraries=fitted[0].libraries,
    )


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
