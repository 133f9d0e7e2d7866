"""The two forms of network that turn a text into a vector, both run by ONNX Runtime.

Each takes one text at a time, because it scales its 8-bit activations by the range of its whole input: in a
batch, a text's vector would depend on its neighbours.
"""

from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec
import numpy as np

from classmark_engine.arrays import Floats

NETWORK, TOKENIZER, TOKEN_TABLE, SETTINGS = "network.onnx", "tokenizer.json", "tokens.npy", "settings.json"


class Network(Protocol):
    """Turns one text into a vector of `dimensions` numbers, from its first `max_tokens` tokens."""

    dimensions: int
    max_tokens: int

    def __call__(self, text: str) -> Floats: ...


class NetworkSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How a converted network reads a text and pools its hidden states."""

    max_tokens: int
    lowercase: bool
    pooling: Literal["mean", "cls"]


class ExportedNetwork:
    """A network that its publisher exported to ONNX: the English encoder."""

    dimensions, max_tokens = 384, 128

    def __init__(self, network: Path, tokenizer: Path) -> None:
        self._session, self._tokenizer = _open_session(network), _open_tokenizer(tokenizer, self.max_tokens)

    def __call__(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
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
        self._tokenizer = _open_tokenizer(folder / TOKENIZER, self.max_tokens)

    def __call__(self, text: str) -> Floats:
        ids = self._tokenizer.encode(text.lower() if self._settings.lowercase else text).ids
        inputs = {"tokens": self._table[ids][None].astype(np.float32), "positions": np.arange(len(ids))[None]}
        states = self._session.run(None, inputs)[0][0]
        return np.asarray(states[0] if self._settings.pooling == "cls" else states.mean(axis=0))


# The libraries are imported late, so that the `fast` profile never pays for them.


def _open_session(network: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


def _open_tokenizer(file: Path, max_tokens: int) -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(file)
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_tokens)
    return tokenizer.compile()
