"""The fixtures that all tests share, and how pytest-xdist deals the tests out."""

import shutil

import hypothesis
import pytest

from classmark.environment import Environment
from classmark.server.resources import count_cores
from classmark.server.store import database as databases
from tests.servers import PUBLISHED_REDIS_PORT, Postgres, RedisServer, Service, sample

# The same examples on every run, however slow the machine.
hypothesis.settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("steady")

SHARED_PROJECT = "shared-news"
MOST_PROCESSES = 6  # each starts a service of its own
# The slow files go first, so that the quick ones fill the gaps at the end.
SLOW_FIRST = (
    "worker/jobs",
    "deployment",
    "upgrade",
    "cli/service",
    "console",
    "worker",
    "cli",
    "api",
    "manual",
)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since some test is always waiting for a server."""
    return min(count_cores() + 1, MOST_PROCESSES)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def rank(item):
        ranks = (n for n, folder in enumerate(SLOW_FIRST) if item.nodeid.startswith(f"tests/{folder}/"))
        return next(ranks, len(SLOW_FIRST))

    items.sort(key=rank)


@pytest.fixture(scope="session")
def session_service(tmp_path_factory):
    variables = {"CLASSMARK_FETCH_ALLOW": "127.0.0.1", "CLASSMARK_REDIS_PORT": PUBLISHED_REDIS_PORT}
    with Service(tmp_path_factory.mktemp("service"), **variables) as running:
        yield running


@pytest.fixture(scope="module")
def service(session_service):
    """A running service. It is shared, so a test makes its own projects in it and kills nothing.

    They are deleted after the file's last test, or the service would go on polling and cleaning them all.
    """
    yield session_service
    for project in session_service.client.projects():
        if project.name != SHARED_PROJECT:
            session_service.client.delete_project(project.name)


@pytest.fixture(scope="session")
def news(session_service):
    """The name of a project trained on the bundled sample."""
    return session_service.project(sample(), name=SHARED_PROJECT, retrain_every=None)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """The path of a migrated, empty database."""
    home = tmp_path_factory.mktemp("template")
    databases.migrate(Environment(home=home, database_url=None))
    return home / "classmark.db"


@pytest.fixture(scope="session")
def postgres_template(postgres, tmp_path_factory):
    """The name of a migrated, empty database."""
    url = postgres.new_database()
    databases.migrate(Environment(home=tmp_path_factory.mktemp("template"), database_url=url))
    return url.rpartition("/")[2]


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An engine on a migrated, empty database of each kind. Copying one is quicker than migrating it."""
    url = None
    if request.param == "sqlite":
        shutil.copy(request.getfixturevalue("sqlite_template"), tmp_path)
    else:
        url = request.getfixturevalue("postgres").new_database(request.getfixturevalue("postgres_template"))
    engine = databases.connect(Environment(home=tmp_path, database_url=url))
    yield engine
    engine.dispose()


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    """The URL of a Redis with no workers on it."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server.url
