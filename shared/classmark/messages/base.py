"""The bases and field types that all messages share."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Raw, Struct

from classmark import limits


def matching(pattern: str, form: str) -> Meta:
    """Return a constraint that a whole string matches `pattern`. `form` describes it in error messages."""
    return Meta(pattern=rf"^{pattern}(?!\n)$", extra={"form": form})


PROJECT_NAME = r"[a-z0-9][a-z0-9_-]{0,62}"
ProjectName = Annotated[
    str, matching(PROJECT_NAME, "up to 63 of a-z, 0-9, - and _, starting with a letter or digit")
]
Label = Annotated[str, Meta(pattern=r"\S", max_length=limits.LABEL_CHARACTERS)]
Name = Annotated[str, Meta(max_length=40, description="A name that `classmark methods` lists.")]
Names = Annotated[list[Name], Meta(max_length=30)]
Number = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Seconds = Annotated[float, Meta(ge=1, le=1e10, extra={"form": "a number of seconds, from 1 to 10 billion"})]
PageSize = Annotated[int, Meta(ge=1, le=limits.REQUEST_DOCUMENTS)]
# Each document is validated on its own, so any JSON value passes here.
AnyDocument = Annotated[
    Raw, Meta(extra_json_schema={"anyOf": [{"$ref": "#/components/schemas/Document"}, {}]})
]
Wait = Annotated[
    float, Meta(ge=0, le=1e6, description=f"Seconds to wait; at most {limits.WAIT_SECONDS} count.")
]


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    """A message to the service. An unknown field is refused, so that a typing mistake is never ignored."""


class Reply(Struct, frozen=True):
    """A message from the service. Unknown fields are ignored, so that an older client can read it."""


class Problem(Reply, frozen=True, omit_defaults=True):
    """An error, as RFC 9457 lays it out."""

    status: int
    title: str
    code: str
    detail: str
    field: Annotated[str, Meta(description="The part of the request that is wrong.")] | None = None


class Deleted(Reply, frozen=True):
    """How many things were deleted."""

    deleted: int


class WaitQuery(Request, frozen=True):
    """The query of a route that can wait for its work to end."""

    wait: Wait = 0


def utc_datetime(timestamp: float) -> datetime:
    """Convert a Unix timestamp to a UTC time in whole seconds."""
    return datetime.fromtimestamp(int(timestamp), UTC)


def sorted_names(names: str | list[str] | None) -> list[str]:
    """Return one name, several or none as a sorted list without repeats."""
    return [names] if isinstance(names, str) else sorted(set(names or []))
