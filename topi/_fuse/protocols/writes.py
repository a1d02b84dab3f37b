"""Writes. Each becomes the one step `target[...] = value`."""

import operator

import numpy as np

from ..._compiler.guards.objects import NUMBER_TYPES
from ..errors import refuse
from ..proxy import Proxy, array_of, elementwise, lifted, number_form, outline_of
from ..steps import Constant, Outline

_DOTS = Constant(..., repr(...))


def methods(**members: object) -> None:
    for name, member in members.items():
        setattr(Proxy, name, member)


def _may_share(target: Proxy, other: Outline) -> bool:
    own = target._outline
    if own.source is None or other.source is None:
        return (own.base or own) is (other.base or other)
    return np.may_share_memory(array_of(target), target._tape.array_at(other.source))


def require_writable(target: object) -> Proxy:
    if type(target) is not Proxy:
        advice = "Pass it as one, or make it with `empty_like`"
        refuse("Writing to an array that is no argument", advice)
    outline = target._outline
    if outline.is_scalar:
        raise TypeError("a NumPy scalar cannot be written to")
    is_argument = outline.source is not None
    if is_argument and outline.labels:
        refuse("Writing to another library's array", "Return the values, and pass it as `out=`")
    if target._tape.unsure and any(_may_share(target, each) for each in target._tape.unsure):
        refuse("Writing to what NumPy might or might not have copied", "`copy` it first")
    if outline.is_read_only or (is_argument and not array_of(target).flags.writeable):
        raise ValueError("assignment destination is read-only")
    return target


def _fitted(value: object, target: Proxy) -> object:
    """A number or a list is converted by NumPy's own rules, and with its errors."""
    if type(value) in (Proxy, target.dtype.type) or isinstance(value, np.ndarray):
        return value
    if type(value) in (list, tuple):
        return np.array(value, target.dtype)
    if np.ndim(value):  # type: ignore[arg-type]
        return value
    cell = np.empty((), target.dtype)
    cell[()] = value
    return cell[()] if type(cell[()]) in NUMBER_TYPES else cell


def assign(target: object, value: object) -> Proxy:
    """`target[...] = value`."""
    x = require_writable(target)
    tape, value = x._tape, _fitted(value, x)
    if type(value) in NUMBER_TYPES:
        tape.after((operator.setitem, x._outline, _DOTS, number_form(value)), (value,))
    elif value is not x:
        form = outline_of(tape, value)
        tape.after((operator.setitem, x._outline, _DOTS, form))
    if x._outline.source is not None:
        tape.has_written(array_of(x))
    return x


def assign_result(target: object, value: Proxy, casting: str = "same_kind") -> Proxy:
    """As `out=` of a ufunc does."""
    x = require_writable(target)
    if value.dtype != x.dtype and not np.can_cast(value.dtype, x.dtype, casting):  # type: ignore[arg-type]
        raise TypeError(f"a result of dtype {value.dtype} cannot be written to {x.dtype}")
    if value.ndim > x.ndim:
        raise ValueError(f"a result of shape {value.shape} does not fit shape {x.shape}")
    return assign(x, value)


def delivered(value: Proxy, out: object, casting: str = "same_kind") -> Proxy:
    if out is None:
        return value
    if (shape := getattr(out, "shape", None)) != value.shape:
        raise ValueError(f"out has shape {shape}; the result has shape {value.shape}")
    return assign_result(out, value, casting)


def assign_where(target: object, mask: object, value: object) -> Proxy:
    x = require_writable(target)
    if type(value := _fitted(value, x)) not in NUMBER_TYPES:
        value = lifted(x._tape, value).astype(x.dtype, copy=False)
    return assign(x, elementwise(x._tape, np.where, mask, value, x))


def copyto(dst: object, src: object, casting: str = "same_kind", where: object = True) -> None:
    x = require_writable(dst)
    example = src if type(src) in NUMBER_TYPES else np.empty(0, lifted(x._tape, src).dtype)
    np.copyto(np.empty(0, x.dtype), example, casting)  # type: ignore[arg-type]
    assign(x, src) if where is True else assign_where(x, where, src)
