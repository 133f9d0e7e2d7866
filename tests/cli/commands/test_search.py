"""`classmark search`."""

import csv
import json

import pytest
from typer.testing import CliRunner

from classmark_cli.main import app
from tests.servers import sample


@pytest.fixture
def search(service, monkeypatch):
    monkeypatch.setenv("CLASSMARK_URL", service.url)
    monkeypatch.setenv("CLASSMARK_API_KEY", service.key)
    return lambda *arguments: CliRunner().invoke(app, ["search", *map(str, arguments)])


def ids(done):
    assert done.exit_code == 0, done.output
    return {json.loads(line)["id"] for line in done.stdout.splitlines()}


def test_answered_documents_are_listed_and_saved_with_all_their_labels(service, search, tmp_path):
    name = service.project(
        [row | {"labels": [*row["labels"], "all > news"]} for row in sample()], retrain_every=None
    )
    texts = [row["text"] for row in sample() if row["labels"] == ["sport"]][:4]
    documents = [
        {"id": f"n{n}", "text": f"{text} Zebra {n}", "date": f"2026-03-0{n + 1}", "metadata": {"by": n % 2}}
        for n, text in enumerate(texts)
    ]
    assert all(set(one.labels) == {"sport", "all > news"} for one in service.client.assign(name, documents))

    assert ids(search(name, "--answer", "all", "--status", "ok", "--json")) == {"n0", "n1", "n2", "n3"}
    wanted = ["--answer", "sport", "--since", "2026-03-02", "--metadata", "by=0"]
    assert ids(search(name, *wanted, "--json")) == ids(search(name, "zebra 2", "--json")) == {"n2"}
    shown = search(name, "zebra", "--limit", 1)
    assert "2026-03-04  ok" in shown.stdout and "There are more" in shown.stderr

    search(name, *wanted, "-o", tmp_path / "hits.csv")
    with (tmp_path / "hits.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert set(row["result_labels"].split("; ")) == {"sport", "all > news"}
    assert (row["text"], json.loads(row["metadata"])) == (documents[2]["text"], {"by": 0})


def test_merged_clusters_and_themes_are_found_by_name(service, search):
    texts = [row["text"] for row in sample()]
    name = service.project(texts, kind="clusters", clusters=8, retrain_every=None)
    results = service.client.assign(name, texts)
    for cluster in (1, 2):
        service.client.name_cluster(name, cluster, "Tech")
    merged = {result.id for result in results if result.cluster["id"] in (1, 2)}
    assert ids(search(name, "--answer", "tech", "--json")) == merged
    assert ids(search(name, "--answer", "tech", "--story", 3, "--json")) == set()

    theme = max(service.client.clusters(name).themes, key=lambda theme: len(theme.clusters))
    inside = {result.id for result in results if result.cluster["theme"]["id"] == theme.id}
    assert ids(search(name, "--answer", theme.name, "--json")) == inside and theme.size == len(inside)

    groups = service.client.analyze(name, "tree").result["leaves"]
    assert [leaf["size"] for leaf in groups if "Tech" in leaf["name"]] == [len(merged)]
