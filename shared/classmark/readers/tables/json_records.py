"""JSON and JSON Lines, read as a table whose columns are the objects' keys."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from classmark.readers.columns.cells import row_record
from classmark.readers.columns.grid import SAMPLE_ROWS
from classmark.readers.columns.names import ROLE_OF, plain
from classmark.readers.columns.roles import find_layout
from classmark.readers.records import Layout, Record, bad_record
from classmark.readers.source import Source
from classmark.readers.tables.json_values import Item, json_values
from classmark.readers.tables.lines import line_document

_LONGEST_PATH = 100


class _Object(dict[str, Any]):
    """A row in which `page.text` names a field of the object `page`."""

    def get(self, column: str, default: Any = None) -> Any:
        if column in self:
            return self[column]
        value: Any = self
        for key in column.split("."):
            value = dict.get(value, key, default) if isinstance(value, dict) else default
        return value


def read(source: Source) -> Iterator[Record]:
    items = json_values(source)
    top = list(islice(items, SAMPLE_ROWS))
    if len(top) == 1:
        top = _unwrapped(source.name, top[0])
    sample = [
        _Object(item[1])
        for item in top[:SAMPLE_ROWS]
        if isinstance(item, tuple) and isinstance(item[1], dict)
    ]
    keys = {key for row in sample for key in row}
    layout = _layout(source, sample) if keys else None

    for item in chain(top, items):
        if isinstance(item, Record):
            item.layout = layout
            yield item
            continue
        place, value = item
        if isinstance(value, str) and value.strip():
            yield Record(place, line_document(value))
        elif not (isinstance(value, dict) and value):
            yield bad_record(place, 'is not an object such as {"text": "..."}.')
        else:
            # A field such as "labels" may first appear far down the file.
            if layout is None or any(key not in keys and plain(key) in ROLE_OF for key in value):
                keys.update(value)
                sample.append(_Object(value))
                layout = _layout(source, sample)
            yield row_record(place, _Object(value), layout, source.options)


def _layout(source: Source, sample: list[_Object]) -> Layout:
    columns = dict.fromkeys(path for row in sample for path in _paths(row))
    # What is inside `metadata` is passed on unread, unless an option names it.
    given = (*source.options.text_columns, source.options.label_column)
    columns |= {name: None for name in given if name and any(row.get(name) is not None for row in sample)}
    return find_layout(source.name, list(columns), sample, source.options)


def _paths(fields: dict[str, Any], above: str = "") -> Iterator[str]:
    for key, value in fields.items():
        path = above + key
        if isinstance(value, dict) and len(path) < _LONGEST_PATH and plain(path) != "metadata":
            yield from _paths(value, f"{path}.")
        else:
            yield path


def _unwrapped(name: str, only: Item) -> list[Item]:
    """The records inside an API's answer, such as {"status": "ok", "articles": [...]}."""
    if isinstance(only, tuple) and isinstance(outer := only[1], dict):
        lists = [
            inner
            for inner in outer.values()
            if isinstance(inner, list) and inner and isinstance(inner[0], dict)
        ]
        has_text = any(
            ROLE_OF.get(plain(key)) in (("text", 0), ("text", 1), ("html", 0))
            for key, inner in outer.items()
            if isinstance(inner, str) or (isinstance(inner, list) and inner and isinstance(inner[0], str))
        )
        if len(lists) == 1 and not has_text:
            return [(f"{name} record {number}", value) for number, value in enumerate(lists[0], 1)]
    return [only]
