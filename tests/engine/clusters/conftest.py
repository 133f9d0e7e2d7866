import pytest


@pytest.fixture(scope="session")
def embedding_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


@pytest.fixture(autouse=True)
def embed_each_text_once(embedding_cache, monkeypatch):
    monkeypatch.setenv("CLASSMARK_ENCODER_CACHE", str(embedding_cache))
