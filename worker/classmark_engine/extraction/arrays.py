"""The kinds of array that this package passes around."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]
Rows = NDArray[np.float32]  # a row of features for each block
