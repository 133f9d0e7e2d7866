"""The Redis that `up` brings when CLASSMARK_REDIS_URL names none."""

import contextlib
import fcntl
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import platformdirs

from classmark.environment import Environment
from classmark.errors import Unavailable
from classmark_cli.service import ports, resources

OLDEST_VERSION = 7
_LOG_TAIL_BYTES = 64 << 10  # the next write needs the last page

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
    port = int(environment.kept("redis-port", str(ports.choose_free(ports.FOR_REDIS))))
    password = environment.kept("redis-password", secrets.token_hex(24))
    if not ports.is_free("127.0.0.1", port):
        path = environment.folder() / "redis-port"
        raise Unavailable(
            "port_in_use", f"Another program has port {port}. Stop it, or put another port in {path}."
        )
    config = environment.folder("redis") / "redis.conf"
    config.touch(mode=0o600)
    config.write_text(_CONFIG.format(port=port, password=password, memory=resources.memory_bytes() // 2))
    return [find_server(), str(config)], f"redis://:{password}@127.0.0.1:{port}/0"


def drop_log_from_page_cache(folder: Path) -> None:
    """Tell the kernel to drop Redis's append-only log from the page cache.

    Only a restart reads the log. Left in the cache, it makes every write take fresh memory, which is slow.
    """
    for path in folder.glob("appendonlydir/*.incr.aof"):
        with contextlib.suppress(OSError), path.open("rb") as log:  # a rewrite may have removed it
            status = os.fstat(log.fileno())
            if status.st_size > _LOG_TAIL_BYTES and status.st_mtime > time.time() - 1:  # not while it loads
                os.posix_fadvise(log.fileno(), 0, status.st_size - _LOG_TAIL_BYTES, os.POSIX_FADV_DONTNEED)


def find_server() -> str:
    """Return the path of a Redis or Valkey that is new enough, installing one if there is none."""
    for name in ("redis-server", "valkey-server"):
        if (path := shutil.which(name)) and _major_version(path) >= OLDEST_VERSION:
            return path
    prefix = platformdirs.user_cache_path("classmark", ensure_exists=True) / "redis"
    with prefix.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            _install(prefix)
    return str(prefix / "bin" / "redis-server")


def _major_version(server: str) -> int:
    found = re.search(
        r"v=(\d+)", subprocess.run([server, "--version"], capture_output=True, text=True).stdout
    )
    return int(found[1]) if found else 0


def _install(prefix: Path) -> None:
    """Install conda-forge's Redis into `prefix`."""
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    advice = "`apt install redis-server` or `brew install redis`, or set CLASSMARK_REDIS_URL"
    if conda is None:
        raise Unavailable("no_redis", f"Redis {OLDEST_VERSION} or newer is needed: {advice}.")
    print("Installing Redis from conda-forge, once.", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", f"redis-server>={OLDEST_VERSION}"]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise Unavailable("no_redis", f"Redis could not be installed from conda-forge. Try {advice}.")
    (prefix / "installed").touch()
