"""Refuses a training that would exhaust memory, before any table of document by category is made."""

from collections import Counter
from collections.abc import Collection, Sequence

from classmark_engine.contract import EngineError

_MAX_SCORES = 250_000_000  # documents times categories, at about 20 bytes each
_MANY_LONERS, _LONERS_SHARE = 5000, 0.9  # documents that share no label with another
_ADVICE = "The labels may come from the wrong column, such as an id or a title. If so, take out that batch"


def check_capacity(labels: Sequence[Sequence[str]], described: Collection[str]) -> None:
    """A description is one more document."""
    sizes = Counter(label for given in (*labels, list(described)) for label in given)
    loners = sum(all(sizes[label] == 1 for label in given) for given in labels)
    if loners > max(_MANY_LONERS, _LONERS_SHARE * len(labels)):
        raise EngineError(f"{loners:,} documents each have a label of their own. {_ADVICE}.")
    rows = max(len(labels) + len(described), len(sizes))  # the gate has tables of category by category
    if rows * len(sizes) > _MAX_SCORES:
        raise EngineError(
            f"{len(labels):,} documents in {len(sizes):,} categories would take too much memory to train. "
            f"{_ADVICE}; if not, merge categories or keep fewer documents."
        )
