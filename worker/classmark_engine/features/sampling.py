"""Bounds what a slow step reads."""

from collections.abc import Sequence


def spread(texts: Sequence[str], most: int) -> Sequence[str]:
    """At most so many texts, evenly spaced, since a collection may be sorted."""
    return texts if len(texts) <= most else [texts[step * len(texts) // most] for step in range(most)]


def within(texts: Sequence[str], characters: int) -> Sequence[str]:
    """Evenly spaced texts of about so many characters in all."""
    return spread(texts, len(texts) * characters // max(sum(map(len, texts)), 1))
