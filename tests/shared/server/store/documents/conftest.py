import pytest

from tests.shared.server.store.documents.stored_project import StoredProject


@pytest.fixture
def store(database):
    return StoredProject(database)
