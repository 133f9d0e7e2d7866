"""Parses a JSON Lines file or a JSON array one value at a time, so that its size does not matter."""

import json
import re
from collections.abc import Iterator
from typing import Any

from classmark.errors import Invalid
from classmark.messages import validation
from classmark.readers.columns.objects import Item
from classmark.readers.records import bad_record
from classmark.readers.source import MAX_WHOLE_FILE, Source

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,]*")
_ARRAY = re.compile(r'\s*(?:\{\s*"documents"\s*:\s*)?\[')
_ARRAY_LINES = re.compile(r"\s*\[.*][ \t]*\r?\n\s*\[")
_INDENTED = re.compile(r"\s*\{[ \t]*[\r\n]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def json_values(source: Source) -> Iterator[Item]:
    """Yield each line of JSON Lines, each element of an array, or a file's only value."""
    array = _ARRAY.match(source.opening)
    one_line = len(source.opening.strip().splitlines()) == 1
    if array and "{" not in array[0] and _ARRAY_LINES.match(source.opening):
        return _lines(source)
    if array or _INDENTED.match(source.opening) or (one_line and source.extension == ".json"):
        return _sequence(source, array.end() if array else 0)
    return _lines(source)


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
        if _SURROGATE.search(text, start, end):  # half an emoji, as truncated posts have, cannot be sent on
            value = _DECODER.decode(validation.replace_invalid_escapes(text[start:end].encode()).decode())
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError):
        raise json.JSONDecodeError("Too deep or too long a value", text, start) from None
    return value, end


def _lines(source: Source) -> Iterator[Item]:
    for number, line in enumerate(source.lines(), 1):
        place, text = f"{source.name} line {number}", line.strip().lstrip("\ufeff").removesuffix(",")
        if problem := source.problem(line):
            yield bad_record(place, problem)
        elif text and not text.startswith(("//", "```")):
            try:
                value, end = _decode(text, 0)
                if end < len(text):
                    raise json.JSONDecodeError("Extra data", text, end)
            except json.JSONDecodeError as error:
                yield bad_record(
                    place, f"is not JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
                )
            else:
                yield place, value


def _sequence(source: Source, skip: int) -> Iterator[Item]:
    """Yield JSON values that may span lines, one at a time. A syntax error fails the whole file.

    `skip` is the number of characters up to and including an array's opening bracket, or 0 if the values are
    not in an array.
    """
    file = source.text()
    text, at, number, ended = "", 0, 0, False
    opener = source.opening[:skip].replace("\r\n", "\n")
    lines_before = file.read(len(opener)).count("\n")

    def refuse(cause: str, position: int) -> Invalid:
        line = lines_before + text.count("\n", 0, position) + 1
        return Invalid("malformed_file", f"{source.name} is not JSON at line {line}: {cause}.")

    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]  # it matches nothing, too
        if skip and text[at : at + 1] == "]":
            rest = text[at + 1 :] + file.read(1 << 16)
            if "{" not in opener and rest.strip():
                raise refuse("more follows the end of the array", at)
            return
        if ended and at == len(text) and not skip:
            return
        try:
            value, end = _decode(text, at)
            if end == len(text) and not ended:
                raise json.JSONDecodeError("A number may go on", text, end)
        except json.JSONDecodeError as error:
            if ended or len(text) - at > MAX_WHOLE_FILE:
                cause = error.msg if ended else f"{error.msg}, or a value is over {MAX_WHOLE_FILE >> 20} MiB"
                raise refuse(cause, error.pos) from None
            more = file.read(max(1 << 20, len(text) - at))
            lines_before += text.count("\n", 0, at)
            text, at, ended = text[at:] + more, 0, not more
            continue
        number += 1
        place, problem = f"{source.name} record {number}", source.problem(text[at:end], MAX_WHOLE_FILE)
        yield bad_record(place, problem) if problem else (place, value)
        at = end
