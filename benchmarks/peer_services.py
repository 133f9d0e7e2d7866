"""Starts the services that classmark is compared with, each with two worker processes."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import redis

from benchmarks import textbook
from benchmarks.load import Endpoint
from benchmarks.peers import HAS_FASTTEXT, FastText, scikit_learn_pipeline
from tests.servers import RedisServer, free_port

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
_ANNIF_PROJECT = "[news]\nname=news\nlanguage=en\nbackend=svc\nanalyzer=snowball(english)\nvocab=news\n"


@contextlib.contextmanager
def textbook_service(folder, texts, labels):
    """Run the service of `textbook.py`, on a Redis that is set up like classmark's."""
    joblib.dump(scikit_learn_pipeline().fit(texts, labels), folder / "pipeline.joblib")
    port, worker = free_port(), [sys.executable, "-m", "celery", "--app=benchmarks.textbook:queue", "worker"]
    with RedisServer(folder) as server:
        variables = {"TEXTBOOK_REDIS": server.url, "TEXTBOOK_PIPELINE": str(folder / "pipeline.joblib")}
        with _running(_gunicorn("textbook", port), variables), _running(worker, variables):
            link = redis.Redis.from_url(server.url, decode_responses=True)
            yield Endpoint(port, "/jobs", results_redis=link, stream=textbook.STREAM)


@contextlib.contextmanager
def fasttext_service(folder, texts, labels):
    """Run fastText behind a Flask route."""
    FastText().fit(texts, labels).save(folder)
    port = free_port()
    with _running(_gunicorn("fasttext_route", port), {"FASTTEXT_MODEL": str(folder)}):
        yield Endpoint(port, "/predict", labels=json.loads)


@contextlib.contextmanager
def annif_service(folder, texts, labels):
    """Run Annif's `svc` backend. Its batch route takes 32 documents."""
    annif, port = Path(shutil.which("annif")).resolve(), free_port()
    (folder / "projects.cfg").write_text(_ANNIF_PROJECT)
    (folder / "subjects.tsv").write_text(
        "".join(f"<urn:news:{name}>\t{name}\n" for name in sorted(set(labels)))
    )
    lines = (
        f"{' '.join(text.split())}\t<urn:news:{name}>\n" for text, name in zip(texts, labels, strict=True)
    )
    (folder / "train.tsv").write_text("".join(lines))
    for command in ("load-vocab --language en news subjects.tsv", "train news train.tsv"):
        subprocess.run([annif, *command.split()], cwd=folder, check=True, **_QUIET)

    def best(content):
        return [answer["results"][0]["label"] for answer in json.loads(content)]

    server = [annif.with_name("uvicorn"), "annif:create_app", "--factory", "--workers=2", f"--port={port}"]
    with _running([*server, "--no-access-log"], {}, folder):
        yield Endpoint(
            port,
            "/v1/projects/news/suggest-batch?limit=3",
            labels=best,
            id_field="document_id",
            max_documents=32,
        )


def installed(*, fastest_only=False):
    """Return the peers that are installed, each with how many documents to time in batches and singly."""
    found = {} if fastest_only else {"textbook service": (textbook_service, 1024, 500)}
    if HAS_FASTTEXT:
        found["fastText in Flask"] = (fasttext_service, 15_000, 3000)
    if shutil.which("annif") and not fastest_only:
        found["Annif"] = (annif_service, 1024, 400)
    return found


def _gunicorn(module, port):
    options = ["--workers=2", "--threads=8", "--preload", f"--bind=127.0.0.1:{port}"]
    return [sys.executable, "-m", "gunicorn", *options, f"benchmarks.{module}:app"]


@contextlib.contextmanager
def _running(command, variables, folder=None):
    environment = os.environ | variables | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment, cwd=folder, **_QUIET) as process:
        try:
            yield
        finally:
            process.terminate()
