"""The sentence encoders of the `accurate` profile.

Models take an `Encoder` as an argument. A new training gets its encoder from `choose_encoder`, and a stored
model gets its own back from `load_encoder`.
"""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from classmark_engine.arrays import Floats
from classmark_engine.encoder.cache import EmbeddingCache
from classmark_engine.encoder.networks import ConvertedNetwork, ExportedNetwork, Network
from classmark_engine.encoder.pretrained import Pretrained
from classmark_engine.encoder.sources import Source
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.language import language_shares

ENGLISH = Pretrained(
    description="sentence encoder",
    repository="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    files=("onnx/model_quantized.onnx", "tokenizer.json"),
    folder_variable="CLASSMARK_ENCODER",
    alternative="Use the `fast` profile, which needs none",
)
MULTILINGUAL = Source(
    name="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)

_MIN_ENGLISH_SHARE = 0.95
_MAX_CHARACTERS_PER_TOKEN = 16
_MAX_OPEN = 4  # converted encoders in one process


class Encoder:
    """Turns documents into sentence embeddings. Its `fingerprint` identifies it in a stored model."""

    def __init__(self, network: Network, *, name: str, fingerprint: str, cache_folder: str | None) -> None:
        self.languages = network.languages  # those that it was trained on; none if its card does not say
        self.name = name  # english, multilingual, or the name that the user gave
        self.fingerprint, self.dimensions = fingerprint, network.dimensions
        self._network = network
        self._cache = EmbeddingCache(Path(cache_folder), 2 * self.dimensions) if cache_folder else None

    def suits(self, documents: Sequence[Content]) -> bool:
        """Return whether the encoder knows the languages of at least half of the documents.

        Only documents whose language is certain count. An encoder that lists no languages suits any
        documents.
        """
        shares = language_shares(documents) if self.languages else {}
        return sum(share for language, share in shares.items() if language not in self.languages) <= 0.5

    def embed(self, documents: Sequence[Content]) -> Floats:
        """Return each document's embedding, at unit length. It does not depend on the rest of the batch."""
        length = _MAX_CHARACTERS_PER_TOKEN * self._network.max_tokens
        texts = [body(document)[:length].encode(errors="replace") for document in documents]
        threads = min(len(texts), int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1))
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                rows = list(pool.map(self._embed_cached, texts))
        else:
            rows = list(map(self._embed_cached, texts))
        return np.frombuffer(b"".join(rows), np.float16).reshape(-1, self.dimensions).astype(np.float32)

    def _embed_cached(self, text: bytes) -> bytes:
        if self._cache is None:
            return self._compute(text)
        key = xxh3_64_intdigest(self.fingerprint.encode() + text)
        if (row := self._cache.get(key)) is None:
            row = self._compute(text)
            self._cache.put(key, row)
        return row

    def _compute(self, text: bytes) -> bytes:
        vector = self._network(text.decode())
        return bytes((vector / np.linalg.norm(vector)).astype(np.float16).data)


def choose_encoder(profile: str, name: str = "english", documents: Sequence[Content] = ()) -> Encoder | None:
    """Return the encoder that a new model is trained with. The `fast` profile has none.

    `name` is the project's `encoder` setting. `auto` takes the English encoder if the project's `documents`
    are known to be English, and otherwise the multilingual one.
    """
    if profile != "accurate":
        return None
    if name == "auto":
        name = "english" if language_shares(documents).get("en", 0) >= _MIN_ENGLISH_SHARE else "multilingual"
    if name == "english":
        return _open_english(ENGLISH.folder, _cache_folder())
    return _open_converted(_source_named(name), ENGLISH.folder, _cache_folder())


def load_encoder(fingerprint: str) -> Encoder:
    """Return the encoder whose `fingerprint` a stored model recorded, or raise an error if it is gone."""
    if source := Source.of(fingerprint):
        return _open_converted(source, ENGLISH.folder, _cache_folder())
    encoder = _open_english(ENGLISH.folder, _cache_folder())
    ENGLISH.check_fingerprint(fingerprint, encoder.fingerprint)
    return encoder


def is_built_in(fingerprint: str) -> bool:
    """Return whether `load_encoder` would open one of classmark's own encoders, not one that a user named."""
    return Source.of(fingerprint) in (None, MULTILINGUAL)


def save_encoder(folder: str | Path, names: Sequence[str] = ("english", "multilingual")) -> None:
    """Download encoders into a folder that CLASSMARK_ENCODER can name on a machine without a network."""
    for name in names:
        if name == "english":
            for file, downloaded in zip(ENGLISH.files, ENGLISH.paths(None), strict=True):
                Path(folder, file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(downloaded, Path(folder, file))
        else:
            source = _source_named(name)
            shutil.copytree(
                source.converted(),
                Path(folder, source.folder_name),
                dirs_exist_ok=True,
                copy_function=shutil.copyfile,
            )


def _source_named(name: str) -> Source:
    return MULTILINGUAL if name == "multilingual" else Source.resolve(name)


def _cache_folder() -> str | None:
    return os.environ.get("CLASSMARK_ENCODER_CACHE")


@cache
def _open_english(saved: str | None, cache_folder: str | None) -> Encoder:
    network, tokenizer = ENGLISH.paths(saved)
    fingerprint = xxh3_64_hexdigest(network.read_bytes() + tokenizer.read_bytes(), ExportedNetwork.max_tokens)
    return Encoder(
        ExportedNetwork(network, tokenizer),
        name="english",
        fingerprint=fingerprint,
        cache_folder=cache_folder,
    )


@lru_cache(_MAX_OPEN)
def _open_converted(source: Source, saved: str | None, cache_folder: str | None) -> Encoder:
    copy = Path(saved, source.folder_name) if saved else None
    return Encoder(
        ConvertedNetwork(copy if copy and copy.is_dir() else source.converted()),
        name="multilingual" if source == MULTILINGUAL else source.name,
        fingerprint=source.fingerprint,
        cache_folder=cache_folder,
    )
