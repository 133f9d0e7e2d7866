"""Embeddings by content, in one file of bounded size that processes share without locks."""

import os
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64_digest

BUCKETS = 1 << 17
BUCKET_BYTES = 4096
SEAL_BYTES = 8


class EmbeddingCache:
    """A key picks a bucket. Each entry there is a value and its checksum, seeded by the key.

    So another key's entry and a half-written one both read as a miss.
    """

    def __init__(self, folder: Path, value_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = os.open(folder / "embeddings.bin", os.O_RDWR | os.O_CREAT, 0o600)
        self._entry_bytes = SEAL_BYTES + value_bytes

    def get(self, key: int) -> bytes | None:
        for entry in self._bucket(key):
            if entry[:SEAL_BYTES] == xxh3_64_digest(entry[SEAL_BYTES:], key):
                return entry[SEAL_BYTES:]
        return None

    def put(self, key: int, value: bytes) -> None:
        bucket = self._bucket(key)
        evicted = key // BUCKETS % len(bucket)
        slot = next((slot for slot, entry in enumerate(bucket) if not any(entry)), evicted)
        offset = key % BUCKETS * BUCKET_BYTES + slot * self._entry_bytes
        with suppress(OSError):  # a full disk should cost time, not answers
            os.pwrite(self._file, xxh3_64_digest(value, key) + value, offset)

    def _bucket(self, key: int) -> list[bytes]:
        data = os.pread(self._file, BUCKET_BYTES, key % BUCKETS * BUCKET_BYTES)
        size = self._entry_bytes
        return [data[start : start + size] for start in range(0, BUCKET_BYTES - size + 1, size)]
