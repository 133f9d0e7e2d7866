"""Faults against real processes. Every accepted document gets exactly one result."""

import json
import signal
import time

import psutil
import pytest

from classmark_worker.outbound.http import downloads
from tests.servers import Service, freeze, send, until
from tests.worker.jobs.load import await_progress, steady_load
from tests.worker.sites import Site
from tests.worker.training.test_retraining import made_up

# Loaded by every Python process of the service: it makes chosen pages and trainings misbehave.
SABOTAGE = """
import os, sys, time
if "classmark_worker" in sys.orig_argv and {"worker", "trainer"} & set(sys.orig_argv):
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from classmark_worker import pages
    from classmark_worker.jobs import deadline
    deadline.SECONDS = 1
    extract, restore = pages.extract, pages.from_stored

    def sabotaged_extract(html, url=""):
        text = html if isinstance(html, str) else html.decode()
        if "CRASH" in text:
            os.kill(os.getpid(), 9)
        while "SPIN" in text:
            pass
        time.sleep(2 * ("SLOW" in text))
        return extract(html, url)

    def sabotaged_restore(row):
        if row.text == "EXHAUST":
            raise MemoryError
        while row.text.startswith("/") and os.path.exists(row.text):
            time.sleep(0.05)
        return restore(row)

    pages.extract, pages.from_stored = sabotaged_extract, sabotaged_restore
"""


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    service = Service.sabotaged(tmp_path_factory.mktemp("victim"), SABOTAGE)
    service.variables["CLASSMARK_FETCH_ALLOW"] = "127.0.0.1"
    with service:
        yield service


@pytest.fixture
def project(victim):
    return victim.project(made_up(0, 40), retrain_every=None)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_killing_any_role_or_all_loses_and_doubles_nothing(victim, project):
    with steady_load(victim, project) as jobs:
        for role in ("worker", "redis", "api", "trainer", "fetcher", "scheduler"):
            await_progress(jobs)
            send(victim.processes(role), signal.SIGKILL)
        await_progress(jobs)
        send(freeze(psutil.Process(victim.process.pid)), signal.SIGKILL)
        victim.process.wait()
        victim.start()
        await_progress(jobs)


def test_a_frozen_worker_that_wakes_late_doubles_nothing(victim, project):
    def leased():
        return any(
            group["pending"]
            for name in victim.redis.keys("classmark:assign:*")
            if victim.redis.type(name) == "stream"
            for group in victim.redis.xinfo_groups(name)
        )

    with steady_load(victim, project) as jobs:
        await_progress(jobs)
        workers = victim.processes("worker")[1:]

        def frozen_with_a_lease():
            send(workers, signal.SIGSTOP)
            return leased() or send(workers, signal.SIGCONT)

        until(frozen_with_a_lease)
        time.sleep(4)
        for worker in workers:  # one at a time, so that one takes over what the other holds
            send([worker], signal.SIGCONT)
            time.sleep(1)


def test_stories_survive_a_kill_of_their_worker(victim):
    project, event = victim.project(kind="stories"), " ".join(f"event{word}" for word in range(30))
    [first] = victim.client.assign(project, [{"id": "first", "text": event}])
    send(victim.processes("worker"), signal.SIGKILL)
    [second] = victim.client.assign(project, [{"id": "second", "text": event}])
    assert (second.cluster["id"], second.duplicate_of) == (first.cluster["id"], "first")


@pytest.mark.parametrize(("page", "code"), [("CRASH", "worker_crashed"), ("SPIN", "deadline_passed")])
def test_a_document_that_stops_its_worker_fails_alone(victim, project, page, code):
    before, bad, after = victim.client.assign(project, [*made_up(0, 1), {"html": page}, *made_up(1, 1)])
    assert (before.labels, bad.error.code, after.labels) == (["alpha"], code, ["beta"])
    assert "a claim failed" not in victim.log.read_text()  # an exception would look like a crash


def test_an_added_page_that_stalls_its_reader_fails_alone(victim, project):
    victim.client.add(project, [{"id": "stall", "html": "SPIN", "labels": ["alpha"]}, *made_up(40, 4)])
    assert victim.client.train(project).documents["labelled"] == 44
    assert "could not be read" in next(victim.client.documents(project, id="stall")).error


def test_a_killed_training_resumes_under_its_id(victim, project, tmp_path):
    (stall := tmp_path / "stall").touch()
    victim.client.add(project, [*made_up(40, 40), {"text": str(stall), "labels": ["alpha"]}])
    queued = victim.http.post(f"/v1/projects/{project}/trainings").json()
    until(lambda: victim.client.trainings(project)[0].status == "running")
    send(victim.processes("trainer"), signal.SIGKILL)
    assert victim.client.assign(project, made_up(0, 1))[0].model == 1
    stall.unlink()
    training = victim.client.await_training(victim.client.trainings(project)[0])
    assert (training.id, training.status, training.model) == (queued["id"], "promoted", 2)


def test_a_training_out_of_memory_fails_and_says_so(victim, project):
    victim.client.add(project, [{"text": "EXHAUST", "labels": ["alpha"]}])
    training = victim.client.train(project)
    assert (training.status, "memory" in training.reason, victim.client.project(project).model) == (
        "failed",
        True,
        1,
    )


def test_a_damaged_model_is_never_served_and_is_rebuilt(victim, project):
    with (victim.home / "models" / project / "1" / "vectorizer.joblib").open("ab") as artifact:
        artifact.write(b"!")
    [refused] = victim.client.assign(project, made_up(0, 1))
    assert (refused.error.code, refused.error.retryable) == ("model_damaged", True)
    [served] = victim.client.assign(project, made_up(0, 1))  # the client waits out the 503
    assert (served.model, served.labels, victim.client.trainings(project)[0].trigger) == (
        2,
        ["alpha"],
        "repair",
    )


def test_a_cancelled_job_ends_with_one_result_each(victim, project):
    with victim.frozen("worker"):
        job = victim.client.submit(project, made_up(0, 1000))
        victim.http.delete(f"/v1/jobs/{job.id}").raise_for_status()
    assert [(r.index, r.error.code) for r in victim.client.results(job)] == [
        (n, "cancelled") for n in range(1000)
    ]


def test_a_full_redis_refuses_jobs_and_recovers(victim, project):
    limit = victim.redis.config_get("maxmemory")["maxmemory"]
    # Filled with what cannot be dropped, or a clean-up could make room before the test has looked.
    ballast = victim.redis.setrange("ballast", 10 * victim.redis.info("memory")["used_memory"], "!")
    victim.redis.config_set("maxmemory", int(1.2 * ballast))
    try:
        answer = victim.http.post(f"/v1/projects/{project}/jobs", json={"documents": made_up(0, 300)})
        assert (answer.status_code, answer.json()["code"], answer.headers["Retry-After"]) == (
            429,
            "redis_full",
            "1",
        )
        assert "maxmemory" in victim.cli("status").stdout
    finally:
        victim.redis.delete("ballast")
        victim.redis.config_set("maxmemory", limit)
    assert victim.client.assign(project, made_up(0, 1))[0].labels == ["alpha"]


def test_a_full_redis_drops_delivered_results_to_make_room(victim, project):
    limit = victim.redis.config_get("maxmemory")["maxmemory"]
    victim.redis.config_set("maxmemory", int((victim.redis.info("memory")["used_memory"] + 20e6) / 0.8))
    try:
        for _ in range(40):  # twice what fits; the client waits out each 429
            victim.client.assign(project, [{"text": "alpha1", "metadata": "x" * 100_000}] * 10, collect=False)
    finally:
        victim.redis.config_set("maxmemory", limit)
    assert 0 < len(victim.published(project)) < 400


def test_sigterm_finishes_the_claim_in_hand(victim, project):
    job = victim.client.submit(project, [{"html": "<p>SLOW alpha1 alpha2</p>"}])
    until(lambda: victim.http.get(f"/v1/jobs/{job.id}").json()["status"] != "queued")
    victim.stop()
    stopped, code = time.time(), victim.process.returncode
    victim.start()
    [(entry, _)] = victim.redis.xrange(f"classmark:results:{project}")
    assert (code, int(entry.split("-")[0]) / 1000 < stopped) == (0, True)


def test_logs_hold_job_ids_but_neither_the_key_nor_document_text(victim, project):
    victim.client.assign(project, [*made_up(0, 20), {"text": ["alpha1 any1"]}])
    until(lambda: project in victim.log.read_text().rpartition("results published")[0])
    log = victim.log.read_text().rpartition("\n")[0]  # the last line may be half written
    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert any(entry["event"] == "results published" and entry["jobs"] for entry in entries)
    assert victim.key not in log
    assert " any1" not in log


def test_urls_outlive_their_fetcher(victim):
    with Site() as site:
        project = victim.project(kind="stories")
        job = victim.client.submit(project, [{"url": f"{site.url}/held?{n}"} for n in range(12)])
        until(lambda: len(site.to("/held")) == downloads.HOST_REQUESTS)
        fetcher, *_ = victim.processes("fetcher")
        fetcher.terminate()
        until(lambda: len(site.to("/held")) == 2 * downloads.HOST_REQUESTS)
        queue = victim.redis.xrange(next(victim.redis.scan_iter("classmark:fetch:*", _type="stream")))
        assert [fields["deaths"] for _, fields in queue] == ["0"] * 12  # they were handed back
        victim.processes("fetcher")[0].kill()
        site.released.set()
        assert all(result.cluster for result in victim.client.results(job))
        assert sorted(result["index"] for result in victim.published(project)) == list(range(12))


def test_no_process_outlives_a_killed_up(victim):
    """It comes last, since it leaves the service dead."""
    family = psutil.Process(victim.process.pid).children(recursive=True)
    victim.process.kill()
    until(lambda: all(map(gone, family)))
