"""Starting on a Redis that is loading, away or full."""

import pytest
import redis

from classmark.environment import Environment
from classmark.errors import Unavailable
from classmark_cli.service import storage
from tests.servers import ApiOnly, RedisServer, Service, accepts_connections, free_port, until


def test_a_redis_that_loads_for_longer_than_the_patience_is_waited_for(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(storage, "PATIENCE_SECONDS", 0.5)
    with RedisServer(tmp_path) as server:
        client = redis.Redis.from_url(server.url, protocol=2)
        client.mset({str(number): "x" * 2000 for number in range(10_000)})
        client.bgrewriteaof()  # so that the keys are loaded one by one
        until(lambda: client.info("persistence")["aof_base_size"] > 1e7)
        server.stop()
        server.launch("--key-load-delay", "10000", "--loading-process-events-interval-bytes", "1024")  # 100 s
        until(lambda: accepts_connections(server.port))

        def speed_up_after_a_report():
            if "Redis is loading its data: " in capsys.readouterr().err:
                client.config_set("key-load-delay", 0)
            return True

        storage.prepare_storage(Environment(home=tmp_path, redis_url=server.url), speed_up_after_a_report)
        assert client.config_get("key-load-delay") == {"key-load-delay": "0"}
        assert client.exists("9999")


def test_a_redis_that_is_away_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(Unavailable, match="Redis does not answer"):
        storage.prepare_storage(Environment(home=tmp_path, redis_url=f"redis://127.0.0.1:{free_port()}"))


def test_up_starts_on_a_full_redis_and_answers_the_jobs_that_waited(tmp_path):
    with RedisServer(tmp_path) as server:
        with ApiOnly(tmp_path, CLASSMARK_REDIS_URL=server.url) as api:
            project = api.project(kind="stories")
            job = api.client.submit(project, [{"text": "The harbour bridge was closed after a storm."}])
        api.redis.delete("classmark:celery:worker")  # its wake-up is lost too
        api.redis.config_set("maxmemory", 1)
        with pytest.raises(redis.OutOfMemoryError):
            api.redis.set("anything", 1)

        with Service(tmp_path, CLASSMARK_REDIS_URL=server.url) as service:
            until(lambda: service.call("GET", f"/v1/jobs/{job.id}")["status"] == "done")
            assert service.published(project)[0]["cluster"]
            until(lambda: len(service.call("GET", "/v1/status")["roles"]) == 4)
        assert "will be restarted" not in service.log.read_text()
