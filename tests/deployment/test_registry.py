import secrets
from pathlib import Path

import fsspec
import pytest

from classmark.environment import Environment
from classmark.errors import Invalid
from classmark.server.registry import Damaged, Registry
from classmark.server.services import is_outage


@pytest.fixture
def s3_url(object_store, monkeypatch):
    for name, value in object_store.variables.items():
        monkeypatch.setenv(name, value)
    return f"s3://models/{secrets.token_hex(4)}"


@pytest.fixture(params=["folder", "s3"])
def url(request, tmp_path):
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "models")


def registry(home, url):
    return Registry(Environment(home=home, models_url=url))


def publish(store, project="news"):
    with store.draft() as folder:
        Path(folder, "weights").write_text(f"weights of {project}")
        return store.publish(project, 1, Path(folder), {"kind": "categories"})


def read(store, checksum, project="news"):
    checksums = store.read_card(project, 1, checksum)["checksums"]
    return store.verified_path(project, 1, "weights", checksums["weights"]).read_text()


def test_removing_a_project_spares_one_whose_name_begins_alike(tmp_path, url):
    writer, reader = registry(tmp_path / "a", url), registry(tmp_path / "b", url)
    removed, kept = publish(writer), publish(writer, "news2")
    writer.remove("news")
    writer.remove("news")
    assert read(reader, kept, "news2") == "weights of news2"
    with pytest.raises(Damaged, match="is missing"):
        read(reader, removed)


def test_a_changed_file_is_never_handed_out(tmp_path, url):
    store = registry(tmp_path, url)
    checksum = publish(store)
    with fsspec.open(f"{url}/news/1/weights", "w") as file:
        file.write("other weights")
    with pytest.raises(Damaged, match="weights does not match its checksum"):
        read(store, checksum)


def test_a_damaged_download_is_downloaded_again(tmp_path, s3_url):
    store = registry(tmp_path, s3_url)
    checksum = publish(store)
    checksums = store.read_card("news", 1, checksum)["checksums"]
    store.verified_path("news", 1, "weights", checksums["weights"]).write_text("rot")
    assert read(store, checksum) == "weights of news"


def test_s3_away_is_an_outage_that_spares_what_is_downloaded(tmp_path, s3_url, object_store):
    warm, cold = registry(tmp_path / "warm", s3_url), registry(tmp_path / "cold", s3_url)
    checksum = publish(warm)
    read(warm, checksum)
    with object_store.away():
        assert read(warm, checksum) == "weights of news"
        for action in (lambda: read(cold, checksum), lambda: publish(cold), lambda: cold.remove("news")):
            with pytest.raises(OSError, match="does not answer") as raised:
                action()
            assert is_outage(raised.value)
    assert read(cold, checksum) == "weights of news"


def test_a_misnamed_bucket_condemns_no_model(tmp_path, s3_url):
    checksum = publish(registry(tmp_path / "a", s3_url))
    with pytest.raises(OSError, match="no bucket 'modles'"):
        read(registry(tmp_path / "b", s3_url.replace("models", "modles")), checksum)


def test_an_unknown_kind_of_store_is_named(tmp_path):
    with pytest.raises(Invalid, match=r"CLASSMARK_MODELS_URL.*s4"):
        registry(tmp_path, "s4://models")
