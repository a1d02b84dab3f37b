"""`broadcast_to` and the broadcast operators."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import reference
from .._args.arrays import as_array
from .._args.axes import as_shape, common_shape, require_broadcast
from .._args.dtypes import is_computed, is_half
from .._args.folding import Shape, c_strides
from .._args.promotion import UFUNCS, WEAK, as_operands, as_typed, kinds_of, loop_dtypes
from .._runtime import pool
from .._runtime.dispatch import Route, Run, announce_uncompiled, choose, explainable, memoised, row
from ..kernels._terms import Term
from ..kernels._vectorize import vectorized
from .copy import materialise
from .indexed import Described
from .reduce.planning import Job, plan_job
from .results import deliver

_COMBINERS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
}

_loop_dtypes = memoised(loop_dtypes)


def typed_operands(ufunc: np.ufunc, operands: list[Any]) -> tuple[Any, tuple[np.dtype, ...]]:
    """Give Python numbers their dtypes. Also returns `loop_dtypes`."""
    dtypes = _loop_dtypes(ufunc, kinds_of(operands))
    pairs = zip(operands, dtypes, strict=False)
    arrays = tuple([as_typed(x, dtype) if type(x) in WEAK else x for x, dtype in pairs])
    if ufunc is np.power and dtypes[-1].kind == "i" and arrays[0].size and arrays[1].size:
        least = arrays[1][tuple(slice(None if s else 1) for s in arrays[1].strides)].min()
        if least < 0:
            raise ValueError(f"the exponent holds {least}; integers take no negative power")
    return arrays, dtypes


def operator_term(
    name: str, operands: tuple[Described, ...], dtypes: tuple[np.dtype, ...]
) -> Term | None:
    """The term for a named operator, or None if a dtype has no kernel."""
    given = [dtype for _, _, dtype in operands]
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

    @property
    def rank(self) -> int:
        return 1 if self.is_flat() else self.strided().rank

    def is_flat(self) -> bool:
        plain = (self.shape, c_strides(self.shape, self.dtype.itemsize), self.dtype)
        return self.operands == (plain, plain) and not is_half(self.dtype) and 0 not in self.shape

    def strided(self) -> Route:
        """A map is a reduction over no axes."""
        return plan_job("sum", self.term, self.dtype, self.operands, self.shape, (), False).route


@row("map.vectorize", when=Map.is_flat)
def _flat(problem: Map) -> tuple[Run, int]:
    count = math.prod(problem.shape)
    work = 3 * count * problem.dtype.itemsize

    def run(out: np.ndarray, _: np.ndarray, operands: tuple[np.ndarray, ...]) -> None:
        ufunc = vectorized(problem.term.function, problem.term.casts[0])

        def apply(out: np.ndarray, lhs: np.ndarray, rhs: np.ndarray, lo: int, hi: int) -> None:
            with np.errstate(all="ignore"):
                ufunc(lhs[lo:hi], rhs[lo:hi], out[lo:hi])

        pool.run_split(apply, (out.ravel(), operands[0].ravel(), operands[1].ravel()), count, work)

    return run, work


@row("map.strided")
def _strided(problem: Map) -> tuple[Run, int]:
    route = problem.strided()
    return route.run, route.work


@memoised
def _plan(name: str, operands: tuple[Described, ...], dtypes: tuple[np.dtype, ...]) -> Job | None:
    shape, term = (
        common_shape([each[0] for each in operands]),
        operator_term(name, operands, dtypes),
    )
    if term is None:
        return None
    return Job(shape, dtypes[-1], choose("map", Map(dtypes[-1], shape, term, operands)))


def _apply(name: str, lhs: Any, rhs: Any, out: Any) -> Any:
    operands = as_operands((lhs, rhs), ("lhs", "rhs"))
    (a, b), dtypes = typed_operands(UFUNCS[name], operands)
    job = _plan(name, ((a.shape, a.strides, a.dtype), (b.shape, b.strides, b.dtype)), dtypes)
    if job is None:
        announce_uncompiled(a)
        return deliver(getattr(reference, name)(*operands), out)
    return job.run((a, b), out)


@explainable
def broadcast_to(data: Any, shape: Any, *, out: Any = None) -> np.ndarray:
    """Return a new array of `shape` that repeats `data` as broadcasting would."""
    data, shape = as_array(data, "data"), as_shape(shape, "shape")
    require_broadcast(data.shape, shape, "data")
    return materialise(np.broadcast_to(data, shape), out)


@explainable
def add(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """`lhs + rhs`, with NumPy's broadcasting and promotion."""
    return _apply("add", lhs, rhs, out)


@explainable
def subtract(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """`lhs - rhs`, with NumPy's broadcasting and promotion."""
    return _apply("subtract", lhs, rhs, out)


@explainable
def multiply(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """`lhs * rhs`, with NumPy's broadcasting and promotion."""
    return _apply("multiply", lhs, rhs, out)


@explainable
def divide(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """`lhs / rhs`, true division, with NumPy's broadcasting and promotion."""
    return _apply("divide", lhs, rhs, out)


@explainable
def power(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """`lhs ** rhs`, with NumPy's broadcasting and promotion."""
    return _apply("power", lhs, rhs, out)


@explainable
def maximum(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """The greater of each pair, or NaN, with NumPy's broadcasting and promotion."""
    return _apply("maximum", lhs, rhs, out)


@explainable
def minimum(lhs: Any, rhs: Any, *, out: Any = None) -> np.ndarray:
    """The lesser of each pair, or NaN, with NumPy's broadcasting and promotion."""
    return _apply("minimum", lhs, rhs, out)
