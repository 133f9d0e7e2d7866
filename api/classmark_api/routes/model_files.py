"""The routes that export a model version as a file, and import one."""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import msgspec
from flask import Response

from classmark import limits
from classmark.errors import Conflict, Full, Invalid, error_for
from classmark.messages.base import PROJECT_NAME, Problem
from classmark.messages.trainings import Model
from classmark.server.store.training import versions
from classmark_api import bodies
from classmark_api.routes.downloads import file_response
from classmark_api.routing import project_transaction, route

MAX_SECONDS = 600

_one_at_a_time = threading.Semaphore()  # each holds a whole model in memory


@route("GET", "/v1/projects/<name>/models/<number:version>/file", "admin")
def export_model(name: str, version: int) -> Response:
    """Download a version as one file, with its categories, settings and card."""
    with project_transaction(name) as (db, project):
        versions.find(db, project, version)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        _run("export", path, name, str(version))
        if path.stat().st_size > limits.MODEL_FILE_BYTES:
            raise Conflict("model_too_large", f"Model {version} cannot be exported. {size_limit()}")
        return file_response(path, f"{name}-{version}.model")


@route("POST", "/v1/projects/<name>/models", "admin", (201,), files=True)
def import_model(name: str) -> Model:
    """Import a model file as a new version. It serves at once only if no other version can.

    The project is created if it is new. The same file again gives the same version.
    """
    if not re.fullmatch(PROJECT_NAME, name):
        raise Invalid("invalid_name", f"{name!r} is no project name: use up to 63 of a-z, 0-9, - and _.")
    upload, _ = bodies.uploaded_file()
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(upload, copy)
        copy.flush()
        number = _run("import", Path(copy.name), name)
    with project_transaction(name) as (db, project):
        return versions.describe(db, project, number)


def size_limit() -> str:
    """Return the limit on a model file's size, as a sentence."""
    return f"A model file holds at most {limits.MODEL_FILE_BYTES >> 20:,} MiB."


def _run(action: str, path: Path, *arguments: str) -> int:
    """Export or import a model in a subprocess. Return the imported version's number, or 0 for an export.

    An error that the subprocess reports is raised here.
    """
    if not _one_at_a_time.acquire(timeout=10):
        raise Full("too_busy", "Another model is being exported or imported. Retry shortly.")
    command = [sys.executable, "-P", "-m", "classmark_worker.model_files", action, str(path), *arguments]
    try:
        ended = subprocess.run(command, stdout=subprocess.PIPE, timeout=MAX_SECONDS, check=True)
    except subprocess.SubprocessError as error:
        if action == "export" or getattr(error, "returncode", -1) > 0:
            raise
        raise Invalid(
            "invalid_model_file", "The file cannot be imported. Reading it took too much time or memory."
        ) from error
    finally:
        _one_at_a_time.release()
    answer: int | Problem = msgspec.json.decode(ended.stdout.splitlines()[-1], type=int | Problem)
    if isinstance(answer, Problem):
        raise error_for(answer.status, answer.code, answer.detail)
    return answer
