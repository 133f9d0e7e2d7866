"""The query parameters of requests whose body is a file."""

from typing import Annotated, Literal

from msgspec import Meta

from classmark.messages.base import Number, Request, Wait
from classmark.messages.jobs import Extra


class FileQuery(Request, frozen=True):
    """How to read an uploaded file, where it cannot be told from the file."""

    text_column: list[str] = []
    label_column: str | None = None
    label_separator: Annotated[str, Meta(min_length=1)] | None = None
    labelled: Annotated[bool, Meta(description="False reads no label column.")] = True
    header: bool = True
    date_order: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    format: str | None = None
    encoding: str | None = None


class JobQuery(FileQuery, frozen=True):
    """The job's options are here too, for a body that is a file."""

    wait: Wait = 0
    model: Number | None = None
    include: list[Extra] = []
    collect: bool = True
    publish: bool = True
