"""A model moves between projects as one file, and no training replaces an imported version."""

import time
import zipfile

import pytest

from classmark.errors import Conflict, Invalid, Unavailable
from classmark_engine import load
from tests.servers import sample, until

PATHS = {"sport": "Leisure > Sport", "business": "Work > Business", "technology": "Work > Technology"}
DOCUMENTS = [
    d | {"id": f"private-{d['id']}", "labels": [PATHS.get(*d["labels"], *d["labels"])]} for d in sample()
]
NEW = [d["text"][:120] for d in DOCUMENTS[::7]] + ["Tickets for the opening night"]


def answers(service, name):
    return [(r.status, r.labels, r.scores, r.rule) for r in service.client.assign(name, NEW)]


@pytest.fixture(scope="module")
def exported(service, tmp_path_factory):
    """A hierarchical project with a rule, secrets, a rename and a merge, and its model's file."""
    client, file = service.client, tmp_path_factory.mktemp("files") / "staging.model"
    rules = [{"if": {"phrase": "opening night"}, "then": "Leisure"}]
    name = service.project(DOCUMENTS, rules=rules, precision=0.8, retrain_every=None)
    client.rename(name, {"Leisure": "Free time", "Work > Technology": "Work > Business"})
    client.rename(name, {"health": "Leisure"})  # the rule's old name now means something else
    service.http.patch(f"/v1/projects/{name}/category", json={"label": "Work", "id": "W"}).raise_for_status()
    client.put_project(name, webhook=f"{service.url}/hook-s3cret")
    service.cli("export", name, "--model", 1, "-o", file)
    client.put_project(name, webhook=None)
    return name, file


def test_a_file_answers_as_its_project_does(service, exported):
    name, file = exported
    assert "moved now serves version 1" in service.cli("import", "moved", file).stdout
    expected = answers(service, name)
    assert expected[-1][1][0].startswith("Free time")
    assert answers(service, "moved") == expected
    assert [(a.labels, a.scores) for a in load(file).assign(NEW)] == [answer[1:3] for answer in expected]

    moved, labels = service.client.project("moved"), {c.label for c in service.client.categories(name)}
    assert (moved.precision, moved.rules[0].then, moved.webhook) == (0.8, "Free time", None)
    assert {category.label for category in service.client.categories("moved")} == labels
    assert service.client.model("moved", 1).metrics == service.client.model(name, 1).metrics

    service.client.rename("moved", {"Free time": "Fun"})
    assert answers(service, "moved")[-1][1][0].startswith("Fun")
    queue = service.client.review("moved").to_label
    assert queue and not any("Leisure >" in score["label"] for item in queue for score in item.scores)


def test_a_file_takes_the_labels_that_the_project_has_given_its_categories(service, exported):
    client, name = service.client, service.project(retrain_every=None)
    scheme = {"categories": [{"label": "Jobs", "id": "W"}, {"label": "Free time"}]}
    service.http.put(f"/v1/projects/{name}/categories", json=scheme).raise_for_status()
    client.rename(name, {"Free time": "Fun"})
    client.import_model(name, exported[1])
    labels = {category.label: category.id for category in client.categories(name)}
    assert {"Fun > Sport", "Jobs > Business"} <= labels.keys() and labels["Jobs"] == "W"
    assert not any(label.startswith(("Free time", "Work")) for label in labels)
    scored = {score["label"] for _, _, scores, _ in answers(service, name) for score in scores}
    assert {"Fun > Sport", "Jobs > Business"} <= scored <= labels.keys()
    assert client.project(name).rules[0].then == "Fun"


def test_a_file_holds_no_secret_and_no_document(exported):
    with zipfile.ZipFile(exported[1]) as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    for private in ("s3cret", "whsec_", "private-", DOCUMENTS[0]["text"][:40]):
        assert private.encode() not in contents


def test_only_a_person_replaces_an_imported_version_or_a_trained_one(service, exported):
    client, (source, file) = service.client, exported
    name = service.project(sample()[::2], retrain_every=None)
    own = answers(service, name)
    imported = client.import_model(name, file)
    assert (imported.version, imported.serving, imported.imported) == (2, False, True)
    assert answers(service, name) == own and client.project(name).rules == []
    assert "Free time" not in {category.label for category in client.categories(name)}

    client.promote(name, 2)
    assert [a[2] for a in answers(service, name)] == [a[2] for a in answers(service, source)]
    assert {"Free time", "sport"} <= {category.label for category in client.categories(name)}
    training = client.train(name)
    assert training.status == "rejected" and "was imported" in training.reason
    client.add(name, sample()[1::2])
    client.put_project(name, retrain_every=1)
    time.sleep(2.5)  # in which the schedule would have queued a training
    assert len(client.trainings(name)) == 2 and client.project(name).model == 2
    client.promote(name, 1)
    assert answers(service, name) == own


def test_a_damaged_imported_version_is_mended_by_importing_again(service, exported):
    client, file = service.client, exported[1]
    client.import_model("mended", file)
    assert client.train("mended").status == "failed"  # it has no documents
    (service.home / "models" / "mended" / "1" / "model.joblib").write_bytes(b"")
    assert client.assign("mended", NEW[:1])[0].error.code == "model_damaged"
    until(lambda: "Import its file again" in (client.trainings("mended")[0].reason or ""))
    refusal = service.http.post("/v1/projects/mended/jobs", json={"documents": [{"text": "x"}]})
    assert refusal.status_code == Unavailable.status and "Import its file again" in refusal.text
    assert client.import_model("mended", file).serving
    assert answers(service, "mended") == answers(service, exported[0])


def test_a_refused_file_changes_nothing(service, exported, tmp_path):
    (cut := tmp_path / "cut.model").write_bytes(exported[1].read_bytes()[:-100])
    with pytest.raises(Invalid, match="damaged or incomplete"):
        service.client.import_model("never", cut)
    assert "never" not in [project.name for project in service.client.projects()]
    with pytest.raises(Conflict, match=r"has a categories model, and '.*' is a clusters project"):
        service.client.import_model(service.project(kind="clusters"), exported[1])
    options = "--model", 1, "--labelled-by", "llm", "-o", cut
    assert "neither" in service.cli("export", exported[0], *options, check=False).stderr
    assert service.cli("export", exported[0], "--model", 9, "-o", cut, check=False).returncode
    assert [path.name for path in tmp_path.iterdir()] == ["cut.model"] and cut.stat().st_size


def test_clusters_move_with_their_names_and_keep_their_ids(service, tmp_path):
    client, file = service.client, tmp_path / "themes.model"
    texts = [{"text": document["text"]} for document in sample()]
    name = service.project(texts, kind="clusters", clusters=4, retrain_every=None)
    client.name_cluster(name, 1, "Mine")
    client.export_model(name, 1, file)
    client.import_model("themes", file)
    before, after = ([r.cluster for r in client.assign(project, texts)] for project in (name, "themes"))
    assert after == before and "Mine" in {cluster["name"] for cluster in after}
    client.promote("themes", client.train("themes").model)
    assert {cluster.id for cluster in client.clusters("themes").clusters} == {1, 2, 3, 4}
    with pytest.raises(Conflict, match="clusters of its own"):
        client.import_model(name, file)
