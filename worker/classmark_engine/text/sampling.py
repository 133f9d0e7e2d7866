"""Evenly spaced samples, which bound the work of slow steps."""

from collections.abc import Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def even_sample(items: Sequence[_Item], limit: int) -> Sequence[_Item]:
    """Return at most `limit` items. They are evenly spaced, since a collection may be sorted."""
    return items if len(items) <= limit else [items[step * len(items) // limit] for step in range(limit)]


def sample_by_length(texts: Sequence[str], characters: int) -> Sequence[str]:
    """Return evenly spaced texts with about this many characters in all."""
    return even_sample(texts, len(texts) * characters // max(sum(map(len, texts)), 1))
