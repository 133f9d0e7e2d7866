"""What one batch of articles changed, as it is kept in the log."""

import msgspec

from classmark_engine.text.tokenizer import FEATURE_VERSION

_VERSION = (1, FEATURE_VERSION)


class Story(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A story's whole state, so that only the last record to mention it matters."""

    id: int
    name: str
    size: int
    keys: bytes
    weights: bytes
    meaning: bytes  # the mean embedding, a signed byte a dimension; empty with the `fast` profile


class Original(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An article that was no copy, and that later ones may copy."""

    id: str
    story: int
    sketch: bytes


class Change(msgspec.Struct, array_like=True, frozen=True):
    stories: list[Story]  # the last to be joined comes last
    originals: list[Original]


class _Envelope(msgspec.Struct, array_like=True, frozen=True):
    """The same in every version, so that no upgrade loses the count of ids."""

    version: tuple[int, int]
    time: float
    free_id: int
    change: msgspec.Raw


def encode(time: float, free_id: int, change: Change) -> bytes:
    return msgspec.msgpack.encode(
        _Envelope(_VERSION, time, free_id, msgspec.Raw(msgspec.msgpack.encode(change)))
    )


def decode(record: bytes) -> tuple[float, int, Change]:
    """The change of another version reads as empty, so its stories end."""
    envelope = msgspec.msgpack.decode(record, type=_Envelope)
    readable = envelope.version == _VERSION
    change = msgspec.msgpack.decode(envelope.change, type=Change) if readable else Change([], [])
    return envelope.time, envelope.free_id, change
