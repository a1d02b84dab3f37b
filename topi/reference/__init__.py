"""topi's operators in plain NumPy, with the same signatures. Slow, and simple enough to trust."""

from ._broadcast import add, broadcast_to, divide, maximum, minimum, multiply, power, subtract
from ._fused import broadcast_reduce
from ._gather import gather, gather_nd, take
from ._layout import layout_transform
from ._reduce import all, any, argmax, argmin, collapse_sum, max, mean, min, prod, sum
from ._scatter import scatter, scatter_add, scatter_elements, scatter_nd
from ._slice import (
    dynamic_strided_slice,
    slice_scatter,
    strided_set,
    strided_slice,
    strided_slice_shape,
)
from ._unique import unique

__all__ = [
    "add", "all", "any", "argmax", "argmin", "broadcast_reduce", "broadcast_to", "collapse_sum",
    "divide", "dynamic_strided_slice", "gather", "gather_nd", "layout_transform", "max", "maximum",
    "mean", "min", "minimum", "multiply", "power", "prod", "scatter", "scatter_add",
    "scatter_elements", "scatter_nd", "slice_scatter", "strided_set", "strided_slice",
    "strided_slice_shape", "subtract", "sum", "take", "unique",
]  # fmt: skip
