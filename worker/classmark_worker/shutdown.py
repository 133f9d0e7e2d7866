"""Tells long-running tasks, in every process of a role, to finish what they hold and return."""

import os
import select
from typing import Any, NamedTuple

import billiard


class StopChannel(NamedTuple):
    """A pipe that is written to once and never read, so that every process finds it readable."""

    reader: Any
    writer: Any
    main_pid: int


channel = StopChannel(*billiard.Pipe(duplex=False), main_pid=os.getpid())


def listen_to(parents: StopChannel) -> None:
    """Use the main process's stop channel. A spawned child, as on macOS, does not inherit it."""
    global channel
    channel = parents


def request() -> None:
    """Ask all of the role's processes to stop."""
    channel.writer.send_bytes(b"")


def requested() -> bool:
    """Return whether to stop: it was requested, or the main process was killed and so cannot request it."""
    readable, _, _ = select.select([channel.reader], [], [], 0)
    return bool(readable) or channel.main_pid not in (os.getpid(), os.getppid())
