import pytest

from classmark.environment import Environment
from classmark.server.services import Services


@pytest.fixture
def services(database, redis_url, tmp_path):
    """Storage with no roles running on it."""
    url = database.url.render_as_string(hide_password=False)
    services = Services(Environment(home=tmp_path, redis_url=redis_url, database_url=url))
    services.ledger.redis.flushall()
    yield services
    services.ledger.redis.flushall()
    services.database.dispose()
