"""`classmark results`: the result stream on standard output."""

from typing import Annotated

import typer

from classmark_cli.options import Project
from classmark_cli.output import terminal
from classmark_cli.service.connection import connected


def results(
    project: Project,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep waiting for new results.")] = False,
    group: Annotated[
        str | None, typer.Option(help="Read as this consumer group: each result once, across runs.")
    ] = None,
) -> None:
    """Print the result stream, one JSON result a line."""
    with connected() as client:
        for page in client.consume(project, group=group, follow=follow):
            terminal.json_lines(page)
