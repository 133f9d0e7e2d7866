"""Finds the checkpoint that an interrupted run of the same command left in the home folder."""

import contextlib
import hashlib
import itertools
import shutil
import time
from collections.abc import Iterator

from classmark.client.checkpoint import Checkpoint
from classmark.environment import read_environment
from classmark.errors import ClassmarkError, Unavailable
from classmark_cli.output import terminal
from classmark_cli.service.locks import try_lock

KEPT_SECONDS = 7 * 86_400


@contextlib.contextmanager
def open_checkpoint(command: object, *, restart: bool) -> Iterator[Checkpoint]:
    """Open a command's checkpoint. It is deleted on success, so repeating a finished run starts afresh."""
    environment = read_environment()
    runs = environment.folder("runs")
    for old in runs.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if max(path.stat().st_mtime for path in (old, *old.glob("*"))) < time.time() - KEPT_SECONDS:
                shutil.rmtree(old, ignore_errors=True)

    name = hashlib.sha256(ascii((environment.url, command)).encode()).hexdigest()[:32]
    for slot in itertools.count():  # the same command may be running now
        folder = environment.folder("runs", f"{name}-{slot}")
        with (folder / "lock").open("w") as lock:
            if not try_lock(lock):
                continue
            if restart:
                shutil.rmtree(folder / "journal", ignore_errors=True)
            checkpoint = Checkpoint(folder / "journal")
            if checkpoint.resumed:
                terminal.note("Resuming an interrupted run. To start afresh instead, give --restart.")
            try:
                yield checkpoint
            except KeyboardInterrupt:
                terminal.note("Interrupted. The same command resumes from here.")
                raise
            except (ClassmarkError, BrokenPipeError) as error:
                # Drop the checkpoint if the output pipe was closed, as by `head`, or if the run was refused
                # before its first result.
                if isinstance(error, BrokenPipeError) or not (
                    checkpoint.has_results() or isinstance(error, Unavailable)
                ):
                    shutil.rmtree(folder, ignore_errors=True)
                raise
            shutil.rmtree(folder, ignore_errors=True)
            return
