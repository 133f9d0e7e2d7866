"""Printing for people and for programs. Users' text is never markup or a terminal escape."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def printable(text: object) -> str:
    return _CONTROLS.sub(" ", str(text))


def line(text: str) -> None:
    print(printable(text))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def json_lines(messages: Iterable[object]) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(messages))
    sys.stdout.buffer.flush()


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """None is an empty cell."""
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
