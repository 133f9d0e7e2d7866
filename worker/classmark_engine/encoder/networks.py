"""The two forms of network that turn a text into a vector, both run by ONNX Runtime.

Each takes one text at a time, because it scales its 8-bit activations by the range of its whole input: in a
batch, a text's vector would depend on its neighbours.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec
import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.encoder.tokenization import open_converted_tokenizer, open_tokenizer

NETWORK, TOKEN_TABLE, SETTINGS = "network.onnx", "tokens.npy", "settings.json"


class Network(Protocol):
    """Turns one text into a vector of `dimensions` numbers, from its first `max_tokens` tokens."""

    dimensions: int
    max_tokens: int
    languages: Sequence[str]

    def __call__(self, text: str) -> Floats: ...


class NetworkSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How a converted network reads a text and pools its hidden states."""

    max_tokens: int
    lowercase: bool
    pooling: Literal["mean", "cls"]
    languages: list[str] = []


class ExportedNetwork:
    """A network that its publisher exported to ONNX: the English encoder."""

    dimensions, max_tokens = 384, 128
    languages: Sequence[str] = ("en",)

    def __init__(self, network: Path, tokenizer: Path) -> None:
        self._session, self._tokenize = _open_session(network), open_tokenizer(tokenizer, self.max_tokens)

    def __call__(self, text: str) -> Floats:
        ids = np.array([self._tokenize(text)], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0][0].mean(axis=0))


class ConvertedNetwork:
    """A network in a folder that `conversion.convert` wrote.

    Its table of token vectors, which is most of a multilingual model, is memory-mapped. A machine's workers
    therefore share it, and only the rows of the tokens that they meet are ever read.
    """

    def __init__(self, folder: Path) -> None:
        self._settings = msgspec.json.decode((folder / SETTINGS).read_bytes(), type=NetworkSettings)
        self._table = np.load(folder / TOKEN_TABLE, mmap_mode="r")
        self.dimensions, self.max_tokens = self._table.shape[1], self._settings.max_tokens
        self._session = _open_session(folder / NETWORK)
        self._tokenize = open_converted_tokenizer(folder, self.max_tokens)
        self.languages: Sequence[str] = self._settings.languages

    def __call__(self, text: str) -> Floats:
        ids = self._tokenize(text.lower() if self._settings.lowercase else text) or [0]  # it needs one token
        inputs = {"tokens": self._table[ids][None].astype(np.float32), "positions": np.arange(len(ids))[None]}
        states = self._session.run(None, inputs)[0][0]
        return np.asarray(states[0] if self._settings.pooling == "cls" else states.mean(axis=0))


def _open_session(network: Path) -> Any:
    import onnxruntime  # late, so that the `fast` profile never pays for it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
