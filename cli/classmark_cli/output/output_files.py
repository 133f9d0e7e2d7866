"""Checks the name of a command's `-o FILE`, and writes stored documents to it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import typer

from classmark.messages.documents import Document
from classmark.writers.files import ENDINGS, Output, ending_of, write_file
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted

D = TypeVar("D", bound=Document)


def check_output(path: Path, inputs: Sequence[str] = ()) -> None:
    """Refuse a file that cannot be written, before any work is done."""
    if not ending_of(path):
        *some, last = ENDINGS
        raise typer.BadParameter(f"Its name must end in {', '.join(some)} or {last}.", param_hint="--output")
    if not path.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {path.parent}.", param_hint="--output")
    if any(path.resolve() == Path(name).resolve() for name in inputs):
        raise typer.BadParameter("It would replace an input. Choose another name.", param_hint="--output")


def write_documents(path: Path, documents: Iterable[D], output: Output[D]) -> None:
    """Write the documents as `output` lays them out, and say how many they were."""
    check_output(path)
    count = write_file(path, documents, output)
    terminal.note(f"{counted(count, 'document')} written to {path}.")
