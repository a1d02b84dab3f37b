"""NumPy's elementwise functions that are not ufuncs."""

import functools

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour
from ...ir.layout import copy_order, dense_strides
from ..trace import Trace, Traced, Tracer, new_array
from .operations import cast, computed, copied, selected
from .table import means
from .ufuncs import apply, kind_of, laid_out, operand_node


@means(np.where)
def where(trace: Trace, condition: Traced, x: Traced, y: Traced, /) -> Tracer:
    kinds = kind_of(trace, x), kind_of(trace, y)
    dtype = np.result_type(*(kind(0) if isinstance(kind, type) else kind for kind in kinds))
    given = [trace.array(condition).node, *(operand_node(trace, each, dtype) for each in (x, y))]
    nodes = map(functools.partial(cast, trace), given, (np.dtype(bool), dtype, dtype))
    result = laid_out(selected(trace, *nodes), given)
    return new_array(result) if result.shape else unsupported("`where` of scalars")


@means(np.clip, np.ndarray.clip)
def clip(trace: Trace, a: Traced, low: Traced, high: Traced, /) -> Traced:
    x = trace.array(a)
    if trace.is_none(low):
        return apply(trace, np.minimum, x, high)
    if trace.is_none(high):
        return apply(trace, np.maximum, x, low)
    # NumPy drops some bounds of integers by their values.
    if x.dtype.kind in "iub" and any(kind_of(trace, bound) is not int for bound in (low, high)):
        unsupported("a clip of integers by other numbers")
    return apply(trace, numpy_behaviour.ufunc_named("clip"), x, low, high)


@means(np.ndarray.astype, np.astype)
def astype(trace: Trace, a: Traced, dtype: Traced, /, *, copy: Traced = True) -> Traced:
    x, own = trace.array(a), trace.dtype(dtype)
    if not x.shape or (own == x.dtype and own.type is not x.dtype.type):
        unsupported("this use of `astype`")
    if not trace.option(copy) and own == x.dtype:
        return a
    strides = dense_strides(x.shape, own.itemsize, copy_order(x.node.strides))
    return new_array(copied(trace, cast(trace, x.node, own), x.shape, strides))


@means(np.round, np.around, np.ndarray.round)
def round_(trace: Trace, a: Traced) -> Tracer:
    x = trace.array(a)
    if x.dtype.kind != "f" or not x.shape:
        unsupported("`round` of what is no array of floats")
    return new_array(computed(trace, "rint", x.node))


@means(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(trace: Trace, a: Traced) -> Traced:
    if trace.array(a).dtype.kind != "c":
        unsupported("`conj` of real numbers")  # Whether that copies depends on NumPy's version.
    return apply(trace, np.conjugate, a)
