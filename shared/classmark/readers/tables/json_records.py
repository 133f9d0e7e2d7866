"""Reads JSON and JSON Lines: finds the records in an array, an API response or a table saved by pandas."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from classmark.readers.columns.grid import read_grid
from classmark.readers.columns.names import role_of, usual_name
from classmark.readers.columns.objects import Item, column_paths, read_objects
from classmark.readers.records import CONTENT_FIELDS, Record
from classmark.readers.source import Source
from classmark.readers.tables.json_values import json_values

_MAX_DEPTH = 5  # how deep in an API response to look for the records
_LISTS_OF_RECORDS = {"items", "results", "data", "articles", "posts"}


def read(source: Source) -> Iterator[Record]:
    """Yield a record for each object, string or row."""
    items = json_values(source)
    top = list(islice(items, 2))
    if len(top) == 1 and (records := _inner_records(source, top[0])) is not None:
        top = [(f"{source.name} record {number}", value) for number, value in enumerate(records, 1)]
    if top and all(map(_is_row_of_cells, top[:2])):
        rows = (
            (item.place, str(item.problem).removeprefix(f"{item.place} "))
            if isinstance(item, Record)
            else (item[0], item[1] if isinstance(item[1], list) else "is not a list like the rows before it.")
            for item in chain(top, items)
        )
        return read_grid(source.name, rows, source.options)
    return read_objects(source.name, chain(top, items), source.options)


def _is_row_of_cells(item: Item) -> bool:
    return isinstance(item, tuple) and isinstance(item[1], list) and dict not in map(type, item[1])


def _inner_records(source: Source, only: Item) -> list[Any] | None:
    """Return the records inside a file's only value, or None if it is itself a document."""
    if not (isinstance(only, tuple) and isinstance(outer := only[1], dict) and outer):
        return None
    if len(outer) == 1 and source.extension in (".jsonl", ".ndjson") and _has_text(outer):
        return None  # a scraper's one page, as a list of its paragraphs
    if (rows := _table_rows(outer)) is not None:
        return rows
    if _has_text(outer) or ("annotations" in outer and "data" in outer):
        return None
    lists = list(_lists_of_objects(outer, _MAX_DEPTH))
    if with_content := [records for records in lists if any(map(_content_rank, records[:10]))]:
        return max(with_content, key=lambda records: (max(map(_content_rank, records[:10])), len(records)))
    if any(outer.get(key) == [] for key in _LISTS_OF_RECORDS):
        return []
    unnamed = [inner for key, inner in outer.items() if _is_objects(inner) and not role_of(key)]
    return max(unnamed, key=len, default=None)


def _table_rows(table: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return the rows of a table in pandas' orient `split`, `columns`, `index` or `list`, if it is one."""
    match table:
        case {"columns": list(columns), "data": list(rows)} if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, columns), row, strict=False)) for row in rows]
    values = list(table.values())
    if all(isinstance(value, list) for value in values):
        is_table = len(set(map(len, values))) == 1 and len(values[0]) > 1 and not _is_objects(values[0])
        return [dict(zip(table, row, strict=True)) for row in zip(*values, strict=True)] if is_table else None
    if not all(value and isinstance(value, dict) for value in values):
        return None
    keys, named_outside = values[0].keys(), any(map(role_of, table))
    named_inside = any(map(role_of, keys)) and not named_outside
    if all(map(str.isdigit, table)) or (named_inside and len(values) > 1 and _share_a_key(values)):
        return values
    if (named_outside or all(map(str.isdigit, keys))) and all(value.keys() == keys for value in values):
        is_document = any(map(role_of, keys)) or "rendered" in keys
        return None if is_document else [{name: table[name][key] for name in table} for key in keys]
    return None


def _share_a_key(objects: list[dict[str, Any]]) -> bool:
    return any(role_of(key) in CONTENT_FIELDS and all(key in each for each in objects) for key in objects[0])


def _has_text(fields: dict[str, Any]) -> bool:
    """Tell whether an object is itself a document: it has a string under a key such as `text` or `body`.

    Lower-ranked names do not count, since an API response may have a "message" beside its records.
    """
    for key, value in fields.items():
        first = value[0] if isinstance(value, list) and value else value
        first = first.get("rendered") if isinstance(value, dict) else first
        usual = usual_name(key) if isinstance(first, str) and role_of(key) else None
        if usual and usual.role in ("text", "html") and usual.rank < 2:
            return True
    return False


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _lists_of_objects(value: dict[str, Any], depth: int) -> Iterator[list[Any]]:
    for key, inner in value.items():
        if _is_objects(inner):
            if key not in ("tags", "categories", "labels", "subjects", "authors", "included"):
                yield inner
            inner = inner[0] if len(inner) == 1 and not _content_rank(inner[0]) else None
        if isinstance(inner, dict) and depth:
            yield from _lists_of_objects(inner, depth - 1)


def _content_rank(value: Any) -> int:
    """Return 2 for an object with a text, 1 for one with only a title or URL, and else 0."""
    roles = set(map(role_of, column_paths(value))) if isinstance(value, dict) else set()
    return 2 if roles & {"text", "html"} else int(bool(roles & {"title", "url"}))
