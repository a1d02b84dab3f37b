"""TOPI-style tensor operators on Numba: scatter, gather, unique, slices and reductions."""

from . import reference
from ._runtime.internals import optional as _optional

with _optional("topi, apart from topi.reference,"):
    from ._explain import explain
    from ._ops.broadcast import (
        add,
        broadcast_to,
        divide,
        maximum,
        minimum,
        multiply,
        power,
        subtract,
    )
    from ._ops.fused import broadcast_reduce
    from ._ops.gather import gather, gather_nd, take
    from ._ops.layout import layout_transform
    from ._ops.reduce import all, any, argmax, argmin, collapse_sum, max, mean, min, prod, sum
    from ._ops.scatter import scatter, scatter_add, scatter_elements, scatter_nd
    from ._ops.slices import (
        dynamic_strided_slice,
        slice_scatter,
        strided_set,
        strided_slice,
        strided_slice_shape,
    )
    from ._ops.unique import unique
    from ._runtime import threadpoolctl_hook as _threadpoolctl_hook
    from ._runtime.pool import get_num_threads, set_num_threads

    _threadpoolctl_hook.install()

with _optional("topi inside @njit, with topi.kernels,"):
    from . import _nopython, kernels  # noqa: F401

__version__ = "0.1.0"

__all__ = [
    "add", "all", "any", "argmax", "argmin", "broadcast_reduce", "broadcast_to", "collapse_sum",
    "divide", "dynamic_strided_slice", "explain", "gather", "gather_nd", "get_num_threads",
    "kernels", "layout_transform", "max", "maximum", "mean", "min", "minimum", "multiply", "power",
    "prod", "reference", "scatter", "scatter_add", "scatter_elements", "scatter_nd",
    "set_num_threads", "slice_scatter", "strided_set", "strided_slice", "strided_slice_shape",
    "subtract", "sum", "take", "unique",
]  # fmt: skip
