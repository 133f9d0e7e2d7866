"""Reads a scheme of categories from a file: a table, a workbook, JSON, or SKOS in any RDF syntax."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from classmark.readers import compressed
from classmark.readers.columns.grid import Row
from classmark.readers.formats import FORMATS
from classmark.readers.records import ReadOptions
from classmark.readers.sandbox import Sandbox
from classmark.readers.schemes import columns, skos, table
from classmark.readers.schemes.concepts import SchemeFile
from classmark.readers.source import MAX_WHOLE_FILE, Budget, Readable, Source, open_file
from classmark.schemes import invalid_scheme

__all__ = ["SchemeFile", "read_scheme", "read_scheme_path"]
_JSON_LINES = (".jsonl", ".ndjson")


def read_scheme_path(
    path: Path, *, language: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> SchemeFile:
    """Read the scheme in a file on disk."""
    with open_file(lambda: path.open("rb"), str(path)) as file:
        return read_scheme(file, str(path), language=language, sheet=sheet, encoding=encoding)


def read_scheme(
    file: Readable,
    name: str,
    *,
    language: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    max_bytes: int | None = None,
) -> SchemeFile:
    """Read a scheme, or raise a ClassmarkError that names the row at fault.

    `language` chooses among the file's names, and is English by default. `max_bytes` bounds what an upload
    may expand to.
    """
    # The CSV reader detects the delimiter from a header of known names, so pass it the scheme's column names
    # as `text_columns`.
    options = ReadOptions(text_columns=columns.KNOWN_NAMES, sheet=sheet, encoding=encoding)
    with Sandbox() as sandbox:
        budget = Budget() if max_bytes is None else Budget(max_bytes, sandbox=sandbox)
        scheme = _read(Source(file, name, options, budget), language)
    if not scheme.categories:
        raise invalid_scheme(f"{name} holds no categories. {table.ADVICE}")
    return scheme


def _read(source: Source, language: str | None) -> SchemeFile:
    if _is_signed(source, "compressed"):
        with compressed.unpacked(source) as inner:
            return _read(inner, language)
    if _is_signed(source, "spreadsheet") or _is_signed(source, "archive"):
        from classmark.readers.tables import spreadsheet

        sheets = [columns.with_header(rows) for rows in spreadsheet.rows_by_sheet(source)]
        first = max(sheets, key=lambda sheet: sheet.header is not None, default=None)
        return table.read(source.name, first or columns.with_header(iter(())), language)
    if syntax := skos.syntax_of(source):
        return skos.read(source, syntax, language)
    if "\0" in source.opening or source.opening.lstrip().startswith(("<?xml", "<!", "<html", "%PDF")):
        raise invalid_scheme(f"{source.name} is no table, JSON or SKOS. {table.ADVICE}")
    if source.extension == ".json" or re.match(r'\s*(?:\{\s*"|\[\s*[{"])', source.opening):
        rows = _json_rows(source)
    elif source.extension == ".txt" and not columns.has_several(source.opening):
        rows = _line_rows(source)
    else:
        from classmark.readers.tables import delimited

        rows = delimited.rows(source)
    return table.read(source.name, columns.with_header(rows), language)


def _is_signed(source: Source, format_name: str) -> bool:
    signature = FORMATS[format_name].signature
    return bool(signature and re.match(signature, source.head, re.S))


def _line_rows(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), 1):
        if not line.startswith("# "):
            yield f"{source.name} line {number}", source.problem(line) or [line]


def _json_rows(source: Source) -> Iterator[Row]:
    """Yield a header and rows for `{label: description}`, a list of labels, or a list of objects."""
    text = source.whole(MAX_WHOLE_FILE).decode(source.encoding, "replace")
    items = list[str | dict[str, Any]]
    try:
        decoder = msgspec.json.Decoder()
        value: Any = decoder.decode_lines(text) if source.extension in _JSON_LINES else decoder.decode(text)
        if isinstance(value, dict) and isinstance(value.get("categories"), list):  # as the API lists them
            value = value["categories"]
        value = msgspec.convert(value, dict[str, str] | items)
    except (ValueError, RecursionError) as error:
        wanted = 'JSON such as {"sport": "Matches and teams"}, or a list of categories'
        cause = "" if isinstance(error, msgspec.ValidationError) else f": {error}"
        raise invalid_scheme(f"{source.name} must be {wanted}{cause}.") from None
    if isinstance(value, dict):
        value = [{"label": label, "description": description} for label, description in value.items()]
    objects = [{"label": item} if isinstance(item, str) else item for item in value]
    keys = list(dict.fromkeys(key for item in objects for key in item))[: columns.MAX_COLUMNS]
    yield source.name, keys
    for number, item in enumerate(objects, 1):
        cells = (item.get(key) for key in keys)
        yield (
            f"{source.name} item {number}",
            ["|".join(map(str, cell)) + "|" if isinstance(cell, list) else cell for cell in cells],
        )
