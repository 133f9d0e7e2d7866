"""Calls functions in a process with limits, since a crafted file can take any time and memory to read."""

import contextlib
import functools
import math
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import IO, Any, TypeVar

from classmark.errors import ClassmarkError

T = TypeVar("T")
CPU_SECONDS = 20  # for one call
ALL_CPU_SECONDS = 300
MEMORY_BYTES = 1 << 30
COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import serve; serve()")


class Stopped(Exception):
    """The process passed a limit, or crashed."""


class Sandbox(contextlib.ExitStack):
    """A subprocess with limits on memory and CPU time. The first call starts it, and later ones reuse it."""

    def call(self, function: Callable[..., T], *arguments: object, memory: int = MEMORY_BYTES) -> T:
        """Run a function in the subprocess and return its result. Raise `Stopped` if it passes a limit."""
        with contextlib.suppress(BrokenPipeError):  # the process has ended, so `outcome` raises `Stopped`
            self._process.stdin.write(request(function, *arguments, memory=memory))
            self._process.stdin.flush()
        result: T = outcome(self._process.stdout)
        return result

    @functools.cached_property
    def _process(self) -> Any:
        self.enter_context(contextlib.suppress(BrokenPipeError))  # on closing the pipe of one that has ended
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = self.enter_context(subprocess.Popen(COMMAND, **pipes, stderr=subprocess.DEVNULL))
        self.callback(process.kill)
        return process


def request(function: Callable[..., object], *arguments: object, memory: int = MEMORY_BYTES) -> bytes:
    """Encode a call for the standard input of `COMMAND`."""
    return pickle.dumps((function, arguments, memory))


def outcome(output: IO[bytes]) -> Any:
    """Return what the function returned, or raise the ClassmarkError that it raised."""
    try:
        result = pickle.load(output)
    except (EOFError, pickle.UnpicklingError):
        raise Stopped from None
    if isinstance(result, ClassmarkError):
        raise result
    return result


def serve() -> None:
    """Run the calls that come on standard input, each under limits of memory and CPU time."""
    import resource

    requests: Any = sys.stdin.buffer
    while requests.peek():
        function, arguments, memory = pickle.load(requests)
        seconds = min(math.ceil(time.process_time()) + CPU_SECONDS, ALL_CPU_SECONDS)
        limits = {resource.RLIMIT_DATA: memory, resource.RLIMIT_CPU: seconds, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with contextlib.suppress(ValueError):  # a lower limit is in force, or macOS refuses this one
                resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
        try:
            result = function(*arguments)
        except ClassmarkError as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()
