"""Array types that say their dtype and their number of dimensions.

To a type checker each is just an array. `nearkin.storage` refuses a model file in which an array
is not of the type that its record declares, or in which a float is not finite.
"""

from typing import Annotated, NamedTuple

import numpy as np


class ArrayType(NamedTuple):
    dtype: type
    ndim: int
    is_finite: bool = True


Mask = Annotated[np.ndarray, ArrayType(np.bool_, 1)]
Integers = Annotated[np.ndarray, ArrayType(np.int64, 1)]
Floats = Annotated[np.ndarray, ArrayType(np.float64, 1)]
FloatMatrix = Annotated[np.ndarray, ArrayType(np.float64, 2)]
Float32Matrix = Annotated[np.ndarray, ArrayType(np.float32, 2)]
