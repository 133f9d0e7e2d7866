"""Configures the Redis server that `classmark up` starts if CLASSMARK_REDIS_URL is not set."""

import contextlib
import os
import secrets
import time
from pathlib import Path

from classmark.environment import Environment
from classmark.errors import Unavailable
from classmark.server import resources
from classmark_cli.service import ports
from classmark_cli.service.redis_program import find_server, release_of_data

_LOG_TAIL_BYTES = 64 << 10  # the log's end stays in the page cache, since the next write appends to it

_CONFIG = """\
bind 127.0.0.1
port {port}
requirepass {password}
appendonly yes
appendfsync always
save ""
auto-aof-rewrite-min-size 1gb
aof-use-rdb-preamble yes
rdbcompression no
maxmemory {memory}
maxmemory-policy noeviction
hash-max-listpack-value 512
set-proc-title no
loglevel warning
logfile redis.log
"""


def prepare(environment: Environment) -> tuple[list[str], str]:
    """Write Redis's configuration. Return its command line, and its URL, which is the same at every start."""
    port = int(environment.read_or_create("redis-port", str(ports.choose_free(ports.FOR_REDIS))))
    password = environment.read_or_create("redis-password", secrets.token_hex(24))
    if not ports.is_free("127.0.0.1", port):
        path = environment.folder() / "redis-port"
        raise Unavailable(
            "port_in_use", f"Another program has port {port}. Stop it, or put another port in {path}."
        )
    config = environment.folder("redis") / "redis.conf"
    config.touch(mode=0o600)
    config.write_text(_CONFIG.format(port=port, password=password, memory=resources.memory_bytes() // 2))
    return [find_server(config.parent), str(config)], f"redis://:{password}@127.0.0.1:{port}/0"


def start_failure(folder: Path) -> Unavailable:
    """Return the error for a Redis that ended as it started."""
    log, writer = folder / "redis.log", release_of_data(folder)
    if writer and log.exists() and b"RDB format version" in log.read_bytes()[-1000:]:
        return Unavailable(
            "no_redis",
            f"{writer} wrote this home's data, which the installed server cannot read. "
            f"Put {writer} or newer on PATH.",
        )
    return Unavailable("no_redis", f"Redis did not start; see {log}.")


def drop_log_from_page_cache(folder: Path) -> None:
    """Tell the kernel to drop Redis's append-only log from the page cache.

    Only a restart reads the log. Left in the cache, it makes every write take fresh memory, which is slow.
    """
    for path in folder.glob("appendonlydir/*.incr.aof"):
        with contextlib.suppress(OSError), path.open("rb") as log:  # a rewrite may have removed it
            status = os.fstat(log.fileno())
            # Only a log that was just written to: Redis may be reading an idle one as it starts.
            if status.st_size > _LOG_TAIL_BYTES and status.st_mtime > time.time() - 1:
                os.posix_fadvise(log.fileno(), 0, status.st_size - _LOG_TAIL_BYTES, os.POSIX_FADV_DONTNEED)
