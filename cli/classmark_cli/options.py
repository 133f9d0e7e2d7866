"""Arguments and options that several commands share."""

from typing import Annotated

import typer

Project = Annotated[str, typer.Argument(help="The project's name.", metavar="PROJECT", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
