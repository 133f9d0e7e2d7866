"""Prints lines, tables and JSON. Users' text is never read as markup or as a terminal escape."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def printable(text: object) -> str:
    """Replace control characters and changes of text direction with spaces."""
    return _CONTROLS.sub(" ", str(text))


def line(text: str) -> None:
    """Print a line of data on standard output."""
    print(printable(text))


def note(text: str) -> None:
    """Print a remark on standard error."""
    print(printable(text), file=sys.stderr)


def json_lines(messages: Iterable[object]) -> None:
    """Print each message as one line of JSON on standard output."""
    import msgspec

    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(messages))
    sys.stdout.buffer.flush()


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on standard output. None is an empty cell."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(
        *(Column(Text(printable(name)), overflow="fold") for name in columns), box=None, pad_edge=False
    )
    for row in rows:
        drawn.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as captured:
        console.print(drawn)
    print("\n".join(text.rstrip() for text in captured.get().splitlines()))
