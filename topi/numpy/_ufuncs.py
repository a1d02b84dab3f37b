"""Ufuncs whose `at` and `reduceat` run on topi's kernels. Everything else is the real ufunc's."""

import functools
from typing import Any

import numpy as np

from .._args.arrays import as_operand, converted
from .._args.dtypes import is_computed, is_half
from .._ops.scatter.coordinates import scatter_apart
from ._groups import reduceat
from ._handover import LEAST_SIZE, Adapted, is_plain, standing_in, traps_float_errors
from ._indexing import is_index, is_writable


def _at(ufunc: np.ufunc, combiner: str, a: Any, indices: Any, b: Any, /) -> Adapted:
    coordinates = indices if type(indices) is tuple else (indices,)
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
    return scatter_apart(a, coordinates, updates, combiner)


def _is_large(args: Any, _: Any) -> bool:
    if len(args) != 3:
        return False
    first = args[1][0] if type(args[1]) is tuple and args[1] else args[1]
    if type(first) is not np.ndarray:
        return False
    # An open mesh, as from `ix_`, has far more positions than its first array has.
    size = first.size * (getattr(args[1][-1], "size", 1) if first.shape[-1:] == (1,) else 1)
    return size >= LEAST_SIZE["at" if getattr(args[0], "ndim", 1) > 1 else "bins"]


def _has_many_terms(args: Any, _: Any) -> bool:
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
