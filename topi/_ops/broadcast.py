"""`broadcast_to` and the broadcast operators."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import reference
from .._args.arrays import as_array, as_operand, unbroadcast
from .._args.axes import as_shape, common_shape, require_broadcast
from .._args.dtypes import is_computed, is_half
from .._args.folding import Described, Shape, describe, packed
from .._args.hints import Integers, Out
from .._args.promotion import UFUNCS, WEAK, as_typed, kinds_of, loop_dtypes
from .._lang.aggregations import SUM
from .._lang.terms import Term
from .._loops.vectorize import vectorized
from .._runtime import pool
from .._runtime.calls import Call, bound, operator, uncompiled
from .._runtime.dispatch import Route, Run, choose, memoised, row
from .copy import materialise
from .reduce.planning import Job, plan_job
from .results import deliver, elementwise_target

_COMBINERS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
}

# Below this a ufunc's fixed cost shows (`python -m bench sweep`).
VECTORIZED_SIZE = 1 << 18

_loop_dtypes = memoised(loop_dtypes)


def _require_natural_exponent(base: np.ndarray, exponent: np.ndarray, result: np.dtype) -> None:
    if result.kind == "i" and base.size and exponent.size:
        least = unbroadcast(exponent).min()
        if least < 0:
            raise ValueError(f"the exponent holds {least}; integers take no negative power")


def typed_operands(ufunc: np.ufunc, operands: list[Any]) -> tuple[Any, tuple[np.dtype, ...]]:
    """Give Python numbers their dtypes. Also returns `loop_dtypes`."""
    dtypes = _loop_dtypes(ufunc, kinds_of(operands))
    pairs = zip(operands, dtypes, strict=False)
    arrays = tuple([as_typed(x, dtype) if type(x) in WEAK else x for x, dtype in pairs])
    if ufunc is np.power:
        _require_natural_exponent(arrays[0], arrays[1], dtypes[-1])
    return arrays, dtypes


def operator_term(
    name: str, given: tuple[np.dtype, ...], dtypes: tuple[np.dtype, ...]
) -> Term | None:
    """The term for a named operator, or None if a dtype has no kernel."""
    if not all(map(is_computed, (*given, *dtypes))):
        return None
    *arguments, result = (dtype.name for dtype in dtypes)
    return Term(tuple(dtype.name for dtype in given), tuple(arguments), _COMBINERS[name], (result,))


class Map(NamedTuple):
    """An elementwise function of arrays that broadcast to `shape`."""

    dtype: np.dtype
    shape: Shape
    term: Term
    operands: tuple[Described, ...]
    out: Described

    @property
    def rank(self) -> int:
        return 1 if self.is_flat() else self.strided().rank

    def is_flat(self) -> bool:
        plain = packed(self.shape, self.dtype)
        return (
            (*self.operands, self.out) == (plain, plain, plain)
            and not is_half(self.dtype)
            and math.prod(self.shape) >= VECTORIZED_SIZE
        )

    def strided(self) -> Route:
        """A map is a reduction over no axes."""
        return plan_job(SUM, self.term, self.operands, (), False, steps=self.out.steps).route


@row("map.vectorize", when=Map.is_flat)
def _flat(problem: Map) -> tuple[Run, int]:
    count = math.prod(problem.shape)
    work = 3 * count * problem.dtype.itemsize
    work = work if problem.term.function == "pow" else pool.streamed(work)

    def run(operands: tuple[np.ndarray, ...], out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(problem.shape, problem.dtype) if out is None else out
        ufunc = vectorized(problem.term.function, problem.term.casts[0])

        def apply(out: np.ndarray, lhs: np.ndarray, rhs: np.ndarray, lo: int, hi: int) -> None:
            with np.errstate(all="ignore"):
                ufunc(lhs[lo:hi], rhs[lo:hi], out[lo:hi])

        pool.run_split(apply, (out.ravel(), operands[0].ravel(), operands[1].ravel()), count, work)
        return out

    return run, work


@row("map.strided")
def _strided(problem: Map) -> tuple[Run, int]:
    route = problem.strided()
    return route.run, route.work


@memoised
def _plan(
    name: str, out: Described | None, *operands: Any
) -> tuple[Job | None, tuple[np.dtype, ...]]:
    """Each operand is described, or is the name of a Python number's type."""
    dtypes = loop_dtypes(UFUNCS[name], tuple(x if isinstance(x, str) else x[2:] for x in operands))
    arrays = tuple(
        packed((), d) if isinstance(x, str) else Described(*x)
        for x, d in zip(operands, dtypes, strict=False)
    )
    shape = common_shape([each.shape for each in arrays])
    term = operator_term(name, tuple(each.dtype for each in arrays), dtypes)
    if term is None:
        return None, dtypes
    dtype = np.dtype(dtypes[-1].name)  # Not whichever of the equal dtypes was seen first.
    return Job(
        shape, dtype, choose("map", Map(dtype, shape, term, arrays, out or packed(shape, dtype)))
    ), dtypes


def _apply(name: str, lhs: Any, rhs: Any, out: Any) -> Call[Any]:
    lhs_weak, rhs_weak = type(lhs) in WEAK, type(rhs) in WEAK
    a, b = lhs if lhs_weak else as_operand(lhs, "lhs"), rhs if rhs_weak else as_operand(rhs, "rhs")
    operands = (
        type(a).__name__ if lhs_weak else (a.shape, a.strides, a.dtype),
        type(b).__name__ if rhs_weak else (b.shape, b.strides, b.dtype),
    )
    job, dtypes = _plan(name, None, *operands)
    arrays = as_typed(a, dtypes[0]) if lhs_weak else a, as_typed(b, dtypes[1]) if rhs_weak else b
    if name == "power":
        _require_natural_exponent(*arrays, dtypes[-1])
    if job is None:
        return _on_reference(name, a, b, arrays[0], out)
    if out is None:
        return job.route, bound(job.route.run, arrays)
    target = elementwise_target(out, job.shape, job.dtype, *arrays)
    route = (
        job if target.flags.c_contiguous else _plan(name, describe(target), *operands)[0] or job
    ).route
    return route, lambda: deliver(route.run(arrays, target), out)


def _on_reference(name: str, lhs: Any, rhs: Any, shown: np.ndarray, out: Any) -> Call[Any]:
    return uncompiled(shown, lambda: deliver(getattr(reference, name)(lhs, rhs), out))


@operator
def broadcast_to(data: ArrayLike, shape: Integers, *, out: Out = None) -> Call[np.ndarray]:
    """Return a new array of `shape` that repeats `data` as broadcasting would."""
    data, shape = as_array(data, "data"), as_shape(shape, "shape")
    require_broadcast(data.shape, shape, "data")
    return materialise(np.broadcast_to(data, shape), out)


@operator
def add(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`lhs + rhs`, with NumPy's broadcasting and promotion."""
    return _apply("add", lhs, rhs, out)


@operator
def subtract(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`lhs - rhs`, with NumPy's broadcasting and promotion."""
    return _apply("subtract", lhs, rhs, out)


@operator
def multiply(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`lhs * rhs`, with NumPy's broadcasting and promotion."""
    return _apply("multiply", lhs, rhs, out)


@operator
def divide(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`lhs / rhs`, true division, with NumPy's broadcasting and promotion."""
    return _apply("divide", lhs, rhs, out)


@operator
def power(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """`lhs ** rhs`, with NumPy's broadcasting and promotion."""
    return _apply("power", lhs, rhs, out)


@operator
def maximum(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """The greater of each pair, or NaN, with NumPy's broadcasting and promotion."""
    return _apply("maximum", lhs, rhs, out)


@operator
def minimum(lhs: ArrayLike, rhs: ArrayLike, *, out: Out = None) -> Call[np.ndarray]:
    """The lesser of each pair, or NaN, with NumPy's broadcasting and promotion."""
    return _apply("minimum", lhs, rhs, out)
