"""topi's reductions, which are what NumPy's mean in a fused function, in terms of simpler ones."""

import math
from typing import NamedTuple

import numpy as np

from .._compiler.errors import unsupported
from .._compiler.frontend.functions.operations import (
    cast,
    computed,
    copied,
    mapped,
    own_operation,
    selected,
)
from .._compiler.frontend.functions.reductions import reduced
from .._compiler.frontend.functions.views import indexed
from .._compiler.frontend.trace import Trace, Tracer, new_array
from .._compiler.ir.indexing import Coordinate
from .._compiler.ir.layout import copy_order, dense_strides
from .._compiler.ir.nodes import Node, Positions, Reduce, is_memory, viewed
from .._lang.maths.elements import computed_as
from .._lang.reductions.aggregations import Aggregation
from .._ops.reduce import reduce
from .._runtime.target import target

_BOOL, _COUNT, _DOUBLE = map(np.dtype, (bool, np.int64, float))


_CACHED_BYTES = target().core_cache_bytes


class Aggregate(NamedTuple):
    """A step's function. Calling it runs the operator."""

    aggregation: Aggregation
    axes: tuple[int, ...]
    keepdims: bool
    dtype: np.dtype | None

    def __call__(self, data: np.ndarray) -> object:
        result = reduce(self.aggregation, data, self.axes, self.keepdims, None, self.dtype)[1]()
        return result if result.ndim or result.dtype.hasobject else result[()]


class _Terms:
    def __init__(self, trace: Trace, terms: Node, axes: tuple[int, ...], skips_nan: bool) -> None:
        self._trace, self._terms, self._axes, self._skips_nan = trace, terms, axes, skips_nan
        self._length = math.prod(int(terms.shape[axis]) for axis in axes)

    def _of(self, name: str, terms: Node) -> Node:
        return reduced(self._trace, name, terms, self._axes, keepdims=True)

    def _apply(self, name: str, *operands: Node | float) -> Node:
        dtype = next(x.dtype for x in operands if isinstance(x, Node))
        nodes = (x if isinstance(x, Node) else self._trace.constant(x, dtype) for x in operands)
        return computed(self._trace, name, *nodes)

    def _where(self, condition: Node, chosen: Node, otherwise: float) -> Node:
        return selected(
            self._trace, condition, chosen, self._trace.constant(otherwise, chosen.dtype)
        )

    def _pair(self, first: Node, second: Node) -> Node:
        """As a complex number, so that one reduction takes both."""
        dtypes = first.dtype, second.dtype, np.result_type(first.dtype, 1j)
        return mapped(self._trace, own_operation("complex", dtypes), first, second)

    def _part(self, name: str, pair: Node) -> Node:
        operation = own_operation(name, (pair.dtype, np.finfo(pair.dtype).dtype))
        return mapped(self._trace, operation, pair)

    def sum(self) -> Node:
        terms = self._terms
        numbers = (
            self._where(self._apply("equal", terms, terms), terms, 0) if self._skips_nan else terms
        )
        return self._of("add", numbers)

    def mean(self) -> Node:
        if (terms := self._terms).dtype.kind == "c":
            parts = (self._part(name, total) for total in [self.sum()] for name in ("real", "imag"))
            return self._pair(*(self._apply("divide", part, self._length) for part in parts))
        count: Node | float = self._length
        if self._skips_nan:
            count = self._of("add", cast(self._trace, self._apply("equal", terms, terms), _DOUBLE))
        return self._apply("divide", cast(self._trace, self.sum(), _DOUBLE), count)

    def prod(self) -> Node:
        if self._terms.dtype.kind not in "biu":
            unsupported("a product of floats, whose terms must be taken in turn")
        return self._of("multiply", self._terms)

    def min(self) -> Node:
        return self._of("fmin" if self._skips_nan else "minimum", self._terms)

    def max(self) -> Node:
        return self._of("fmax" if self._skips_nan else "maximum", self._terms)

    all, any = min, max

    def position(self, is_greatest: bool, is_last: bool) -> Node:
        """In C order within the reduced axes."""
        trace, terms = self._trace, self._terms
        strides, stride = [0] * len(terms.shape), _COUNT.itemsize
        for axis in sorted(self._axes, reverse=True):
            strides[axis] = stride * (terms.shape[axis] != 1)
            stride *= int(terms.shape[axis])
        shape = tuple(n if own else 1 for n, own in zip(terms.shape, strides, strict=True))
        places: Node = Positions(shape, _COUNT, tuple(strides), ())
        if terms.dtype.kind != "f" and terms.dtype.itemsize == 8:  # No float holds these.
            is_best = self._apply("equal", terms, self.max() if is_greatest else self.min())
            found = self._where(is_best, places, -1 if is_last else self._length)
            return self._of("maximum" if is_last else "minimum", found)
        if self._length < 1 << 31:  # More CPUs can convert these in vectors.
            places = cast(trace, places, np.dtype(np.int32))
        dtype = np.result_type(terms.dtype, np.float32) if self._length <= 1 << 24 else _DOUBLE
        values, places = (cast(trace, each, dtype) for each in (terms, places))
        pairs = self._pair(
            self._apply("negative", values) if is_greatest else values,
            self._apply("negative", places) if is_last else places,
        )
        pairs.strides = dense_strides(pairs.shape, pairs.dtype.itemsize, copy_order(values.strides))
        return self._apply("absolute", self._part("imag", self._of("least_pair", pairs)))

    def var(self, ddof: float, is_narrow: bool) -> Node:
        """From the first term, so that a large mean cancels exactly."""
        terms = cast(self._trace, self._terms, _DOUBLE)
        first = indexed(
            new_array(terms),
            [slice(1 if k in self._axes else None) for k in range(len(terms.shape))],
        )
        gaps = self._apply("subtract", terms, first.node)
        if is_narrow:  # A float64 has digits to spare, so one pass will do.
            both = self._of("add", self._pair(gaps, self._apply("square", gaps)))
            total, squares = self._part("real", both), self._part("imag", both)
            excess = self._apply("divide", self._apply("square", total), self._length)
            squares = self._apply("maximum", self._apply("subtract", squares, excess), 0)
        else:
            mean = self._apply("divide", self._of("add", gaps), self._length)
            squares = self._of("add", self._apply("square", self._apply("subtract", gaps, mean)))
        return self._apply("divide", squares, max(self._length - ddof, 0))

    def logsumexp(self) -> Node:
        shift = self._where(self._apply("isfinite", top := self.max()), top, 0)
        total = self._of("add", self._apply("exp", self._apply("subtract", self._terms, shift)))
        return self._apply("add", self._apply("log", total), shift)


def aggregated(step: Aggregate, trace: Trace, x: Tracer) -> Tracer:
    """The meaning of that step. The operator is left with what it does better, or alone can."""
    aggregation, axes, keepdims, requested = step
    name, options = aggregation.name, aggregation.options
    dtype, skips_nan = aggregation.term_dtype(x.dtype, requested), bool(options.get("skipna"))
    is_plain = name in ("sum", "mean", "min", "max", "all", "any")
    if dtype is None or (dtype.kind == "c" and (skips_nan or name not in ("sum", "mean"))):
        unsupported("this reduction")
    slowest = max(range(x.ndim), key=lambda axis: abs(x.node.strides[axis]), default=0)
    # The operator takes one pass, and a second is only cheap over what is still in cache.
    is_distant = slowest in axes and x.node.size * x.dtype.itemsize > _CACHED_BYTES
    if not is_plain and (skips_nan or (is_memory(x.node) and is_distant)):
        unsupported("this reduction")
    node = cast(trace, cast(trace, x.node, dtype), np.dtype(computed_as(dtype.name)))
    terms = _Terms(trace, node, axes, skips_nan)
    if aggregation.tie:
        result = terms.position(name == "argmax", aggregation.tie == "last")
    elif name in ("var", "std"):
        result = terms.var(options["ddof"], dtype.itemsize < _DOUBLE.itemsize)
        result = computed(trace, "sqrt", result) if name == "std" else result
    else:
        result = getattr(terms, name)()
    result = cast(trace, result, aggregation.result_dtype(dtype))
    if keepdims:
        return new_array(result)
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    if isinstance(result, Reduce):  # It can as well be stored without those axes.
        result.shape, result.strides = (
            tuple(x[k] for k in kept) for x in (result.shape, result.strides)
        )
        return new_array(result)
    places = (
        Coordinate(0) if n == 1 else Coordinate(0, kept.index(axis), 1)
        for axis, n in enumerate(result.shape)
    )
    view = viewed(result, tuple(result.shape[axis] for axis in kept), tuple(places))
    return new_array(copied(trace, view, view.shape, view.strides))
