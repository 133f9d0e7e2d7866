"""What a release stored opens whole in this version. `write_home.py` made the archives."""

import json
import tarfile

import pytest

from classmark.environment import Environment
from classmark.server.store import database
from tests.servers import Service
from tests.upgrade.write_home import RELEASES, answers, stored_documents, submit, train


@pytest.fixture(params=sorted(RELEASES.glob("*.tar.xz")), ids=lambda path: path.name.removesuffix(".tar.xz"))
def released(request, tmp_path):
    """Unpack a release's home into `tmp_path`, and return its environment."""
    with tarfile.open(request.param) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
        files.extractall(tmp_path)
    dump = tmp_path / "database.sql"
    url = request.getfixturevalue("postgres").restore(dump) if dump.exists() else None
    return Environment(home=tmp_path / "home", database_url=url)


def test_a_home_that_was_killed_with_jobs_waiting_opens_whole(released, tmp_path):
    before = json.loads((tmp_path / "expected.json").read_text())
    asked = before["asked"]
    with Service(tmp_path, CLASSMARK_DATABASE_URL=released.database_url or "") as service:
        assert {name: answers(service, job) for name, job in before["waiting"].items()} == before["answers"]
        [(_, unread)] = service.redis.xreadgroup("router", "reader", {"classmark:results:news": ">"})
        assert [json.loads(fields["result"])["id"] for _, fields in unread] == 2 * [d["id"] for d in asked]

        for name, documents in before["documents"].items():
            assert stored_documents(service, name) == documents
            assert answers(service, submit(service, name, asked)) == before["answers"][name]
        assert answers(service, submit(service, "news", asked, model=1)) == before["answers"]["news"]
        assert {model.version for model in service.client.models("news")} >= {1, 2}
        assert service.call("GET", "/v1/projects/news")["stop_words"] == ["said"]
        assert "Named" in [cluster.name for cluster in service.client.clusters("themes").clusters]
        analysis = service.client.analysis("news", before["analysis"]["id"])
        assert analysis.result == before["analysis"]["result"]
        key = service.call("GET", "/v1/key", headers={"Authorization": f"Bearer {before['key']}"})
        assert (key["scope"], key["project"]) == ("submit", "news")

        assert service.client.delete_documents("news", batch=before["batch"]) == 15
        assert len(stored_documents(service, "news")) == 45
        assert train(service, "news") in ("promoted", "rejected")


def test_released_migrations_still_make_the_schema_that_they_made(released, tmp_path, request):
    postgres = request.getfixturevalue("postgres") if released.database_url else None

    def schema(environment):
        if postgres:
            return postgres.dump(environment.database_url, "--schema-only").split()
        return query(environment, "SELECT name, sql FROM sqlite_master ORDER BY name")

    [(revision,)] = query(released, "SELECT version_num FROM alembic_version")
    fresh = Environment(home=tmp_path / "fresh", database_url=postgres and postgres.new_database())
    database.migrate(fresh, revision)
    assert schema(fresh) == schema(released), "A released migration is frozen. Add a new one."


def query(environment, sql):
    engine = database.connect(environment)
    with engine.connect() as db:
        rows = db.exec_driver_sql(sql).all()
    engine.dispose()
    return rows
