"""Turns a text into an encoder's token ids.

The libraries are imported late, so that the `fast` profile never pays for them.
"""

import base64
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

Tokenize = Callable[[str], list[int]]

_TOKENIZER, _SENTENCEPIECE = "tokenizer.json", "sentencepiece.model"
_PROBE = "Ｔhe  striker scored\ntwice: Straße, 前锋进了两球, กองหน้า 𐀀."


def open_tokenizer(file: Path, max_tokens: int) -> Tokenize:
    """Open a Hugging Face `tokenizer.json`."""
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(file)
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_tokens)
    compiled = tokenizer.compile()
    return lambda text: compiled.encode(text).ids


def open_converted_tokenizer(folder: Path, max_tokens: int) -> Tokenize:
    """Open the tokenizer that `convert_tokenizer` wrote into a folder."""
    if (folder / _TOKENIZER).exists():
        return open_tokenizer(folder / _TOKENIZER, max_tokens)
    return _open_sentencepiece((folder / _SENTENCEPIECE).read_bytes(), max_tokens)


def convert_tokenizer(file: Path, folder: Path) -> None:
    """Write a `tokenizer.json` into a folder, as a SentencePiece model if that gives the same ids.

    For a multilingual vocabulary, SentencePiece takes far less of each worker's memory.
    """
    expected = open_tokenizer(file, len(_PROBE) * 4)(_PROBE)
    model = _as_sentencepiece(msgspec.json.decode(file.read_bytes()))
    if model and _open_sentencepiece(model, len(_PROBE) * 4)(_PROBE) == expected:
        (folder / _SENTENCEPIECE).write_bytes(model)
    else:
        shutil.copyfile(file, folder / _TOKENIZER)


def _open_sentencepiece(model: bytes, max_tokens: int) -> Tokenize:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_proto=model)
    first, last = processor.bos_id(), processor.eos_id()
    return lambda text: [first, *processor.encode(text)[: max_tokens - 2], last]


def _as_sentencepiece(tokenizer: dict[str, Any]) -> bytes | None:
    """Return the SentencePiece model that a `tokenizer.json` was made from, or None if it has none."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

    normalizer = tokenizer.get("normalizer") or {}
    steps = [step for step in normalizer.get("normalizers", [normalizer]) if "precompiled_charsmap" in step]
    if tokenizer["model"].get("type") != "Unigram" or not steps:
        return None
    model, kinds = ModelProto(), ModelProto.SentencePiece
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(steps[0]["precompiled_charsmap"])
    special = {token["id"]: kinds.CONTROL for token in tokenizer["added_tokens"] if token["special"]}
    special[tokenizer["model"]["unk_id"]] = kinds.UNKNOWN
    for number, (piece, score) in enumerate(tokenizer["model"]["vocab"]):
        model.pieces.add(piece=piece, score=score, type=special.get(number, kinds.NORMAL))
    return bytes(model.SerializeToString())
