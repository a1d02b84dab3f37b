"""Reductions. A sum of floats adds in NumPy's order, or is left to NumPy."""

import functools
from collections.abc import Callable

import numpy as np

from ...._args.axis_order import iteration_order
from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.numpy_behaviour import PAIRWISE_SUMS
from ...guards.sizes import Integer, product
from ...ir.indexing import Coordinate
from ...ir.layout import dense_strides, is_one_run
from ...ir.nodes import Map, Node, Number, Operation, Reduce, positions_along, viewed
from ..trace import Trace, Traced, Tracer, new_array
from .operations import cast, computed, copied, mapped, required, selected, snapshot
from .selections import Selection
from .table import means
from .views import axes_of, one_axis, ravel

_BOOL, _COUNT, _DOUBLE = map(np.dtype, (bool, np.intp, float))

# The sum of integers is exact in a float64 below this, in whatever order it is added.
_EXACT_SUM = 1 << 53


def _trailing(node: Node, order: list[int], axes: tuple[int, ...]) -> int:
    """How many of the fastest axes NumPy adds as one run, in a tree."""
    count = next((k for k, axis in enumerate(reversed(order)) if axis not in axes), len(order))
    moves_forward = all(node.strides[axis] > 0 for axis in order)
    is_known = numpy_behaviour.longest_pairwise_run(node.dtype.name) is not None
    # Otherwise NumPy copies the terms into buffers, and its order depends on their size.
    if not (
        is_known
        and moves_forward
        and is_one_run(node.shape, node.strides, order[len(order) - count :])
    ):
        unsupported("a sum of floats that do not lie evenly in memory")
    return count


def _written_out(
    trace: Trace, operation: Operation, terms: Node, axis: int, kept: list[int]
) -> Node:
    """So few terms are added in order. As a map, its lanes lie across the results."""
    shape, line = tuple(1 if k == axis else terms.shape[k] for k in kept), trace.location
    trace.location = line._replace(operation="reduce")
    result: Node | None = trace.constant(0, terms.dtype) if operation.name == "add" else None
    for at in range(terms.shape[axis]):
        index_map = [Coordinate(at if k == axis else 0) for k in range(len(terms.shape))]
        for place, k in enumerate(kept):
            index_map[k] = index_map[k] if shape[place] == 1 else Coordinate(0, place, 1)
        term = viewed(terms, shape, tuple(index_map))
        result = (
            term if result is None else mapped(trace, operation, result, term, dtype=terms.dtype)
        )
    trace.location = line
    assert result
    return result


def reduced(
    trace: Trace,
    name: str,
    terms: Node,
    axes: tuple[int, ...],
    keepdims: bool,
    like: Node | None = None,
) -> Node:
    """`like` is the array that NumPy is given, if the terms are a cast of it."""
    dtype, rank = terms.dtype, len(terms.shape)
    if (dtype.kind == "c" and not trace.has_own_maths) or dtype == np.float16:
        unsupported(f"a reduction of {dtype}")
    order = iteration_order(rank, [(like or terms).strides])
    long = [axis for axis in order if terms.shape[axis] != 1]
    if not set(long) & set(axes):
        unsupported("a reduction of single elements")
    is_float_sum = name == "add" and dtype.kind == "f" and not trace.has_own_maths
    pairwise = _trailing(terms, long, axes) if is_float_sum else 0
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(terms.shape))
    strides = dense_strides(shape, dtype.itemsize, order)
    kept = [axis for axis in range(rank) if keepdims or axis not in axes]
    facts = tuple(shape[axis] for axis in kept), dtype, tuple(strides[axis] for axis in kept)
    operation = Operation(name, (dtype.name,) * 2, dtype.name, can_warn=is_float_sum)
    operation = operation._replace(method="own") if trace.has_own_maths else operation
    own = tuple(axis for axis in long if axis in axes)
    if (
        own == (long[-1],)
        and len(long) > 1
        and terms.shape[own[0]] < PAIRWISE_SUMS + trace.has_own_maths
    ):
        return copied(
            trace, _written_out(trace, operation, terms, own[0], kept), facts[0], facts[2]
        )
    return trace.add(Reduce(*facts, (terms,), operation, trace.location, own, pairwise))


class _ReductionCall:
    """The arguments of a reduction, of an array or of a selection by a mask."""

    def __init__(self, trace: Trace, a: Traced, axis: Traced, keepdims: Traced) -> None:
        self.trace, self.mask = trace, a.mask if isinstance(a, Selection) else None
        self.node = a.whole if isinstance(a, Selection) else trace.array(a).node
        self.axes, self.keepdims = (
            axes_of(trace, axis, len(self.node.shape)),
            trace.option(keepdims),
        )
        if type(self.keepdims) is not bool or (
            self.mask and (self.keepdims or not trace.is_none(axis))
        ):
            unsupported("these options of a reduction")

    @property
    def length(self) -> Integer:
        return product(self.node.shape[axis] for axis in self.axes)

    def count(self, less: int = 0) -> Node:
        """Of the terms. With too few, NumPy has an error or a warning of its own."""
        if self.mask:
            count = self.of("add", cast(self.trace, self.mask, _COUNT), 0)
            return required(self.trace, cast(self.trace, count, _BOOL), count)
        if not self.length > less:
            unsupported("a reduction of too few elements")
        return Number((), _COUNT, (), (), self.length - less)

    def of(self, name: str, terms: Node, identity: float) -> Node:
        trace = self.trace
        if self.mask:
            if name == "add" and terms.dtype.kind == "f" and trace.is_exact:
                unsupported("a sum of floats that a mask selects")  # Its tree depends on the mask.
            terms = selected(trace, self.mask, terms, trace.constant(identity, terms.dtype))
        like = None if terms.dtype.kind == "f" else self.node
        return reduced(trace, name, terms, self.axes, bool(self.keepdims), like)

    def divided(self, total: Node, count: Node) -> Node:
        """NumPy's count is an int64, so it divides in float64."""
        quotient = computed(
            self.trace, "divide", *(cast(self.trace, x, _DOUBLE) for x in (total, count))
        )
        return cast(self.trace, quotient, total.dtype if total.dtype.kind == "f" else _DOUBLE)

    def total(self) -> Node:
        dtype = np.ones(1, self.node.dtype).sum().dtype
        return self.of("add", cast(self.trace, self.node, dtype), 0)

    def mean(self) -> Node:
        if (
            self.node.dtype.kind in "iu"
            and not self.length * 256**self.node.dtype.itemsize < _EXACT_SUM
        ):
            unsupported("a mean of wide integers")
        return self.divided(self.total(), self.count())


def _reduces(*functions: object) -> Callable[[Callable[[_ReductionCall], Node]], None]:
    def register(compute: Callable[[_ReductionCall], Node]) -> None:
        @means(*functions, takes_selections=True)
        def meaning(
            trace: Trace, a: Traced, axis: Traced = None, *, keepdims: Traced = False
        ) -> Tracer:
            return new_array(compute(_ReductionCall(trace, a, axis, keepdims)))

    return register


def _has_no_negative_zero(node: Node) -> bool:
    if not isinstance(node, Map):
        return False
    if node.operation.name in ("add", "sqrt", "copy"):  # A sum is -0.0 only if both terms are.
        return any(map(_has_no_negative_zero, node.arguments))
    return node.operation.name in ("absolute", "fabs", "square", "exp", "hypot")


def _extreme(name: str, reduction: _ReductionCall) -> Node:
    trace, terms = reduction.trace, reduction.node
    if reduction.mask:
        reduction.count()
    limits = np.iinfo(terms.dtype) if terms.dtype.kind in "iu" else None
    ends = (
        (limits.min, limits.max) if limits else (0, 1) if terms.dtype == bool else (-np.inf, np.inf)
    )
    result = reduction.of(name, terms, ends[name == "minimum"])
    if terms.dtype.kind != "f" or _has_no_negative_zero(terms):
        return result
    # Which of two zeros NumPy finds depends on its vectors' width.
    return required(trace, cast(trace, result, _BOOL), result)


_reduces(np.sum, np.ndarray.sum)(_ReductionCall.total)
_reduces(np.mean, np.ndarray.mean)(_ReductionCall.mean)
_reduces(np.max, np.amax, np.ndarray.max)(lambda x: _extreme("maximum", x))
_reduces(np.min, np.amin, np.ndarray.min)(lambda x: _extreme("minimum", x))
_reduces(np.any, np.ndarray.any)(lambda x: x.of("bitwise_or", cast(x.trace, x.node, _BOOL), False))
_reduces(np.all, np.ndarray.all)(lambda x: x.of("bitwise_and", cast(x.trace, x.node, _BOOL), True))


@_reduces(np.count_nonzero)
def _count_nonzero(x: _ReductionCall) -> Node:
    if type(np.count_nonzero(np.ones(1))) is int and len(x.axes) == len(x.node.shape):
        unsupported("a count that this NumPy gives as Python's integer")
    return x.of("add", cast(x.trace, cast(x.trace, x.node, _BOOL), _COUNT), 0)


def _place_of_extreme(name: str, trace: Trace, a: Traced, axis: Traced = None) -> Tracer:
    """The first place that holds the extreme. That is a NaN if there is any, as NumPy has it."""
    x = ravel(trace, a) if trace.is_none(axis) else trace.array(a)
    along, node = 0 if trace.is_none(axis) else one_axis(trace, axis, x.ndim), x.node
    is_extreme = computed(trace, "equal", node, reduced(trace, name, node, (along,), True))
    if node.dtype.kind == "f":
        is_extreme = computed(trace, "bitwise_or", is_extreme, computed(trace, "isnan", node))
    places = positions_along((x.shape[along], *[1] * (x.ndim - 1 - along)), 0)
    terms = selected(trace, is_extreme, places, Number((), _COUNT, (), (), x.shape[along]))
    return new_array(snapshot(trace, reduced(trace, "minimum", terms, (along,), False)))


means(np.argmin, np.ndarray.argmin)(functools.partial(_place_of_extreme, "minimum"))
means(np.argmax, np.ndarray.argmax)(functools.partial(_place_of_extreme, "maximum"))


@means(np.var, np.ndarray.var)
def var(
    trace: Trace, a: Traced, axis: Traced = None, *, ddof: Traced = 0, keepdims: Traced = False
) -> Tracer:
    """In NumPy's own two passes."""
    centring, less = _ReductionCall(trace, a, axis, True), trace.option(ddof)
    if centring.node.dtype.kind != "f" or type(less) is not int:
        unsupported("this variance")
    squares = computed(trace, "square", computed(trace, "subtract", centring.node, centring.mean()))
    summing = _ReductionCall(trace, new_array(squares), axis, keepdims)
    return new_array(summing.divided(summing.total(), summing.count(less)))


@means(np.std, np.ndarray.std)
def std(
    trace: Trace, a: Traced, axis: Traced = None, *, ddof: Traced = 0, keepdims: Traced = False
) -> Tracer:
    return new_array(
        computed(trace, "sqrt", var(trace, a, axis, ddof=ddof, keepdims=keepdims).node)
    )


@means(np.linalg.norm)
def norm(trace: Trace, x: Traced, *, axis: Traced, keepdims: Traced = False) -> Tracer:
    """With no axis, NumPy asks BLAS."""
    node = trace.array(x).node
    if node.dtype.kind != "f" or type(trace.option(axis)) is not int:
        unsupported("this norm")
    squares = new_array(computed(trace, "multiply", node, node))
    return new_array(
        computed(trace, "sqrt", _ReductionCall(trace, squares, axis, keepdims).total())
    )
