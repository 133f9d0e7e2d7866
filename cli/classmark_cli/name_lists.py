"""Lists of names in options."""

from collections.abc import Iterable


def comma_separated(given: Iterable[str] | None) -> list[str]:
    return [name for names in given or () for name in map(str.strip, names.split(",")) if name]
