"""The query parameters of requests whose body is a file."""

from typing import Annotated, Literal

from msgspec import Meta

from classmark.messages.base import Number, Request, Wait
from classmark.messages.jobs import DEFAULT_TOP, Extra, Top

OnIdClash = Literal["refuse", "keep", "replace"]
_NAME_CHARACTERS = 200


class FileQuery(Request, frozen=True):
    """How to read an uploaded file, where it cannot be told from the file."""

    text_column: list[str] = []
    label_column: list[str] = []
    feature_column: Annotated[list[str], Meta(description="A column to put into the `metadata`.")] = []
    label_separator: Annotated[str, Meta(min_length=1)] | None = None
    labelled: Annotated[bool, Meta(description="False reads no label column.")] = True
    header: bool = True
    header_row: Annotated[Number, Meta(description="The row that names the columns, from 1.")] | None = None
    delimiter: Annotated[str, Meta(description="The character between columns, or `tab`.")] | None = None
    id_column: Annotated[str, Meta(description="A blank name reads no ids.")] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    sheet: str | None = None
    format: str | None = None
    encoding: str | None = None


class AddQuery(FileQuery, frozen=True):
    """How added documents relate to stored ones, and how to read a body that is a file."""

    on_id_clash: (
        Annotated[
            OnIdClash,
            Meta(
                description="`refuse` stores nothing if most known ids bring unrelated texts, and is the "
                "default for an uploaded file. `keep` gives a new id to each document whose id stands for "
                "other content. `replace` overwrites, and is the default for JSON."
            ),
        ]
        | None
    ) = None
    prefer_added: Annotated[
        bool, Meta(description="Labels by id go to the added document, even if a job has reused its id.")
    ] = False
    file_name: Annotated[str, Meta(description="For the list of batches. An upload has its own.")] | None = (
        None
    )
    dry_run: Annotated[bool, Meta(description="Say what would happen, and store nothing.")] = False
    seen_batch: Annotated[
        list[str],
        Meta(
            description="The `batch` that the documents had when you read them, or `none`. Labels that "
            "someone has given since are then not replaced, and the error is `disagreement`."
        ),
    ] = []


class JobQuery(FileQuery, frozen=True):
    """The job's options are here too, for a body that is a file."""

    wait: Wait = 0
    model: Number | None = None
    include: list[Extra] = []
    collect: bool = True
    publish: bool = True
    top: Top = DEFAULT_TOP


def printable_name(file_name: str) -> str:
    """Return a file's name as it can be stored and shown: of bounded length, with no control characters."""
    return "".join(filter(str.isprintable, file_name[:_NAME_CHARACTERS]))
