import pytest

from classmark.environment import Environment
from classmark.server import resources
from classmark_cli.service import private_redis


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "CGROUP", tmp_path)
    return tmp_path


def test_a_containers_limits_size_the_workers_and_redis(cgroup):
    (cgroup / "cpu.max").write_text("50000 100000\n")
    (cgroup / "memory.max").write_text("600000000\n")
    assert resources.count_cores() == 1
    private_redis.prepare(Environment(home=cgroup))
    assert "\nmaxmemory 300000000\n" in (cgroup / "redis" / "redis.conf").read_text()


def test_without_limits_the_machine_decides(cgroup):
    machine = resources.count_cores(), resources.memory_bytes()
    (cgroup / "cpu.max").write_text("max 100000\n")
    (cgroup / "memory.max").write_text("max\n")
    assert (resources.count_cores(), resources.memory_bytes()) == machine
