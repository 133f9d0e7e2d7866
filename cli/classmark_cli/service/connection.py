"""Connects a command to the service. If none is running on CLASSMARK_HOME, it starts a private one.

A private service is a temporary one, which stops when the last command that uses it has ended.
"""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from classmark.errors import ClassmarkError, Unavailable
from classmark_cli.output import terminal

if TYPE_CHECKING:
    from classmark.client.client import Client
    from classmark.environment import Environment
    from classmark.local import LocalService

START_SECONDS = 300  # the first start may have to install Redis
SLOW_START_SECONDS = 5
WORKER_SECONDS = 60


@contextlib.contextmanager
def connected(*, for_jobs: bool = False) -> Iterator["Client"]:
    """Yield a client of the service at CLASSMARK_URL, or else of the local one, started if need be.

    `for_jobs` says that the command submits jobs, so a private service must have a worker ready first.
    """
    from classmark.client.client import Client
    from classmark.environment import read_environment

    told: set[str] = set()

    def explain_wait(error: ClassmarkError) -> None:
        if error.code not in told:
            told.add(error.code)
            terminal.note(f"Waiting: {error.detail}")

    environment = read_environment()
    with contextlib.ExitStack() as stack:
        if not (url := environment.url):
            service = stack.enter_context(local_service(environment, "worker" if for_jobs else "trainer"))
            url = service.url
            if for_jobs and service.private:
                _await_worker(url)
        yield stack.enter_context(Client(url, on_wait=explain_wait))


@contextlib.contextmanager
def local_service(environment: "Environment", needed: str) -> Iterator["LocalService"]:
    """Yield the service that runs on CLASSMARK_HOME, starting a private one if there is none.

    A private service starts the API and the `needed` role before the other roles. Commands that overlap share
    one private service, which stops after the last of them.
    """
    from classmark import local
    from classmark_cli.service.locks import lock_file, try_lock

    with lock_file(environment, "commands") as using:
        fcntl.flock(using, fcntl.LOCK_SH)
        try:
            with lock_file(environment, "start") as starting:
                fcntl.flock(starting, fcntl.LOCK_EX)
                service = _await_service(environment, needed)
            yield service
        finally:
            running = local.find_service(environment)
            if running and running.private and try_lock(using):
                os.kill(running.pid, signal.SIGTERM)
                while (still := local.find_service(environment)) and still.pid == running.pid:
                    time.sleep(0.02)


def _await_worker(url: str) -> None:
    """Wait up to `WORKER_SECONDS` for a worker to be ready, which includes its check for outdated models."""
    import httpx

    deadline = time.monotonic() + WORKER_SECONDS
    with (
        httpx.Client(timeout=WORKER_SECONDS, verify=False, trust_env=False) as http,
        contextlib.suppress(httpx.TransportError),
    ):
        while not http.get(f"{url}/readyz").is_success and time.monotonic() < deadline:
            time.sleep(0.02)


def _await_service(environment: "Environment", needed: str) -> "LocalService":
    """Wait until the home's API accepts connections, starting a private service if none runs."""
    import socket
    import urllib.parse

    from classmark import local

    log, started, watch = environment.folder() / "private.log", None, None
    slow_after = time.monotonic() + SLOW_START_SECONDS
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if service := local.find_service(environment):
            address = urllib.parse.urlsplit(service.url)
            with contextlib.suppress(OSError), socket.create_connection((address.hostname, address.port), 1):
                return service
            if time.monotonic() > slow_after:
                from classmark_cli.service.storage import RedisLoadWatch  # too slow to import for every start

                watch = watch or RedisLoadWatch(service.redis_url)
                if watch.is_loading():
                    deadline = time.monotonic() + START_SECONDS
        elif started is None:
            with log.open("w") as output:
                started = subprocess.Popen(
                    [sys.executable, "-P", "-m", "classmark_cli", "up", "--private-for", needed],
                    env=os.environ | {"CLASSMARK_HOME": str(environment.folder())},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # Ctrl-C is for the command; other commands may need the service
                )
        elif started.poll() is not None:
            last_line = (log.read_text().strip().splitlines() or [f"see {log}"])[-1]
            raise Unavailable("start_failed", last_line.removeprefix("classmark: "))
        time.sleep(0.03)
    raise Unavailable("start_failed", f"The service did not start within {START_SECONDS} s; see {log}.")
