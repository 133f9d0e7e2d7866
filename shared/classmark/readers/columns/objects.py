"""Reads objects, from JSON or Parquet, as the rows of a table whose columns are their keys."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from classmark.readers.columns.cells import row_record
from classmark.readers.columns.dates import add_dates
from classmark.readers.columns.exports import Exports
from classmark.readers.columns.grid import SAMPLE_ROWS
from classmark.readers.columns.labels import is_annotation
from classmark.readers.columns.names import role_of
from classmark.readers.columns.roles import Sample
from classmark.readers.records import Layout, ReadOptions, Record, bad_record, line_document

Item = tuple[str, Any] | Record  # its place and its value, or a record with a problem if it is unreadable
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


def read_objects(
    name: str, items: Iterator[Item], options: ReadOptions, annotated: Sequence[str] = ()
) -> Iterator[Record]:
    """Yield a record for each item. `annotated` are the columns that the format marks as labels."""
    return add_dates(_records(name, items, options, Exports(options, annotated)), options.date_order)


def _records(name: str, items: Iterator[Item], options: ReadOptions, exports: Exports) -> Iterator[Record]:
    items = _as_rows(items, exports)
    top = list(islice(items, SAMPLE_ROWS))
    sample = [item[1] for item in top if isinstance(item, tuple) and isinstance(item[1], _Object)]
    keys = {key for row in sample for key in row}
    layout = _layout(name, sample, options, exports) if keys else None

    for item in chain(top, items):
        if isinstance(item, Record):
            item.layout = layout
            yield item
            continue
        place, value = item
        if isinstance(value, str) and value.strip():
            yield Record(place, line_document(value))
        elif not isinstance(value, _Object):
            yield bad_record(place, 'is not an object such as {"text": "..."}.')
        else:
            # A field such as "labels" may first appear far down the file.
            may_be_label = "annotation_id" in value and len(sample) < 2 * SAMPLE_ROWS
            if layout is None or any(
                key not in keys and (may_be_label or role_of(key) or key in options.feature_columns)
                for key in value
            ):
                keys.update(value)
                sample.append(value)
                layout = _layout(name, sample, options, exports)
            record = row_record(place, value, layout, options)
            record.notes += exports.notes
            yield record


def _as_rows(items: Iterator[Item], exports: Exports) -> Iterator[Item]:
    for item in items:
        if isinstance(item, Record):
            yield item
        elif (value := exports.flatten(item[1])) is not Exports.SKIPPED:
            yield item[0], _Object(value) if value and isinstance(value, dict) else value


def _layout(name: str, sample: list[_Object], options: ReadOptions, exports: Exports) -> Layout:
    columns = dict.fromkeys(path for row in sample for path in column_paths(row))
    # What is inside `metadata` is passed on unread, unless an option names it.
    columns |= {c: None for c in options.given_columns if any(row.get(c) is not None for row in sample)}
    annotated = [column for column in exports.label_columns if column in columns]
    return Sample(name, list(columns), sample, options).find_layout(annotated)


def column_paths(fields: dict[str, Any], above: str = "") -> Iterator[str]:
    """Yield an object's keys, and those of the objects inside it as `outer.inner`."""
    for key, value in fields.items():
        path = above + key
        if isinstance(value, dict) and len(path) < _LONGEST_PATH and not _is_one_cell(path, value):
            yield from column_paths(value, f"{path}.")
        else:
            yield path


def _is_one_cell(path: str, value: dict[str, Any]) -> bool:
    role = role_of(path)
    is_labels = role == "labels" and (is_annotation(value) or "title" in value)
    return role == "metadata" or is_labels or value.keys() in ({"choices"}, {"taxonomy"})
