"""Parses options that take a list of names."""

from collections.abc import Iterable


def comma_separated(given: Iterable[str] | None) -> list[str]:
    """Return the names in a repeatable option, each use of which may hold several with commas."""
    return [name for names in given or () for name in map(str.strip, names.split(",")) if name]
