"""The kernels as Python calls them. Each hands over to an operator, which runs a loop:

    scatter_into, scatter_add_into    _loops/scatter.py
    take_into                         _loops/gather.py
    slice_into                        _loops/copy.py
    sum_into                          _loops/reduce_along.py, _loops/reduce_across.py
    unique_into                       _loops/unique_*.py

In `@njit` code, `_nopython/kernels.py` plans them instead.
"""

from __future__ import annotations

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
    """Do `target[indices] = updates`, along the first axis. The last duplicate wins.

    Parameters
    ----------
    target : ndarray
        It is changed in place.
    indices : ndarray of int
        A negative one counts from the end.
    updates : ndarray
        A row for each index, of `target`'s dtype.

    Raises
    ------
    IndexError
        If an index is outside the axis. Nothing is then written.
    ValueError
        If the shapes do not agree.

    Examples
    --------
    >>> target = np.zeros(3)
    >>> topi.kernels.scatter_into(target, np.array([2, 0]), np.array([7.0, 8.0]))
    >>> target
    array([8., 0., 7.])
    """
    target, indices, updates = as_strict_arrays(binders.scatter_into, target, indices, updates)
    serially(planning.scatter_into(target, None, indices, updates, _UPDATE)[1])


def scatter_add_into(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> None:
    """Do `numpy.add.at(target, indices, updates)`, along the first axis.

    Parameters
    ----------
    target : ndarray
        It is changed in place.
    indices : ndarray of int
        A negative one counts from the end.
    updates : ndarray
        A row for each index, of `target`'s dtype.

    Raises
    ------
    IndexError
        If an index is outside the axis. Nothing is then written.
    ValueError
        If the shapes do not agree.

    Examples
    --------
    >>> target = np.zeros(3)
    >>> topi.kernels.scatter_add_into(target, np.array([2, 2]), np.array([7.0, 8.0]))
    >>> target
    array([ 0.,  0., 15.])
    """
    target, indices, updates = as_strict_arrays(binders.scatter_add_into, target, indices, updates)
    serially(planning.scatter_into(target, None, indices, updates, _ADD)[1])


def take_into(out: np.ndarray, source: np.ndarray, indices: np.ndarray) -> None:
    """Do `out[...] = source[indices]`, along the first axis.

    Parameters
    ----------
    out : ndarray
        It is filled.
    source : ndarray
        What is read, of `out`'s dtype.
    indices : ndarray of int
        A negative one counts from the end.

    Raises
    ------
    IndexError
        If an index is outside the axis. Nothing is then written.
    ValueError
        If the shapes do not agree.

    Examples
    --------
    >>> out = np.empty(2)
    >>> topi.kernels.take_into(out, np.array([1.0, 2.0, 3.0]), np.array([2, 0]))
    >>> out
    array([3., 1.])
    """
    out, source, indices = as_strict_arrays(binders.take_into, out, source, indices)
    serially(gather.take, source, indices, 0, out=out)


def slice_into(out: np.ndarray, source: np.ndarray, begin: np.ndarray, strides: np.ndarray) -> None:
    """Fill `out` from a strided slice of `source`.

    Parameters
    ----------
    out : ndarray
        It is filled.
    source : ndarray
        What is read, of `out`'s dtype.
    begin, strides : ndarray of int
        The first position and the step along each axis. They are taken literally.

    Raises
    ------
    IndexError
        If a read is outside `source`. Nothing is then written.
    ValueError
        If there is not an entry for each axis.

    Examples
    --------
    >>> out = np.empty(2)
    >>> topi.kernels.slice_into(out, np.arange(5.0), np.array([4]), np.array([-3]))
    >>> out
    array([4., 1.])
    """
    out, source, begin, strides = as_strict_arrays(binders.slice_into, out, source, begin, strides)
    if not out.ndim == source.ndim == len(begin) == len(strides):
        raise ValueError("out, begin and strides must have an entry for each axis of source")
    starts, steps = begin.tolist(), strides.tolist()
    stops = [start + n * step for start, n, step in zip(starts, out.shape, steps, strict=True)]
    serially(slices.strided_slice, source, starts, stops, steps, assume_inbound=True, out=out)


def sum_into(out: np.ndarray, data: np.ndarray, axis: int) -> None:
    """Do `out[...] = data.sum(axis, out.dtype)`.

    Parameters
    ----------
    out : ndarray
        It is filled. Its dtype is the one that is added in.
    data : ndarray
        The terms.
    axis : int
        The axis that is summed.

    Raises
    ------
    ValueError
        If `out` has another shape.

    Examples
    --------
    >>> out = np.empty(2)
    >>> topi.kernels.sum_into(out, np.ones((3, 2)), 0)
    >>> out
    array([3., 3.])
    """
    out, data = as_strict_arrays(_SUM_BINDER, out, data)
    serially(reduce.sum, data, as_integer(axis, "axis"), dtype=out.dtype, out=out)


def unique_into(values: np.ndarray, inverse: np.ndarray, data: np.ndarray) -> int:
    """Find the sorted distinct elements of a vector.

    Parameters
    ----------
    values : ndarray
        They are written to its start.
    inverse : ndarray of int64
        It gets each element's place among them.
    data : ndarray
        The vector, of `values`' dtype.

    Returns
    -------
    int
        How many there are.

    Raises
    ------
    ValueError
        If `values` is too short, or `inverse` is not as long as `data`.

    Examples
    --------
    >>> values, inverse = np.empty(3), np.empty(3, np.int64)
    >>> count = topi.kernels.unique_into(values, inverse, np.array([5.0, 1.0, 5.0]))
    >>> values[:count], inverse
    (array([1., 5.]), array([1, 0, 1]))
    """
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
