"""The options that say how to read a file, shared by every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer


def _declaration(
    text_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--text-column", metavar="NAME", help="The column with the text; repeat to join several."
        ),
    ] = None,
    label_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--label-column",
            metavar="NAME",
            help="The column with the labels. Repeat for 0/1 columns, or for the levels of a path.",
        ),
    ] = None,
    label_separator: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What stands between several labels in one cell.")
    ] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="Columns have no names; call them 1, 2, 3.")
    ] = False,
    header_row: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The row that names the columns.")
    ] = None,
    delimiter: Annotated[
        str | None, typer.Option(metavar="CHARACTER", help="What stands between columns, such as ; or tab.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column with the ids; '' for none.")
    ] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2024.")] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Read only this sheet of a workbook.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as csv, json or html; `lines` is one text a line."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as utf-8 or cp1252.")] = None,
) -> None:
    """Declare the file-reading options for Typer. Only the signature is used, by `with_read_options`."""


def with_read_options(*, labelled: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that adds the file-reading options to a command.

    The command receives them as one `ReadOptions`, in its first parameter. The `--label-*` options are added
    only if `labelled`.
    """
    options = {
        name: parameter
        for name, parameter in inspect.signature(_declaration).parameters.items()
        if labelled or not name.startswith("label")
    }

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            from classmark.readers import ReadOptions

            given = {name: value for name in options if (value := arguments.pop(name)) is not None}
            command(ReadOptions(labelled=labelled, header=not given.pop("no_header"), **given), **arguments)

        parameters = [*list(inspect.signature(command).parameters.values())[1:], *options.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return extend
