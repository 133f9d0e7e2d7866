"""Which group each document is in."""

import numpy as np
from numpy.typing import NDArray

Groups = NDArray[np.intp]
"""A group's number for each document, counted from 0."""

NO_GROUP = -1


def renumber(groups: NDArray[np.integer]) -> Groups:
    """The same groups in the same order, with no number unused."""
    return np.cumsum(np.bincount(groups) > 0, dtype=np.intp).take(groups) - 1


def largest_first(groups: Groups) -> Groups:
    """The numbers in use, in order of their groups' sizes."""
    numbers, sizes = np.unique(groups[groups != NO_GROUP], return_counts=True)
    return numbers[np.argsort(-sizes, kind="stable")]
