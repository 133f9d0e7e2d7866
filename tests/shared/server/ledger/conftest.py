import pytest

from classmark.server.ledger import queues, rate_limits
from classmark.server.ledger.connection import LedgerConnection
from tests.shared.server.ledger.project import LedgerProject


@pytest.fixture
def ledger(redis_url, monkeypatch):
    for leasing in (queues, rate_limits):  # so that a lease lapses only where a test ages it
        monkeypatch.setattr(leasing, "LEASE_SECONDS", 50)
    woken = []
    ledger = LedgerConnection(redis_url, 1 << 20, woken.append)
    ledger.woken = woken
    ledger.redis.flushall()
    return ledger


@pytest.fixture
def project(ledger):
    return LedgerProject(ledger)
