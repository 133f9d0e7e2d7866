"""The routes for categories, and what a running service answers after a rename."""

import secrets

from tests.servers import sample

SCHEME = "id,parent,name\n1,,Sports\n2,1,Other\n3,,Money\n4,3,Other\n"


def test_a_scheme_is_uploaded_edited_and_kept_when_a_file_is_bad(service):
    name = service.project()
    path = f"/v1/projects/{name}/categories"
    imported = service.http.put(path, files={"file": ("s.csv", SCHEME)}).json()
    assert (imported["created"], imported["closed"]) == (4, True)
    added = service.http.post(path, json={"label": "sports > Golf", "id": "5"})
    assert (added.status_code, added.json()) == (201, {"label": "Sports > Golf", "id": "5", "documents": 0})
    edit = {"label": "Money", "description": "Banks"}
    assert service.http.patch(f"/v1/projects/{name}/category", json=edit).json()["description"] == "Banks"
    assert service.http.delete(path, params={"label": "Money"}).json() == {"deleted": 2}
    refused = service.http.put(path, files={"file": ("s.csv", SCHEME + "5,9,Lost\n")})
    assert (refused.status_code, "s.csv line 6" in refused.json()["detail"]) == (422, True)
    assert [category.id for category in service.client.categories(name)] == ["1", "2", "5"]


def test_train_sends_nothing_if_a_label_fits_two_categories(service, tmp_path):
    (scheme := tmp_path / "s.csv").write_text(SCHEME)
    (table := tmp_path / "t.csv").write_text("text,label\none,2\ntwo,Other\n")
    name = f"t{secrets.token_hex(4)}"
    done = service.cli("train", name, table, "--categories", scheme, check=False)
    assert "t.csv line 3: The label 'Other' fits several categories" in done.stderr
    assert name not in {project.name for project in service.client.projects()}


def test_answers_the_mix_and_the_review_queue_follow_a_rename_at_once(service):
    client, documents = service.client, sample()
    name = service.project(documents)
    texts = [{"text": "Yesterday: " + document["text"]} for document in documents]
    before = [result.scores[0]["label"] for result in client.assign(name, texts)]
    assert client.review(name).to_label
    renaming = {"sport": "games", "travel": "business"}
    renamed = client.rename(name, renaming)

    results = client.assign(name, texts)
    assert [result.scores[0]["label"] for result in results] == [renaming.get(old, old) for old in before]
    assert {len({score["label"] for score in result.scores}) for result in results} == {3}
    periods = service.http.get(f"/v1/projects/{name}/activity").json()["periods"]
    present = {category.label for category in client.categories(name)}
    assert {label for period in periods for label in period["mix"]} == present
    assert {label for result in results for label in result.labels} == present
    assert {score["label"] for item in client.review(name).to_label for score in item.scores} == present

    client.delete_documents(name, batch=renamed.batch)
    assert [result.scores[0]["label"] for result in client.assign(name, texts)] == before
