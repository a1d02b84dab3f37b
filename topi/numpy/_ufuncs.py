"""Ufuncs whose `at`, `reduceat` and `accumulate` run on topi's kernels. All else is NumPy's own."""

import functools
import math
from typing import Any

import numpy as np

from .._args.arrays import as_operand, converted
from .._args.axes import common_shape
from .._args.dtypes import is_computed, is_half, is_real
from .._ops import scan
from .._ops.scatter.coordinates import scatter_apart
from .._runtime.calls import planner
from .._runtime.compiler import Function
from ._groups import reduceat
from ._handover import LEAST_SIZE, Adapted, accelerates, is_plain, standing_in, traps_float_errors
from ._indexing import is_index, is_writable
from ._reductions import is_usual


def _after_slices(indices: Any) -> tuple[int, tuple[Any, ...]]:
    """How many whole axes lead, and the other items."""
    items, skipped = indices if type(indices) is tuple and indices else (indices,), 0
    while (
        skipped + 1 < len(items) and type(items[skipped]) is slice and items[skipped] == slice(None)
    ):
        skipped += 1
    return skipped, items[skipped:]


def _at(ufunc: np.ufunc, combiner: str, a: Any, indices: Any, b: Any, /) -> Adapted:
    skipped, coordinates = _after_slices(indices)
    if not (is_writable(a) and a.size and coordinates and all(map(is_index, coordinates))):
        return None
    if not (is_plain(b) or isinstance(b, int | float | complex | np.number)):
        return None
    b = np.asarray(b)
    loop = ufunc.resolve_dtypes((a.dtype, b.dtype, None))[-1]
    # NumPy computes in `loop` and rounds after each update, which halves never do in topi.
    if not (is_computed(a.dtype) and is_computed(loop)) or is_half(a.dtype) or traps_float_errors():
        return None
    if a.dtype.kind in "iu" and loop.kind in "iu" and combiner in ("add", "sub", "mul"):
        loop = a.dtype  # Wrapping around commutes with these.
    if loop != a.dtype and not (a.dtype.kind == loop.kind == "f"):
        return None
    updates = as_operand(b if b.dtype == loop else converted(b, loop), "b")
    if skipped:  # The indexed axes go first, in the target and in the updates.
        positions = common_shape([each.shape for each in coordinates])
        shape = a.shape[:skipped] + positions + a.shape[skipped + len(coordinates) :]
        leading = range(skipped)
        updates = np.moveaxis(
            np.broadcast_to(updates, shape),
            leading,
            range(len(positions), len(positions) + skipped),
        )
        a = np.moveaxis(a, leading, range(len(coordinates), len(coordinates) + skipped))
    return scatter_apart(a, coordinates, updates, combiner)


def _is_large(args: Any, _: Any) -> bool:
    if len(args) != 3:
        return False
    skipped, (first, *_) = _after_slices(args[1])
    if type(first) is not np.ndarray:
        return False
    if skipped:
        return first.size * math.prod(np.shape(args[0])[:skipped]) >= LEAST_SIZE["at"]
    # An open mesh, as from `ix_`, has far more positions than its first array has.
    size = first.size * (getattr(args[1][-1], "size", 1) if first.shape[-1:] == (1,) else 1)
    return size >= LEAST_SIZE["at" if getattr(args[0], "ndim", 1) > 1 else "bins"]


def _accumulate(operator: Function, array: np.ndarray, axis: int | None = 0) -> Adapted:
    is_simple = is_plain(array) and is_real(array.dtype) and array.flags.c_contiguous
    is_simple = is_simple and is_usual(array.dtype) and not traps_float_errors()
    return planner(operator)(array, axis) if is_simple and type(axis) is int else None


def _has_many_terms(args: Any, _: object) -> bool:
    return bool(args) and type(args[0]) is np.ndarray and args[0].size >= LEAST_SIZE["bins"]


class Ufunc(functools.partial):  # type: ignore[type-arg]
    """A NumPy ufunc with a faster `at`. As a `partial`, calling it adds no Python frame."""

    _numba_type_: Any

    def __new__(cls, ufunc: np.ufunc, combiner: str, reducer: str | None = None) -> "Ufunc":
        self = super().__new__(cls, ufunc)
        at = standing_in(ufunc.at, functools.partial(_at, ufunc, combiner), _is_large)
        at.__qualname__ = f"{ufunc.__name__}.at"
        vars(self).update(at=at, combiner=combiner, __doc__=ufunc.__doc__)
        if reducer:
            segments = standing_in(
                ufunc.reduceat, functools.partial(reduceat, reducer), _has_many_terms
            )
            segments.__qualname__, vars(self)["reduceat"] = f"{ufunc.__name__}.reduceat", segments
        if reducer in ("min", "max"):
            adapter = functools.partial(_accumulate, getattr(scan, f"cum{reducer}"))
            vars(self)["accumulate"] = running = accelerates(ufunc.accumulate, "copy")(adapter)
            running.__qualname__ = f"{ufunc.__name__}.accumulate"
        return self

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # type: ignore[override]
        return np.ufunc  # For `isinstance`, since NumPy's type cannot be subclassed.

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)

    def __dir__(self) -> list[str]:
        return dir(self.func)

    def __repr__(self) -> str:
        return repr(self.func)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.func

    def __hash__(self) -> int:
        return hash(self.func)

    def __reduce__(self) -> Any:
        return _by_name, (self.func.__name__,)


def _by_name(name: str) -> Ufunc:
    return globals()[name]


add, subtract = Ufunc(np.add, "add", "sum"), Ufunc(np.subtract, "sub")
multiply = Ufunc(np.multiply, "mul")
minimum, maximum = Ufunc(np.minimum, "min", "min"), Ufunc(np.maximum, "max", "max")
