"""Arrays that give each document's group. A group is a cluster that has no id yet."""

import numpy as np
from numpy.typing import NDArray

Groups = NDArray[np.intp]
"""A group's number for each document, counted from 0."""

NO_GROUP = -1


def renumber(groups: NDArray[np.integer]) -> Groups:
    """Number the groups from 0 without gaps, keeping their order."""
    return np.cumsum(np.bincount(groups) > 0, dtype=np.intp).take(groups) - 1


def largest_first(groups: Groups) -> Groups:
    """Return the groups' numbers, sorted by falling size.

    Ties go to the group whose first document comes first. Group numbers are not used for that, since they can
    differ with the processor's rounding.
    """
    numbers, firsts, sizes = np.unique(groups[groups != NO_GROUP], return_index=True, return_counts=True)
    return numbers[np.lexsort((firsts, -sizes))]
