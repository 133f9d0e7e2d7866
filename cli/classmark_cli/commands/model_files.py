"""The commands that export a model version as one file, and import such a file."""

from pathlib import Path
from typing import Annotated

import typer

from classmark_cli.options import Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected


def export_model(project: str, version: int, output: Path | None, *, filtered: bool) -> None:
    """Write a model version to a file, for `classmark export --model`."""
    if output is None or filtered:
        raise typer.BadParameter("--model needs -o FILE, and takes neither --labelled nor --labelled-by.")
    if not output.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {output.parent}.")
    with connected() as client:
        client.export_model(project, version, output)
    terminal.line(f"Wrote version {version} of {project} to {output}.")


def import_model(
    project: Project,
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file that `export --model` wrote.")
    ],
) -> None:
    """Make a model file a new version of a project. It serves at once only if no other version can."""
    from classmark import limits

    if file.stat().st_size > limits.MODEL_FILE_BYTES:
        raise typer.BadParameter(f"A model file holds at most {limits.MODEL_FILE_BYTES >> 20:,} MiB.")
    with connected() as client:
        model = client.import_model(project, file)
    if model.serving:
        terminal.line(f"{project} now serves version {model.version}, from {file}.")
    else:
        terminal.line(f"{file} is version {model.version} of {project}.")
        terminal.line(f"To serve it, run `classmark promote {project} {model.version}`.")
