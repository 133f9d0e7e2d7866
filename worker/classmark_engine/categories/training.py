"""Trains a category model: builds the training set, cross-validates, calibrates, fits and reports."""

from collections.abc import Mapping, Sequence

import numpy as np

from classmark_engine.categories.capacity import needs_ranker
from classmark_engine.categories.classifier_training import train_classifier
from classmark_engine.categories.embedding.pseudo_labels import assign_pseudo_labels
from classmark_engine.categories.examples import Examples, content_order
from classmark_engine.categories.few_shot.names import embed_categories, have_meaning, set_apart
from classmark_engine.categories.few_shot.training import FewShotLearner, needs_few_shot
from classmark_engine.categories.hierarchy import Hierarchy, ancestors, combine_levels
from classmark_engine.categories.level_training import fit_sharpness, measure_levels, train_levels
from classmark_engine.categories.metadata.learner import count_documents
from classmark_engine.categories.predictions import Candidates, shift_priors
from classmark_engine.categories.ranking.training import train_ranker
from classmark_engine.categories.report import CategoryReport, LiveMix
from classmark_engine.categories.rules import check_rules
from classmark_engine.categories.stored import LAYOUT_VERSION, Model
from classmark_engine.categories.validation.card import Outcomes, measure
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
_MAX_LABELS_FOR_NAMES = 64  # per category; with more, the names add nothing
_DEFAULT_CONFIG = TrainingConfig()


def train_categories(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    config: TrainingConfig = _DEFAULT_CONFIG,
    *,
    unlabelled: Sequence[Content] = (),
    collected: Sequence[Content] = (),
    dates: Sequence[float | None] | None = None,
    category_ids: Mapping[str, str] | None = None,
    category_aliases: Mapping[str, Sequence[str]] | None = None,
    folds: int = FOLDS,
) -> Trained[CategoryReport]:
    """Train a model of categories. The same documents give the same model, in whatever order they come.

    Only the `accurate` profile reads descriptions, and `unlabelled` only while the labels are few.
    With few labels it makes a model of prototypes (see `few_shot`), which reads `category_aliases` too.
    `collected` is a sample of the documents that the project is sent, from which the live mix is estimated.
    With `dates`, precision thresholds are set on the newest documents.
    Labels such as `Sports > Tennis` make a hierarchy. `category_ids` are repeated in the answers' scores.
    With many categories it makes a ranker (see `ranking`), which scores the declared ones in both profiles.
    The rows of the result's `validation` are in the order of `documents`.
    """
    if config.profile not in _PROFILES:
        raise EngineError(f"There is no profile {config.profile!r}. Choose {' or '.join(_PROFILES)}.")
    if len(labels) != len(documents) or not all(labels) or (dates and len(dates) != len(documents)):
        raise EngineError("Each document needs its own list of labels, not empty, and its own date if any.")
    descriptions = _scored_descriptions(labels, config) if config.profile == "accurate" else {}
    categories = _list_categories(labels, descriptions)
    rules = check_rules(config.rules, [*categories, *(config.categories or ())])
    encoder = choose_encoder(config.profile, config.encoder, [*documents, *unlabelled, *collected])
    few_shot = bool(descriptions) and needs_few_shot(labels, categories, len(unlabelled))
    if few_shot and encoder and len(set(map(frozenset, labels))) > 1:
        few_shot = encoder.suits(documents)  # prototypes cannot answer a language that the encoder lacks
    named = bool(config.method or config.features)
    if ranked := needs_ranker(labels, descriptions, few_shot=few_shot, named=named):
        categories = _list_categories(labels, _scored_descriptions(labels, config))
    scored = {*categories, *(rule["then"] for rule in rules)}
    ids = {label: code for label, code in (category_ids or {}).items() if label in scored}

    collected = new_documents(collected, known=documents)
    # A named method's features leave stop words out as they tokenize.
    stop_words = [] if named else list(config.stop_words)
    if stop_words:
        documents, unlabelled = map(StopWords.of(stop_words).remove_from, (documents, unlabelled))
    order = content_order(documents, list(map(sorted, labels)), list(map(str, dates or [None] * len(labels))))
    if ranked:
        trained = train_ranker(
            [documents[row] for row in order],
            [labels[row] for row in order],
            categories,
            config,
            encoder=encoder,
            multi_label=_is_multi_label(labels, config.multi_label),
            dates=[dates[row] for row in order] if dates else None,
            aliases=category_aliases or {},
            ids=ids,
            rules=rules,
            stop_words=stop_words,
        )
        for name in ("shortlists", "probabilities", "chosen"):
            trained.validation[name] = trained.validation[name][np.argsort(order)]
        return trained
    unlabelled = [unlabelled[row] for row in content_order(unlabelled)]
    examples = _build_examples(
        [documents[row] for row in order],
        [labels[row] for row in order],
        categories=categories,
        descriptions={} if few_shot else descriptions,
        unlabelled=unlabelled,
        encoder=None if few_shot else encoder,
        multi_label=config.multi_label,
        folds=folds,
    )
    newest = examples.newest_fold([dates[row] for row in order]) if dates and not few_shot else None
    if few_shot and encoder:
        learner = FewShotLearner(
            examples,
            categories,
            aliases=category_aliases or {},
            unlabelled=unlabelled,
            config=config,
            encoder=encoder,
        )
        (classifier, pseudo_labels), levels = learner.train(), []
    else:
        names = None
        if (
            encoder
            and len(labels) < _MAX_LABELS_FOR_NAMES * len(categories)
            and have_meaning(categories, descriptions)
        ):
            names = set_apart(embed_categories(categories, descriptions, category_aliases or {}, encoder))
        classifier = train_classifier(examples, config, encoder, newest, names)
        levels = train_levels(categories, examples, classifier.out_of_fold, config, encoder, newest)
        pseudo_labels = len(examples.documents) - examples.labelled - len(descriptions)
    out_of_fold, recent = classifier.out_of_fold, classifier.recent
    recent_levels = [level.held_out(recent=True) for level in levels]
    sharpness = 1.0
    if levels and not examples.multi_label:
        upper = [level.held_out() for level in levels]
        sharpness = fit_sharpness(out_of_fold, upper, examples.truth)
        out_of_fold = combine_levels(out_of_fold, upper, sharpness)
        recent = combine_levels(recent, recent_levels, sharpness)

    vectorizer = classifier.vectorizer
    if levels:
        vectorizer = vectorizer | {"levels": [level.classifier.vectorizer for level in levels]}
    hierarchy = Hierarchy(categories) if ancestors(categories) else None
    model = Model(
        **classifier.stored,
        layout=LAYOUT_VERSION,
        categories=categories,
        stop_words=stop_words,
        levels=[level.stored() for level in levels] if hierarchy else None,
        sharpness=sharpness,
        rules=rules,
        category_ids=ids,
        multi_label=examples.multi_label,
        novelty_limit=classifier.novelty_limit,
        min_probability=0.0 if examples.multi_label else min_probability(out_of_fold.confidence),
        coverage=[],
        prior_ratios=None,
    )
    metrics, report = measure(
        categories,
        Outcomes.of(out_of_fold, examples.truth),
        examples.multi_label,
        classifier.top_terms.__getitem__,
    )
    if hierarchy:
        report["levels"] = measure_levels(categories, examples, out_of_fold, levels)

    # Precision is measured on what is most like the documents to come: the newest, at the live mix.
    recent_truth = examples.truth[: examples.labelled] if newest is None else examples.truth[newest]
    weights = np.ones(len(recent_truth))
    if mix := estimate_live_mix(vectorizer, model, examples, out_of_fold, collected):
        model["prior_ratios"], recent = mix.prior_ratios, shift_priors(recent, mix.prior_ratios)
        given = recent_truth.argmax(axis=1)
        weights = mix.shares[given] / np.bincount(given)[given]
        shares = {name: round(share, 6) for name, share in zip(categories, mix.shares.tolist(), strict=True)}
        report["live_mix"] = LiveMix(documents=mix.documents, shares=shares)
    if hierarchy:
        candidates = hierarchy.candidates(recent, recent_levels, model)
        recent_truth = hierarchy.with_ancestors(recent_truth)
    else:
        candidates = Candidates.of(recent, model["min_probability"])
    right = recent_truth[candidates.rows, candidates.columns]
    model["coverage"] = report["coverage"] = coverage_curve(
        candidates, right, model["min_probability"], weights
    )
    report["recipe"] = {
        "profile": config.profile,
        "encoder": encoder and encoder.name,
        "multi_label": examples.multi_label,
        "guessed_labels": pseudo_labels,
        "heads": classifier.head_summaries,
    }
    if config.metadata_features:
        used = any(one.stored["metadata"] for one in [classifier, *(level.classifier for level in levels)])
        report["recipe"]["metadata"] = {
            "documents": count_documents(documents, config.metadata_features),
            "used": used,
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
        libraries=classifier.libraries,
    )


def _scored_descriptions(labels: Sequence[Sequence[str]], config: TrainingConfig) -> dict[str, str]:
    """Return the declared categories' descriptions. A parent is scored only if it has documents."""
    if not config.categories:
        return {}
    used = {label for given in labels for label in given}
    only_parents = ancestors([*used, *config.categories]) - used
    return {label: text for label, text in sorted(config.categories.items()) if label not in only_parents}


def _list_categories(labels: Sequence[Sequence[str]], descriptions: Mapping[str, str]) -> list[str]:
    categories = sorted({label for given in labels for label in given} | set(descriptions))
    if len(categories) < 2:
        found = f"only {categories[0]!r}" if categories else "none"
        raise EngineError(
            f"Training needs at least two categories, and found {found}. Add labelled documents, "
            "or describe the categories and use the `accurate` profile."
        )
    return categories


def _is_multi_label(labels: Sequence[Sequence[str]], setting: bool | None) -> bool:
    if setting is not None:
        return setting
    return sum(len(set(given)) > 1 for given in labels) > _MULTI_LABEL_SHARE * len(labels)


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
    multi_label = _is_multi_label(labels, multi_label)
    if encoder and not truth[:labelled].any(axis=0).all():
        picked, pseudo_labels = assign_pseudo_labels(documents, truth, unlabelled, encoder)
        documents, truth = [*documents, *picked], np.vstack([truth, pseudo_labels])
    return Examples(documents, truth, labelled=labelled, multi_label=multi_label, folds=folds)
