"""Machines that share nothing but Redis, PostgreSQL and S3."""

import contextlib
import json
import secrets
import shutil

import pytest
import redis

from classmark import ClassmarkError, Client
from tests.deployment.machine import Machine
from tests.servers import RedisServer, free_port, sample, until

ARTICLES = sample()


class Site:
    """The API and the trainer each have a machine; the tests start the workers."""

    def __init__(self, folder, variables):
        key, self.port = secrets.token_hex(16), free_port()
        self.machines = {
            name: Machine(folder / name, variables | {"CLASSMARK_API_KEY": key})
            for name in ("front", "back", "one", "two")
        }
        self.client = Client(f"http://127.0.0.1:{self.port}", key)
        self.redis = redis.Redis.from_url(variables["CLASSMARK_REDIS_URL"], protocol=2)

    def start(self):
        self.machines["front"].run("api", "--port", self.port)
        self.machines["back"].run("trainer")
        until(self._answers, 60)
        self.client.put_project("news", retrain_every=None)
        self.client.add("news", ARTICLES)
        assert self.client.train("news").status == "promoted"

    def _answers(self):
        with contextlib.suppress(ClassmarkError):
            return self.client.projects() == []


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres, object_store):
    folder = tmp_path_factory.mktemp("machines")
    with RedisServer(folder) as ledger:
        shared = {
            "CLASSMARK_REDIS_URL": ledger.url,
            "CLASSMARK_DATABASE_URL": postgres.new_database(),
            "CLASSMARK_MODELS_URL": f"s3://models/{secrets.token_hex(4)}",
        }
        site = Site(folder, shared | object_store.variables)
        try:
            site.start()
            yield site
        finally:
            for machine in site.machines.values():
                machine.cut_power()


@pytest.fixture
def workers(site):
    machines = site.machines["one"], site.machines["two"]
    yield machines
    for machine in machines:
        machine.cut_power()


def test_a_worker_taken_away_mid_job_loses_and_doubles_nothing(site, workers):
    (one, two), stream = workers, "classmark:results:news"
    before = site.redis.xlen(stream)
    documents = [{"id": str(n), "text": ARTICLES[n % len(ARTICLES)]["text"]} for n in range(4000)]
    # Explanations make the work last seconds.
    jobs = [site.client.submit("news", documents, include=["explanation"]) for _ in range(2)]

    one.run("worker")
    until(lambda: site.redis.xlen(stream) > before, 120)
    one.cut_power()
    assert site.redis.xlen(stream) - before < 8000, "the jobs ended before the machine did"
    two.run("worker")
    for job in jobs:
        results = list(site.client.results(job))
        assert [result.id for result in results] == [document["id"] for document in documents]
        assert not any(result.error for result in results)

    two.cut_power()
    one.run("worker")
    assert site.client.assign("news", ARTICLES[:1])[0].labels == ARTICLES[0]["labels"]
    published = [json.loads(fields[b"result"]) for _, fields in site.redis.xrange(stream)[before:]]
    assert len({(result["job"], result["index"]) for result in published}) == len(published) == 8001


def test_jobs_and_trainings_wait_while_s3_is_away(site, workers, object_store):
    client, cold = site.client, workers[0]
    shutil.rmtree(cold.home)
    with object_store.away():
        cold.run("worker")
        job = client.submit("news", ARTICLES[:5])
        client.add("news", [ARTICLES[0] | {"id": "new", "text": ARTICLES[0]["text"] + " More follows."}])
        client.call(dict, "POST", "/v1/projects/news/trainings", {})
        until(lambda: "the documents wait" in cold.log.read_text(), 60)
        until(lambda: "the training waits" in site.machines["back"].log.read_text(), 60)
        assert client.call(dict, "GET", f"/v1/jobs/{job.id}")["done"] == 0

    assert [result.labels for result in client.results(job)] == [
        article["labels"] for article in ARTICLES[:5]
    ]
    training = client.await_training(client.trainings("news")[0])
    assert (training.status, training.model) == ("promoted", 2)
    assert "damaged" not in training.reason
    assert client.assign("news", ARTICLES[:1])[0].model == 2
