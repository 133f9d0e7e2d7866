"""JSON and JSON Lines, read as a table whose columns are the objects' keys."""

from collections.abc import Iterator
from itertools import chain, islice

from classmark.readers.cells import row_record
from classmark.readers.json_values import Item, json_values
from classmark.readers.lines import line_document
from classmark.readers.names import ROLE_OF, plain
from classmark.readers.records import Record, bad_record
from classmark.readers.roles import find_layout
from classmark.readers.source import Source
from classmark.readers.table import SAMPLE_ROWS


def read(source: Source) -> Iterator[Record]:
    items = json_values(source)
    top = list(islice(items, SAMPLE_ROWS))
    if len(top) == 1:
        top = _unwrapped(source.name, top[0])
    sample = [item[1] for item in top[:SAMPLE_ROWS] if isinstance(item, tuple) and isinstance(item[1], dict)]
    keys = dict.fromkeys(key for row in sample for key in row)
    layout = find_layout(source.name, list(keys), sample, source.options) if keys else None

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
                keys |= dict.fromkeys(value)
                sample.append(value)
                layout = find_layout(source.name, list(keys), sample, source.options)
            yield row_record(place, value, layout, source.options)


def _unwrapped(name: str, only: Item) -> list[Item]:
    """The records inside an API's answer, such as {"status": "ok", "articles": [...]}."""
    if isinstance(only, tuple) and isinstance(outer := only[1], dict):
        lists = [
            inner
            for inner in outer.values()
            if isinstance(inner, list) and inner and isinstance(inner[0], dict)
        ]
        has_text = any(
            ROLE_OF.get(plain(key)) in (("text", 0), ("text", 1), ("html", 0)) and isinstance(outer[key], str)
            for key in outer
        )
        if len(lists) == 1 and not has_text:
            return [(f"{name} record {number}", value) for number, value in enumerate(lists[0], 1)]
    return [only]
