import pytest

from classmark.server.ledger import queues, rate_limits
from classmark.server.ledger.connection import Link
from tests.shared.server.ledger.project import LedgerProject


@pytest.fixture
def link(redis_url, monkeypatch):
    for leasing in (queues, rate_limits):  # so that a lease lapses only where a test ages it
        monkeypatch.setattr(leasing, "LEASE_SECONDS", 50)
    woken = []
    link = Link(redis_url, 1 << 20, woken.append)
    link.woken = woken
    link.redis.flushall()
    return link


@pytest.fixture
def project(link):
    return LedgerProject(link)
