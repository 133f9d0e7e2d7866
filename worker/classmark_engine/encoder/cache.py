"""A cache of embeddings in one file of bounded size, which processes share without locks."""

import os
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64_digest

BUCKETS = 1 << 17
BUCKET_BYTES = 4096
CHECKSUM_BYTES = 8


class EmbeddingCache:
    """Maps 64-bit keys to values of a fixed size.

    A key picks a bucket, where each entry is a value and a checksum seeded by its key. So another key's entry
    and a half-written one both read as a miss.
    """

    def __init__(self, folder: Path, value_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = os.open(folder / "embeddings.bin", os.O_RDWR | os.O_CREAT, 0o600)
        self._entry_bytes = CHECKSUM_BYTES + value_bytes

    def get(self, key: int) -> bytes | None:
        """Return the key's value, or None if it is not cached."""
        for entry in self._bucket(key):
            if entry[:CHECKSUM_BYTES] == xxh3_64_digest(entry[CHECKSUM_BYTES:], key):
                return entry[CHECKSUM_BYTES:]
        return None

    def put(self, key: int, value: bytes) -> None:
        """Store a value, evicting another if the key's bucket is full."""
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
