"""Reads the labels in a cell: names, lists, annotation tools' objects, and 0/1 flags."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from classmark.readers.columns.names import (
    BRACKETED_URIS,
    NO_VALUE,
    PLURAL_LABELS,
    URI,
    cell_text,
    normalize_name,
)
from classmark.schemes import SEPARATOR

_FLAGS = dict.fromkeys(("1", "true", "yes", "x", "wahr", "vrai"), True) | dict.fromkeys(
    ("0", "false", "no", "falsch", "faux"), False
)
_NAME_KEYS = ("name", "label", "term", "title", "value", "slug")
_MAX_LITERAL = 100_000  # characters; Python's parser needs many times that in memory
_LIST = re.compile(r"""\[(?:\s*["'].*|[^][]*)]|\{[^{}:]*}""", re.S)  # in braces, as PostgreSQL writes one
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_WITHOUT_COMMAS = re.compile(r"""["']\s+["']""")  # as NumPy prints a list; Python would join the strings
_URLS = re.compile(r"\s*https?://[^\s,;|]+(?:\s+https?://[^\s,;|]+)+\s*")
_NUMBERS = re.compile(r"[\d.\s]+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,](?:00?|0{4,})")  # 1.000 may be a thousand
_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE]\+0\d")  # as NumPy saves every number
# doccano joins labels with #. Those of "C#", "Issue #5", "Room#5" and a URI belong to the name.
_HASH_BETWEEN_NAMES = re.compile(r"(?<=\S)#(?=[^\W\d])|(?<=\d)#(?=\d)")
_HASH_IN_NAME = re.compile(r"^#|://|\b[CF]#\w\w")
_SPLIT_AT_HASH = (
    "Labels are split at #, as doccano joins them. If # is in a name, give --label-separator ';'."
)
_BY_POSITION = "The labels are one-hot vectors, so the categories are named by position, from 0."


class NotLabels(ValueError):
    """A cell holds something other than categories. The message says what, as in "a list of lists"."""


def cell_labels(
    cell: Any, column: str, separator: str | None, *, one_hot: bool
) -> tuple[list[str], tuple[str, ...]]:
    """Return a cell's labels, and notes on what was guessed. `one_hot` says that its column holds vectors."""
    value, notes = parse_cell(cell), ()
    if isinstance(value, list) and (one_hot or len(value) > 2) and (flags := _flag_vector(value)):
        return [str(position) for position, flag in enumerate(flags) if flag], (_BY_POSITION,)
    if isinstance(value, str):
        value, notes = _split(value, column, separator)  # type: ignore[assignment]
    return list(filter(None, map(_tidy, _names(value)))), notes


def parse_cell(cell: Any) -> Any:
    """Parse a cell that holds a list or an object as text, in JSON or Python. Return others unchanged."""
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(("[", "{", "('", '("')):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if len(text) <= _MAX_LITERAL and not _WITHOUT_COMMAS.search(text):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):  # of backslashes that escape nothing
                value = ast.literal_eval(text)
            return sorted(value) if isinstance(value, set) else list(value) if type(value) is tuple else value
    if not _LIST.fullmatch(text):
        return cell
    if text[0] == "{":
        return [part.strip(' "') for part in re.findall(r'\s*"[^"]*"|[^,]+', text[1:-1])]
    inner = text[1:-1]
    quoted = [name for _, name in _QUOTED.findall(inner)]
    return quoted or inner.split(None if _NUMBERS.fullmatch(inner) else ",")


def flag(cell: Any) -> bool | None:
    """Return whether a cell such as 1, 0, TRUE or "no" is set; None if it is no flag."""
    text = cell_text(cell).strip().lower()
    return _FLAGS.get(text if len(text) < 2 else whole_number(text))


def is_one_hot(cells: Iterable[Any]) -> bool:
    """Tell whether a column's cells are all vectors of 0 and 1, of one length."""
    lengths = {len(_flag_vector(value)) for value in map(parse_cell, cells) if value not in (None, "", [])}
    return len(lengths) == 1 and lengths != {0}


def is_annotation(value: dict[str, Any]) -> bool:
    """Tell whether an object is Label Studio's choices, or a score for each category, as in spaCy."""
    has_scores = not value.keys() & {"id", "name"} and all(
        isinstance(score, int | float | None) for score in value.values()
    )
    return has_scores or "choices" in value or "taxonomy" in value


def _flag_vector(value: Any) -> list[bool | None]:
    if not isinstance(value, list) or len(value) < 2:
        return []
    flags = [flag(each.removesuffix(".") if isinstance(each, str) else each) for each in value]
    return [] if None in flags else flags


def _split(cell: str, column: str, separator: str | None) -> tuple[list[str], tuple[str, ...]]:
    """Split a cell into labels, and return them with notes for the user.

    Without a `separator`, a comma splits only in a column with a plural name such as `tags`, since it may be
    part of a name ("Arts, Culture").
    """
    if separator:
        return cell.split(separator), ()
    if "<" in cell and BRACKETED_URIS.fullmatch(cell):
        return re.findall(URI, cell), ()
    if "://" in cell and _URLS.fullmatch(cell):
        return cell.split(), ()
    if cell.startswith("__label__"):
        return cell.split("__label__"), ()
    if "#" in cell and not _HASH_IN_NAME.search(cell) and not re.search("[;|\n]", cell):
        parts = _HASH_BETWEEN_NAMES.split(cell)
        if len(parts) > 1:
            return parts, (_SPLIT_AT_HASH,)
    if normalize_name(column) in PLURAL_LABELS:
        return re.split("[;|\n]" if re.search("[;|\n]", cell) else ",", cell), ()
    return [cell], ()


def _names(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            yield from _object_names(item)
        else:
            yield _name(item)


def _object_names(value: dict[Any, Any]) -> list[str]:
    if value.keys() & {"start", "start_offset"}:
        raise NotLabels("marked spans of text, not categories,")
    if isinstance(choices := value.get("choices"), list):
        return list(map(_name, choices))
    if isinstance(paths := value.get("taxonomy"), list) and all(isinstance(path, list) for path in paths):
        return [SEPARATOR.join(map(_name, path)) for path in paths]
    if (key := next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)) is not None:
        return [value[key]]
    if is_annotation(value) and not value.keys() & {"choices", "taxonomy"}:
        return [str(name) for name, score in value.items() if (score or 0) >= 0.5]
    raise NotLabels("an object that names no category")


def _name(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        raise NotLabels("a list of lists")
    return cell_text(value)


def _tidy(name: str) -> str:
    """Return a label as it is stored, or "" for the mark of an empty cell."""
    name = name.strip().encode(errors="replace").decode()  # JSON in a cell may spell half an emoji
    return "" if name in NO_VALUE else whole_number(name)


def whole_number(label: str) -> str:
    """Turn a label such as 1.0 into 1. pandas writes integers as floats if their column has an empty cell."""
    if _EXPONENT.fullmatch(label) and float(label).is_integer():
        return str(int(float(label)))
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(label)) else label
