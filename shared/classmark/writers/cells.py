"""The table that the file writers take, and the text of its cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from classmark.messages.validation import encode
from classmark.readers import cell_text


@dataclass(frozen=True)
class Table:
    """The names of the columns, and the rows, whose cells have any type."""

    columns: list[str]
    rows: Callable[[], Iterator[list[Any]]]  # each call starts from the first


def value_cell(value: object) -> str:
    """Return any value as a cell: a list or an object as JSON, which the readers decode again."""
    return encode(value).decode() if isinstance(value, list | dict) else cell_text(value)
