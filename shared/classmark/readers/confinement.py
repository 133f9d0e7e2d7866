"""Calls a function in a process with limits, since a crafted file can take any time and memory to read."""

import contextlib
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from classmark.errors import ClassmarkError

T = TypeVar("T")
CPU_SECONDS = 20
MEMORY_BYTES = 1 << 30
COMMAND = (sys.executable, "-P", "-m", "classmark.readers.confinement")


class Stopped(Exception):
    """The process passed a limit, or crashed."""


def call(function: Callable[..., T], *arguments: object, memory: int = MEMORY_BYTES) -> T:
    ended = subprocess.run(COMMAND, input=request(function, *arguments, memory=memory), capture_output=True)
    result: T = outcome(ended.returncode, ended.stdout)
    return result


def request(function: Callable[..., object], *arguments: object, memory: int = MEMORY_BYTES) -> bytes:
    """The standard input of `COMMAND`."""
    return pickle.dumps((function, arguments, memory))


def outcome(status: int | None, output: bytes) -> Any:
    """Returns what the function returned, or raises the ClassmarkError that it raised."""
    if status:
        raise Stopped
    if isinstance(result := pickle.loads(output), ClassmarkError):
        raise result
    return result


def _serve() -> None:
    function, arguments, memory = pickle.load(sys.stdin.buffer)
    for kind, most in (
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(ValueError):  # a lower limit is in force already, or macOS refuses this one
            resource.setrlimit(kind, (most, most))
    try:
        result = function(*arguments)
    except ClassmarkError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
