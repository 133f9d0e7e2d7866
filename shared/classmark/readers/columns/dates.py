"""Reads a table's date column, whose other values settle whether 01/02/2024 is in January or February."""

import datetime
import pickle
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from classmark.readers.columns.names import NO_VALUE, cell_text
from classmark.readers.records import Record

_ISO_DAY = re.compile(
    r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])(?:T(?:[01]\d|2[0-3])(?::[0-5]\d){2}Z?)?"
)
_DAY_AND_MONTH = re.compile(r"(?<![\d/.:-])(\d\d?)[/.-](\d\d?)[/.-]\d{2,4}")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)|^\d\d?[/-][A-Za-z]{3}[/-]\d\d")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?")  # in seconds, or in milliseconds as pandas writes it
_AMBIGUOUS = "Dates such as 01/02/2024 were left out, as they read two ways. Give --date-order dmy or mdy."
_MIXED = "The date column has both the day first and the month first. Mend it, or give --date-order."
_NO_DATE = "Values in the date column that are not dates were left out."
_EITHER = "either"
_HELD_IN_MEMORY = 4 << 20


def add_dates(records: Iterator[Record], order: str | None) -> Iterator[Record]:
    """Parse each record's date cell into its document's `date`.

    `order` is "dmy" or "mdy". If it is None, it is inferred from the first unambiguous date, such as
    13/02/2024.
    """
    orders: set[str] = set()  # the orders of the unambiguous dates so far
    for record in records:
        cell = _date_cell(record)
        shown = _order_shown(cell) if cell and not order else None
        if shown == _EITHER and not orders:
            yield from _until_settled(record, records, orders)
            continue
        if shown and shown != _EITHER:
            orders.add(shown)
            record.notes += (_MIXED,) if len(orders) > 1 else ()
        yield _with_date(record, cell, order or (min(orders) if len(orders) == 1 else None))


def _until_settled(first: Record, rest: Iterator[Record], orders: set[str]) -> Iterator[Record]:
    """Buffer records until one has an unambiguous date, then yield them with their dates in that order.

    The order is added to `orders`. A large buffer goes to disk.
    """
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as held:
        pickle.dump(first, held)
        count, order = 1, None
        for record in rest:
            pickle.dump(record, held)
            count += 1
            if (shown := _order_shown(_date_cell(record))) and shown != _EITHER:
                orders.add(order := shown)
                break
        held.seek(0)
        for _ in range(count):
            record = pickle.load(held)
            yield _with_date(record, _date_cell(record), order)


def _date_cell(record: Record) -> str:
    if not (record.document and record.row and record.layout and "date" in record.layout.roles):
        return ""
    cell = record.row.get(record.layout.roles["date"][0])
    text = cell_text(cell[0] if isinstance(cell, list) and cell else cell or None).strip()[:64]
    return "" if text in NO_VALUE else text


@lru_cache(4096)
def _order_shown(cell: str) -> str | None:
    """Return "dmy" or "mdy" if a date can only be in that order, or _EITHER if it is ambiguous.

    Return None if the order makes no difference, or the cell is not such a date.
    """
    if numeric := _DAY_AND_MONTH.search(cell):
        first, second = map(int, numeric.groups())
        if first != second and 1 <= min(first, second) <= 12 and max(first, second) <= 31:
            return "dmy" if first > 12 else "mdy" if second > 12 else _EITHER
    return None


def _with_date(record: Record, cell: str, order: str | None) -> Record:
    if cell and record.document:
        if not order and _order_shown(cell) == _EITHER:
            record.notes += (_AMBIGUOUS,)
        elif date := _parse(cell, order):
            record.document["date"] = date
        else:
            record.notes += (_NO_DATE,)
    return record


@lru_cache(4096)
def _parse(cell: str, order: str | None) -> str | None:
    """Return the date in ISO 8601, if the cell is one."""
    if _ISO_DAY.fullmatch(cell):
        return cell
    if unix_time := _UNIX_TIME.fullmatch(cell):
        return f"{datetime.datetime.fromtimestamp(int(unix_time[1]), datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"
    numeric = _DAY_AND_MONTH.search(cell)
    # Without a year the parser would fill in today's, and a bare number is a spreadsheet's serial.
    if len(cell) < 64 and (numeric or _YEAR.search(cell)):
        from dateutil import parser, tz

        with suppress(ValueError, OverflowError):
            date = parser.parse(
                cell,
                default=datetime.datetime(2000, 1, 1),
                dayfirst=bool(numeric) and order == "dmy",
                tzinfos=lambda name, offset: None if offset is None else tz.tzoffset(name, offset),
            )
            return date.isoformat().removesuffix("T00:00:00")
    return None
