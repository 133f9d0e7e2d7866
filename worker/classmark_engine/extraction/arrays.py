"""Type aliases for the NumPy arrays of this package."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]
FeatureMatrix = NDArray[np.float32]  # a row of features for each block
