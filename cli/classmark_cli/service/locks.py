"""File locks in the home. The kernel releases them however their holder ends."""

import fcntl
from typing import IO

from classmark.environment import Environment


def lock_file(environment: Environment, name: str) -> IO[str]:
    return (environment.folder() / f"{name}.lock").open("a")


def try_exclusive(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
