"""Picks the documents to ask an LLM about, and for a large scheme a shortlist of categories for each."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from classmark_engine.arrays import Floats
from classmark_engine.categories.gate.predictions import predict_probabilities
from classmark_engine.categories.review.active_learning import pick_to_label
from classmark_engine.categories.review.diversity import pick_diverse
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import Dataset, Trained, TrainingConfig
from classmark_engine.encoder.model import choose_encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import body

WHOLE_SCHEME = 100  # categories; a larger scheme is not sent whole
SHORTLIST = 50
_POOL = 2000  # documents compared with each other at once
_OPENING = 3000  # characters


class Questions(NamedTuple):
    """The labels to offer for each picked row, the most useful row first."""

    offered: dict[int, list[str]]
    multi_label: bool


def pick(
    dataset: Dataset,
    config: TrainingConfig,
    pool: Sequence[Content],
    descriptions: Mapping[str, str],
    *,
    count: int,
) -> Questions:
    """Pick up to `count` rows of `pool`, by what a model of the labels so far is unsure of.

    Until there can be such a model, they are picked to be typical of the pool and unlike each other.
    """
    trained = _train_interim(dataset, config)
    scorer = CategoryScorer(trained.vectorizer, trained.model) if trained else None
    if scorer:
        rows = [row for row, _ in pick_to_label(scorer, pool, count)]
    else:
        texts = list(map(body, pool[:_POOL]))
        rows = list(itertools.islice(pick_diverse(texts, np.ones(len(texts), np.float32), 0), count))
    offered = [list(descriptions)] * len(rows)
    if rows and len(descriptions) > WHOLE_SCHEME:
        offered = _shortlists([pool[row] for row in rows], descriptions, scorer, config, pool)
    return Questions(
        offered=dict(zip(rows, map(sorted, offered), strict=True)),
        multi_label=bool(trained.model["multi_label"] if trained else config.multi_label),
    )


def _train_interim(dataset: Dataset, config: TrainingConfig) -> Trained | None:
    """Train the default model on the labels so far, or return None if they have under two categories."""
    if len({label for labels in dataset.labels for label in labels}) < 2:
        return None
    plain = msgspec.structs.replace(
        config, method=None, features=(), categories=None, rules=(), metadata_features=()
    )
    return train_categories(dataset.documents, dataset.labels, plain)


def _shortlists(
    documents: Sequence[Content],
    descriptions: Mapping[str, str],
    scorer: CategoryScorer | None,
    config: TrainingConfig,
    pool: Sequence[Content],
) -> list[list[str]]:
    """Return up to `SHORTLIST` labels to offer for each document.

    They are taken in turn from up to three rankings: by shared character n-grams, by embeddings, and by the
    model's scores. The model knows only the categories that have labels, so the others get in by their name
    and description.
    """
    labels, texts = list(descriptions), [f"{label}: {about}" for label, about in descriptions.items()]
    spelling = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True, dtype=np.float32)
    names = spelling.fit_transform(texts)
    overlap = spelling.transform([body(document)[:_OPENING] for document in documents]) @ names.T
    rankings = [_best(overlap.toarray(), labels)]
    if encoder := choose_encoder(config.profile, config.encoder, pool):
        rankings.append(_best(encoder.embed(documents) @ encoder.embed(texts).T, labels))
    if scorer:
        rankings.append(_best(predict_probabilities(scorer, documents).toarray(), scorer.categories))
    in_turns = (itertools.chain(*itertools.zip_longest(*ranked)) for ranked in zip(*rankings, strict=True))
    return [
        [label for label in dict.fromkeys(found) if label in descriptions][:SHORTLIST] for found in in_turns
    ]


def _best(scores: Floats, labels: Sequence[str]) -> list[list[str]]:
    return [[labels[column] for column in np.argsort(-row, kind="stable")[:SHORTLIST]] for row in scores]
