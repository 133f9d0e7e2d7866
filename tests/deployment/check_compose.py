"""Run by `make check-compose`, which builds the image and provides the namespaces."""

import json
import os

import httpx
import pytest
import redis

from classmark_cli.service.supervisor import ROLES
from tests.deployment.compose import ROOT
from tests.deployment.stack import Stack

SAMPLE = ROOT / "cli" / "classmark_cli" / "sample"


@pytest.fixture(scope="module")
def stack():
    stack = Stack()
    try:
        stack.up()
        for role in ROLES:
            stack.await_health(role)
        yield stack
    finally:
        stack.down()


def secret(stack, name):
    return stack.execute("api", "cat", f"/secrets/classmark/{name}").strip()


def test_a_job_goes_from_the_command_to_the_result_stream(stack):
    labelled, new = ((SAMPLE / name).read_text() for name in ("labelled.csv", "new.csv"))
    stack.execute("api", "classmark", "train", "news", "-", "--format", "csv", text=labelled)
    lines = stack.execute("api", "classmark", "assign", "news", "-", "--format", "csv", "--json", text=new)
    results = [json.loads(line) for line in lines.splitlines()]
    assert results and all(result["scores"] for result in results)
    with redis.Redis("127.0.0.1", password=secret(stack, "redis-password")) as consumer:
        assert consumer.xlen("classmark:results:news") == len(results)


def test_the_api_takes_the_written_key_and_no_less(stack):
    url, key = "http://127.0.0.1:8000/v1/projects", secret(stack, "classmark_api_key")
    assert httpx.get(url).status_code == 401
    assert httpx.get(url, headers={"Authorization": f"Bearer {key}"}).status_code == 200


def test_a_second_start_keeps_the_secrets(stack):
    before = secret(stack, "classmark_database_url"), secret(stack, "classmark_api_key")
    for name in ("secrets", "migrate"):
        stack.start(name)
        assert stack.processes[name].wait(60) == 0
    assert before == (secret(stack, "classmark_database_url"), secret(stack, "classmark_api_key"))


def test_each_worker_container_has_its_own_health(stack):
    assert not stack.healthy("worker", "2")
    stack.start("worker", "2")
    stack.await_health("worker", "2")
    assert json.loads(stack.execute("api", "classmark", "status", "--json"))["roles"]["worker"] == 2


def test_the_image_runs_unprivileged(stack):
    assert stack.execute("api", "id", "-u").strip() != "0"
    assert stack.execute("api", "find", "/opt/classmark", "-writable", "-not", "-type", "l") == ""


def test_nothing_was_compiled_after_the_build(stack):
    compiled = ["find", "/var/cache/classmark", "-name", "*.nbc"]
    assert stack.execute("api", *compiled)
    assert stack.execute("api", *compiled, "-newer", "/secrets/classmark/classmark_api_key") == ""


@pytest.mark.skipif(not os.environ.get("CLASSMARK_WITH_ENCODER"), reason="CLASSMARK_WITH_ENCODER is not set")
def test_the_built_in_encoder_needs_no_network(stack):
    command = ["classmark", "train", "meaning", "-", "--format", "csv", "--profile", "accurate"]
    labelled = (SAMPLE / "labelled.csv").read_text()
    assert "serves version 1" in stack.execute("api", *command, text=labelled)
    command[2:3] = ["any-language", "--encoder", "multilingual"]
    assert "serves version 1" in stack.execute("api", *command, text=labelled)
