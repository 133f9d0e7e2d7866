"""Finds a Redis or Valkey server that can read the service's data, and installs Redis if there is none."""

import contextlib
import fcntl
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from classmark.errors import Unavailable

OLDEST_VERSION = 7


class Release(NamedTuple):
    """A release of Redis or of Valkey. Each reads the files of its own earlier releases."""

    product: str  # `redis` or `valkey`
    version: tuple[int, int]

    def __str__(self) -> str:
        return f"{self.product.title()} {self.version[0]}.{self.version[1]}"


def find_server(data_folder: Path | None = None) -> str:
    """Return the path of the server to run, installing conda-forge's Redis if none on PATH will do.

    An older server may not read a newer one's files, so one is preferred that is at least as new as the
    one that wrote `data_folder`.
    """
    found = filter(None, map(shutil.which, ("redis-server", "valkey-server")))
    releases = {path: _release_of_program(path) for path in found}
    usable = [path for path, release in releases.items() if release.version[0] >= OLDEST_VERSION]
    if not usable:
        return _conda_forge_server()
    if writer := data_folder and release_of_data(data_folder):
        for path in usable:
            if releases[path].product == writer.product and releases[path].version >= writer.version:
                return path
        if writer.product == "redis":
            with contextlib.suppress(Unavailable):
                return _conda_forge_server()
    return usable[0]  # not every release changes the format


def release_of_data(data_folder: Path) -> Release | None:
    """Return the release that wrote the snapshot at the start of the append-only log, if there is one."""
    for path in data_folder.glob("appendonlydir/*.base.rdb"):
        with path.open("rb") as snapshot:
            # Its first field is the writer's version, after one byte of length.
            if found := re.search(rb"(redis|valkey)-ver.(\d+)\.(\d+)", snapshot.read(64), re.DOTALL):
                return Release(found[1].decode(), (int(found[2]), int(found[3])))
    return None


def _release_of_program(path: str) -> Release:
    printed = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"v=(\d+)\.(\d+)", printed)
    product = "valkey" if "valkey" in f"{Path(path).resolve().name} {printed}".lower() else "redis"
    return Release(product, (int(found[1]), int(found[2])) if found else (0, 0))


def _conda_forge_server() -> str:
    """Return the path of the Redis in the user's cache, installing it first if it is not there."""
    prefix = platformdirs.user_cache_path("classmark", ensure_exists=True) / "redis"
    with prefix.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            _install(prefix)
    return str(prefix / "bin" / "redis-server")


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
