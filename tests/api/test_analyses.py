import pytest

from classmark.errors import Invalid
from classmark.figures import drawing
from classmark.messages import catalogue
from classmark.messages.analyses import Compare
from tests.servers import sample


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "`type`"),
        ({"type": "cloud"}, "cloud"),
        ({"type": "terms", "folds": 3}, "`folds`"),
        ({"type": "map", "count": 10**6}, "count"),
        ({"type": "topics", "method": "svm"}, "nmf, lda"),
        ({"type": "topics", "method": "nmf", "files": {"models": ""}}, "`method`"),
        ({"type": "compare", "methods": ["default", "magic"]}, "magic"),
        ({"type": "compare", "features": [["counts", "tfidf"]]}, "Choose one"),
        ({"type": "compare", "features": [["lsa", "hashed"]]}, "no effect on lsa"),
    ],
)
def test_bad_options_are_refused_at_once(service, news, body, named):
    answer = service.http.post(f"/v1/projects/{news}/analyses", json=body)
    assert (answer.status_code, named in answer.json()["detail"]) == (422, True)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(catalogue.EXTRAS, "boosting", ["no_such_library"])
    with pytest.raises(Invalid, match=r"pip install .*\[boosting\]"):
        Compare(methods=["boosting"]).check()


def test_an_analysis_is_awaited_listed_and_deleted(service):
    name = service.project()
    service.client.add(name, sample())
    path = f"/v1/projects/{name}/analyses"
    queued = service.http.post(path, json={"type": "terms", "count": 4})
    assert (queued.status_code, queued.json()["status"]) == (202, "queued")
    found = service.client.analyze(name, "terms", count=2)
    awaited = service.http.post(f"{path}?wait=60", json={"type": "terms", "count": 3})
    assert (awaited.status_code, awaited.json()["documents"]) == (200, len(sample()))
    assert {len(terms) for terms in found.result["groups"].values()} == {2}
    assert service.client.analysis(name, found.id) == found

    assert service.http.delete(f"{path}/{found.id}").json() == {"deleted": 1}
    listed = [(one.options, one.status, one.result) for one in service.client.analyses(name)]
    assert listed == [({"count": 3}, "done", None), ({"count": 4}, "done", None)]
    assert (
        service.http.get(f"/v1/projects/{service.project()}/analyses/{queued.json()['id']}").status_code
        == 404
    )


def test_what_jobs_brought_is_read_only_on_request_and_makes_no_category(service):
    name = service.project(sample(), retrain_every=None)
    service.client.assign(name, [{"id": "new", "text": "A zebra scored twice in the match."}])
    assert service.client.analyze(name, "terms").documents == len(sample())
    points = service.client.analyze(name, "map", collected=True).result["points"]
    assert [point["id"] for point in points if point["group"] is None] == ["new"]


def test_stories_of_several_articles_are_the_groups(service):
    name = service.project(kind="stories")
    flood = [f"River Tamar floods Plymouth homes, {more}" for more in ("dozens rescued", "roads closed")]
    results = service.client.assign(name, [*flood, "Chess champion keeps her title"])
    analysis = service.client.analyze(name, "words")
    assert (analysis.documents, len(analysis.result["measures"])) == (3, 1)
    assert set(analysis.result["measures"]) <= {result.cluster["name"] for result in results[:2]}
    assert service.http.post(f"/v1/projects/{name}/analyses", json={"type": "compare"}).status_code == 409


@pytest.mark.parametrize("kind", ["terms", "words", "topics", "tree", "map"])
def test_four_short_documents_can_be_drawn(service, kind):
    name = service.project()
    assert "no documents" in service.client.analyze(name, kind).reason
    texts = {"red apples": "fruit", "ripe red apples": "fruit", "fast cars": "cars", "old fast cars": "cars"}
    service.client.add(name, [{"text": text, "labels": label} for text, label in texts.items()])
    analysis = service.client.analyze(name, kind)
    assert analysis.status == "done", analysis.reason
    assert "apples" in drawing.page(analysis) or "fruit" in drawing.page(analysis)


def test_the_catalogue_says_what_is_installed(service):
    offer = service.client.methods()
    assert [method.name for method in offer.methods["topics"]] == list(catalogue.METHODS["topics"])
    assert all(view.installed for view in offer.features["views"] if view.extra is None)
