"""The table of commands. Each imports what is slow to load only when it runs."""

import gc
import io
import sys

import typer

from classmark.errors import ClassmarkError
from classmark_cli.commands import (
    analyze,
    assign,
    clusters,
    console,
    demo,
    documents,
    evaluate,
    keys,
    methods,
    model_files,
    models,
    results,
    review,
    search,
    service,
    settings,
    train,
)
from classmark_cli.output import terminal

app = typer.Typer(
    help="Sort web pages and articles into categories or clusters.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    demo.demo,
    train.train,
    assign.assign,
    evaluate.evaluate,
    results.results,
    search.search,
    console.console,
    service.up,
    service.status,
    service.run,
    models.projects,
    settings.settings,
    models.models,
    models.trainings,
    models.promote,
    review.review,
    documents.export,
    documents.remove,
    documents.rename,
    clusters.clusters,
    clusters.similar,
    analyze.analyze,
    methods.methods,
):
    app.command()(command)
app.command("import")(model_files.import_model)
app.add_typer(keys.app, name="keys")


def main() -> None:
    """Run the command line. An expected error is printed as one line, without a traceback."""
    gc.set_threshold(50_000)  # imports make many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal can show every script
    try:
        app(prog_name="classmark")
    except (ClassmarkError, OSError) as error:
        sys.exit(f"classmark: {terminal.printable(error)}")
