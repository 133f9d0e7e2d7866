import os
import subprocess
import sys

import numpy as np
import pytest

from classmark_engine.contract import EngineError
from classmark_engine.encoder import cache as embedding_cache
from classmark_engine.encoder.cache import EmbeddingCache
from classmark_engine.encoder.model import ENGLISH, choose_encoder, is_built_in, load_encoder, save_encoder
from classmark_engine.page import Page

ENGLISH_TEXT = "The central bank has raised interest rates again."
GERMAN_TEXT = "Die Zentralbank hat die Zinsen erneut erhöht."
TEXTS = ["The striker scored twice.", "A late goal won the match.", "Interest rates rose again. " * 50]


@pytest.mark.encoder
def test_texts_of_like_meaning_lie_close():
    striker, goal, rates = choose_encoder("accurate").embed(TEXTS)
    assert striker @ goal > striker @ rates + 0.2
    assert striker @ striker == pytest.approx(1, abs=0.01)


@pytest.mark.encoder
def test_an_embedding_does_not_depend_on_its_batch():
    encoder = choose_encoder("accurate")
    alone = [encoder.embed([Page(text=text)])[0] for text in TEXTS]
    assert np.array_equal(encoder.embed(TEXTS), alone)


@pytest.mark.encoder
def test_odd_texts_are_embedded():
    assert np.isfinite(choose_encoder("accurate").embed(["", "\ud800", "a" * 8_000_000, Page()])).all()
    assert choose_encoder("accurate").embed([]).shape == (0, 384)


@pytest.mark.encoder
def test_a_saved_folder_and_the_cache_give_the_same_embeddings(tmp_path, monkeypatch):
    downloaded = choose_encoder("accurate")
    save_encoder(tmp_path / "encoder", ["english"])
    monkeypatch.setenv("CLASSMARK_ENCODER", str(tmp_path / "encoder"))
    monkeypatch.setenv("CLASSMARK_ENCODER_CACHE", str(tmp_path / "cache"))
    saved = load_encoder(downloaded.fingerprint)
    assert np.array_equal(saved.embed(TEXTS + TEXTS), downloaded.embed(TEXTS + TEXTS))
    assert (tmp_path / "cache/embeddings.bin").stat().st_size


@pytest.mark.encoder
def test_a_model_notices_another_encoder():
    with pytest.raises(EngineError, match="different sentence encoder"):
        load_encoder("0123")


def test_a_folder_without_the_encoder_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CLASSMARK_ENCODER", str(tmp_path))
    with pytest.raises(EngineError, match=r"must hold .*tokenizer\.json"):
        choose_encoder("accurate")


def test_without_a_network_or_a_copy_the_error_names_the_ways_out(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "CLASSMARK_ENCODER": ""}
    program = "from classmark_engine.encoder.model import choose_encoder; choose_encoder('accurate')"
    run = subprocess.run([sys.executable, "-c", program], env=os.environ | offline, capture_output=True)
    assert b"`fast` profile, which needs none, or set CLASSMARK_ENCODER" in run.stderr.splitlines()[-1]


def test_the_libraries_send_no_telemetry(tmp_path):
    """With its telemetry on, ONNX Runtime writes a device id and a queue of events to the cache folder."""
    program = """import classmark_engine, huggingface_hub.constants, onnxruntime
print(huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY)"""
    bare = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run([sys.executable, "-c", program], env=bare, capture_output=True, check=True)
    assert run.stdout.split() == [b"True"]
    assert not list(tmp_path.iterdir())


def test_the_cache_is_shared_bounded_and_never_wrong(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding_cache, "BUCKETS", 4)
    values = {key: bytes([key]) * 768 for key in range(1, 100)}
    writer, reader = EmbeddingCache(tmp_path, 768), EmbeddingCache(tmp_path, 768)
    for key, value in values.items():
        writer.put(key, value)
        assert reader.get(key) == value
    assert (tmp_path / "embeddings.bin").stat().st_size <= 4 * embedding_cache.BUCKET_BYTES
    assert all(reader.get(key) in (None, value) for key, value in values.items())


def test_a_damaged_entry_is_a_miss(tmp_path):
    cache = EmbeddingCache(tmp_path, 768)
    cache.put(0, b"a" * 768)
    file = tmp_path / "embeddings.bin"
    file.write_bytes(file.read_bytes()[:-1] + b"b")
    assert cache.get(0) is None


@pytest.mark.encoder
def test_the_download_is_the_pinned_revision_that_stored_models_were_trained_with():
    source = ENGLISH
    assert all(source.revision in path.parts for path in source.paths(None))
    assert choose_encoder("accurate").fingerprint == "05f2387aa08aae18"


@pytest.mark.encoder
def test_translations_lie_close_with_the_multilingual_encoder():
    encoder = choose_encoder("accurate", "multilingual")
    english, other, *translations = encoder.embed(
        [ENGLISH_TEXT, TEXTS[0], GERMAN_TEXT, "中央银行再次提高了利率。"]
    )
    assert min(translations @ english) > 0.8 and english @ other < 0.4
    assert is_built_in(encoder.fingerprint) and load_encoder(encoder.fingerprint) is encoder
    assert encoder.suits([GERMAN_TEXT]) and not choose_encoder("accurate", "english").suits([GERMAN_TEXT])


@pytest.mark.encoder
@pytest.mark.parametrize(
    ("documents", "name"),
    [
        ([ENGLISH_TEXT] * 50 + ["12345", GERMAN_TEXT], "english"),
        ([ENGLISH_TEXT] * 9 + [GERMAN_TEXT], "multilingual"),
        (["12345"], "multilingual"),
        ([], "multilingual"),
    ],
)
def test_auto_takes_english_only_for_documents_known_to_be_english(documents, name):
    assert choose_encoder("accurate", "auto", documents).name == name
