"""Saves a home as a release leaves it, for `test_upgrade.py`. Run it once for each release:

    python -m tests.upgrade.write_home VERSION [PATH_OF_THAT_RELEASES_CLASSMARK]

The service is filled with made-up documents over HTTP, and is killed while a job waits. One archive is
written for SQLite and one for PostgreSQL. Never write a release's archives again.
"""

import json
import random
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.servers import COMMAND, Postgres, Service, until

RELEASES = Path(__file__).with_name("releases")
VOCABULARIES = {
    "baking": "flour dough oven yeast crust butter knead loaf",
    "sailing": "mast harbour keel anchor tide rudder gale jib",
    "chess": "bishop pawn gambit rook castling endgame knight checkmate",
}
YEARS = 20 * 365 * 86_400
# So that nothing has expired when a later release opens the home.
LASTING = {"keep_documents": YEARS, "keep_results": YEARS, "retrain_every": None}
# Each machine makes its own.
LEFT_OUT = {"redis-port", "redis-password", "redis.conf", "redis.log", "service.json", "cache", "embeddings"}


def made_up(numbers, labelled=True):
    """Return documents on three topics, the same for the same numbers."""
    documents = []
    for number in numbers:
        topic = list(VOCABULARIES)[number % len(VOCABULARIES)]
        words = random.Random(number).choices([*VOCABULARIES[topic].split(), "said", "the", "café"], k=12)
        documents.append({"id": f"d{number}", "text": " ".join(words)})
        if labelled:
            documents[-1]["labels"] = [topic]
    return documents


def finished(service, path):
    """Wait for the job, training or analysis at `path` to end, and return it."""
    until(lambda: service.call("GET", path)["status"] not in ("queued", "running"))
    return service.call("GET", path)


def train(service, project):
    training = service.call("POST", f"/v1/projects/{project}/trainings", {})
    return finished(service, f"/v1/projects/{project}/trainings/{training['id']}")["status"]


def submit(service, project, documents, **options):
    body = {"documents": documents, "collect": False, **options}
    return service.call("POST", f"/v1/projects/{project}/jobs", body)["id"]


def results(service, job):
    finished(service, f"/v1/jobs/{job}")
    return service.call("GET", f"/v1/jobs/{job}/results")["results"]


def answers(service, job):
    """Return each result's labels, or its cluster's id."""
    return [r["cluster"]["id"] if "cluster" in r else r.get("labels", r) for r in results(service, job)]


def stored_documents(service, project):
    page = service.call("GET", f"/v1/projects/{project}/documents", params={"limit": 1000})
    return sorted([d["id"], d["text"], d.get("labels") or []] for d in page["documents"])


def fill(service):
    """Use every stored format, and return what a later release must still find."""
    projects = {
        "news": {"stop_words": ["said"]},
        "bayes": {"method": "naive-bayes"},
        "themes": {"kind": "clusters", "clusters": 3},
        "events": {"kind": "stories", "story_window": YEARS},
    }
    for name, settings in projects.items():
        service.call("PUT", f"/v1/projects/{name}", LASTING | settings)
    for name in ("news", "bayes", "themes"):
        documents = made_up(range(45), labelled=name != "themes")
        service.call("POST", f"/v1/projects/{name}/documents", {"documents": documents})
        assert train(service, name) == "promoted"
    batch = service.call("POST", "/v1/projects/news/documents", {"documents": made_up(range(45, 60))})
    assert train(service, "news") == "promoted"
    cluster = service.call("GET", "/v1/projects/themes/clusters")["clusters"][0]["id"]
    service.call("PUT", f"/v1/projects/themes/clusters/{cluster}", {"name": "Named"})
    analysis = service.call("POST", "/v1/projects/news/analyses", {"type": "terms"})["id"]
    key = service.call("POST", "/v1/keys", {"scope": "submit", "project": "news"})

    service.redis.xgroup_create("classmark:results:news", "router", "0", mkstream=True)
    asked = made_up(range(100, 106), labelled=False)
    expected = {
        "asked": asked,
        "answers": {name: answers(service, submit(service, name, asked)) for name in projects},
        "documents": {name: stored_documents(service, name) for name in projects},
        "analysis": finished(service, f"/v1/projects/news/analyses/{analysis}"),
        "batch": batch["batch"],
        "key": key["secret"],
    }
    with service.frozen("worker"):
        expected["waiting"] = {name: submit(service, name, asked) for name in projects}
        service.kill()
    return expected


def write(archive, program, postgres=None):
    with tempfile.TemporaryDirectory() as name:
        folder, url = Path(name), postgres.new_database() if postgres else ""
        with Service(folder, program, CLASSMARK_DATABASE_URL=url) as service:
            (folder / "expected.json").write_text(json.dumps(fill(service)))
        if postgres:
            (folder / "database.sql").write_text(postgres.dump(url))
        service.log.unlink()
        with tarfile.open(archive, "x:xz") as files:
            files.add(folder, ".", filter=lambda file: None if Path(file.name).name in LEFT_OUT else file)


def main(version, program=COMMAND):
    write(RELEASES / f"{version}-sqlite.tar.xz", program)
    with Postgres() as postgres:
        write(RELEASES / f"{version}-postgresql.tar.xz", program, postgres)


if __name__ == "__main__":
    main(*sys.argv[1:])
