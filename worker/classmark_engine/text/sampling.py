"""Bounds what a slow step reads."""

from collections.abc import Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    """At most so many, evenly spaced, since a collection may be sorted."""
    return items if len(items) <= most else [items[step * len(items) // most] for step in range(most)]


def within(texts: Sequence[str], characters: int) -> Sequence[str]:
    """Evenly spaced texts of about so many characters in all."""
    return spread(texts, len(texts) * characters // max(sum(map(len, texts)), 1))
