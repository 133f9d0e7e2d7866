"""Trains the model for many categories: fits a ranker, sets its thresholds, and measures it for the card."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.classifier_training import NO_WORDS, novelty_limit
from classmark_engine.categories.examples import label_table, newest_documents
from classmark_engine.categories.few_shot.names import embed_categories
from classmark_engine.categories.gate.predictions import row_maxima
from classmark_engine.categories.hierarchy import Hierarchy, Level, ancestors, upper_levels
from classmark_engine.categories.metadata.learner import count_documents, fit_encoding
from classmark_engine.categories.ranking.decisions import by_category, choose, list_candidates, parent_scores
from classmark_engine.categories.ranking.fitting import FittedRanker, TrainingSet, fit_ranker
from classmark_engine.categories.ranking.index import NO_ITEM
from classmark_engine.categories.ranking.names import index_names
from classmark_engine.categories.ranking.ranker import Ranking
from classmark_engine.categories.ranking.stored import Items
from classmark_engine.categories.ranking.svm import FOLDS
from classmark_engine.categories.ranking.terms import Reading, TermSpace
from classmark_engine.categories.report import TOP_TERMS, CategoryReport, LevelReport
from classmark_engine.categories.stored import LAYOUT_VERSION, MORE_LIKELY_THAN_NOT, Model, StoredRule
from classmark_engine.categories.validation.card import Outcomes, measure, measure_level
from classmark_engine.categories.validation.folds import assign_folds
from classmark_engine.categories.validation.metrics import are_labels, coverage_curve
from classmark_engine.categories.validation.thresholds import fit_group_thresholds, min_probability
from classmark_engine.contract import EngineError, Trained, TrainingConfig
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import bodies

_OWN_THRESHOLD = 30  # examples that a category needs for its own threshold; rarer ones share one
_NEWEST_SHARE = 0.1
_SPELLING_DOCUMENTS = 12
_MAX_REPORTED_LEVELS = 3


def train_ranker(
    documents: Sequence[Content],
    labels: Sequence[Sequence[str]],
    categories: list[str],
    config: TrainingConfig,
    *,
    encoder: Encoder | None,
    multi_label: bool,
    dates: Sequence[float | None] | None,
    aliases: Mapping[str, Sequence[str]],
    ids: dict[str, str],
    rules: list[StoredRule],
    stop_words: list[str],
) -> Trained[CategoryReport]:
    """Train a ranker. The documents must be shuffled, since some steps take the first ones as a sample."""
    keys, described = config.metadata_features, config.categories or {}
    space = TermSpace.fit(documents, fit_encoding(documents, keys, categories=2) if keys else None)
    if space.vocabularies["words"].width == 1:
        raise EngineError(NO_WORDS)
    truth, newest = label_table(labels, categories), newest_documents(dates, _NEWEST_SHARE) if dates else None
    declared = np.array([label in described for label in categories])
    levels = list(itertools.islice(upper_levels(categories), _MAX_REPORTED_LEVELS))
    fitted = fit_ranker(
        TrainingSet(
            documents,
            truth,
            _assign_folds(documents, newest),
            declared,
            multi_label,
            levels[0] if levels else None,
        ),
        space,
        index_names(categories, aliases, space),
        (encoder, embed_categories(categories, described, aliases, encoder)) if encoder else None,
    )
    stored, ranking = fitted.stored, fitted.held_out
    hierarchy = Hierarchy(categories) if ancestors(categories) else None
    right = are_labels(truth, ranking.categories)
    if multi_label:
        stored["thresholds"] = _fit_thresholds(ranking, right, stored["support"])
    chosen = choose(ranking, stored["thresholds"])
    if multi_label and hierarchy:
        stored["parent_threshold"] = _fit_parent_threshold(ranking, chosen, truth, hierarchy)
    least = 0.0 if multi_label else min_probability(ranking.probabilities[:, 0])

    outcomes = Outcomes(
        truth=truth,
        chosen=by_category(ranking.categories, chosen, len(categories)),
        best=ranking.categories,
        confidence=ranking.probabilities[:, 0],
        learnable=stored["support"] > 1,
    )
    members = truth.T.tocsr()
    metrics, report = measure(
        categories, outcomes, multi_label, lambda one: _top_words(fitted, space, documents, members, one)
    )
    if hierarchy:
        report["levels"] = [_measure_level(level, ranking, outcomes, multi_label) for level in levels]

    # Precision is measured on what is most like the documents to come: the newest.
    rows = np.arange(len(documents)) if newest is None else np.flatnonzero(newest)
    candidates = list_candidates(
        ranking.take(rows),
        chosen[rows],
        len(categories),
        hierarchy=hierarchy,
        min_probability=least,
        parent_threshold=stored["parent_threshold"] if multi_label else None,
    )
    nodes = hierarchy.sum_within(truth) if hierarchy else truth
    hits = nodes[rows[candidates.rows], candidates.columns] if len(candidates.rows) else np.zeros(0, bool)
    report["coverage"] = coverage_curve(candidates, hits, least, np.ones(len(rows)))
    report["recipe"] = {
        "profile": config.profile,
        "encoder": encoder and encoder.name,
        "multi_label": multi_label,
        "guessed_labels": 0,
        "heads": [],
        "ranker": {"without_examples": int(np.count_nonzero(stored["support"] == 0))},
    }
    if keys:
        report["recipe"]["metadata"] = {
            "documents": count_documents(documents, keys),
            "used": bool(space.metadata),
        }
    model = Model(
        heads=[],
        meaning=None,
        metadata=None,
        ranker=stored,
        layout=LAYOUT_VERSION,
        categories=categories,
        stop_words=stop_words,
        levels=[] if hierarchy else None,
        sharpness=1.0,
        rules=rules,
        category_ids=ids,
        multi_label=multi_label,
        novelty_limit=novelty_limit(fitted.novelty),
        min_probability=least,
        coverage=report["coverage"],
        prior_ratios=None,
    )
    validation = {
        "categories": categories,
        "multi_label": multi_label,
        "shortlists": ranking.categories,
        "probabilities": ranking.probabilities.astype(np.float16),
        "chosen": chosen,
    }
    vectorizer = {"ranking": {"blocks": space.blocks, "lengths": space.lengths, "metadata": space.metadata}}
    return Trained(vectorizer, dict(model), validation, metrics, report)


def _assign_folds(documents: Sequence[Content], newest: Flags | None) -> Items:
    """Return each document's fold, which follows from its content. The newest have a fold to themselves."""
    count = FOLDS if newest is None else FOLDS - 1
    folds = assign_folds(bodies(documents), np.zeros(len(documents), np.int64), count)
    if newest is not None:
        folds[newest] = count
    return folds.astype(np.int32)


def _fit_thresholds(ranking: Ranking, right: Flags, support: Items) -> Floats:
    """Choose each category's threshold. One without examples is suggested in the scores, but never given."""
    groups = np.where(support >= _OWN_THRESHOLD, np.arange(len(support)), -1)
    _, group_of = np.unique(groups, return_inverse=True)
    listed = ranking.categories != NO_ITEM
    thresholds = fit_group_thresholds(
        group_of[ranking.categories[listed]],
        ranking.probabilities[listed],
        right[listed],
        np.bincount(group_of, support),
    )[group_of]
    # A shared threshold below one half may be right on average, yet mostly wrong for many rare categories.
    thresholds[groups < 0] = thresholds[groups < 0].clip(MORE_LIKELY_THAN_NOT)
    return thresholds


def _fit_parent_threshold(ranking: Ranking, chosen: Flags, truth: csr_array, hierarchy: Hierarchy) -> float:
    """Choose the threshold for parents on the documents that are given no category."""
    rows = np.flatnonzero(~chosen.any(axis=1))
    scores = parent_scores(hierarchy, ranking.take(rows), truth.shape[1]).tocoo()
    within = hierarchy.sum_below(truth[rows])
    if not scores.nnz:
        return 1.0
    [threshold] = fit_group_thresholds(
        np.zeros(scores.nnz, np.int64), scores.data, within[scores.row, scores.col], np.array([within.nnz])
    )
    return max(float(threshold), MORE_LIKELY_THAN_NOT)


def _measure_level(level: Level, ranking: Ranking, outcomes: Outcomes, multi_label: bool) -> LevelReport:
    sums = level.group(by_category(*ranking, len(level.group_of)))
    likeliest, confidence = row_maxima(sums)
    best = likeliest[:, None].astype(np.int32)
    chosen = level.group(outcomes.chosen) if multi_label else by_category(best, best >= 0, len(level.names))
    truth = level.group(outcomes.truth)
    grouped = Outcomes(truth, chosen, best, confidence.clip(max=1), truth.sum(axis=0) > 1)
    return measure_level(level, grouped, multi_label, lambda _: [])


def _top_words(
    fitted: FittedRanker, space: TermSpace, documents: Sequence[Content], members: csr_array, category: int
) -> list[str]:
    """Return the words with the highest weights in a category's linear model, as its documents spell them."""
    rows = members.indices[members.indptr[category] : members.indptr[category + 1]][:_SPELLING_DOCUMENTS]
    text, table = Reading([documents[row] for row in rows]).words, fitted.weights
    stored = slice(table.indptr[category], table.indptr[category + 1])
    _, in_text, in_model = np.intersect1d(
        space.vocabularies["words"].columns(text.keys), table.indices[stored], return_indices=True
    )
    weights = table.data[stored][in_model]
    best = np.argsort(-weights, kind="stable")[: min(TOP_TERMS, np.count_nonzero(weights > 0))]
    return [text.spelling(place).lower() for place in in_text[best].tolist()]
