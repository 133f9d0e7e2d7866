"""The connection to Redis, and the running of the ledger's Lua scripts."""

import functools
import hashlib
import importlib.resources
import os
import threading
from collections.abc import Callable, Mapping
from typing import Any

import hiredis
import msgspec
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

_encode = msgspec.json.Encoder().encode


def key(*parts: str | int) -> str:
    """The full name of one of classmark's Redis keys."""
    return "classmark:" + ":".join(map(str, parts))


def connection_options(url: str) -> dict[str, Any]:
    """Parse a Redis URL into redis-py's options. TLS checks the certificate unless the URL turns that off."""
    options = {"socket_timeout": 15, "socket_connect_timeout": 3, **redis.connection.parse_url(url)}
    if url.startswith("rediss://"):
        options.setdefault("ssl_cert_reqs", "required")
        options.setdefault("ssl_check_hostname", options["ssl_cert_reqs"] != "none")
    return options


class LedgerConnection:
    """A process's connection to the ledger in Redis.

    `project_memory` is the most bytes that one project may hold there. `wake` is called with a queue's name
    when work has arrived in it and nobody is draining it.
    """

    def __init__(self, url: str, project_memory: int, wake: Callable[[str], None]) -> None:
        # One retry replaces a connection that a restart has closed, so every script must be safe to replay.
        # These options override the URL's, which may have been written for other programs.
        fixed: dict[str, Any] = {"protocol": 2, "decode_responses": False, "retry": Retry(NoBackoff(), 1)}
        self.redis: Any = redis.Redis.from_pool(redis.ConnectionPool(**connection_options(url) | fixed))
        self.project_memory = project_memory
        self.wake = wake
        self._threads = threading.local()

    def run(
        self, script: str, request: Mapping[str, Any], *payloads: bytes, preceded_by: Command = ()
    ) -> Any:
        """Run a script of `scripts/` with a request of named parameters, and return its reply.

        `preceded_by` is a blocking command, such as BLPOP, to send in the same round trip. The script then
        runs as soon as it unblocks, and shares one disk sync with the write that unblocked it.
        """
        source, digest = _load_script(script)
        arguments: Command = (0, _encode(request), *payloads)
        try:
            return self.send(*filter(None, [preceded_by]), ("EVALSHA", digest, *arguments))[-1]
        except redis.exceptions.NoScriptError:
            return self.send(("EVAL", source, *arguments))[-1]

    def run_with(self, command: Command, script: str, request: Mapping[str, Any], *payloads: bytes) -> Any:
        """Run a command and then a script in one transaction, and return the script's reply."""
        evaluate: Command = ("EVAL", _load_script(script)[0], 0, _encode(request), *payloads)
        *_, (_, reply) = self.send(("MULTI",), command, evaluate, ("EXEC",))
        if isinstance(reply, Exception):
            raise reply
        return reply

    def send(self, *commands: Command) -> list[Any]:
        """Send commands in one round trip, and return their replies.

        redis-py's pipeline is not used, since it copies documents' text into its error messages.
        """
        packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
        connection = self._thread_connection()

        def exchange() -> list[Any]:
            try:
                connection.send_packed_command([packed])
                return [connection.read_response() for _ in commands]
            except BaseException:
                connection.disconnect()  # later replies are unread
                raise

        return list(connection.retry.call_with_retry(exchange, lambda _: None))

    def check_format(self) -> None:
        """Raise Invalid if this Redis holds a ledger of another format."""
        if (found := self.run("check_format", {"format": FORMAT})) != FORMAT:
            raise Invalid(
                "newer_storage", f"This Redis holds ledger format {found}; this classmark reads {FORMAT}."
            )

    def _thread_connection(self) -> Any:
        """This thread's own connection. Borrowing one from the pool would cost as much as a command."""
        connection = getattr(self._threads, "connection", None)
        if connection is None or connection.pid != os.getpid():
            pool = self.redis.connection_pool
            connection = self._threads.connection = pool.connection_class(**pool.connection_kwargs)
        return connection


@functools.cache
def _load_script(name: str) -> tuple[bytes, str]:
    """A script's source, with the prelude after its line of flags, and the SHA-1 that Redis knows it by."""
    folder = importlib.resources.files(__package__) / "scripts"
    flags, _, body = (folder / f"{name}.lua").read_bytes().partition(b"\n")
    source = b"\n".join([flags, (folder / "prelude.lua").read_bytes(), body])
    return source, hashlib.sha1(source, usedforsecurity=False).hexdigest()
