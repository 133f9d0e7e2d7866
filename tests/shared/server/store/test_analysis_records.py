"""The queue of analyses, their results and their groups, on SQLite and on PostgreSQL."""

import json

import pytest
from sqlalchemy import update

from classmark.errors import Full
from classmark.messages.analyses import Terms, Topics
from classmark.server.store import projects, tables
from classmark.server.store.documents import batches, corpus, groups, removal
from classmark.server.store.training import analyses, leases, versions


@pytest.fixture
def db(database):
    with database.begin() as connection:
        yield connection


@pytest.fixture
def project(db):
    return projects.put(db, "news", {})[0]


def add(db, project, *documents):
    return batches.add(
        db, project.id, *batches.parse_documents([json.dumps(one).encode() for one in documents])
    ).batch


def done(db, project, result, read=None):
    """Without `read`, it is stored as revision 0001 did."""
    analysis, attempt = analyses.request(db, project.id, Terms()), analyses.claim(db)
    if read is not None:
        analyses.record_documents(db, attempt, read)
    assert analyses.finish(db, attempt, "done", None, result)
    return analysis.id


def test_an_analysis_waits_for_pages_and_resumes_with_its_files(db, project):
    batch = add(db, project, {"html": "<p>unread"})
    analyses.request(db, project.id, Topics(files={"vocab": "a = 0"}))
    assert analyses.claim(db) is None
    removal.take_out(db, project.id, batch)
    first = analyses.claim(db)
    leases.record(db, first, leased_until=0)
    second = analyses.claim(db)
    assert (second.id, second.deaths, json.loads(second.row.files)) == (first.id, 1, {"vocab": "a = 0"})
    assert not analyses.finish(db, first, "done", None, {"late": True})
    assert analyses.find(db, project, first.id).status == "running"


def test_the_queue_and_the_results_are_bounded(db, project, monkeypatch):
    made = [done(db, project, {"number": number}) for number in range(analyses.KEPT + 2)]
    assert [kept.id for kept in analyses.listing(db, project)] == made[:1:-1]
    monkeypatch.setattr(analyses, "KEPT_BYTES", 100)
    large = done(db, project, {"text": "x" * 200})
    assert [kept.id for kept in analyses.listing(db, project)] == [large]

    for _ in range(analyses.MAX_UNFINISHED):
        analyses.request(db, project.id, Terms())
    with pytest.raises(Full):
        analyses.request(db, project.id, Terms())
    db.execute(update(tables.analyses).where(tables.analyses.c.id == large).values(finished=1))
    analyses.expire(db, project)
    assert {kept.status for kept in analyses.listing(db, project)} == {"queued"}


@pytest.mark.parametrize("how", ["erased", "taken out", "restored"])
def test_a_deleted_document_leaves_no_result_that_could_quote_it(db, project, how):
    if how == "restored":
        add(db, project, {"id": "a", "title": "Public"})
    batch = add(db, project, {"id": "a", "title": "Secret"})
    finished = done(db, project, {"title": "Secret"}, read=["b", "a"])
    done(db, project, {"title": "Secret"})
    unrelated = done(db, project, {"title": "Other"}, read=["b"])
    analyses.request(db, project.id, Terms())
    running = analyses.claim(db)
    removal.take_out(db, project.id, add(db, project, {"id": "a", "labels": ["undone"]}))
    assert analyses.find(db, project, finished).result == {"title": "Secret"}

    removal.erase(db, project.id, "a") if how == "erased" else removal.take_out(db, project.id, batch)
    assert not analyses.finish(db, running, "done", None, {"title": "Secret"})
    assert "Secret" not in repr(db.execute(tables.analyses.select()).all())
    assert "deleted" in analyses.find(db, project, finished).reason
    assert analyses.find(db, project, unrelated).result == {"title": "Other"}
    assert analyses.claim(db).deaths == 0


def test_a_result_of_another_format_is_not_handed_out(db, project):
    finished = done(db, project, {"groups": {}})
    db.execute(update(tables.analyses).values(format=analyses.FORMAT + 1))
    found = analyses.find(db, project, finished)
    assert (found.status, found.result) == ("failed", None)


def test_clusters_that_share_a_name_are_one_group(db):
    project = projects.put(db, "found", {"kind": "clusters"})[0]
    add(db, project, *({"id": name, "text": name} for name in "abcd"))
    listed = [{"id": n, "name": f"own {n}", "terms": [], "size": 1, "typical": []} for n in (1, 2, 3)]
    facts = {"checksum": "c", "profile": "fast", "recipe": "", "fingerprint": "", "metrics": {}}
    report = {"clusters": listed, "changes": None, "groupings": None}
    versions.record(db, project.id, 1, report=report, members={1: ["a"], 2: ["b"], 3: ["c"]}, **facts)
    versions.serve(db, project.id, 1, baseline=True)
    for cluster in (1, 2):
        projects.name_cluster(db, project.id, cluster, "Sport")
    rows = sorted(corpus.added(db, project.id), key=lambda row: row.id)
    found = groups.of_documents(db, projects.by_id(db, project.id), rows)
    assert found == [["Sport"], ["Sport"], ["own 3"], []]
