"""The mix of answers in a clusters project whose clusters have been merged."""

import time

import pytest

from classmark.server import drift
from classmark.server.ledger.connection import key
from classmark.server.store import projects
from tests.worker.jobs.steps import create


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_merged_clusters_count_under_their_lowest_id(services, database):
    project_id, this_hour = create(services, "web", kind="clusters").id, int(time.time() // 3600)
    with services.database.begin() as db:
        for cluster in 10, 2:
            projects.name_cluster(db, project_id, cluster, "Tech")
    counts = {"label:1": 1, "label:2": 20, "label:10": 300, "ok": 321}
    services.ledger.redis.hset(key("activity", project_id, str(this_hour)), mapping=counts)
    [period] = drift.periods(drift.hourly_counts(services, project_id, 2), 2)
    assert period.mix == {"1": 1, "2": 320}
