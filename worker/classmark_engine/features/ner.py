"""Named entity recognition (NER) for English, with dslim/bert-base-NER."""

import hashlib
import json
import os
import re
from functools import cache, lru_cache
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from xxhash import xxh3_64_intdigest

from classmark_engine.encoder.cache import EmbeddingCache
from classmark_engine.encoder.pretrained import Pretrained
from classmark_engine.features.bert import TokenClassifier

SOURCE = Pretrained(
    description="entity recognizer",
    repository="dslim/bert-base-NER",
    revision="d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    files=("config.json", "vocab.txt", "model.safetensors"),
    folder_variable="CLASSMARK_ENTITIES",
    alternative="Leave `entities` out of `features`",
)
MAX_TOKENS = 128

_MAX_CHARACTERS = 8 * MAX_TOKENS
_KINDS = ("PER", "LOC", "ORG")
_MEMORY_CACHE_SIZE = 20_000  # texts, in memory


class Recognizer:
    """Finds the names of people, places and organisations in a text."""

    def __init__(self, files: list[Path], cache_folder: str | None) -> None:
        settings, vocabulary, weights = json.loads(files[0].read_bytes()), files[1], files[2]
        tokenizer = Tokenizer(models.WordPiece(vocabulary))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._tokenizer, self._pieces = tokenizer.compile(), vocabulary.read_text("utf-8").split("\n")
        self._first, self._last = self._pieces.index("[CLS]"), self._pieces.index("[SEP]")
        self._tags = {int(number): tag for number, tag in settings["id2label"].items()}
        self._network = TokenClassifier(
            weights, settings["num_hidden_layers"], settings["num_attention_heads"]
        )
        self._cache = EmbeddingCache(Path(cache_folder, "entities"), MAX_TOKENS) if cache_folder else None
        self._cached_tags = lru_cache(_MEMORY_CACHE_SIZE)(self._tag)
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()

    def entities(self, text: str) -> list[str]:
        """Return the names in the text's first `MAX_TOKENS` word pieces, in order."""
        opening = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        ids = self._tokenizer.encode(opening).ids[:MAX_TOKENS]
        names: list[str] = []
        current = ""
        for piece, number in zip(
            (self._pieces[id_] for id_ in ids), self._cached_tags(opening), strict=False
        ):
            place, _, kind = self._tags[number].partition("-")
            if piece.startswith("##"):  # a word has the tag of its first piece
                place, kind, piece = "I", current, piece[2:]
            elif (place, kind) == ("I", current):
                piece = f" {piece}"
            if kind in _KINDS:
                names.append(names.pop() + piece if (place, kind) == ("I", current) else piece)
            current = kind
        return [re.sub(r" ([-']) ", r"\1", name) for name in names if "[UNK]" not in name]

    def _tag(self, opening: str) -> bytes:
        """Return a tag's number for each word piece, padded to `MAX_TOKENS`."""
        key = xxh3_64_intdigest((self.fingerprint + opening).encode())
        if self._cache and (known := self._cache.get(key)):
            return known
        ids = [self._first, *self._tokenizer.encode(opening).ids[:MAX_TOKENS], self._last]
        tags = bytes(self._network.classify(ids)[1:-1]).ljust(MAX_TOKENS, b"\0")
        if self._cache:
            self._cache.put(key, tags)
        return tags


def load_recognizer(fingerprint: str | None = None) -> Recognizer:
    """Return this process's recognizer, checked against the `fingerprint` that a stored model recorded."""
    recognizer = _load(SOURCE.folder, os.environ.get("CLASSMARK_ENCODER_CACHE"))
    SOURCE.check_fingerprint(fingerprint, recognizer.fingerprint)
    return recognizer


@cache
def _load(folder: str | None, cache_folder: str | None) -> Recognizer:
    return Recognizer(SOURCE.paths(folder), cache_folder)
