"""`x[...]`, read and written."""

import operator

import numpy as np

from .. import tape as tapes
from ..errors import refuse
from ..proxy import Proxy, array_of, for_array, lifted, recorded
from .writes import assign, assign_where, methods

_BASIC = frozenset([slice, int, type(None), type(...), *(np.dtype(c).type for c in "bBhHiIlLqQ")])


def _is_mask(item: object) -> bool:
    if type(item) in _BASIC:
        return False
    return (item if type(item) is Proxy else np.asarray(item)).dtype.kind == "b"


def _is_integer(item: object) -> bool:
    if type(item) is Proxy:
        return item.dtype.kind == "i" and not item._outline.labels
    return type(item) is int


def _view(x: Proxy, items: tuple[object, ...]) -> Proxy:
    """By basic items, among which is `...`, so that it never gives a scalar."""
    tape, outline = x._tape, x._outline
    if outline.source is None or outline.labels or len(tape.views) >= tapes.MOST_REAL_VIEWS:
        return recorded(tape, operator.getitem, (x, items))
    view = for_array(tape, array_of(x)[items])  # type: ignore[index]
    tape.views[len(tape.values) - 1] = outline.source
    return view


def _gathered(x: Proxy, items: tuple[object, ...]) -> Proxy:
    tape = x._tape
    # An empty list has no dtype of its own, so NumPy must see it as it is.
    own = [lifted(tape, item) if type(item) in (list, tuple) and item else item for item in items]
    are_scalars = all(type(item) in _BASIC or not np.ndim(item) for item in own)  # type: ignore[arg-type]
    if not are_scalars:
        return recorded(tape, operator.getitem, (x, tuple(own)))
    is_element = len(own) == x.ndim and all(_is_integer(item) for item in own)
    read = operator.getitem if is_element and not x._outline.labels else _copy_of_item
    result = recorded(tape, read, (x, tuple(own)))
    if not result._outline.is_scalar:  # By an integer that is computed, NumPy gives a view.
        tape.unsure += x._outline, result._outline
    return result


def _copy_of_item(array: np.ndarray, items: tuple[object, ...]) -> object:
    item = array[items]  # type: ignore[index]
    return item.copy("K") if isinstance(item, np.ndarray) else item


def _read(x: Proxy, subscript: object) -> Proxy:
    items = subscript if type(subscript) is tuple else (subscript,)
    if _BASIC.issuperset(map(type, items)):
        if x._outline.is_scalar or x._outline.source is None:
            return recorded(x._tape, operator.getitem, (x, items))
        view = _view(x, items if ... in items else (*items, ...))
        is_element = not (view._outline.shape or ... in items)
        return recorded(x._tape, operator.getitem, (view, ())) if is_element else view
    if any(map(_is_mask, items)):
        refuse("Selecting by a mask", "Use `where`, or select outside and pass the result in")
    return _gathered(x, items)


def _write(x: Proxy, subscript: object, value: object) -> None:
    items = subscript if type(subscript) is tuple else (subscript,)
    if x._outline.is_scalar:
        raise TypeError("a NumPy scalar does not support item assignment")
    if _BASIC.issuperset(map(type, items)):
        fits = len(items) <= x.ndim + (... in items) and items.count(...) < 2
        is_whole = fits and all(item is ... or item == slice(None) for item in items)
        assign(x if is_whole else _view(x, items if ... in items else (*items, ...)), value)
        return
    if len(items) > 1 or not _is_mask(items[0]):
        refuse("Assigning at an array of indices", "Use `topi.index_put`")
    mask = lifted(x._tape, items[0])
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit an array of shape {x.shape}")
    if np.ndim(value):  # type: ignore[arg-type]
        refuse("Assigning an array by a mask", "Use `where`")
    if mask.ndim < x.ndim:
        mask = recorded(x._tape, np.reshape, (mask, (*mask.shape, *[1] * (x.ndim - mask.ndim))))
    assign_where(x, mask, value)


methods(
    __getitem__=_read,
    __setitem__=_write,
    __iter__=lambda x: map(x.__getitem__, range(len(x))),
    fill=lambda x, value: _write(x, ..., value),
)
