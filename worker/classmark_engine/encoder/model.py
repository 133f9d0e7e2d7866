"""The sentence encoder of the `accurate` profile: all-MiniLM-L6-v2 through ONNX Runtime."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from classmark_engine.encoder.cache import EmbeddingCache
from classmark_engine.encoder.pretrained import Pretrained
from classmark_engine.page import Content
from classmark_engine.text.fields import body

SOURCE = Pretrained(
    "sentence encoder",
    "Xenova/all-MiniLM-L6-v2",
    ("onnx/model_quantized.onnx", "tokenizer.json"),
    "CLASSMARK_ENCODER",
    "Use the `fast` profile, which needs none",
)
DIMENSIONS = 384
MAX_TOKENS = 128
MAX_CHARACTERS = 16 * MAX_TOKENS


class Encoder:
    def __init__(self, network: Path, vocabulary: Path, cache_folder: str | None) -> None:
        # Imported late, so that the `fast` profile never pays for them.
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._cache = EmbeddingCache(Path(cache_folder), 2 * DIMENSIONS) if cache_folder else None
        self.fingerprint = xxh3_64_hexdigest(network.read_bytes() + vocabulary.read_bytes(), MAX_TOKENS)

    def embed(self, documents: Sequence[Content]) -> NDArray[np.float32]:
        """One row of unit length a document, whatever else is in the batch."""
        openings = [body(document)[:MAX_CHARACTERS].encode(errors="replace") for document in documents]
        threads = min(len(openings), int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1))
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                rows = list(pool.map(self._recall, openings))
        else:
            rows = list(map(self._recall, openings))
        return np.frombuffer(b"".join(rows), np.float16).reshape(-1, DIMENSIONS).astype(np.float32)

    def _recall(self, opening: bytes) -> bytes:
        if self._cache is None:
            return self._compute(opening)
        key = xxh3_64_intdigest(self.fingerprint.encode() + opening)
        if (row := self._cache.get(key)) is None:
            row = self._compute(opening)
            self._cache.put(key, row)
        return row

    def _compute(self, opening: bytes) -> bytes:
        # Alone, because the network scales its 8-bit activations by the range of the whole batch.
        ids = np.array([self._tokenizer.encode(opening.decode()).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return bytes((mean / np.linalg.norm(mean)).astype(np.float16).data)


def load_encoder(fingerprint: str | None = None) -> Encoder:
    """This process's encoder. A stored model passes the `fingerprint` of the one it was trained with."""
    encoder = _load(SOURCE.folder, os.environ.get("CLASSMARK_ENCODER_CACHE"))
    SOURCE.require(fingerprint, encoder.fingerprint)
    return encoder


def save_encoder(folder: str | Path) -> None:
    """Fill a folder that CLASSMARK_ENCODER can name, for a machine without a network."""
    for name, downloaded in zip(SOURCE.files, SOURCE.paths(None), strict=True):
        target = Path(folder, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(downloaded, target)


@cache
def _load(folder: str | None, cache_folder: str | None) -> Encoder:
    network, vocabulary = SOURCE.paths(folder)
    return Encoder(network, vocabulary, cache_folder)
