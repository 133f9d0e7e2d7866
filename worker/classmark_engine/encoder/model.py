"""The sentence encoder of the `accurate` profile, run by ONNX Runtime.

Models take an `Encoder` as an argument. A new training gets its encoder from `choose_encoder`, and a stored
model gets its own back from `load_encoder`.
"""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from classmark_engine.arrays import Floats
from classmark_engine.encoder.cache import EmbeddingCache
from classmark_engine.encoder.pretrained import Pretrained
from classmark_engine.page import Content
from classmark_engine.text.fields import body

_MAX_CHARACTERS_PER_TOKEN = 16


@dataclass(frozen=True)
class EncoderSpec:
    """Where an encoder's files come from, how much of a text it reads, and the size of its embeddings."""

    source: Pretrained  # its files are the ONNX network, and then the tokenizer
    dimensions: int
    max_tokens: int


DEFAULT_ENCODER = EncoderSpec(
    source=Pretrained(
        description="sentence encoder",
        repository="Xenova/all-MiniLM-L6-v2",
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
        files=("onnx/model_quantized.onnx", "tokenizer.json"),
        folder_variable="CLASSMARK_ENCODER",
        alternative="Use the `fast` profile, which needs none",
    ),
    dimensions=384,
    max_tokens=128,
)


class Encoder:
    """Turns documents into sentence embeddings. Its `fingerprint` identifies it in a stored model."""

    def __init__(self, spec: EncoderSpec, folder: str | None, cache_folder: str | None) -> None:
        network, vocabulary = spec.source.paths(folder)
        # Imported late, so that the `fast` profile never pays for them.
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.spec = spec
        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.padding, tokenizer.truncation = None, Truncation(spec.max_tokens)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._cache = EmbeddingCache(Path(cache_folder), 2 * spec.dimensions) if cache_folder else None
        self.fingerprint = xxh3_64_hexdigest(network.read_bytes() + vocabulary.read_bytes(), spec.max_tokens)

    def embed(self, documents: Sequence[Content]) -> Floats:
        """Return each document's embedding, at unit length. It does not depend on the rest of the batch."""
        length = _MAX_CHARACTERS_PER_TOKEN * self.spec.max_tokens
        texts = [body(document)[:length].encode(errors="replace") for document in documents]
        threads = min(len(texts), int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1))
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                rows = list(pool.map(self._embed_cached, texts))
        else:
            rows = list(map(self._embed_cached, texts))
        return np.frombuffer(b"".join(rows), np.float16).reshape(-1, self.spec.dimensions).astype(np.float32)

    def _embed_cached(self, text: bytes) -> bytes:
        if self._cache is None:
            return self._compute(text)
        key = xxh3_64_intdigest(self.fingerprint.encode() + text)
        if (row := self._cache.get(key)) is None:
            row = self._compute(text)
            self._cache.put(key, row)
        return row

    def _compute(self, text: bytes) -> bytes:
        # One text at a time, because the network scales its 8-bit activations by the range of a whole batch.
        ids = np.array([self._tokenizer.encode(text.decode()).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return bytes((mean / np.linalg.norm(mean)).astype(np.float16).data)


def choose_encoder(profile: str) -> Encoder | None:
    """Return the encoder that a new model of this profile is trained with. The `fast` profile has none."""
    return _open(DEFAULT_ENCODER) if profile == "accurate" else None


def load_encoder(fingerprint: str) -> Encoder:
    """Return the encoder whose `fingerprint` a stored model recorded, or raise an error if it is gone."""
    encoder = _open(DEFAULT_ENCODER)
    encoder.spec.source.check_fingerprint(fingerprint, encoder.fingerprint)
    return encoder


def save_encoder(folder: str | Path) -> None:
    """Download the encoder into a folder that CLASSMARK_ENCODER can name on a machine without a network."""
    source = DEFAULT_ENCODER.source
    for name, downloaded in zip(source.files, source.paths(None), strict=True):
        target = Path(folder, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(downloaded, target)


def _open(spec: EncoderSpec) -> Encoder:
    return _open_once(spec, spec.source.folder, os.environ.get("CLASSMARK_ENCODER_CACHE"))


_open_once = cache(Encoder)
