"""Starts a Celery role: the worker, the trainer, the fetcher or the scheduler."""

import gc
import os
import socket
import sys
import warnings
from typing import Any

import celery
import celery.signals

from classmark import logs
from classmark.server.services import services
from classmark_worker import scheduler, shutdown, tasks, timers

FETCHER_THREADS = 8  # one per task, plus spares in which wake-ups of a running task return at once


def run_role(role: str, processes: str = "1") -> None:
    """Run the role in this process and its pool, until it is told to stop."""
    logs.configure(role)
    warnings.filterwarnings("ignore", ".*superuser privileges")  # about pickle, which is not accepted
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # keeps Celery's banners out of the log
    _set_library_defaults()
    if role == "scheduler":
        scheduler.run(tasks.app)
        return

    options: dict[str, Any] = {"concurrency": int(processes)}
    if role == "worker":
        _preload_worker()
        _check_models()  # before this worker counts as ready
    elif role == "trainer":
        _check_models()  # in a rolling upgrade, the trainer may be upgraded after the workers
        os.nice(5)  # jobs come first
        options["max_tasks_per_child"] = 1  # so that an idle trainer holds no training's memory
    else:
        options = {"pool_cls": "threads", "concurrency": FETCHER_THREADS}
    # A spawned child inherits nothing but the configuration, and imports the modules in `include`.
    tasks.app.conf.update(include=[__name__], role=role, stop_channel=shutdown.channel)
    timers.install(tasks.app, role)
    gc.freeze()  # the collector then skips the imported objects, so forks keep sharing their memory
    worker = tasks.app.Worker(
        hostname=f"{role}@{socket.gethostname()}",
        queues=[role],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        **options,
    )
    worker.start()
    sys.exit(worker.exitcode)  # whatever restarts the role must be able to tell a failure


def _set_library_defaults() -> None:
    """Set the variables that the numeric libraries read as they load, unless the user has set them."""
    environment = services().environment
    # A process per core already fills the machine, and a thread pool does not survive a fork.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("CLASSMARK_ENCODER_CACHE", str(environment.folder("embeddings")))
    # Numba keeps compiled code beside the source or in the user's cache, and fails if it can do neither.
    if not (os.access(__file__, os.W_OK) or os.access(os.environ.get("HOME", ""), os.W_OK)):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(environment.folder("cache", "numba")))


def _preload_worker() -> None:
    """Load the engine before the fork, so that the pool's processes share it."""
    import classmark_worker.jobs.assigning  # noqa: F401
    from classmark_engine.text import tokenizer

    tokenizer.words([""])  # Numba's first call takes half a second and 60 MB


def _check_models() -> None:
    """Queue a retraining of each serving model that this version of classmark cannot load."""
    from classmark_worker.training import upgrades

    upgrades.repair_outdated_models(services())


@celery.signals.setup_logging.connect
def _keep_own_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@celery.signals.worker_process_init.connect
def _set_up_child(**_: Any) -> None:
    settings = celery.current_app.conf
    logs.configure(settings["role"])
    shutdown.listen_to(settings["stop_channel"])


@celery.signals.worker_shutting_down.connect
def _request_shutdown(**_: Any) -> None:
    shutdown.request()
