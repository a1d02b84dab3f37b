"""`broadcast_to`."""

import numpy as np
from numpy.typing import ArrayLike

from .._args.arrays import as_source
from .._args.axes import as_shape, require_broadcast
from .._args.hints import Integers, Out
from .._runtime.calls import Call, operator
from .copy import materialise


@operator
def broadcast_to(data: ArrayLike, shape: Integers, *, out: Out = None) -> Call[np.ndarray]:
    """Return a new array of `shape` that repeats `data` as broadcasting would."""
    data, shape = as_source(data, "data"), as_shape(shape, "shape")
    require_broadcast(data.shape, shape, "data")
    return materialise(np.broadcast_to(data, shape), out)
