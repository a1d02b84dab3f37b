"""Axes, shapes and named options, checked once, with an error that names the argument."""

import operator
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.exceptions import AxisError

from .folding import Shape

_REALS, _FLAGS = (int, float, np.integer, np.floating), (int, np.integer, np.bool_)
_PLAIN = frozenset([int, float, bool, str, tuple, type(None), type(...)])


def as_integer(value: Any, name: str) -> int:
    if type(value) is int:
        return value
    if not isinstance(value, bool | np.bool_):
        try:
            return operator.index(value)
        except TypeError:
            pass
    raise TypeError(f"{name} must be an integer, not {value!r}")


def as_real(value: object, name: str) -> float:
    if not isinstance(value, _REALS):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    return float(value)


def as_flag(value: object, name: str) -> bool:
    """Refuse what is merely truthy, such as a dtype given in NumPy's argument order."""
    if not isinstance(value, _FLAGS):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_integers(values: Any, name: str) -> tuple[int, ...]:
    """A tuple from a sequence of integers, or from one integer."""
    if type(values) is int:
        return (values,)
    if type(values) is tuple and {int}.issuperset(map(type, values)):
        return values
    if isinstance(values, (list, tuple, range)) or np.ndim(values):
        return tuple([as_integer(value, name) for value in values])
    return (as_integer(values, name),)


def one_axis(axis: object, rank: int, name: str = "axis") -> int:
    axis = as_integer(axis, name)
    if not -rank <= axis < rank:  # NumPy's normaliser overflows beyond a C int.
        raise AxisError(axis, rank, None if name == "axis" else name)
    return axis % rank


def several_axes(axes: tuple[int, ...], rank: int, name: str = "axis") -> tuple[int, ...]:
    normal = tuple(one_axis(axis, rank, name) for axis in axes)
    if len(set(normal)) < len(normal):
        raise ValueError(f"{name} is {axes}; no axis may repeat")
    return normal


def reduced_axes(axis: int | tuple[int, ...] | None, rank: int) -> tuple[int, ...]:
    """The sorted axes of a reduction. A 0-rank input takes 0 and -1 and has none to reduce."""
    if axis is None:
        return tuple(range(rank))
    axes = axis if isinstance(axis, tuple) else (axis,)
    if rank == 0 and axes in ((0,), (-1,)):
        return ()
    return tuple(sorted(several_axes(axes, rank)))


def as_shape(shape: Any, name: str) -> Shape:
    extents = as_integers(shape, name)
    if any(extent < 0 for extent in extents):
        raise ValueError(f"{name} is {extents}; extents cannot be negative")
    return extents


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(n in (1, wanted) for n, wanted in pairs)


def require_broadcast(shape: Shape, target: Shape, name: str) -> None:
    if shape != target and not broadcasts_to(shape, target):
        raise ValueError(f"{name} has shape {shape}, which does not broadcast to {target}")


def common_shape(shapes: Collection[Shape]) -> Shape:
    """The shape that all broadcast to. NumPy's function stops at 32 axes."""
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    common = tuple(next((n for n in column if n != 1), 1) for column in columns)
    if not all(broadcasts_to(shape, common) for shape in shapes):
        raise ValueError(f"operands of shapes {', '.join(map(str, shapes))} do not broadcast")
    return common


def _hashable(numbers: object) -> tuple[float, ...]:
    own = np.asarray(numbers).tolist()
    return tuple(own) if isinstance(own, list) else own


def as_key(options: tuple[Any, ...]) -> tuple[tuple[Any, ...], str]:
    """Unchecked options, to look a plan up by. Without their text, 1.0 would pass once 1 had."""
    if not _PLAIN.issuperset(map(type, options)):
        options = tuple(
            [
                _hashable(x)
                if isinstance(x, list)
                or hasattr(type(x), "__array__")
                and not isinstance(x, np.generic)
                else x
                for x in options
            ]
        )
    return options, repr(options)


def as_choice(value: object, name: str, allowed: Collection[str]) -> Any:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, allowed))}")
    return value
