"""A row's cells as the fields of a document."""

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from classmark.readers.columns.names import PLURAL_LABELS, plain
from classmark.readers.columns.roles import CONTENT
from classmark.readers.records import Layout, ReadOptions, Record, bad_record

_ISO_DAY = re.compile(
    r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])(?:T(?:[01]\d|2[0-3])(?::[0-5]\d){2}Z?)?"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d/.:-])(\d\d?)[/.-](\d\d?)[/.-]\d{2,4}")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)|^\d\d?[/-][A-Za-z]{3}[/-]\d\d")
_MARKUP = re.compile(
    r"<(?:!doctype|!--|html|head|body|main|article|section|div|span|table|ul|figure|p|h[1-6])[\s>]", re.I
)
_LIST = re.compile(r"""\[(?:\s*["'].*|[^][]*)]""", re.S)
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_NO_VALUE = {"NULL", "\\N", "NaN", "#N/A"}  # as databases, pandas and Excel write it
_AMBIGUOUS = "Dates such as 01/02/2024 were left out, as they read two ways. Give --date-order dmy or mdy."
_NO_DATE = "Values in the date column that are not dates were left out."


def row_record(place: str, row: Mapping[str, Any], layout: Layout, options: ReadOptions) -> Record:
    record = Record(place, row=row, layout=layout)
    document: dict[str, Any] = {}
    for role, columns in layout.roles.items():
        cells = [cell for column in columns if (cell := row.get(column)) is not None and cell != ""]
        if not cells:
            continue
        values = [value for cell in cells for value in _values(cell)]
        if role == "metadata":
            document[role] = cells[0]
        elif any(isinstance(value, list | dict) for value in values):
            record.problem = bad_record(place, f"has an object or a list of lists in {columns[0]}.").problem
            return record
        elif role == "labels" and isinstance(cells[0], list):
            document[role] = values
        elif not (text := (whole := "\n\n".join(map(cell_text, values))).strip()) or text in _NO_VALUE:
            continue
        elif role in ("text", "html"):
            # A CMS exports markup as "content". Unstripped, so that our own export reads back the same.
            document["html" if columns[0] != "text" and _MARKUP.match(text) else role] = whole
        elif role == "labels":
            document[role] = [
                label
                for value in values
                for label in _labels(cell_text(value).strip(), columns[0], options.label_separator)
            ]
        elif role == "date":
            date, record.notes = _date(text[:64], options.date_order)
            document |= {role: date} if date else {}
        else:
            document[role] = text
    if any(field in document for field in CONTENT) or _relabels(document, row, layout):
        record.document = document
    else:
        record.problem = bad_record(place, "has no text.").problem
    return record


def _values(cell: Any) -> list[Any]:
    """Scrapers give a text as a list of its pieces, and APIs a label as an object with a name."""
    pieces = cell if isinstance(cell, list) else [cell]
    return [piece.get("name", piece) if isinstance(piece, dict) else piece for piece in pieces]


def _relabels(document: Mapping[str, Any], row: Mapping[str, Any], layout: Layout) -> bool:
    """Whether the row labels a stored document. One with an empty text cell has lost its text instead."""
    has_content_cell = any(column in row for role in CONTENT for column in layout.roles.get(role, ()))
    return document.keys() >= {"id", "labels"} and not has_content_cell


def cell_text(cell: object) -> str:
    """A cell as its spreadsheet shows it: 12, not 12.0."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")  # pandas writes NaN for an empty cell
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return "" if cell is None else str(cell)


def _labels(cell: str, column: str, separator: str | None) -> list[str]:
    """A comma may be part of a name ("Arts, Culture"), so a cell is split only on some sign of a list."""
    if separator:
        parts = cell.split(separator)
    elif _LIST.fullmatch(cell):
        parts = [quoted for _, quoted in _QUOTED.findall(cell)] or cell[1:-1].split(",")
    elif plain(column) in PLURAL_LABELS:
        parts = re.split("[;|\n]" if re.search("[;|\n]", cell) else ",", cell)
    else:
        parts = [cell]
    return [label for part in parts if (label := part.strip())]


@lru_cache(4096)
def _date(cell: str, order: str | None) -> tuple[str | None, tuple[str, ...]]:
    """The date in ISO 8601, or a note on why there is none."""
    if _ISO_DAY.fullmatch(cell):
        return cell, ()
    numeric = _DAY_AND_MONTH.search(cell)
    if numeric and not order:
        first, second = map(int, numeric.groups())
        if first != second and max(first, second) <= 12:
            return None, (_AMBIGUOUS,)
    # Without a year the parser would fill in today's, and a bare number is a serial or an epoch.
    if len(cell) < 64 and (numeric or _YEAR.search(cell)):
        from dateutil import parser, tz

        with suppress(ValueError, OverflowError):
            date = parser.parse(
                cell,
                default=datetime.datetime(2000, 1, 1),
                dayfirst=bool(numeric) and order == "dmy",
                tzinfos=lambda name, offset: None if offset is None else tz.tzoffset(name, offset),
            )
            return date.isoformat().removesuffix("T00:00:00"), ()
    return None, (_NO_DATE,)
