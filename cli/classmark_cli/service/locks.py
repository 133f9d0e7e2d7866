"""File locks in CLASSMARK_HOME. The kernel releases a lock when its process ends, even by a crash."""

import fcntl
from typing import IO

from classmark.environment import Environment


def lock_file(environment: Environment, name: str) -> IO[str]:
    """Open the home's lock file of this name, without locking it."""
    return (environment.folder() / f"{name}.lock").open("a")


def try_lock(file: IO[str]) -> bool:
    """Take an exclusive lock on the file without waiting. Return whether that succeeded."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
