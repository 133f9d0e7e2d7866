"""`classmark search`."""

import itertools
from enum import StrEnum
from typing import Annotated

import typer

from classmark_cli.options import DocumentsOutput, Json, Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected

_SHOWN = 50


class Status(StrEnum):
    OK = "ok"
    UNSURE = "unsure"


def search(
    project: Project,
    words: Annotated[
        list[str] | None,
        typer.Argument(help="Words that must all occur. Quote a phrase.", show_default=False),
    ] = None,
    answer: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="A category with all below it, or a cluster's or theme's name."),
    ] = None,
    story: Annotated[int | None, typer.Option(metavar="ID", help="A story or a cluster.")] = None,
    status: Annotated[Status | None, typer.Option(help="Whether the answer was sure.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="From this date or time, such as 2027-01-02.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Before this date or time.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A value of the metadata; repeatable.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help=f"The most to list. The default is {_SHOWN}, or all with --json or -o."),
    ] = None,
    as_json: Json = False,
    output: DocumentsOutput = None,
) -> None:
    """Find stored documents by their answer, story, status, date, words or metadata."""
    from classmark.writers.documents import answered_output
    from classmark_cli.output import hits
    from classmark_cli.output.output_files import write_documents

    values: dict[str, list[str]] = {}
    for key, sign, value in (given.partition("=") for given in metadata or []):
        if not (key and sign):
            raise typer.BadParameter("Write it as KEY=VALUE, such as source=wire.", param_hint="--metadata")
        values.setdefault(key, []).append(value)
    as_table = not (as_json or output)
    limit = limit or (_SHOWN if as_table else None)
    with connected() as client:
        found = client.documents(
            project,
            search=words,
            answer=answer,
            cluster=story,
            status=status and status.value,
            since=since,
            until=until,
            metadata=values,
            excerpt=as_table,
            limit=min(limit + 1, 1000) if limit else 1000,
        )
        wanted = itertools.islice(found, limit)
        if output:
            write_documents(output, wanted, answered_output())
        elif as_json:
            while some := list(itertools.islice(wanted, 100)):
                terminal.json_lines(some)
        else:
            hits.print_hits(list(wanted))
            if next(found, None):
                terminal.note("There are more. Raise --limit, or save them all with -o FILE.")
