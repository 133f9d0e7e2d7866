"""Builds the review queues that people have asked for."""

import contextlib
from typing import Any

import structlog

from classmark.errors import NotFound
from classmark.server.services import Services, is_lasting, is_outage
from classmark.server.store import projects
from classmark.server.store.database import snapshot
from classmark.server.store.documents import corpus
from classmark.server.store.projects import ProjectRecord
from classmark.server.store.training import reviews
from classmark_worker import artifacts
from classmark_worker.training.dataset import contents

MAX_CANDIDATES = 20_000
QUEUE_LENGTH = 200

log = structlog.get_logger()


def build_wanted_queues(services: Services) -> bool:
    """Build and store each review queue that has been requested. Return False if none has."""
    with services.database.connect() as db:
        wanted = reviews.requested_project_ids(db)
    for project_id in wanted:
        with contextlib.suppress(NotFound):
            with services.database.connect() as db:
                project = projects.by_id(db, project_id)
                basis = reviews.basis(db, project)
            try:
                items = _build(services, project)
            except Exception as error:
                if is_outage(error) and not is_lasting(error):
                    raise
                log.exception("the review queue could not be built", project=project.name)
                items = {}  # save an empty queue, or the request would be retried for ever
            with services.database.begin() as db:
                reviews.save(db, project_id, basis, items)
    return bool(wanted)


def _build(services: Services, project: ProjectRecord) -> dict[str, Any]:
    """Rank the documents most worth labelling (active learning), and the labels most likely wrong."""
    from classmark_engine.categories.gate.predictions import VersionPredictions
    from classmark_engine.categories.review import active_learning
    from classmark_engine.categories.scorer import CategoryScorer
    from classmark_engine.model_file.scorers import rename_scores

    if project.serving is None or project.checksum is None:
        return {}
    trained = artifacts.load_trained(services.registry, project.name, project.serving, project.checksum)
    with snapshot(services.database) as db:
        rows = list(corpus.collected_only(db, project.id, most=MAX_CANDIDATES))
        rows += corpus.added(db, project.id, labelled=False, most=MAX_CANDIDATES)
    scorer = CategoryScorer(trained.vectorizer, trained.model)
    unsure = active_learning.pick_to_label(scorer, contents(rows, with_metadata=True), QUEUE_LENGTH)
    renamed = trained.model.get("renamed", {})  # of an imported version
    to_label = [
        {"id": rows[row].id, "labels": [], "scores": rename_scores(scores, renamed.get)}
        for row, scores in unsure
    ]
    if not trained.validation:  # an imported version has no predictions for this project's labels
        return {"to_label": to_label, "to_check": []}
    predictions = VersionPredictions.of(trained, project.serving)
    return {
        "to_label": to_label,
        "to_check": [
            {"id": predictions.ids[row], "labels": predictions.labels[row], "scores": scores}
            for row, scores in active_learning.find_label_errors(predictions, QUEUE_LENGTH)
        ],
    }
