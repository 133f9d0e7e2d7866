import shlex

import pytest

from classmark.environment import Environment
from classmark_cli.service import private_redis
from classmark_cli.service.supervisor import ROLES
from tests.deployment.compose import read_services

PARTICULAR_TO_A_MACHINE = {"bind", "port", "requirepass", "maxmemory", "logfile", "set-proc-title"}


@pytest.fixture(scope="module")
def services():
    return read_services()


def test_only_the_api_and_redis_are_published_and_on_loopback(services):
    published = {(name, port["host_ip"]) for name in services for port in services[name].get("ports", [])}
    assert published == {("api", "127.0.0.1"), ("redis", "127.0.0.1")}


@pytest.mark.parametrize("name", [*ROLES, "redis", "postgres"])
def test_every_role_and_server_is_checked_and_restarted(services, name):
    assert services[name]["restart"] == "unless-stopped"
    assert services[name]["healthcheck"]["test"]


def test_every_image_is_built_with_the_extras_asked_for(monkeypatch):
    monkeypatch.setenv("CLASSMARK_EXTRAS", "deep,boosting")
    builds = [service["build"] for service in read_services().values() if "build" in service]
    assert {build["args"]["EXTRAS"] for build in builds} == {"deep,boosting"}


def test_redis_has_the_settings_of_the_private_one(services, tmp_path):
    private_redis.prepare(Environment(home=tmp_path))
    private = dict(map(shlex.split, (tmp_path / "redis" / "redis.conf").read_text().splitlines()))
    options = services["redis"]["command"][2:]
    given = {name.removeprefix("--"): value for name, value in zip(options[::2], options[1::2], strict=True)}
    assert given.pop("maxmemory")
    assert given == {name: value for name, value in private.items() if name not in PARTICULAR_TO_A_MACHINE}
