"""`broadcast_reduce`: a broadcast function and a reduction in one pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import reference
from .._args.axes import as_choice, common_shape, reduced_axes
from .._args.dtypes import as_dtype, is_computed
from .._args.folding import Shape, describe
from .._args.hints import Integers, Out, ReducerName
from .._args.promotion import (
    UFUNCS,
    WEAK,
    as_operands,
    as_typed,
    beside,
    fits_beside,
    kinds_of,
    loop_dtypes,
)
from .._lang.glue.user_function import Capture, compile_function
from .._lang.maths.expression import MapExpression
from .._lang.maths.numba_types import value_type
from .._lang.reductions.aggregations import AGGREGATIONS, Aggregation
from .._lang.reductions.terms import Term, operation_term
from .._runtime.calls import Call, operator, uncompiled
from .._runtime.dispatch import memoised
from .map.functions import of_ufunc
from .map.planning import require_natural_exponent
from .reduce.planning import Axis, ReductionJob, as_axis, plan_job
from .results import deliver

# An operand this small, read this many times over in short sums, is worth laying out so that
# neighbouring results read neighbouring elements ("k-means distances").
_TRANSPOSED_BYTES = 1 << 16
_TRANSPOSED_REUSE = 64
_TRANSPOSED_TERMS = 32


_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


_loop_dtypes = memoised(loop_dtypes)


def _typed_operands(ufunc: np.ufunc, operands: list[Any]) -> tuple[Any, tuple[np.dtype, ...]]:
    """Give Python numbers their dtypes. Also returns `loop_dtypes`."""
    dtypes = _loop_dtypes(ufunc, kinds_of(operands))
    pairs = zip(operands, dtypes, strict=False)
    arrays = tuple([as_typed(x, dtype) if type(x) in WEAK else x for x, dtype in pairs])
    if ufunc is np.power:
        require_natural_exponent(arrays[0], arrays[1], dtypes[-1])
    return arrays, dtypes


@memoised
def _expression_term(
    ufunc: np.ufunc, given: tuple[np.dtype, ...], dtypes: tuple[np.dtype, ...]
) -> Term | None:
    """The term that `fuse` would make of a ufunc, or None if it has no operation."""
    if not (function := of_ufunc(ufunc)).is_compiled(given, dtypes):
        return None
    *arguments, result = (dtype.name for dtype in dtypes)
    return operation_term(function.name, [dtype.name for dtype in given], arguments, result)


def _trusts_numba(ufunc: np.ufunc, dtypes: tuple[np.dtype, ...]) -> bool:
    """Numba's other loops depart from NumPy's at the edges, and some integer ones trap."""
    if dtypes[0].kind == "c":
        return ufunc is np.power
    return all(dtype in (np.float32, np.float64) for dtype in dtypes[:-1])


@memoised
def _worth_transposing(shapes: tuple[Shape, ...], axis: Axis) -> tuple[int, list[int]]:
    """The last kept axis, counted from the end, and the operands to make contiguous along it."""
    shape = common_shape(shapes)
    axes = reduced_axes(axis, len(shape))
    kept = [k - len(shape) for k, n in enumerate(shape) if n > 1 and k not in axes]
    if not kept or not 1 < math.prod(shape[k] for k in axes) <= _TRANSPOSED_TERMS:
        return 0, []
    varying = [k for k, own in enumerate(shapes) if len(own) >= -kept[-1] and own[kept[-1]] > 1]
    limit = min(_TRANSPOSED_BYTES // 8, math.prod(shape) // _TRANSPOSED_REUSE)
    return kept[-1], varying if all(math.prod(shapes[k]) <= limit for k in varying) else []


def _transposed(arrays: Sequence[np.ndarray], axis: Axis) -> tuple[np.ndarray, ...]:
    last, chosen = _worth_transposing(tuple([array.shape for array in arrays]), axis)
    arrays = list(arrays)
    for k in chosen:
        arrays[k] = arrays[k].swapaxes(last, -1).copy().swapaxes(last, -1)
    return tuple(arrays)


def _compiled_term(
    fn: Any, arrays: tuple[np.ndarray, ...], dtypes: Any
) -> tuple[Term, Capture] | tuple[None, None]:
    """The term for a function that Numba compiles, and the values it captured."""
    given = [array.dtype for array in arrays]
    if not all(map(is_computed, (*given, *dtypes))) or (dtypes and not _trusts_numba(fn, dtypes)):
        return None, None
    arguments = tuple(dtype.name for dtype in dtypes[:-1] or given)
    try:
        function, capture = compile_function(fn, tuple(str(value_type(t)) for t in arguments))
    except TypeError:
        if isinstance(fn, np.ufunc):  # Numba has no loop for it.
            return None, None
        raise
    captured = tuple(operand.dtype.name for operand in capture.operands)
    result = dtypes[-1].name if dtypes else function.result
    operands = (*(dtype.name for dtype in given), *captured)
    return Term(operands, arguments + captured, function, (result,), len(captured)), capture


@memoised
def _cast_term(term: Term, aggregation: Aggregation, requested: np.dtype | None) -> Term | None:
    dtype = aggregation.term_dtype(np.dtype(term.casts[0]), requested)
    if dtype is None:
        return None
    return term._replace(
        casts=(*term.casts, *([] if requested is None else [requested.name]), dtype.name)
    )


_plan = memoised(plan_job)


class BroadcastTerms(NamedTuple):
    """`fn(*given)`, and if kernels can compute it, the same as a term of `arrays`."""

    fn: Any
    given: list[Any]
    term: Term | None
    arrays: tuple[np.ndarray, ...]
    capture: Capture | None  # Keeps alive the arrays that `arrays` gives by address.

    def job(
        self, aggregation: Aggregation, axis: Axis, keepdims: bool, partial: bool
    ) -> ReductionJob:
        described = tuple(map(describe, self.arrays))
        return _plan(aggregation, self.term, described, axis, keepdims, partial)


def terms_of(
    fn: Any, operands: Sequence[Any], aggregation: Aggregation, axis: Axis, dtype: np.dtype | None
) -> BroadcastTerms:
    if isinstance(fn, str):
        fn = UFUNCS[as_choice(fn, "fn", UFUNCS)]
    if not operands:
        raise TypeError("broadcast_reduce needs at least one operand")
    given = as_operands(operands, ["an operand"] * len(operands))
    if isinstance(fn, np.ufunc):
        if (fn.nin, fn.nout, fn.signature) != (len(given), 1, None):
            raise TypeError(
                f"fn is {fn.__name__}; it must be elementwise, with one result and as many "
                f"inputs as there are operands ({len(given)})"
            )
        if fn in _COMPARISONS:  # They take any Python integer, whether or not it fits.
            given = [
                np.asarray(x) if type(x) is int and not fits_beside(x, given) else x for x in given
            ]
        arrays, dtypes = _typed_operands(fn, given)
    else:
        arrays, dtypes = [beside(x, given) if type(x) in WEAK else x for x in given], ()
    arrays, capture = _transposed(arrays, axis), None
    term = _expression_term(fn, tuple([x.dtype for x in arrays]), dtypes) if dtypes else None
    if term is None:
        term, capture = _compiled_term(fn, arrays, dtypes)
        arrays += tuple(capture.operands if capture else ())
    return BroadcastTerms(fn, given, term and _cast_term(term, aggregation, dtype), arrays, capture)


def as_aggregation(reducer: str) -> Aggregation:
    return AGGREGATIONS[as_choice(reducer, "reducer", AGGREGATIONS)]


@operator
def broadcast_reduce(
    fn: str | Callable[..., Any],
    *operands: ArrayLike,
    reducer: ReducerName = "sum",
    axis: Integers | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Call[np.ndarray]:
    """Compute `reducer(fn(*operands), axis)` in one pass, with no array of the broadcast shape.

    Parameters
    ----------
    fn : str, ufunc or callable
        The name of a broadcast operator, a NumPy ufunc, or a function of scalars that Numba can
        compile.
    *operands : array_like
        They broadcast together.
    reducer : {"sum", "prod", "mean", "min", "max", "all", "any", "argmin", "argmax"}
        The reduction.
    axis : int or sequence of int, optional
        The axes that are reduced. The default is all.
    keepdims : bool
        Whether the reduced axes stay, with an extent of 1.
    dtype : dtype, optional
        What the terms are reduced in.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray
        The reduced array.

    Raises
    ------
    ValueError
        If the operands do not broadcast, or a name is unknown.
    TypeError
        If `fn` cannot be compiled for their dtypes.

    Examples
    --------
    >>> topi.broadcast_reduce("multiply", np.arange(5), 0.5)
    array(5.)
    >>> gap = lambda a, b: abs(a - b)
    >>> topi.broadcast_reduce(gap, [[0], [1], [2]], [0, 3], reducer="argmin", axis=1)
    array([0, 0, 1])
    """
    aggregation, axes, dtype = as_aggregation(reducer), as_axis(axis), as_dtype(dtype)
    terms = terms_of(fn, operands, aggregation, axes, dtype)
    if terms.term is None:
        options: Any = {"reducer": reducer, "axis": axes, "keepdims": keepdims, "dtype": dtype}
        plain = partial(reference.broadcast_reduce, terms.fn, *terms.given, **options)
        return uncompiled(terms.arrays[0], lambda: deliver(plain(), out))
    job = terms.job(aggregation, axes, bool(keepdims), partial=False)
    if isinstance(terms.term.function, MapExpression):
        return job.route, partial(job.run, terms.arrays, out)
    return job.route, lambda: deliver(job.run(terms.arrays, None), out)  # `fn` can raise halfway.
