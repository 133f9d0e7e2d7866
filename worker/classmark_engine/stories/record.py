"""The stored record of what a group of articles changed in the stories.

Fields are stored by position. `classmark.server.erasure` rewrites records, so it changes with this file.
"""

import msgspec

from classmark_engine.text.tokenizer import FEATURE_VERSION

_VERSION = 2  # 1 had no `encoder`, and no field of a story after `embedding`


class Story(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A story's whole state, so that only the last record to mention it matters."""

    id: int
    name: str
    size: int  # its articles, less the copies
    keys: bytes
    weights: bytes
    embedding: bytes  # the articles' mean, a signed byte a dimension; empty with the `fast` profile
    named_by: str = ""  # the id of the article whose headline the name is, so that an erasure can find it
    articles: int = 0  # with the copies
    span: tuple[float, float] = (0.0, 0.0)  # the times of its earliest and latest articles
    language: str | None = None  # of its first article, if the encoder knows several
    merged: tuple[int, ...] = ()  # the ids of stories that have become part of it
    cohesion: float = 1.0  # the norm of the mean of its articles' keywords, each at unit length


class Original(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A recent article and its story, kept so that later copies of it can be recognized."""

    id: str
    story: int
    sketch: bytes  # empty for a copy, of which only the id is remembered


class Change(msgspec.Struct, array_like=True, frozen=True):
    """What one group of articles changed: the stories that they started or joined, and an entry for each."""

    stories: list[Story]  # the last to be joined comes last
    originals: list[Original]
    encoder: str | None = None  # which one made the embeddings; empty if there are none, None in version 1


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
    change = msgspec.msgpack.decode(envelope.change, type=Change) if readable else Change([], [], "")
    return (
        envelope.time,
        envelope.free_id,
        _from_version_1(change, envelope.time) if change.encoder is None else change,
    )


def _from_version_1(change: Change, time: float) -> Change:
    """Fill in what version 1 lacks. It dated articles by arrival, and had only the English encoder."""
    stories = [
        msgspec.structs.replace(story, articles=story.size, span=(time, time)) for story in change.stories
    ]
    return Change(stories, change.originals, "english" if any(story.embedding for story in stories) else "")
