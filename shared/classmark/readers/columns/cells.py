"""Turns a row's cells into the fields of a document."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from classmark.readers.columns.labels import NotLabels, cell_labels, flag
from classmark.readers.columns.names import DESCRIPTION_RANK, NO_VALUE, cell_text, usual_name
from classmark.readers.decoding import strip_markup
from classmark.readers.records import CONTENT_FIELDS, Layout, ReadOptions, Record, bad_record
from classmark.schemes import SEPARATOR

_STARTS_WITH_MARKUP = re.compile(
    r"<(?:!doctype|!--|html|head|body|main|article|section|div|span|table|ul|ol|figure|p|h[1-6]"
    r"|blockquote|img|strong|em)[\s>]|<a href",
    re.I,
)
_INLINE_MARKUP = re.compile(r"</(?:a|b|i|em|strong|span|sup|sub|mark)>|&(?:#\w+|[a-z]{2,8});", re.I)
_NOT_A_FLAG = "Values other than 0 and 1 in the categories' columns were left out."


class _Unreadable(ValueError):
    """A row gives no document. The message continues a sentence that starts with the row's place."""


def row_record(place: str, row: Mapping[str, Any], layout: Layout, options: ReadOptions) -> Record:
    """Return the record of one row. Its date is left to `dates.add_dates`, which sees the whole column."""
    record = Record(place, row=row, layout=layout)
    try:
        document = _fields(row, layout, options)
        labels, record.notes = _labels(row, layout, options)
        if labels is not None:
            document["labels"] = labels
        if not (any(field in document for field in CONTENT_FIELDS) or _relabels(document, row, layout)):
            raise _Unreadable("has no text.")
        record.document = document
    except _Unreadable as cause:
        record.problem = bad_record(place, str(cause)).problem
    return record


def _fields(row: Mapping[str, Any], layout: Layout, options: ReadOptions) -> dict[str, Any]:
    """Return every field but the labels and the date."""
    document: dict[str, Any] = {}
    for role, columns in layout.roles.items():
        if role in ("labels", "date"):
            continue
        cells = [cell for column in columns if (cell := row.get(column)) is not None and cell != ""]
        if cells and role == "metadata":
            document[role] = _metadata(cells[0])
        elif (text := (whole := _joined(cells, columns[0])).strip()) and text not in NO_VALUE:
            if role == "text" and _is_markup(text, columns[0]):
                document["html"] = whole
            else:  # content stays unstripped, so that our own export reads back the same
                document[role] = whole if role in ("text", "html") else text
    if "html" in document and "text" in document and not options.text_columns:
        usual = usual_name(layout.roles["text"][0])
        if usual and usual.rank >= DESCRIPTION_RANK:  # `text` would be read in place of the whole page
            del document["text"]
    if _INLINE_MARKUP.search(document.get("title", "")) and (
        "html" in document or layout.roles["title"] != ("title",)
    ):
        document["title"] = strip_markup(document["title"])
    if layout.features:
        _add_features(document, row, layout)
    return document


def _add_features(document: dict[str, Any], row: Mapping[str, Any], layout: Layout) -> None:
    """Put the cells of the feature columns into the document's metadata."""
    features = {
        key: cell if isinstance(cell, list | dict | bool) else cell_text(cell).strip()
        for key, column in layout.features.items()
        if _has_value(cell := row.get(column))
    }
    if features:
        if not isinstance(metadata := document.get("metadata", {}), dict):
            raise _Unreadable("has metadata that is no JSON object, so features cannot be added to it.")
        document["metadata"] = metadata | features


def _joined(cells: Sequence[Any], column: str) -> str:
    """Join cells into one text. Scrapers give a text as a list of its pieces."""
    if len(cells) == 1 and isinstance(cells[0], str):
        return cells[0]
    pieces = [piece for cell in cells for piece in (cell if isinstance(cell, list) else [cell])]
    pieces = [piece.get("name", piece) if isinstance(piece, dict) else piece for piece in pieces]
    if any(isinstance(piece, list | dict) for piece in pieces):
        raise _Unreadable(f"has an object or a list of lists in {column}.")
    return "\n\n".join(map(cell_text, pieces))


def _is_markup(text: str, column: str) -> bool:
    """Tell whether a text cell holds HTML, as CMS exports often do. A column called `text` never does."""
    return column != "text" and bool(
        _STARTS_WITH_MARKUP.match(text) or text.endswith(("</p>", "</div>")) or column.endswith(".rendered")
    )


def _metadata(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _labels(
    row: Mapping[str, Any], layout: Layout, options: ReadOptions
) -> tuple[list[str] | None, tuple[str, ...]]:
    """Return a row's labels, and notes for the user.

    The labels are None if the row has no value in any label column, and [] if its values name no label.
    """
    columns = layout.roles.get("labels", ())
    cells = {column: cell for column in columns if _has_value(cell := row.get(column))}
    if not cells:
        return None, ()
    if layout.label_style == "flags":
        flags = {column: flag(cell) for column, cell in cells.items()}
        stray = (_NOT_A_FLAG,) if None in flags.values() else ()
        return [column for column, is_set in flags.items() if is_set], stray
    labels: list[str] = []
    notes: tuple[str, ...] = ()
    for column, cell in cells.items():
        try:
            found, noted = cell_labels(
                cell, columns[0], options.label_separator, one_hot=layout.label_style == "one-hot"
            )
        except NotLabels as kind:
            raise _Unreadable(f"has {kind} in {column}.") from None
        if layout.label_style == "levels" and len(found) > 1:
            raise _Unreadable(f"has several labels in {column}, which is one level of a path.")
        labels, notes = labels + found, notes + noted
    if labels and layout.label_style == "levels":
        labels = [SEPARATOR.join(labels)]
    return labels, notes


def _has_value(cell: Any) -> bool:
    return isinstance(cell, list | dict) or bool((text := cell_text(cell).strip()) and text not in NO_VALUE)


def _relabels(document: Mapping[str, Any], row: Mapping[str, Any], layout: Layout) -> bool:
    """Tell whether the row is a correction: an id and labels, with no content column.

    A row that has a content column but leaves it empty is not one, since its text may have been lost.
    """
    has_content_cell = any(column in row for role in CONTENT_FIELDS for column in layout.roles.get(role, ()))
    return document.keys() >= {"id", "labels"} and not has_content_cell
