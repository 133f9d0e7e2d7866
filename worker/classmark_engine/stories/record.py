"""The stored record of what a group of articles changed in the stories.

Fields are stored by position. `classmark.server.erasure` rewrites records, so it changes with this file.
"""

import msgspec

from classmark_engine.text.tokenizer import FEATURE_VERSION

_VERSION = 2  # 1 had no `named_by`


class Story(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A story's whole state, so that only the last record to mention it matters."""

    id: int
    name: str
    size: int
    keys: bytes
    weights: bytes
    embedding: bytes  # the articles' mean, a signed byte a dimension; empty with the `fast` profile
    named_by: str = (
        ""  # the id of the article whose headline the name is, so that erasing it can find the name
    )


class Original(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An article that was no copy, and that later ones may copy."""

    id: str
    story: int
    sketch: bytes


class Change(msgspec.Struct, array_like=True, frozen=True):
    """The stories that were started or joined, and the articles that were no copies."""

    stories: list[Story]  # the last to be joined comes last
    originals: list[Original]


class _Envelope(msgspec.Struct, array_like=True, frozen=True):
    """A record's outer part. It is the same in every version, so that no upgrade loses the count of ids."""

    version: tuple[int, int]  # of the record, and of the tokenizer
    time: float
    free_id: int
    change: msgspec.Raw


def encode(time: float, free_id: int, change: Change) -> bytes:
    """Encode a change, with its time and the next free story id."""
    return msgspec.msgpack.encode(
        _Envelope(
            version=(_VERSION, FEATURE_VERSION),
            time=time,
            free_id=free_id,
            change=msgspec.Raw(msgspec.msgpack.encode(change)),
        )
    )


def decode(record: bytes) -> tuple[float, int, Change]:
    """Return a record's time, next free story id and change. A later version's change reads as empty."""
    envelope = msgspec.msgpack.decode(record, type=_Envelope)
    readable = envelope.version[0] <= _VERSION  # another tokenizer's keywords only match less often
    change = msgspec.msgpack.decode(envelope.change, type=Change) if readable else Change([], [])
    return envelope.time, envelope.free_id, change
