"""`x[...]`, read and written."""

import operator
from typing import Any

import numpy as np

from ..errors import refuse
from ..proxy import StandIn, is_scalar, lifted
from .calls import called
from .gathers import as_indices, gathered
from .table import methods
from .views import indexed, perhaps_view, reshaped, snapshot
from .writes import assign, assign_where

_BASIC = frozenset([slice, int, type(None), type(...), *(np.dtype(c).type for c in "bBhHiIlLqQ")])


def _is_mask(item: Any) -> bool:
    if type(item) in _BASIC:
        return False
    return (item if type(item) is StandIn else np.asarray(item)).dtype.kind == "b"


def _ended(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """So that it never gives a scalar."""
    return items if ... in items else (*items, ...)


def _gathered(x: StandIn, items: tuple[Any, ...]) -> Any:
    """NumPy is left with the rare forms, such as index arrays that have a slice between them."""
    if (ends := [k for k, item in enumerate(items) if item is ...]) and len(items) <= x.ndim:
        items = (
            *items[: ends[0]],
            *[slice(None)] * (x.ndim + 1 - len(items)),
            *items[ends[0] + 1 :],
        )
    places = [k for k, item in enumerate(items) if type(item) is not slice]
    if len(items) <= x.ndim and places[-1] - places[0] == len(places) - 1:
        view = indexed(x, (*(each if type(each) is slice else slice(None) for each in items), ...))
        indices = {k: as_indices(view, items[k]) for k in places}
        if all(each is not None for each in indices.values()):
            return gathered(view, list(map(indices.get, range(x.ndim))))
    return called(x._trace, operator.getitem, (x, items), {}, "a gather")


def _read(x: StandIn, subscript: Any) -> Any:
    items = subscript if type(subscript) is tuple else (subscript,)
    if _BASIC.issuperset(map(type, items)):
        view = indexed(x, items if ... in items else (*items, ...))
        return view if view._node.shape or ... in items else snapshot(view)
    if any(map(_is_mask, items)):
        refuse("Selecting by a mask", "Use `where`, or select outside and pass the result in")
    if (labels := x._node.labels) and labels.library != "torch":
        labels.refuse("A subscript by an array")
    result = _gathered(x, items)
    by_scalar = any(type(item) is StandIn and is_scalar(item) for item in items)
    return perhaps_view(result, x) if by_scalar and not is_scalar(result) else result


def _write(x: StandIn, subscript: Any, value: Any) -> None:
    items = subscript if type(subscript) is tuple else (subscript,)
    if is_scalar(x):
        raise TypeError("a NumPy scalar does not support item assignment")
    if _BASIC.issuperset(map(type, items)):
        whole = len(items) <= x.ndim + (... in items) and all(
            i is ... or i == slice(None) for i in items
        )
        assign(x if whole and items.count(...) < 2 else indexed(x, _ended(items)), value)
        return
    if len(items) > 1 or not _is_mask(items[0]):
        refuse("Assigning at an array of indices", "Use `topi.index_put`")
    mask = lifted(x._trace, items[0])
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit an array of shape {x.shape}")
    if np.ndim(value):
        refuse("Assigning an array by a mask", "Use `where`")
    assign_where(x, reshaped(mask, (*mask.shape, *[1] * (x.ndim - mask.ndim))), value)


methods(
    __getitem__=_read,
    __setitem__=_write,
    __iter__=lambda x: map(x.__getitem__, range(len(x))),
    fill=lambda x, value: _write(x, ..., value),
)
