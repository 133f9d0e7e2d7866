"""Measures of association between terms and groups: chi-squared and the phi coefficient."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def chi_squared(inside: Any, size: Any, overall: Any, total: int) -> NDArray[np.float64]:
    """Return the signed chi-squared of a term and a group, which is negative if the group avoids it.

    The term is in `inside` of the group's `size` documents, and in `overall` of all `total` documents.
    """
    phi = phi_coefficient(inside, size, overall, total)
    return total * phi * np.abs(phi)


def phi_coefficient(both: Any, first: Any, second: Any, total: int) -> NDArray[np.float64]:
    """Return the phi coefficient, which is the correlation of two yes-or-no traits of documents.

    Of `total` documents, `first` have one trait, `second` have the other, and `both` have the two.
    """
    both, first, second = (np.asarray(number, np.float64) for number in (both, first, second))
    variance = first * (total - first) * second * (total - second)
    return np.asarray((total * both - first * second) / np.sqrt(variance.clip(1)))
