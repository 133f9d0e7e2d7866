"""Storage that is away or full is waited out, and no document gets an error for it."""

import contextlib
import subprocess
import time

import pytest

from tests.servers import Postgres, RedisServer, Service, until
from tests.worker.jobs.load import await_progress, steady_load
from tests.worker.training.test_retraining import made_up


def test_storage_that_is_away_for_a_minute_is_waited_out(tmp_path):
    with (
        Postgres() as database,
        RedisServer(tmp_path / "redis") as ledger,
        Service(
            tmp_path, CLASSMARK_DATABASE_URL=database.new_database(), CLASSMARK_REDIS_URL=ledger.url
        ) as own,
    ):
        project = own.project(made_up(0, 40))

        def assert_reported(absent):
            status = own.cli("status", check=False)
            assert (status.returncode, f"{absent} does not answer" in status.stdout) == (1, True)
            assert own.http.post(f"/v1/projects/{project}/jobs", json={"documents": []}).status_code == 503

        with steady_load(own, project) as jobs:
            await_progress(jobs)
            with own.frozen("worker"):
                await_progress(jobs)  # a backlog, which the workers then meet with their storage away
                database.stop()
            away_since = time.monotonic()
            assert_reported("The database")
            time.sleep(max(0, away_since + 20 - time.monotonic()))  # time enough for five leases to run out
            ledger.stop()
            assert_reported("Redis")
            time.sleep(max(0, away_since + 55 - time.monotonic()))
            database.start()
            assert_reported("Redis")
            time.sleep(max(0, away_since + 60 - time.monotonic()))
            ledger.start()
            await_progress(jobs)


def test_a_full_disk_refuses_jobs_and_loses_none(tmp_path):
    (home := tmp_path / "home").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "small", home], capture_output=True
    ).returncode:
        pytest.skip("only root can make a small file system")
    try:
        with Service(tmp_path) as own:
            project = own.project(made_up(0, 40))
            with steady_load(own, project) as jobs:
                await_progress(jobs)
                with contextlib.suppress(OSError):
                    (home / "ballast").write_bytes(bytes(64 << 20))
                until(
                    lambda: (
                        own.http.post(f"/v1/projects/{project}/jobs", json={"documents": []}).status_code
                        == 503
                    )
                )
                time.sleep(5)
                (home / "ballast").unlink()
                await_progress(jobs)
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)
