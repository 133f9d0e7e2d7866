"""Child processes that are restarted when they die, and that do not outlive their supervisor."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Iterable
from typing import Any

import structlog

STOP_SECONDS = 20

# A shell script. Each line of its input lists process groups; when the input closes, it kills those on the
# last line.
_REAPER = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups 2>/dev/null'

log = structlog.get_logger()


class Child:
    """A process of the service, in a process group of its own. `options` are those of `Popen`."""

    def __init__(self, role: str, command: list[str], **options: Any) -> None:
        self.role, self._command, self._options = role, command, options
        self._backoff = 0.0
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, start_new_session=True, **self._options
        )
        self._started, self._restart_at = time.monotonic(), None

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def restart_if_dead(self) -> bool:
        """Restart the process if it has died, with a back-off. Return whether its state changed."""
        now = time.monotonic()
        if self._restart_at is None and not self.running:
            self.kill()  # its own children, which may hold a port or a lease
            self._backoff = min(2 * self._backoff + 0.1, 5) if now < self._started + 5 else 0
            self._restart_at = now + self._backoff
            log.warning(
                "a process ended and will be restarted", process=self.role, code=self.process.returncode
            )
            return True
        if self._restart_at is not None and now >= self._restart_at:
            self._start()
            return True
        return False

    def kill(self) -> None:
        """Kill the process and its descendants."""
        if self._restart_at is None:  # else its group is long gone, and the id may be another's
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Reaper:
    """A shell process that kills the supervisor's children if the supervisor itself is killed."""

    def __init__(self) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER], stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )

    def watch(self, children: Iterable[Child]) -> None:
        """Replace the list of children to kill."""
        line = " ".join(f"-{child.process.pid}" for child in children if child.running)
        if self._shell.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._shell.stdin.write(f"{line}\n".encode())

    def close(self) -> None:
        """End the shell without killing anything."""
        self._shell.communicate(b"\n")


def stop(children: list[Child], *, gracefully: bool = True) -> None:
    """Stop the children. If `gracefully`, they first get STOP_SECONDS to finish their work."""
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + (STOP_SECONDS if gracefully else 0)
    for child in children:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0.0, deadline - time.monotonic()))
        child.kill()
