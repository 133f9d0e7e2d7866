"""The connection to Redis, and the ledger's scripts."""

import functools
import hashlib
import importlib.resources
import os
import threading
from collections.abc import Callable
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from classmark.errors import Invalid

FORMAT = 1
OUTAGES = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.ReadOnlyError,
    redis.OutOfMemoryError,
    redis.exceptions.ExecAbortError,  # a transaction that met a full memory or disk
)
LONGEST_BLOCK = 1.0  # seconds; well inside the socket's time-out, so that a dead server is noticed

Argument = str | bytes | float
Command = tuple[Argument, ...]


def key(*parts: str | int) -> str:
    return "classmark:" + ":".join(map(str, parts))


class Link:
    def __init__(self, url: str, project_memory: int, wake: Callable[[str], None]) -> None:
        # One retry replaces a connection that a restart has closed, so every script is safe to replay.
        self.redis: Any = redis.Redis.from_url(
            url, protocol=2, socket_timeout=15, socket_connect_timeout=3, retry=Retry(NoBackoff(), 1)
        )
        self.project_memory = project_memory
        self.wake = wake
        self._threads = threading.local()

    def run(self, script: str, *arguments: Argument, after: Command = ()) -> Any:
        """`after` is a blocking command. What ends its wait shares one write to disk with the script."""
        source, digest = _script(script)
        try:
            return self.send(*filter(None, [after]), ("EVALSHA", digest, 0, *arguments))[-1]
        except redis.exceptions.NoScriptError:
            return self.send(("EVAL", source, 0, *arguments))[-1]

    def run_with(self, command: Command, script: str, *arguments: Argument) -> Any:
        """A command and then a script, both or neither."""
        *_, (_, answer) = self.send(
            ("MULTI",), command, ("EVAL", _script(script)[0], 0, *arguments), ("EXEC",)
        )
        if isinstance(answer, Exception):
            raise answer
        return answer

    def send(self, *commands: Command) -> list[Any]:
        """In one round trip. redis-py's pipeline would copy documents' text into its error messages."""
        packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
        connection = self._connection()

        def exchange() -> list[Any]:
            try:
                connection.send_packed_command([packed])
                return [connection.read_response() for _ in commands]
            except BaseException:
                connection.disconnect()  # later replies are unread
                raise

        return list(connection.retry.call_with_retry(exchange, lambda _: None))

    def _connection(self) -> Any:
        """Each thread has its own, since borrowing one from the pool costs as much as a command."""
        connection = getattr(self._threads, "connection", None)
        if connection is None or connection.pid != os.getpid():
            pool = self.redis.connection_pool
            connection = self._threads.connection = pool.connection_class(**pool.connection_kwargs)
        return connection

    def check_format(self) -> None:
        found = self.redis.set(key("format"), FORMAT, nx=True, get=True)
        if found and int(found) != FORMAT:
            raise Invalid(
                "newer_storage",
                f"This Redis holds ledger format {int(found)}; this classmark reads {FORMAT}.",
            )


@functools.cache
def _script(name: str) -> tuple[bytes, str]:
    folder = importlib.resources.files(__package__) / "scripts"
    flags, _, body = (folder / f"{name}.lua").read_bytes().partition(b"\n")
    source = b"\n".join([flags, (folder / "prelude.lua").read_bytes(), body])
    return source, hashlib.sha1(source, usedforsecurity=False).hexdigest()
