"""`classmark assign`: sends documents through jobs, and prints or writes their results."""

import enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from classmark_cli.inputs.read_options import with_read_options
from classmark_cli.options import Json, Project
from classmark_cli.output import terminal
from classmark_cli.output.counting import counted
from classmark_cli.service.connection import connected

if TYPE_CHECKING:
    from collections.abc import Callable

    from classmark.client.streaming import RecordResults
    from classmark.readers import ReadOptions

Version = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Use this version, not the serving one.")
]


class Include(enum.StrEnum):
    """What `--include` can add to a result."""

    text = enum.auto()
    explanation = enum.auto()
    similar = enum.auto()
    language = enum.auto()


@with_read_options(labelled=False)
def assign(
    reading: "ReadOptions",
    project: Project,
    sources: Annotated[
        list[str],
        typer.Argument(metavar="FILE|URL|-", help="Files, folders, URLs, or - for standard input."),
    ],
    as_json: Json = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            dir_okay=False,
            help="Write rows with results (.csv, .tsv, .xlsx, .parquet) or results (.jsonl, .jsonl.gz).",
        ),
    ] = None,
    include: Annotated[
        list[Include] | None, typer.Option(help="Add this to each result; repeatable.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, max=100, metavar="N", help="Give the scores of the N best categories."),
    ] = None,
    feature_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--feature-column",
            metavar="NAME",
            help="A column to send as metadata; repeatable. By default, those that the model reads.",
        ),
    ] = None,
    model: Version = None,
    no_collect: Annotated[
        bool, typer.Option("--no-collect", help="Keep these documents out of the project.")
    ] = False,
    restart: Annotated[bool, typer.Option("--restart", help="Do not resume an interrupted run.")] = False,
) -> None:
    """Sort documents with a project's model. The project `general` needs no training."""
    import collections
    import contextlib
    import sys

    from classmark.writers.files import open_output
    from classmark.writers.results import result_output
    from classmark_cli.inputs.resuming import open_checkpoint
    from classmark_cli.inputs.sources import Inputs, Problems
    from classmark_cli.output.output_files import check_output
    from classmark_cli.output.progress import progress
    from classmark_cli.output.result_listing import ResultListing
    from classmark_cli.projects import require

    if output:
        check_output(output, sources)
    inputs, problems, statuses = Inputs(sources, reading), Problems(), collections.Counter[str]()
    options: dict[str, Any] = {"model": model, "include": include or [], "collect": not no_collect}
    options |= {"top": top} if top else {}
    listed = not (as_json or output)
    on_screen = sys.stdout.isatty() and (as_json or listed)

    with contextlib.ExitStack() as stack:
        command = project, [Path(source).absolute() for source in sources], options
        checkpoint = stack.enter_context(open_checkpoint(command, restart=restart))
        writers: list[Callable[[RecordResults], object]] = []
        if output:
            writers.append(stack.enter_context(open_output(output, result_output(all_scores=bool(top)))))
        if as_json:
            writers.append(lambda answered: terminal.json_lines(result for _, result in answered))
        elif listed:
            writers.append(ResultListing(all_scores=bool(top)).write)
        client = stack.enter_context(connected(for_jobs=True))
        known = require(client, project)
        inputs.choose_feature_columns(feature_columns, known.metadata_keys if known else ())
        advance = stack.enter_context(progress("Assigning", shown=not on_screen))
        for answered in client.stream(project, inputs, checkpoint=checkpoint, **options):
            for write in writers:
                write(answered)
            for record, result in answered:
                statuses[result.status] += 1
                if result.error and not listed:
                    problems.add(record.place, result.error.message)
            advance(len(answered))
    tally = f"{statuses['ok']:,} ok, {statuses['unsure']:,} unsure, {counted(statuses['error'], 'error')}"
    terminal.note(
        f"{counted(statuses.total(), 'document')}: {tally}." + (f" Written to {output}." if output else "")
    )
