"""The file `service.json` in the home folder, through which commands and clients find the local service."""

import contextlib
import os
from pathlib import Path

import msgspec
import psutil

from classmark.environment import Environment


class Process(msgspec.Struct):
    """The main process of a role, or of Redis."""

    role: str
    pid: int


class LocalService(msgspec.Struct):
    """The addresses and processes of a service that `classmark up` runs."""

    url: str
    redis_url: str
    processes: list[Process]
    private: bool  # whether a command started it for itself; it then stops when no command uses it
    pid: int  # the supervisor's
    born: float  # when the supervisor started, which tells it from a later process with its pid


def find_service(environment: Environment) -> LocalService | None:
    """Return the home's service, or None if its supervisor is not running."""
    # A power cut can leave the record empty.
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError, psutil.NoSuchProcess):
        service = msgspec.json.decode(_path(environment).read_bytes(), type=LocalService)
        supervisor = psutil.Process(service.pid)
        if abs(supervisor.create_time() - service.born) < 60 and supervisor.status() != psutil.STATUS_ZOMBIE:
            return service
    return None


def write_record(
    environment: Environment, *, url: str, redis_url: str, processes: list[Process], private: bool
) -> None:
    """Record this process as the supervisor of the home's service."""
    service = LocalService(
        url=url,
        redis_url=redis_url,
        processes=processes,
        private=private,
        pid=os.getpid(),
        born=psutil.Process().create_time(),
    )
    draft = _path(environment).with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_bytes(msgspec.json.encode(service))
    draft.replace(_path(environment))


def remove_record(environment: Environment) -> None:
    _path(environment).unlink(missing_ok=True)


def _path(environment: Environment) -> Path:
    return environment.folder() / "service.json"
