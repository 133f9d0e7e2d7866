"""The Celery tasks. They take no arguments: a message only wakes a task, which finds its work in storage."""

import importlib
import threading
from typing import Any

from classmark.server.services import services, suppress_outages

# Each task's function, imported on first use so that a role loads only its own libraries.
TASKS = {
    "assign": "classmark_worker.jobs.assigning.drain",
    "train": "classmark_worker.training.runner.drain",
    "schedule": "classmark_worker.training.schedule.run",
    "tidy": "classmark.server.cleanup.run",
    "fetch": "classmark_worker.outbound.fetching.drain",
    "poll": "classmark_worker.outbound.feeds.run",
    "deliver": "classmark_worker.outbound.webhooks.run",
    "label": "classmark_worker.llm.calls.run",
}

app = services().celery


def register(name: str, target: str) -> None:
    """Register the function at the dotted path `target` as a Celery task.

    A call returns at once if the task is already running in the same process.
    """
    module, function = target.rsplit(".", 1)
    running = threading.Lock()

    def run(_: Any) -> None:
        if not running.acquire(blocking=False):  # another thread of this process is at it
            return
        try:
            with suppress_outages(task=name):
                getattr(importlib.import_module(module), function)(services())
        finally:
            running.release()

    app.task(name=name, bind=True)(run)


for _name, _target in TASKS.items():
    register(_name, _target)
