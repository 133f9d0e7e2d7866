"""Writes stored documents to a file that `train` reads back."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from classmark.messages.documents import Document
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted
from classmark_cli.output.output_files import Output, check_output, open_output, value_cell

D = TypeVar("D", bound=Document)
_ALWAYS = ("id", "text", "labels")


def write_documents(path: Path, documents: Iterable[Document]) -> None:
    """Write the documents, with a column for each field that some document has."""
    write_items(path, documents, Output[Document](lambda document: document, _cells, _order_columns))


def write_items(path: Path, documents: Iterable[D], output: Output[D]) -> None:
    """Write the documents as `output` lays them out, and say how many they were."""
    check_output(path)
    count, remaining = 0, iter(documents)
    with open_output(path, output) as add:
        while some := list(itertools.islice(remaining, 100)):
            add(some)
            count += len(some)
    terminal.note(f"{counted(count, 'document')} written to {path}.")


def _cells(document: Document) -> dict[str, str]:
    return {name: value_cell(value) for name, value in msgspec.to_builtins(document).items()}


def _order_columns(seen: list[str]) -> list[str]:
    fields = [name for name in Document.__struct_fields__ if name in seen or name in _ALWAYS]
    return list(dict.fromkeys([*fields, *seen]))
