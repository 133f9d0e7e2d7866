"""Which terms set some documents apart from others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def chi_squared(inside: Any, size: Any, overall: Any, total: int) -> NDArray[np.float64]:
    """A term is in `inside` of a group's `size` documents and `overall` of all. Negative if shunned."""
    phi = correlation(inside, size, overall, total)
    return total * phi * np.abs(phi)


def correlation(both: Any, first: Any, second: Any, total: int) -> NDArray[np.float64]:
    """The phi coefficient of two traits, from how many of the `total` documents have both, and each."""
    both, first, second = (np.asarray(number, np.float64) for number in (both, first, second))
    spread = first * (total - first) * second * (total - second)
    return np.asarray((total * both - first * second) / np.sqrt(spread.clip(1)))
