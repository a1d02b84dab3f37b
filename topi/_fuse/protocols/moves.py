"""Options of moves that the table lacks, in terms of steps that it has.

Each gives `NotImplemented` for a call that is to be recorded as it stands.
"""

from collections.abc import Sequence

import numpy as np

from ..._compiler.guards.objects import NUMBER_TYPES
from ..proxy import Proxy, lifted
from .functions import rewrites


def _is_plain(x: object) -> bool:
    """Other steps would take labels, and dtypes with no kernel, by other rules."""
    return type(x) is Proxy and x.dtype.kind in "biufc" and not x._outline.labels


@rewrites(np.take)
def _take(a: Proxy, indices: object, *args: object, **kwargs: object) -> object:
    is_listed = type(indices) is list and indices and all(type(each) is int for each in indices)
    if not (_is_plain(a) and (is_listed or type(indices) is int)):
        return NotImplemented
    if (array := np.asarray(indices)).dtype.kind != "i":
        return NotImplemented
    return np.take(a, lifted(a._tape, array), *args, **kwargs)  # type: ignore[call-overload]


@rewrites(np.hstack)
def _hstack(tup: Sequence[object], **options: object) -> object:
    if type(tup) not in (list, tuple) or not any(type(x) in NUMBER_TYPES for x in tup):
        return NotImplemented
    return np.hstack([np.array([x]) if type(x) in NUMBER_TYPES else x for x in tup], **options)  # type: ignore[call-overload]


@rewrites(np.concatenate)
def _concatenate(
    arrays: Sequence[Proxy], /, *args: object, dtype: np.dtype | None = None, **options: object
) -> object:
    if dtype is None or args[1:] or options.keys() - {"axis"} or type(arrays) not in (list, tuple):
        return NotImplemented
    if np.dtype(dtype).kind not in "biufc" or not np.dtype(dtype).isnative:
        return NotImplemented
    if not all(_is_plain(x) and np.can_cast(x.dtype, dtype, "same_kind") for x in arrays):
        return NotImplemented
    return np.concatenate([x.astype(dtype, copy=False) for x in arrays], *args, **options)  # type: ignore[call-overload]


@rewrites(np.diff)
def _diff(a: Proxy, n: int = 1, axis: int = -1, *others: object, **ends: object) -> object:
    if others or not (ends and _is_plain(a) and a.ndim and type(n) is int and n > 0):
        return NotImplemented
    if not all(_is_plain(end) or type(end) in NUMBER_TYPES for end in ends.values()):
        return NotImplemented
    parts = (x for x in (ends.get("prepend"), a, ends.get("append")) if x is not None)
    arrays = [lifted(a._tape, x) for x in parts]
    if a.ndim > 1 and not all(x.ndim for x in arrays):  # The table joins no broadcast arrays.
        return NotImplemented
    return np.diff(np.concatenate([x if x.ndim else x.reshape(1) for x in arrays], axis), n, axis)


@rewrites(np.gradient)
def _gradient(f: Proxy, *spacings: object, **options: object) -> object:
    if not (_is_plain(f) and f.dtype.kind in "iu"):
        return NotImplemented
    return np.gradient(f.astype(float), *spacings, **options)  # type: ignore[call-overload]
