"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Project = Annotated[str, typer.Argument(help="The project's name.", metavar="PROJECT", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
DocumentsOutput = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        dir_okay=False,
        help="Write a .jsonl, .jsonl.gz, .jsonl.zst, .json, .csv, .tsv, .xlsx or .parquet file.",
    ),
]
