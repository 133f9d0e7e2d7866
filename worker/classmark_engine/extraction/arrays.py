"""Type aliases for the NumPy arrays of this package."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Codes = NDArray[np.uint32]  # Unicode code points
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]
Records = NDArray[np.void]
Spans = NDArray[np.int32]  # the last axis holds a start and an end
FeatureMatrix = NDArray[np.float32]  # a row for each feature, and a column for each block
