"""`up`, `status`, `results`, and the private service that commands bring."""

import concurrent.futures
import contextlib
import json
import socket
import stat
import subprocess
import sys
import time

import psutil

from classmark import local
from classmark.environment import Environment
from tests.servers import Service, free_port, sample, until

LONG_COMMAND = """
import sys
from classmark_cli.service.connection import connected
with connected():
    print(flush=True)
    sys.stdin.read()
"""


@contextlib.contextmanager
def long_command(service):
    """Run a command that holds a private service until the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LONG_COMMAND], env=service.variables, **pipes) as command:
        command.stdout.readline()
        yield command


def test_help_and_the_client_load_nothing_heavy():
    def loaded(statement):
        code = f"import sys; {statement}; print(*sys.modules)"
        return set(
            subprocess.run(
                [sys.executable, "-c", code], capture_output=True, text=True, check=True
            ).stdout.split()
        )

    assert not loaded("from classmark import Client") & {"numpy", "sklearn", "sqlalchemy", "celery", "redis"}
    assert not loaded("import classmark_cli.main") & {"httpx", "pydantic", "sqlalchemy", "celery", "numpy"}


def test_status_lists_every_role_and_the_home_is_private(service):
    status = json.loads(service.cli("status", "--json").stdout)
    assert {process["role"] for process in status["processes"]} == {
        "redis",
        "api",
        "worker",
        "trainer",
        "fetcher",
        "scheduler",
    }
    assert status["url"] == service.url
    assert stat.S_IMODE(service.home.stat().st_mode) == 0o700
    password = service.redis.get_connection_kwargs()["password"]
    assert password not in " ".join(service.processes("redis")[0].cmdline())


def test_a_second_service_on_one_home_is_refused(service):
    refused = service.cli("up", "--port", free_port(), check=False)
    assert (refused.returncode, "already running" in refused.stderr) == (1, True)
    assert service.ready()


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        refused = Service(tmp_path).cli("up", "--port", other.getsockname()[1], check=False)
    assert (refused.returncode, "--port" in refused.stderr) == (1, True)


def test_an_unreachable_url_is_an_error_and_starts_nothing(tmp_path):
    elsewhere = Service(tmp_path, CLASSMARK_URL=f"http://127.0.0.1:{free_port()}")
    failed = elsewhere.cli("projects", check=False)
    assert (failed.returncode, failed.stderr.startswith("classmark: No service answers")) == (1, True)
    assert not (elsewhere.home / "redis").exists()


def test_overlapping_commands_share_a_private_service_that_ends_with_them(tmp_path):
    alone = Service(tmp_path)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: alone.cli("keys", "create", "--all-projects", "--scope", "submit"), range(3)))
    until(lambda: alone.cli("status", check=False).returncode == 1)
    assert len(alone.cli("keys", "list", "--json").stdout.splitlines()) == 3
    until(lambda: not (alone.home / "service.json").exists())


def test_brief_commands_alone_drop_what_has_had_its_time(tmp_path):
    alone = Service(tmp_path)
    (table := tmp_path / "t.csv").write_text("text,label\nrain,weather\npasta,food\n")
    with long_command(alone):  # so that these three share one start
        alone.cli("train", "brief", table)
        alone.cli("settings", "brief", "keep_results=1")
        assert "weather" in alone.cli("assign", "brief", table).stdout
    time.sleep(1)
    assert alone.cli("results", "brief").stdout == ""


def test_a_record_that_a_power_cut_left_empty_names_no_service(tmp_path):
    (tmp_path / "service.json").touch()
    assert local.find_service(Environment(home=tmp_path)) is None


def test_a_private_service_ends_when_its_command_is_killed(tmp_path):
    alone = Service(tmp_path)
    with long_command(alone) as command:
        pids = [process["pid"] for process in alone.record()["processes"]]
        assert "scheduler" not in str(alone.record()["processes"])
        command.kill()
    until(lambda: not any(map(psutil.pid_exists, pids)))


def test_results_prints_the_stream_and_a_group_resumes_where_it_stopped(service):
    project = service.project(sample())

    def ids(*options):
        return [
            json.loads(line)["id"] for line in service.cli("results", project, *options).stdout.splitlines()
        ]

    service.client.assign(project, [{"id": "a", "text": "a goal"}])
    assert ids("--group", "desk") == ["a"]
    service.client.assign(project, [{"id": "b", "text": "a goal"}])
    assert (ids("--group", "desk"), ids("--group", "desk"), ids()) == (["b"], [], ["a", "b"])
