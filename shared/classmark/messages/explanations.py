"""Puts msgspec's validation errors into plain sentences, for the API, the command and the console.

msgspec gives the path of the wrong value, and the type annotation at that path says what was expected. A
sentence names its field in backticks, so that the console can put the form's label there, and the command its
option.
"""

import difflib
import functools
import re
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, inspect

from classmark.errors import Invalid

_ERROR = re.compile(r"(?P<cause>.*?)(?: - at (?P<key>`key` in )?`\$(?P<path>[^`]*)`)?", re.DOTALL)
_ABOUT_A_FIELD = re.compile(
    r"Object (?P<how>contains unknown|missing required) field `(?P<name>.*)`", re.DOTALL
)
_STEP = re.compile(r"\.(?P<name>\w+)|\[(?P<index>\d+)\]|\[\.\.\.\]")
_QUOTED_CHARACTERS = 80

_type_info = functools.cache(inspect.type_info)


class _Place(NamedTuple):
    """A place in a message: its type, and the value that it was given if that is known."""

    type: inspect.Type
    value: Any


def convert(value: Any, kind: Any, code: str = "invalid_request", *, strict: bool = True) -> Any:
    """Convert plain values to a message, or raise `Invalid`."""
    try:
        return msgspec.convert(value, kind, strict=strict)
    except msgspec.ValidationError as error:
        raise explain(error, kind, value, code) from None


def explain(
    error: msgspec.ValidationError,
    kind: Any,
    value: Any = UNSET,
    code: str = "invalid_request",
    whole: str = "The request",
) -> Invalid:
    """Turn msgspec's error about a `value` of the type `kind` into an `Invalid` with a plain sentence.

    `whole` is the sentence's subject when the error is about the whole value and not one of its fields.
    """
    parts = _ERROR.fullmatch(str(error))
    assert parts  # any text matches
    path = parts["path"] or ""
    field = re.sub(r"\[[\d.]+\]$", "", path).removeprefix(".")
    if error.__cause__:  # raised by the message's `__post_init__`, so it is already a plain sentence
        return Invalid(code, f"{error.__cause__}.", field or None)

    place = _Place(_type_info(kind), value)
    for step in _STEP.finditer(path):
        place = _descend(place, step)
    if named := _ABOUT_A_FIELD.fullmatch(parts["cause"]):
        name = f"{path}.{named['name']}".removeprefix(".")
        if named["how"] == "missing required":
            return Invalid(code, f"`{name}` is missing.", name)
        return Invalid(code, f"There is no `{name}`. {_suggestion(named['name'], place)}", name)

    subject = f"`{field}`" if field else whole
    if parts["key"]:
        subject, place = f"Each name in {subject}", _Place(_option(place, inspect.DictType).key_type, UNSET)
    elif path.endswith("]"):
        subject = f"Each entry of {subject}"
    return Invalid(code, f"{subject} {_requirement(place, parts['cause'])}.", field or None)


def _options(kind: inspect.Type) -> list[Any]:
    """Return the types that a type allows: those of a union, or itself."""
    if isinstance(kind, inspect.Metadata):
        return _options(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [option for part in kind.types for option in _options(part)]
    return [kind]


def _option(place: _Place, wanted: type) -> Any:
    """Return the type allowed at `place` that is an instance of `wanted`, or None if there is none.

    If several structs are allowed, the tag in the given value picks one.
    """
    found: list[Any] = [option for option in _options(place.type) if isinstance(option, wanted)]
    given = place.value if len(found) > 1 and isinstance(place.value, dict) else None
    tagged = [option for option in found if given and given.get(option.tag_field) == option.tag]
    return (tagged or found or [None])[0]


def _descend(place: _Place, step: re.Match[str]) -> _Place:
    """Follow one step of an error's path."""
    if name := step["name"]:
        struct = _option(place, inspect.StructType)
        value = place.value.get(name, UNSET) if isinstance(place.value, dict) else UNSET
        if struct and name == struct.tag_field:
            tags = [option.tag for option in _options(place.type)]
            return _Place(inspect.LiteralType(tuple(tags)), value)
        kinds = (field.type for field in (struct.fields if struct else ()) if field.encode_name == name)
        return _Place(next(kinds, inspect.AnyType()), value)
    if step["index"]:
        items = _option(place, inspect.CollectionType)
        values = place.value[int(step["index"]) :] if isinstance(place.value, list) else []
        return _Place(items.item_type if items else inspect.AnyType(), values[0] if values else UNSET)
    entries = _option(place, inspect.DictType)  # msgspec does not say which entry it is
    return _Place(entries.value_type if entries else inspect.AnyType(), UNSET)


def _suggestion(unknown: str, place: _Place) -> str:
    struct = _option(place, inspect.StructType)
    names = [field.encode_name for field in struct.fields] if struct else []
    if close := difflib.get_close_matches(unknown[:_QUOTED_CHARACTERS], names, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Choose from {', '.join(names)}." if names else "Leave it out."


def _requirement(place: _Place, cause: str) -> str:
    """Return the end of an error's sentence, such as "must be text, not 5". `cause` is msgspec's message."""
    if length := re.fullmatch(r"Expected `(\w+)` of length ([<>])= (\d+)", cause):
        is_text, bound = length[1] == "str", int(length[3])
        if length[2] == ">" and bound == 1:
            return "must not be empty"
        has = f", not {len(place.value):,}" if isinstance(place.value, str | list | dict) else ""
        limit = "may have at most" if length[2] == "<" else "needs at least"
        return f"{limit} {bound:,} {'characters' if is_text else 'entries'}{has}"
    if "matching regex" in cause and _option(place, inspect.StrType).pattern == r"\S":
        return "must not be empty"
    return f"must be {_describe(place.type)}{_instead(place.value)}"


def _instead(value: Any) -> str:
    if value is UNSET:
        return ""
    if isinstance(value, list | dict):
        return f", not {'a list' if isinstance(value, list) else 'an object'}"
    text = repr(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
    return f", not {text[:_QUOTED_CHARACTERS]}{'...' if text[_QUOTED_CHARACTERS:] else ''}"


def _describe(kind: inspect.Type) -> str:
    """Name the values of a type, as in "a whole number from 1 to 100"."""
    match kind:
        case inspect.Metadata():
            return (kind.extra or {}).get("form") or _describe(kind.type)
        case inspect.UnionType():
            return _either([_describe(part) for part in kind.types if not isinstance(part, inspect.NoneType)])
        case inspect.LiteralType():
            return _either(list(map(str, kind.values)))
        case inspect.IntType():
            return f"a whole number{_range(kind)}"
        case inspect.FloatType():
            return f"a number{_range(kind)}"
        case inspect.StrType():
            return "text"
        case inspect.BoolType():
            return "true or false"
        case inspect.CollectionType() | inspect.StructType(array_like=True):
            return "a list"
        case inspect.DictType() | inspect.StructType():
            return "a JSON object"
    return "a value of another type"


def _either(choices: list[str]) -> str:
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last


def _range(kind: inspect.IntType | inspect.FloatType) -> str:
    if kind.ge is not None and kind.le is not None:
        return f" from {kind.ge:,.12g} to {kind.le:,.12g}"
    bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "at most": kind.le}
    given = [f"{words} {bound:,.12g}" for words, bound in bounds.items() if bound is not None]
    return f" that is {' and '.join(given)}" if given else ""
