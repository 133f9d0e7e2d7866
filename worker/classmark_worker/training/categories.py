"""Training a categories project."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from classmark.messages.trainings import Suspects
from classmark.server.store.documents import categories, corpus
from classmark.server.store.projects import ProjectRecord
from classmark_engine.categories.gate import decision
from classmark_engine.categories.gate.predictions import predict
from classmark_engine.categories.review import active_learning
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import Arrays, Trained
from classmark_worker.training.dataset import Candidate, Material, Past, contents

UNLABELLED_USED = 5000  # each must pass through the encoder
EXAMPLES_A_CELL = 20


def gather(db: Connection, project: ProjectRecord, extent: corpus.Extent) -> Material:
    added = functools.partial(corpus.added, db, project.id, without=extent.without, until=extent.last_added)
    labelled = list(added(labelled=True))[::-1]
    spelled = categories.spellings(db, project.id)  # an undone rename can leave two spellings in use
    packed = {labels: categories.respelled(labels, spelled) for labels in {row.labels for row in labelled}}
    labelled = [row._replace(labels=packed[row.labels]) for row in labelled]
    unlabelled = []
    if project.settings.profile == "accurate" and _descriptions(project, labelled).keys() - _labels(labelled):
        unlabelled = list(added(labelled=False, most=UNLABELLED_USED))
        unlabelled += corpus.brought(
            db, project.id, most=UNLABELLED_USED - len(unlabelled), until=extent.last_brought
        )
    return Material(project, extent, labelled, unlabelled)


def learn(material: Material, serving: Trained | None, rivals: Sequence[Past]) -> Candidate:
    """`rivals` are the versions to judge against, the serving one first; none means no gate."""
    settings, rows = material.project.settings, material.labelled
    labels = [categories.unpack(row.labels) for row in rows]
    documents = contents(rows)
    trained = train_categories(
        documents,
        labels,
        profile=settings.profile,
        method=settings.method,
        features=settings.feature_names,
        stop_words=settings.stop_words,
        multi_label=settings.multi_label,
        descriptions=_descriptions(material.project, rows) or None,
        unlabelled=contents(material.unlabelled),
        dates=[row.date for row in rows],
    )
    taught = {
        "keys": material.keys,
        "ids": [row.id for row in rows],
        "labels": labels,
        "batches": [row.batch for row in rows],
    }
    trained = dataclasses.replace(trained, validation=trained.validation | {"taught": taught})
    candidate = predictions(trained.validation, 0)
    examples = active_learning.confused(candidate, EXAMPLES_A_CELL)
    for cell in trained.report["confusion"]:
        cell["documents"] = [rows[row].id for row in examples.get((cell["label"], cell["predicted"]), [])]

    note = _coverage(trained, settings.precision)
    if not serving or not rivals:
        return Candidate(trained, True, note.strip())
    scorer = CategoryScorer(serving.vectorizer, serving.model)
    verdict = decision.judge(
        candidate,
        predictions(serving.validation, rivals[0].version),
        _earlier(rivals[1:]),
        predict=lambda picked: predict(scorer, [documents[row] for row in picked]),
    )
    suspects = None if verdict.passed else Suspects(verdict.batches, verdict.documents)
    return Candidate(trained, verdict.passed, verdict.reason + note, suspects)


def predictions(validation: Arrays, version: int) -> decision.Predictions:
    return decision.Predictions(**validation["taught"], validation=validation, version=version)


def _earlier(rivals: Sequence[Past]) -> Iterator[decision.Predictions]:
    return (predictions(trained.validation, past.version) for past in rivals if (trained := past.load()))


def _labels(rows: Sequence[corpus.Stored]) -> set[str]:
    return {label for labels in {row.labels for row in rows} for label in categories.unpack(labels)}


def _descriptions(project: ProjectRecord, rows: Sequence[corpus.Stored]) -> dict[str, str]:
    """Under the spellings that the labels use."""
    spelled = {categories.fold(label): label for label in _labels(rows)}
    return {
        spelled.get(categories.fold(name), name): text
        for name, text in (project.settings.categories or {}).items()
    }


def _coverage(trained: Trained, precision: float | None) -> str:
    if precision is None:
        return ""
    coverage = CategoryScorer(trained.vectorizer, trained.model).coverage(precision)
    trained.metrics["coverage"] = round(coverage or 0.0, 4)
    if coverage is None:
        return f" A precision of {precision:.1%} cannot be reached yet, so answers will be unsure."
    return f" At a precision of {precision:.1%}, about {coverage:.0%} of documents get an answer."
