import gzip

import pytest

from classmark import ClassmarkError, Client
from tests.servers import Service, sample

TABLE = "text,label\nThe team won the match,sport\n,sport\nDoctors treat patients,health\n"


def test_a_bad_line_gets_its_error_in_place(service, news, tmp_path):
    (path := tmp_path / "t.csv").write_text(TABLE)
    results = service.client.assign(news, [path, "x" * (9 << 20), None])
    assert [result.error and result.error.code for result in results][:4] == [
        None,
        "bad_record",
        None,
        "document_too_large",
    ]
    assert results[4].status == "error"
    [added] = service.client.add(service.project(), path)
    assert (added.created, [(error.index, error.code) for error in added.errors]) == (2, [(1, "bad_record")])


def test_one_call_uses_one_version(service):
    name = service.project(sample()[:60], retrain_every=None, collect=False)

    def documents():
        yield from ["match"] * 1000
        service.client.add(name, sample()[60:])
        assert service.client.train(name).status == "promoted"
        yield "match"

    assert {result.model for result in service.client.assign(name, documents())} == {1}


def test_what_was_submitted_is_delivered_before_a_damaged_end(service, tmp_path):
    name = service.project(sample(), retrain_every=None, collect=False)
    (path := tmp_path / "t.csv.gz").write_bytes(
        gzip.compress(b"text\n" + (b"match " * 200 + b"\n") * 2500)[:-9]
    )
    delivered = []
    with pytest.raises(ClassmarkError, match="damaged"):
        for answered in service.client.stream(name, path):
            delivered += answered
    assert len(delivered) == len(service.published(name)) == 2000


def test_a_full_project_is_waited_for(tmp_path):
    waits = []
    with Service(tmp_path, CLASSMARK_PROJECT_MEMORY=str(3 << 19)) as small:
        name = small.project(sample(), collect=False)
        with (
            small.frozen("worker") as thaw,
            Client(small.url, small.key, on_wait=lambda error: (waits.append(error), thaw())) as client,
        ):
            results = client.assign(name, ({"id": n, "text": "match " * 150} for n in range(3000)))
    assert {wait.status for wait in waits} == {429}
    assert [result.id for result in results] == list(map(str, range(3000)))
