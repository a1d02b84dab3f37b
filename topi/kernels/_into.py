"""The kernels as Python calls them. Each hands over to an operator, which runs a loop:

    scatter_into, scatter_add_into    _loops/scatter.py
    take_into                         _loops/gather.py
    slice_into                        _loops/copy.py
    sum_into                          _loops/reduce_along.py, _loops/reduce_across.py
    unique_into                       _loops/unique_*.py

In `@njit` code, `_nopython/kernels.py` plans them instead.
"""

from functools import partial

import numpy as np

from .._args.addressing import by_slices
from .._args.axes import as_integer
from .._nopython import kernels as binders
from .._nopython.sites import binds
from .._nopython.strict import as_strict_arrays
from .._ops import gather, reduce, slices
from .._ops.scatter import planning
from .._ops.unique import distinct
from .._ops.unique.survey import Wanted
from .._runtime.pool import serially

_UPDATE, _ADD = (
    planning.ScatterMethod(by_slices, (0, 0), reduction) for reduction in ("update", "add")
)
_SUM_BINDER = partial(binders.sum_into, axis=0)


def scatter_into(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
    """`target[indices] = updates`, along the first axis. The last duplicate wins."""
    target, indices, updates = as_strict_arrays(binders.scatter_into, target, indices, updates)
    serially(planning.scatter_into(target, None, indices, updates, _UPDATE)[1])


def scatter_add_into(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
    """`numpy.add.at(target, indices, updates)`, along the first axis."""
    target, indices, updates = as_strict_arrays(binders.scatter_add_into, target, indices, updates)
    serially(planning.scatter_into(target, None, indices, updates, _ADD)[1])


def take_into(out: np.ndarray, source: np.ndarray, indices: np.ndarray) -> None:
    """`out[...] = source[indices]`, along the first axis."""
    out, source, indices = as_strict_arrays(binders.take_into, out, source, indices)
    serially(gather.take, source, indices, 0, out=out)


def slice_into(out: np.ndarray, source: np.ndarray, begin: np.ndarray, strides: np.ndarray) -> None:
    """Fill `out` from `source`, starting at `begin` and stepping by `strides` on each axis."""
    out, source, begin, strides = as_strict_arrays(binders.slice_into, out, source, begin, strides)
    if not out.ndim == source.ndim == len(begin) == len(strides):
        raise ValueError("out, begin and strides must have an entry for each axis of source")
    starts, steps = begin.tolist(), strides.tolist()
    stops = [start + n * step for start, n, step in zip(starts, out.shape, steps, strict=True)]
    serially(slices.strided_slice, source, starts, stops, steps, assume_inbound=True, out=out)


def sum_into(out: np.ndarray, data: np.ndarray, axis: int) -> None:
    """`out[...] = data.sum(axis, dtype=out.dtype)`."""
    out, data = as_strict_arrays(_SUM_BINDER, out, data)
    serially(reduce.sum, data, as_integer(axis, "axis"), dtype=out.dtype, out=out)


def unique_into(values: np.ndarray, inverse: np.ndarray, data: np.ndarray) -> int:
    """Write the sorted distinct elements of 1-D `data` to the start of `values`, and each
    element's place among them to `inverse`, which is int64. Return how many there are."""
    values, inverse, data = as_strict_arrays(binders.unique_into, values, inverse, data)
    if len(inverse) != len(data) or np.may_share_memory(values, inverse):
        raise ValueError("inverse must be as long as data, and apart from values")
    found, groups = serially(distinct, data, None, Wanted(True, False, True, False))
    if len(values) < len(found):
        raise ValueError("values is too short for the distinct elements")
    values[: len(found)], inverse[:] = found, groups.inverse
    return len(found)


for _kernel in (scatter_into, scatter_add_into, take_into, slice_into, sum_into, unique_into):
    binds(_kernel, name=f"topi.kernels.{_kernel.__name__}")(getattr(binders, _kernel.__name__))
