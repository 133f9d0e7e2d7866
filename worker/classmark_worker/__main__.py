"""Runs a Celery role: `python -m classmark_worker ROLE [PROCESSES]`."""

import gc
import os
import sys
import warnings

import celery.signals

from classmark import logs
from classmark.server.services import services


def main(role: str, processes: str = "1") -> None:
    logs.configure(role)
    celery.signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery's own set-up off
    warnings.filterwarnings("ignore", ".*superuser privileges")  # about pickled messages, which it refuses
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery's banners, which are no log lines
    # A process per core already fills the machine, and a thread pool does not survive a fork.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("CLASSMARK_ENCODER_CACHE", str(services().environment.folder("embeddings")))
    # Numba keeps compiled code beside the source or in the user's cache, and fails if it can do neither.
    if not (os.access(__file__, os.W_OK) or os.access(os.environ.get("HOME", ""), os.W_OK)):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(services().environment.folder("cache", "numba")))

    from classmark_worker import tasks, timers

    app = tasks.app
    if role == "scheduler":
        timers.run_beat(app)
        return
    options = ["--concurrency", processes]
    if role == "worker":
        import classmark_worker.jobs.assigning  # noqa: F401 (before the fork, so that the processes share it)
        from classmark_engine.text import tokenizer
        from classmark_worker.training import upgrades

        tokenizer.words([""])  # Numba's first call takes half a second and 60 MB, which they share too
        upgrades.check(services())  # before this worker counts as ready
    elif role == "trainer":
        os.nice(5)  # jobs come first
        options += ["--max-tasks-per-child", "1"]  # so that an idle trainer holds no training's memory
    else:
        options = ["--pool", "threads", "--concurrency", str(timers.FETCHER_THREADS)]
    timers.install(app, role)
    gc.freeze()  # what is imported stays, so no collection need walk it or unshare its pages
    gc.set_threshold(50_000)  # a batch's objects die with it, so looking among them finds nothing
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--queues", role, "--hostname", f"{role}@%h", *quiet, *options])


if __name__ == "__main__":
    main(*sys.argv[1:])
