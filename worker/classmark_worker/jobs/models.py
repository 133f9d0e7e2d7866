"""Loads the model that answers a job, or its replacement if an upgrade has outdated it."""

import contextlib
import math
import time
from typing import NamedTuple

from classmark.errors import NotFound
from classmark.server.ledger.job_spec import JobSpec
from classmark.server.registry import Damaged, Outdated
from classmark.server.services import Services
from classmark.server.store import projects
from classmark.server.store.training import versions
from classmark_engine.contract import Scorer
from classmark_worker import artifacts
from classmark_worker.jobs.caches import CacheKey, ProjectCache
from classmark_worker.jobs.renamed import with_present_labels

MAX_CACHED = 128
_STARTED = time.time()


class Model(NamedTuple):
    """A loaded model version."""

    version: int
    checksum: str
    scorer: Scorer


class AwaitingRebuild(Exception):
    """The job must wait for a retraining: after an upgrade, neither its model nor the serving one loads."""


_models = ProjectCache[Model](MAX_CACHED)


def for_job(services: Services, spec: JobSpec) -> Model:
    """Return the job's model or, if a classmark upgrade has outdated it, the model that now serves.

    Raises Damaged if the model's files are damaged, and AwaitingRebuild if the documents must wait for a
    retraining. A version that fails to load is marked as damaged, which queues its repair if it serves.
    """
    assert spec.model and spec.checksum
    with contextlib.suppress(Outdated):
        return _load(services, spec, spec.model, spec.checksum)
    with contextlib.suppress(Outdated, NotFound):
        with services.database.connect() as db:
            project = projects.by_id(db, spec.project_id)
        if project.serving and project.checksum:
            return _load(services, spec, project.serving, project.checksum)
    raise AwaitingRebuild(f"model {spec.model} is out of date")


def _load(services: Services, spec: JobSpec, version: int, checksum: str) -> Model:
    key = CacheKey(spec.project_id, version)
    model = _models.get(key)
    if not (model and model.checksum == checksum):  # a restored database can reuse a number
        _models.put(key, model := Model(version, checksum, _load_scorer(services, spec, version, checksum)))
    if spec.rename_revision:
        return model._replace(scorer=with_present_labels(services, model.scorer, key, spec.rename_revision))
    return model


def _load_scorer(services: Services, spec: JobSpec, version: int, checksum: str) -> Scorer:
    try:
        return artifacts.load_scorer(services.registry, spec.kind, spec.project, version, checksum)
    except Damaged as error:
        # If a version newer than this process looks outdated, the trainer has other libraries than this
        # worker. Retraining would not help, so such a version is not marked.
        created_before = _STARTED if isinstance(error, Outdated) else math.inf
        with contextlib.suppress(NotFound), services.database.begin() as db:  # or the project is gone
            versions.mark_damaged(db, spec.project_id, version, created_before=created_before)
        raise
