"""The drift check on the counts that a clusters project's jobs have left."""

import time

import pytest

from classmark.server.ledger.connection import key
from classmark.server.store import projects
from classmark_worker.training import schedule
from tests.worker.jobs.steps import create


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("recent", "expected"),
    [
        ([100, 500, 200, 200], None),
        ([400, 400, 100, 100], "The mix has changed: 'Tech' is 80% of recent answers, and was 60%."),
        ([250, 250, 100, 400], "The mix has changed: 'Cluster 4' is 40% of recent answers, and was 20%."),
    ],
)
def test_merged_clusters_drift_as_one_under_their_name(services, recent, expected):
    project_id, this_hour = create(services, "web", kind="clusters").id, int(time.time() // 3600)
    with services.database.begin() as db:
        for cluster in 1, 2:
            projects.name_cluster(db, project_id, cluster, "Tech")
        project = projects.by_id(db, project_id)
    for hour, sizes in (this_hour - 48, [300, 300, 200, 200]), (this_hour, recent):
        counts = {f"label:{cluster}": size for cluster, size in enumerate(sizes, 1)}
        services.ledger.redis.hset(key("activity", project_id, str(hour)), mapping=counts | {"ok": 1000})
    schedule.check_drift(services, project)
    with services.database.connect() as db:
        assert projects.drift_warnings(db, project_id).get("mix") == expected
