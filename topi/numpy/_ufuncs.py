"""Ufuncs whose `at` runs on topi's kernels. Everything else is the real ufunc's."""

import functools
from typing import Any

import numpy as np

from .._args.arrays import as_operand
from .._args.dtypes import is_computed, is_half
from .._args.indexing import by_coordinates
from .._ops.scatter import scatter_into
from .._runtime.dispatch import explainable, explaining
from ._handover import (
    DECLINED,
    LEAST_SIZE,
    announce_handover,
    attempt,
    is_plain,
    traps_float_errors,
)
from ._indexing import is_index, is_writable


def _at(ufunc: np.ufunc, combiner: str, a: Any, indices: Any, b: Any, /) -> Any:
    coordinates = indices if type(indices) is tuple else (indices,)
    if not (is_writable(a) and a.size and coordinates and all(map(is_index, coordinates))):
        return DECLINED
    if not (is_plain(b) or isinstance(b, int | float | complex | np.number)):
        return DECLINED
    b = np.asarray(b)
    loop = ufunc.resolve_dtypes((a.dtype, b.dtype, None))[-1]
    # NumPy computes in `loop` and rounds after each update, which halves never do in topi.
    if not (is_computed(a.dtype) and is_computed(loop)) or is_half(a.dtype) or traps_float_errors():
        return DECLINED
    if a.dtype.kind in "iu" and loop.kind in "iu" and combiner in ("add", "sub", "mul"):
        loop = a.dtype  # Wrapping around commutes with these.
    if loop != a.dtype and not (a.dtype.kind == loop.kind == "f"):
        return DECLINED
    if len(coordinates) == 1:
        stacked = as_operand(coordinates[0], "indices")[None]
    else:
        stacked = np.stack(np.broadcast_arrays(*coordinates))
    updates = as_operand(b.astype(loop, copy=False), "b")
    return scatter_into(
        a, None, stacked, updates, (by_coordinates, (0, 0), combiner, True, "raise")
    )


class Ufunc(functools.partial):  # type: ignore[type-arg]
    """A NumPy ufunc with a faster `at`. As a `partial`, calling it adds no Python frame."""

    def __new__(cls, ufunc: np.ufunc, combiner: str) -> "Ufunc":
        self = super().__new__(cls, ufunc)
        adapter = functools.partial(_at, ufunc, combiner)
        original = ufunc.at

        @explainable
        @functools.wraps(original, updated=())
        def at(*args: Any, **kwargs: Any) -> Any:
            if len(args) == 3:
                first = args[1][0] if type(args[1]) is tuple and args[1] else args[1]
                if type(first) is np.ndarray and first.size >= LEAST_SIZE["at"]:
                    large = getattr(args[0], "ndim", 1) > 1 or first.size >= LEAST_SIZE["bins"]
                    if large and attempt(adapter, args, kwargs) is not DECLINED:
                        return None
            if explaining:
                announce_handover(args)
            return original(*args, **kwargs)

        at.__module__, at.__qualname__ = "topi.numpy", f"{ufunc.__name__}.at"
        vars(self).update(at=at, combiner=combiner, __doc__=ufunc.__doc__)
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


add, subtract = Ufunc(np.add, "add"), Ufunc(np.subtract, "sub")
multiply = Ufunc(np.multiply, "mul")
minimum, maximum = Ufunc(np.minimum, "min"), Ufunc(np.maximum, "max")
