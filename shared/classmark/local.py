"""The record of the service that runs on a home."""

import contextlib
import os
from pathlib import Path

import msgspec
import psutil

from classmark.environment import Environment


class Process(msgspec.Struct):
    role: str
    pid: int


class LocalService(msgspec.Struct):
    url: str
    redis_url: str
    processes: list[Process]
    private: bool  # started for commands, and stopping after the last of them
    pid: int
    born: float  # tells the supervisor from a later process with its pid


def running(environment: Environment) -> LocalService | None:
    # A power cut can leave the record empty.
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError, psutil.NoSuchProcess):
        service = msgspec.json.decode(_path(environment).read_bytes(), type=LocalService)
        supervisor = psutil.Process(service.pid)
        if abs(supervisor.create_time() - service.born) < 60 and supervisor.status() != psutil.STATUS_ZOMBIE:
            return service
    return None


def record(
    environment: Environment, url: str, redis_url: str, processes: list[Process], private: bool
) -> None:
    service = LocalService(url, redis_url, processes, private, os.getpid(), psutil.Process().create_time())
    draft = _path(environment).with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_bytes(msgspec.json.encode(service))
    draft.replace(_path(environment))


def clear(environment: Environment) -> None:
    _path(environment).unlink(missing_ok=True)


def _path(environment: Environment) -> Path:
    return environment.folder() / "service.json"
