"""The supervisor behind `classmark up`, which runs Redis and every role on one machine."""

import contextlib
import os
import signal
import sys
import time
from dataclasses import dataclass, field
from typing import IO

import structlog

from classmark import local, logs
from classmark.environment import Environment
from classmark.errors import Conflict, Unavailable
from classmark.server import cleanup
from classmark.server.ledger import activity, presence
from classmark.server.services import Services, suppress_outages
from classmark.server.store import projects
from classmark.server.store.documents import pending
from classmark.server.store.training import trainings
from classmark_cli.commands import console
from classmark_cli.service import children, ports, private_redis, roles, storage
from classmark_cli.service.children import Child, Reaper
from classmark_cli.service.locks import lock_file, try_lock

ROLES = ("api", "worker", "trainer", "fetcher", "scheduler")
DEFERRED_START_SECONDS = 4
CLEANUP_SECONDS = 2

log = structlog.get_logger()


@dataclass
class Supervisor:
    """Starts the service's processes, restarts those that die, and stops them all at the end.

    A private service is one that a command started for itself. It has no scheduler, and stops after the
    last command that uses it.
    """

    environment: Environment
    host: str
    port: int
    workers: int | None
    private_for: str | None  # for a private service, the role that its command needs first; else None
    children: list[Child] = field(default_factory=list)
    stopping: bool = False
    _next_cleanup: float = 0

    @property
    def private(self) -> bool:
        return self.private_for is not None

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def run(self) -> None:
        """Run the service until a signal stops it or, if it is private, no command needs it any more."""
        logs.configure("up")
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect `nohup`
                signal.signal(number, lambda *_: setattr(self, "stopping", True))
        with self._lock_home() as home_lock, lock_file(self.environment, "commands") as commands:
            self.reaper, gracefully, home = Reaper(), True, self.environment.folder()
            try:
                self._start(home_lock)
                while not self.stopping and not (self.private and try_lock(commands)):
                    with suppress_outages():
                        self._start_roles()
                    if self.private:
                        self._clean_up()
                    if [child for child in self.children if child.restart_if_dead()]:
                        self._write_record()
                    if sys.platform == "linux":
                        private_redis.drop_log_from_page_cache(home / "redis")
                    time.sleep(0.05)
                # Celery's own shutdown would add seconds to every command.
                gracefully = not (self.private and self._is_idle())
            finally:
                children.stop(
                    [child for child in self.children if child.role != "redis"], gracefully=gracefully
                )
                children.stop([child for child in self.children if child.role == "redis"])
                self.reaper.close()
                local.remove_record(self.environment)

    def _lock_home(self) -> IO[str]:
        """Take the lock that lets only one service run on a home."""
        lock, deadline = lock_file(self.environment, "service"), time.monotonic() + 10
        while not try_lock(lock):  # the Redis of a killed service takes a moment to let go
            other = local.find_service(self.environment)
            if (other and not other.private) or time.monotonic() > deadline:
                place = str(self.environment.folder())
                if other:
                    place += " for another classmark command" if other.private else f" at {other.url}"
                raise Conflict("home_in_use", f"A service is already running on {place}.")
            time.sleep(0.05)
        return lock

    def _start(self, home_lock: IO[str]) -> None:
        """Start Redis if none is named, prepare the storage, and start the roles."""
        if self.private:
            self.port = ports.choose_free(ports.FOR_PRIVATE_API)
        elif not ports.is_free(self.host, self.port):
            raise Unavailable(
                "port_in_use", f"Cannot listen on {self.host}:{self.port}. Choose another with --port."
            )
        self.environment.master_key()
        if self.environment.redis_url is None:
            command, self.environment.redis_url = private_redis.prepare(self.environment)
            # Redis inherits the lock, so that no second Redis can open its files while it runs.
            self.children.append(
                Child("redis", command, cwd=self.environment.folder("redis"), pass_fds=[home_lock.fileno()])
            )
        self._write_record()
        try:
            storage.prepare_storage(
                self.environment, lambda: not self.stopping and all(child.running for child in self.children)
            )
        except Unavailable:
            if not all(child.running for child in self.children):
                raise private_redis.start_failure(self.environment.folder("redis")) from None
            raise

        self._services = Services(self.environment)
        if any(child.role == "redis" for child in self.children):
            # After a quick restart, the last run's worker would make the service seem ready.
            presence.forget_all(self._services.ledger)
        self._deferred_start = time.monotonic() + DEFERRED_START_SECONDS
        self._start_roles()
        print(
            f"classmark is starting at {self.url}, with its data in {self.environment.folder()}",
            file=sys.stderr,
        )
        if self.private:
            self._clean_up()  # at once, since the command may be brief
        else:
            console.announce(self.url)

    def _start_roles(self) -> None:
        """Start the roles that have not been started yet.

        A private service starts only the API and `private_for` at once. It starts another role when that is
        sent work, or after `DEFERRED_START_SECONDS`, and never starts the scheduler.
        """
        started = {child.role for child in self.children}
        for role in ROLES:
            if role in started or (self.private and role == "scheduler"):
                continue
            at_once = not self.private or role in ("api", self.private_for)
            if at_once or time.monotonic() > self._deferred_start or self._services.has_wake_up(role):
                variables = os.environ | {
                    "CLASSMARK_HOME": str(self.environment.folder()),
                    "CLASSMARK_REDIS_URL": self.environment.redis_url or "",
                }
                command = roles.command(role, self.host, self.port, self.workers)
                self.children.append(Child(role, command, env=variables))
                self._write_record()

    def _clean_up(self) -> None:
        """Run the cleanup if it is due, in place of the scheduler that a private service lacks."""
        if time.monotonic() < self._next_cleanup:
            return
        try:
            with suppress_outages():
                cleanup.run(self._services)
        except Exception:
            log.exception("the cleanup failed; it will be tried again")
        self._next_cleanup = time.monotonic() + CLEANUP_SECONDS

    def _is_idle(self) -> bool:
        """Return whether no training, page or job is waiting or running."""
        ledger = self._services.ledger
        with suppress_outages(), self._services.database.connect() as db:
            return not trainings.any_unfinished(db) and not any(
                pending.any_in_project(db, project.id) or activity.backlog(ledger, project.id).documents
                for project in projects.list_all(db)
            )
        return False

    def _write_record(self) -> None:
        """Tell the reaper and the home's `service.json` which processes run."""
        self.reaper.watch(self.children)
        processes = [local.Process(child.role, child.process.pid) for child in self.children if child.running]
        with contextlib.suppress(OSError):  # a full disk must not stop the restarts
            local.write_record(
                self.environment,
                url=self.url,
                redis_url=self.environment.redis_url or "",
                processes=processes,
                private=self.private,
            )
