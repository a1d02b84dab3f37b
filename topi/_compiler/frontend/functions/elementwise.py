"""NumPy's elementwise functions that are not ufuncs."""

import functools

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.objects import is_number
from ...ir.layout import copy_order, dense_strides
from ..trace import Trace, Traced, Tracer, new_array
from .operations import cast, computed, copied, selected, snapshot
from .table import means
from .ufuncs import apply, kind_of, laid_out, operand_node


@means(np.where)
def where(trace: Trace, condition: Traced, x: Traced, y: Traced, /) -> Tracer:
    kinds = kind_of(trace, x), kind_of(trace, y)
    dtype = np.result_type(*(kind(0) if isinstance(kind, type) else kind for kind in kinds))
    given = [trace.array(condition).node, *(operand_node(trace, each, dtype) for each in (x, y))]
    nodes = map(functools.partial(cast, trace), given, (np.dtype(bool), dtype, dtype))
    result = laid_out(selected(trace, *nodes), given)
    return new_array(result, is_array=True)


@means(np.select)
def select(trace: Trace, condlist: Traced, choicelist: Traced, default: Traced = None) -> Tracer:
    conditions, choices = map(trace.objects.opened, (condlist, choicelist))
    if not (isinstance(conditions, tuple | list) and isinstance(choices, tuple | list) and choices):
        unsupported("this `select`")
    every = [*choices, trace.objects.constant(0) if default is None else default]
    kinds = (kind_of(trace, each) for each in every)
    dtype = np.result_type(*(kind(0) if isinstance(kind, type) else kind for kind in kinds))
    *nodes, result = (cast(trace, operand_node(trace, each, dtype), dtype) for each in every)
    for condition, node in zip(map(trace.array, conditions[::-1]), nodes[::-1], strict=True):
        if condition.dtype != bool:
            raise TypeError("a condition is no array of bools")
        result = selected(trace, condition.node, node, result)
    return new_array(snapshot(trace, result), is_array=True)


@means(np.nan_to_num)
def nan_to_num(
    trace: Trace, x: Traced, *, nan: Traced = None, posinf: Traced = None, neginf: Traced = None
) -> Tracer:
    result = node = trace.array(x).node
    if node.dtype.kind in "biu" and all(trace.is_none(each) for each in (nan, posinf, neginf)):
        strides = dense_strides(node.shape, node.dtype.itemsize, copy_order(node.strides))
        return new_array(copied(trace, node, node.shape, strides))
    if node.dtype not in (np.float32, np.float64):
        unsupported("`nan_to_num` of this dtype")
    largest = float(np.finfo(node.dtype).max)
    found = [
        computed(trace, "equal", node, trace.constant(end, node.dtype)) for end in (np.inf, -np.inf)
    ]
    found.append(computed(trace, "isnan", node))
    for mask, given, usual in zip(
        found, (posinf, neginf, nan), (largest, -largest, 0), strict=True
    ):
        number = trace.objects.constant(usual) if trace.is_none(given) else given
        if not (is_number(number) and trace.objects.kind(number) in (int, float)):
            unsupported("this `nan_to_num`")
        result = selected(trace, mask, trace.number(number, node.dtype), result)
    strides = dense_strides(node.shape, node.dtype.itemsize, copy_order(node.strides))
    return new_array(copied(trace, result, node.shape, strides))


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
    is_odd = not x.shape or (own == x.dtype and own.type is not x.dtype.type)
    if is_odd and not trace.has_own_maths:
        unsupported("this use of `astype`")
    if not trace.option(copy) and own == x.dtype:
        return a
    strides = dense_strides(x.shape, own.itemsize, copy_order(x.node.strides))
    return new_array(copied(trace, cast(trace, x.node, own), x.shape, strides), not x.is_scalar)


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
