"""Trains a category model: builds the training set, cross-validates, calibrates, fits and reports."""

from collections.abc import Mapping, Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.embedding.learners import CentroidLearner, KernelRidgeLearner
from classmark_engine.categories.embedding.pseudo_labels import assign_pseudo_labels
from classmark_engine.categories.examples import Examples, check_capacity, content_order
from classmark_engine.categories.head_selection import predict_held_out, select_heads
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.predictions import shift_priors
from classmark_engine.categories.report import CategoryReport, LiveMix
from classmark_engine.categories.stored import LAYOUT_VERSION, Model
from classmark_engine.categories.validation.card import measure
from classmark_engine.categories.validation.folds import FOLDS
from classmark_engine.categories.validation.live_mix import estimate_live_mix, new_documents
from classmark_engine.categories.validation.metrics import coverage_curve
from classmark_engine.categories.validation.thresholds import min_probability
from classmark_engine.contract import EngineError, Trained, TrainingConfig
from classmark_engine.encoder.model import Encoder, choose_encoder
from classmark_engine.page import Content
from classmark_engine.text.stop_words import StopWords

_PROFILES = ("fast", "accurate")
_MULTI_LABEL_SHARE = 0.02  # of documents with several labels, above which a project is taken as multi-label
_DEFAULT_CONFIG = TrainingConfig()


def train_categories(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    config: TrainingConfig = _DEFAULT_CONFIG,
    *,
    unlabelled: Sequence[Content] = (),
    collected: Sequence[Content] = (),
    dates: Sequence[float | None] | None = None,
    folds: int = FOLDS,
) -> Trained[CategoryReport]:
    """Train a model of categories. The same documents give the same model, in whatever order they come.

    Only the `accurate` profile reads descriptions, and `unlabelled` only while a category has no labels.
    `collected` is a sample of the documents that the project is sent, from which the live mix is estimated.
    With `dates`, precision thresholds are set on the newest documents.
    The rows of the result's `validation` are in the order of `documents`.
    """
    if config.profile not in _PROFILES:
        raise EngineError(f"There is no profile {config.profile!r}. Choose {' or '.join(_PROFILES)}.")
    if len(labels) != len(documents) or not all(labels) or (dates and len(dates) != len(documents)):
        raise EngineError("Each document needs its own list of labels, not empty, and its own date if any.")
    descriptions = dict(sorted((config.categories or {}).items())) if config.profile == "accurate" else {}
    categories = _list_categories(labels, descriptions)
    check_capacity(labels, descriptions)
    encoder = choose_encoder(config.profile)

    collected = new_documents(collected, known=documents)
    # A named method's features leave stop words out as they tokenize.
    stop_words = [] if config.method or config.features else list(config.stop_words)
    if stop_words:
        documents, unlabelled = map(StopWords.of(stop_words).remove_from, (documents, unlabelled))
    order = content_order(documents, list(map(sorted, labels)), list(map(str, dates or [None] * len(labels))))
    examples = _build_examples(
        [documents[row] for row in order],
        [labels[row] for row in order],
        categories=categories,
        descriptions=descriptions,
        unlabelled=[unlabelled[row] for row in content_order(unlabelled)],
        encoder=encoder,
        multi_label=config.multi_label,
        folds=folds,
    )
    matrices = TermMatrices(examples)
    if matrices["words"].vocabulary.width == 1:
        raise EngineError("The labelled documents have no words to learn from. Add some that have text.")

    embedding_learner = None
    if encoder:
        embedding_learner = (CentroidLearner if examples.few_shot else KernelRidgeLearner)(examples, encoder)

    def embedding_scores(folds: Sequence[Flags]) -> Floats | None:
        return (
            examples.cross_validate(embedding_learner.held_out_scores, folds) if embedding_learner else None
        )

    heads, out_of_fold = select_heads(matrices, config, embedding_scores(examples.folds))
    fitted = [head.learner.fit(head.rule) for head in heads]
    has_cascade = any(head.rule["consultation"] for head in heads)
    vectorizer = {name: part for one in fitted for name, part in one.vectorizer.items()}
    model = Model(
        layout=LAYOUT_VERSION,
        categories=categories,
        stop_words=stop_words,
        heads=[one.head for one in fitted],
        meaning=embedding_learner.fit() if embedding_learner and has_cascade else None,
        multi_label=examples.multi_label,
        novelty_limit=np.inf if examples.few_shot and has_cascade else _novelty_limit(matrices),
        min_probability=0.0 if examples.multi_label else min_probability(out_of_fold.confidence),
        coverage=[],
        prior_ratios=None,
    )
    metrics, report = measure(categories, out_of_fold, examples, fitted[0].top_terms())

    # Precision is measured on what is most like the documents to come: the newest, at the live mix.
    recent, recent_truth, live_shares = out_of_fold, examples.truth[: examples.labelled], None
    if dates and (newest := examples.newest_fold([dates[row] for row in order])) is not None:
        recent = predict_held_out(heads, examples, embedding_scores([newest]), newest)
        recent_truth = examples.truth[newest]
    if mix := estimate_live_mix(vectorizer, model, examples, out_of_fold, collected):
        model["prior_ratios"], live_shares = mix.prior_ratios, mix.shares
        recent = shift_priors(recent, mix.prior_ratios)
        shares = {name: round(share, 6) for name, share in zip(categories, mix.shares.tolist(), strict=True)}
        report["live_mix"] = LiveMix(documents=mix.documents, shares=shares)
    model["coverage"] = coverage_curve(recent, recent_truth, model["min_probability"], live_shares)
    report["coverage"] = model["coverage"] or []
    report["recipe"] = {
        "profile": config.profile,
        "multi_label": examples.multi_label,
        "guessed_labels": len(examples.documents) - examples.labelled - len(descriptions),
        "heads": [head.summary() for head in heads],
    }

    given_order = np.argsort(order)
    validation = {
        "categories": categories,
        "probabilities": out_of_fold.probabilities.astype(np.float16)[given_order],
        "chosen": out_of_fold.chosen[given_order],
    }
    return Trained(
        vectorizer=vectorizer,
        model=dict(model),
        validation=validation,
        metrics=metrics,
        report=report,
        libraries=fitted[0].libraries,
    )


def _list_categories(labels: Sequence[Sequence[str]], descriptions: Mapping[str, str]) -> list[str]:
    categories = sorted({label for given in labels for label in given} | set(descriptions))
    if len(categories) < 2:
        found = f"only {categories[0]!r}" if categories else "none"
        raise EngineError(
            f"Training needs at least two categories, and found {found}. Add labelled documents, "
            "or describe the categories and use the `accurate` profile."
        )
    return categories


def _build_examples(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    *,
    categories: Sequence[str],
    descriptions: Mapping[str, str],
    unlabelled: Sequence[Content],
    encoder: Encoder | None,
    multi_label: bool | None,
    folds: int,
) -> Examples:
    """Join the labelled documents, the descriptions and, while a category has no labels, pseudo-labels.

    A description is one more example of its category, so labels outweigh it as they come.
    """
    labelled = len(documents)
    documents = [*documents, *(f"{name}: {description}" for name, description in descriptions.items())]
    columns = {name: column for column, name in enumerate(categories)}
    truth = np.zeros((len(documents), len(categories)), bool)
    for row, given in enumerate([*labels, *([name] for name in descriptions)]):
        truth[row, [columns[label] for label in given]] = True
    if multi_label is None:
        multi_label = bool(np.count_nonzero(truth.sum(axis=1) > 1) > _MULTI_LABEL_SHARE * labelled)
    if encoder and not truth[:labelled].any(axis=0).all():
        picked, pseudo_labels = assign_pseudo_labels(documents, truth, unlabelled, encoder)
        documents, truth = [*documents, *picked], np.vstack([truth, pseudo_labels])
    return Examples(documents, truth, labelled=labelled, multi_label=multi_label, folds=folds)


def _novelty_limit(matrices: TermMatrices) -> float:
    """Return the share of unknown words that makes an answer unsure.

    It lies halfway between the 99th percentile of the training documents and a text of only unknown words.
    """
    return (1 + float(np.quantile(matrices["words"].novelty(), 0.99))) / 2
