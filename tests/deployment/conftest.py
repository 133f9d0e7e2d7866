import pytest

from tests.deployment.object_store import ObjectStore


@pytest.fixture(scope="session")
def object_store(tmp_path_factory):
    with ObjectStore(tmp_path_factory.mktemp("s3")) as store:
        yield store
