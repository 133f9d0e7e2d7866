"""Real servers for the tests: the whole service, Redis and PostgreSQL."""

import contextlib
import csv
import functools
import importlib.resources
import itertools
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
import pytest
import redis
import sqlalchemy

from classmark import Client
from classmark.environment import Environment
from classmark_cli.service import ports, private_redis

COMMAND = str(Path(sys.executable).with_name("classmark"))
PUBLISHED_REDIS_PORT = "6380"  # what the shared service is told; nothing listens there
# Each in turn, and none that a service, the kernel or another of pytest-xdist's processes would choose
# while its server is down.
_PROCESS = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = range(30_000 + _PROCESS, 32_768, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
_turns = itertools.count(secrets.randbelow(len(_PORTS)))


def until(condition, seconds=120):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.05)
    return value


def free_port():
    candidates = (_PORTS[turn % len(_PORTS)] for turn in _turns)
    return next(port for port in candidates if ports.is_free("127.0.0.1", port))


def accepts_connections(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def send(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def freeze(parent):
    """Suspend a process and then its descendants, so that it starts none that is missed. Return them all."""

    def halt(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()
            until(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
        return process

    return [halt(parent), *map(halt, parent.children(recursive=True))]


def _awaits_work(connection):
    return connection["cmd"] == "blpop" and "b" in connection["flags"]


def own_variables(**variables):
    """Return this process's environment, with the given variables in place of its CLASSMARK_* ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CLASSMARK_")}
    return inherited | {name: str(value) for name, value in variables.items()}


def missing(what):
    """Skip the test because a program is missing. Under CI, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def sample():
    """Return the bundled labelled articles, as documents."""
    path = importlib.resources.files("classmark_cli") / "sample" / "labelled.csv"
    with path.open(encoding="utf-8") as file:
        return [
            {"id": f"s{n}", "text": f"{row['title']}. {row['text']}", "labels": [row["category"]]}
            for n, row in enumerate(csv.DictReader(file))
        ]


class Service:
    """`classmark up` on a home of its own. Until it is started, `cli` brings private services."""

    arguments, probe = ("up", "--workers", "2"), "/readyz"

    def __init__(self, folder, program=COMMAND, **variables):
        self.program = program
        self.home, self.log = folder / "home", folder / "up.log"
        self.key, self.port, self.process = secrets.token_hex(16), free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = own_variables(CLASSMARK_HOME=self.home, CLASSMARK_API_KEY=self.key) | variables
        self.client = Client(self.url, self.key)
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.key}"}, timeout=90
        )

    @classmethod
    def sabotaged(cls, folder, code, **variables):
        """Return a service each of whose Python processes runs `code` first."""
        (folder / "sitecustomize.py").write_text(code)
        return cls(folder, PYTHONPATH=str(folder), **variables)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("ab") as log:
            command = [self.program, *self.arguments, "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.variables, stdout=log, stderr=log)
        until(self.ready)
        url = self.variables.get("CLASSMARK_REDIS_URL") or self.record()["redis_url"]
        self.redis = redis.Redis.from_url(url, decode_responses=True, protocol=2)

    def ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return self.http.get(self.probe).is_success
        return False

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        """End every process at the same moment, as a power cut would."""
        processes = freeze(psutil.Process(self.process.pid))
        send(processes, signal.SIGKILL)
        self.process.wait()

    def call(self, method, path, body=None, **options):
        """Return the JSON of a request that must succeed."""
        response = self.http.request(method, path, json=body, **options)
        assert response.is_success, response.text
        return response.json()

    def record(self):
        return json.loads((self.home / "service.json").read_text())

    def processes(self, role):
        """Return a role's main process, then its children."""
        pid = until(lambda: next((p["pid"] for p in self.record()["processes"] if p["role"] == role), None))
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]

    @contextlib.contextmanager
    def frozen(self, role):
        """Suspend a role's processes during the block. Yield the function that resumes them early."""
        processes = freeze(self.processes(role)[0])
        thaw = functools.partial(send, processes, signal.SIGCONT)
        try:
            # Redis would still run the claim that a worker has sent behind its wait for work.
            until(lambda: self.redis.ping() and not any(map(_awaits_work, self.redis.client_list())))
            yield thaw
        finally:
            thaw()

    def cli(self, *arguments, check=True, **options):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, env=self.variables, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def project(self, documents=(), name=None, **settings):
        """Make a project, train it if it is given documents, and return its name."""
        name = name or f"p{secrets.token_hex(4)}"
        self.client.put_project(name, **settings)
        if documents:
            self.client.add(name, documents)
            training = self.client.train(name)
            assert training.status == "promoted", training.reason
        return name

    def published(self, project):
        """Return the results on a project's stream."""
        return [
            json.loads(fields["result"]) for _, fields in self.redis.xrange(f"classmark:results:{project}")
        ]


class ApiOnly(Service):
    """The API with no other role, which starts in a quarter of the time. It needs CLASSMARK_REDIS_URL."""

    arguments, probe = ("run", "api"), "/healthz"


class RedisServer:
    """A Redis, configured as `classmark up` configures its own."""

    def __init__(self, folder):
        environment = Environment(home=folder)
        self.port = int(environment.read_or_create("redis-port", str(free_port())))
        self.command, self.url = private_redis.prepare(environment)
        self.folder = environment.folder("redis")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.launch()
        until(self.answers)

    def launch(self, *options):
        self.process = subprocess.Popen([*self.command, *options], cwd=self.folder)

    def answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return redis.Redis.from_url(self.url, protocol=2, retry=None).ping()
        return False

    def stop(self):
        self.process.kill()
        self.process.wait()


class Postgres:
    """A PostgreSQL server in a temporary folder. It syncs its writes to disk only if it is `durable`."""

    def __init__(self, *, durable=False):
        self.fsync = "on" if durable else "off"
        found = [
            *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
            *filter(None, [shutil.which("initdb")]),
        ]
        if not found:
            missing("PostgreSQL")
        self.programs, self.port = Path(found[0]).parent, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="classmark-postgres-"))
        self.user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            os.chown(self.folder, self.user, -1)

    def __enter__(self):
        self._run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(subprocess.CalledProcessError):
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 -c fsync={self.fsync}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self, template="template1"):
        """Return the URL of a new database, a copy of `template`."""
        name, server = f"d{secrets.token_hex(4)}", f"test@127.0.0.1:{self.port}"
        engine = sqlalchemy.create_engine(
            f"postgresql+psycopg://{server}/postgres", isolation_level="AUTOCOMMIT"
        )
        with engine.connect() as db:
            db.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        engine.dispose()
        return f"postgresql://{server}/{name}"

    def dump(self, url, *options):
        """Return a database as SQL that any version of psql reads."""
        command = [self.programs / "pg_dump", "--no-owner", *options, url]
        lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith(("--", "\\restrict", "\\unrestrict")))

    def restore(self, path):
        """Return the URL of a new database that holds the dump at `path`."""
        url = self.new_database()
        command = [self.programs / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", path, url]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return url

    def _run(self, program, *arguments):
        command = [self.programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


class PgBouncer:
    """Debian's pooler in front of a `Postgres`, with its default settings but for the pooling mode."""

    def __init__(self, postgres, mode):
        self.program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or missing(
            "PgBouncer"
        )
        self.postgres, self.port = postgres, free_port()
        self.config = postgres.folder / f"pgbouncer-{self.port}.ini"
        (users := postgres.folder / "users.txt").write_text('"test" ""\n')
        self.config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {users}\npool_mode = {mode}\n"
            "server_round_robin = 1\n"  # so that each transaction really gets another session
        )
        for path in (users, self.config):
            path.chmod(0o644)

    def __enter__(self):
        self.process = subprocess.Popen([self.program, "--quiet", self.config], user=self.postgres.user)
        until(lambda: self.process.poll() is not None or accepts_connections(self.port))
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def new_database(self):
        return self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")
