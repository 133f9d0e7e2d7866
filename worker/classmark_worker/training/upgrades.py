"""At start-up, finds the serving versions that an upgrade has outdated, and queues their repair."""

import contextlib
import multiprocessing

import structlog

from classmark.errors import NotFound
from classmark.server.registry import Damaged, Outdated
from classmark.server.services import Services, suppress_outages
from classmark.server.store import projects
from classmark.server.store.training import versions
from classmark_worker import artifacts

log = structlog.get_logger()


def repair_outdated_models(services: Services) -> None:
    """Queue a repair for each serving version that this installation cannot load.

    This runs in a process of its own, since the client of a remote model store does not survive a fork.
    """
    process = multiprocessing.get_context("fork").Process(target=_repair_outdated, args=(services,))
    process.start()
    process.join()


def _repair_outdated(services: Services) -> None:
    with suppress_outages():
        with services.database.connect() as db:
            everyone = projects.list_all(db)
        for project in everyone:
            if not (project.serving and project.checksum):
                continue
            try:
                artifacts.load(services.registry, project.name, project.serving, project.checksum)
            except Outdated as error:
                log.warning("a model is outdated", project=project.name, cause=str(error))
                with contextlib.suppress(NotFound), services.database.begin() as db:
                    versions.mark_damaged(db, project.id, project.serving)
            except Damaged:
                pass  # not marked here, since the models' volume may just not be mounted yet
