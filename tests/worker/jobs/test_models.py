"""The models and indexes that a worker keeps, and jobs whose model an upgrade has outdated."""

import time
from pathlib import Path

import pytest

from classmark.server.ledger import jobs
from classmark.server.store import projects
from classmark_worker import artifacts
from classmark_worker.jobs import caches, models, similar
from tests.worker.jobs.steps import assign, create, results, submit, work
from tests.worker.training.conftest import trainer  # noqa: F401 (a fixture)
from tests.worker.training.test_retraining import made_up

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture
def trained(trainer, services):  # noqa: F811
    trainer.put()
    trainer.train(made_up(0, 40))
    return trainer


def upgrade(monkeypatch):
    monkeypatch.setattr(artifacts, "FEATURE_VERSION", artifacts.FEATURE_VERSION + 1)
    monkeypatch.setattr(models, "_STARTED", time.time())


def test_a_job_that_waits_across_an_upgrade_is_answered_by_the_rebuilt_model(trained, services, monkeypatch):
    job, cancelled = submit(services, "news", made_up(0, 1)), submit(services, "news", made_up(0, 1), top=1)
    jobs.cancel(services.ledger, cancelled.id)
    upgrade(monkeypatch)
    for _ in range(6):  # more often than a document may stop its worker
        assert work(services) > 0
    assert results(services, job) == []
    assert results(services, cancelled)[0]["error"]["code"] == "cancelled"
    assert trained.step().trigger == "repair"
    work(services)
    assert [(result["model"], result["labels"]) for result in results(services, job)] == [(2, ["alpha"])]


def test_top_is_how_many_scores_a_result_has(trained, services):
    counts = [len(assign(services, "news", made_up(0, 1), top=top)[0]["scores"]) for top in (1, 3, 100)]
    assert counts == [1, 3, 4]


def test_a_deleted_projects_model_is_unmapped(trained, services):
    def mapped():
        caches.sweep(services)
        return str(trained.folder) in Path("/proc/self/maps").read_text()

    if not Path("/proc/self/maps").exists():
        pytest.skip("only Linux lists the mapped files")
    assign(services, "news", made_up(0, 1))
    assert mapped()
    trained.run(projects.remove)
    assert not mapped()


def test_similar_keeps_the_index_of_each_of_many_small_projects(services):
    ids = [create(services, f"p{n}").id for n in range(20)]

    def indexes():
        for project_id in ids:
            similar.nearest(services, project_id, [("a", "some text")])
        return [similar._indexes.get(caches.CacheKey(project_id)) for project_id in ids]

    assert all(before is after is not None for before, after in zip(indexes(), indexes(), strict=True))
