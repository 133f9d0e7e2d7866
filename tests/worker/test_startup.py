"""How a Celery role ends: on request, with a forked or a spawned pool, and on a failure."""

import json
import subprocess
import sys

import pytest

from classmark.environment import Environment
from classmark.server.services import Services
from classmark.server.store import database
from tests.servers import RedisServer, own_variables, until

# Every process of the role loads this. Its only task runs until it is asked to stop.
SITECUSTOMIZE = """
import time, billiard, structlog
from classmark_worker import shutdown, tasks

def linger(_services):
    structlog.get_logger().info("lingering")
    while not shutdown.requested():
        time.sleep(0.01)
    structlog.get_logger().info("asked to stop")

billiard.context._default_context._default_context = billiard.get_context({method!r})  # macOS has "spawn"
tasks.register("linger", "sitecustomize.linger")
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_running_task_sees_the_request_to_stop(tmp_path, method):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE.format(method=method))
    with RedisServer(tmp_path) as redis, (log := tmp_path / "log").open("w") as output:
        environment = Environment(home=tmp_path, redis_url=redis.url)
        database.migrate(environment)
        Services(environment).celery.send_task("linger", queue="trainer")
        variables = own_variables(CLASSMARK_HOME=tmp_path, CLASSMARK_REDIS_URL=redis.url, PYTHONPATH=tmp_path)
        role = subprocess.Popen(
            [sys.executable, "-m", "classmark_worker", "trainer"], env=variables, stderr=output
        )
        try:
            until(lambda: "lingering" in log.read_text() or role.poll() is not None, 60)
            role.terminate()
            assert role.wait(60) == 0, log.read_text()
        finally:
            role.kill()
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert ("trainer", "asked to stop") in [(entry["role"], entry["event"]) for entry in entries]


def test_a_role_that_cannot_go_on_exits_with_a_failure(tmp_path, redis_url):
    (tmp_path / "sitecustomize.py").write_text(
        "import celery.worker.consumer\ncelery.worker.consumer.Consumer.start = lambda _: 1 / 0"
    )
    variables = own_variables(CLASSMARK_HOME=tmp_path, CLASSMARK_REDIS_URL=redis_url, PYTHONPATH=tmp_path)
    command = [sys.executable, "-m", "classmark_worker", "fetcher"]
    role = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert (role.returncode, "ZeroDivisionError" in role.stderr) == (1, True)
