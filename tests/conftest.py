import hypothesis
import pytest

from classmark.environment import Environment
from classmark.server.store import database as databases
from tests.servers import PUBLISHED_REDIS_PORT, Postgres, RedisServer, Service, sample

# The same examples on every run, however slow the machine.
hypothesis.settings.register_profile(
    "steady", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("steady")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """Shared, so a test makes its own projects in it and kills nothing."""
    variables = {"CLASSMARK_FETCH_ALLOW": "127.0.0.1", "CLASSMARK_REDIS_PORT": PUBLISHED_REDIS_PORT}
    with Service(tmp_path_factory.mktemp("service"), **variables) as running:
        yield running


@pytest.fixture(scope="session")
def news(service):
    """The name of a project trained on the bundled sample."""
    return service.project(sample(), retrain_every=None)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    environment = Environment(home=tmp_path, database_url=url)
    databases.migrate(environment)
    engine = databases.connect(environment)
    yield engine
    engine.dispose()


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    """A Redis with no workers on it."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server.url
