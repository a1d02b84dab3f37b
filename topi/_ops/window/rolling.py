"""`rolling`: a window at each element. Statistics that need the same pass share it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_operand, converted
from ..._args.axes import as_choice, as_flag, as_integer, as_integers, as_key, as_real, several_axes
from ..._args.dtypes import as_dtype, is_inexact, is_real
from ..._args.folding import Described, Shape, describe
from ..._args.hints import Integers, Out, PadMode
from ..._args.windows import Window, per_axis
from ..._lang.memory.edges import MODES
from ..._lang.reductions.aggregations import SUM
from ..._lang.reductions.windows import Statistics
from ..._loops.window_tiles import Axis
from ..._runtime.calls import Call, operator
from ..._runtime.dispatch import memoised
from ..results import on_reference
from .planning import WindowPass, count_of, plan_windows, total_of
from .tiles import plain_axis

Reducer = Literal["sum", "mean", "var", "std", "min", "max", "count", "median", "quantile"]
_RANKED = "median", "quantile"

# A window with this many positions beyond four times its axis is cut short, and made up for.
LONGEST_EXCESS = 256


class Rolling(NamedTuple):
    """A call's options, checked."""

    windows: dict[int, Window]
    reducers: tuple[str, ...]
    mode: str | None
    least: int
    ddof: float
    q: float | None
    requested: np.dtype | None

    def can_fall_short(self, shape: Shape) -> bool:
        own = (min(w.before + 1, w.after + 1, shape[k] or 1) for k, w in self.windows.items())
        return self.mode is None and math.prod(own) < self.least

    def result_dtype(self, name: str, data: Described) -> np.dtype:
        if name == "count":
            return np.dtype(np.int64)
        dtype = data.dtype if self.requested is None else self.requested
        if dtype.kind in "biu" and (
            name not in ("sum", "min", "max") or self.can_fall_short(data.shape)
        ):
            if self.requested is not None:
                raise TypeError(f"dtype is {dtype}, but the {name} of these windows needs a float")
            return np.dtype(np.float64)
        if name in ("var", "std") and dtype.kind == "c":
            return np.finfo(dtype).dtype
        return SUM.dtype(dtype, self.requested) if name == "sum" else dtype  # type: ignore[return-value]


def as_rolling(
    rank: int,
    window: Any,
    reducer: Any,
    axis: Integers | None,
    center: bool,
    mode: Any,
    min_count: int | None,
    ddof: Any,
    q: float | None,
    dtype: Any,
) -> Rolling:
    many = len(as_integers(window, "window"))
    if axis is None and not 0 < many <= rank:
        raise ValueError(f"window is {window!r}; data has {rank} axes")
    axes = (
        range(rank - many, rank) if axis is None else several_axes(as_integers(axis, "axis"), rank)
    )
    sizes, center = per_axis(window, "window", len(axes)), as_flag(center, "center")
    befores = (size // 2 if center else size - 1 for size in sizes)
    windows = {
        k: Window(n, 1, 1, b, n - 1 - b) for k, n, b in zip(axes, sizes, befores, strict=True)
    }
    listed = reducer if isinstance(reducer, tuple | list) and reducer else (reducer,)
    reducers = tuple([as_choice(each, "reducer", get_args(Reducer)) for each in listed])
    terms = math.prod(sizes)
    least = terms if min_count is None else as_integer(min_count, "min_count")
    if not 0 <= least <= terms:
        raise ValueError(f"min_count is {least}; it must be from 0 to the window's {terms} terms")
    if mode is not None and as_choice(mode, "mode", MODES) and terms >= 2**62:
        raise ValueError(f"window is {window!r}; with a mode, the limit is 2**62 terms")
    if ("quantile" in reducers) != (q is not None):
        raise ValueError(f"q is {q!r}; the reducer 'quantile' needs one, and no other takes it")
    if q is not None and not 0 <= (q := as_real(q, "q")) <= 1:
        raise ValueError(f"q is {q}; it must be from 0 to 1")
    return Rolling(windows, reducers, mode, least, as_real(ddof, "ddof"), q, as_dtype(dtype))


def _axis(n: int, window: Window, mode: str | None) -> Axis:
    """Its window is no longer than it needs to be."""
    size, _, _, before, after = window
    if mode is not None and size <= 4 * n + LONGEST_EXCESS:
        return plain_axis(n, window, n, True)
    if mode in (None, "constant", "edge"):
        own, period = (min(before, n - (not mode)), min(after, n - (not mode))), int(bool(mode))
        more = (before - own[0], after - own[1]) if mode else (0, 0)
    else:
        period = max({"wrap": n, "reflect": 2 * n - 2, "symmetric": 2 * n}[mode], 1)
        own = before % period + period, after % period
        more = (size - 1 - sum(own)) // period, 0
    axis = plain_axis(n, Window(sum(own) + 1, 1, 1, *own), n, mode is not None)
    return axis._replace(period=period, more_first=more[0], more_last=more[1])


def _counting(
    names: tuple[str, ...], terms: np.dtype, own: Rolling, axes: dict[int, Axis], most: int
) -> Any:
    """The element of a count, if they need one, and what becomes of a missing term."""
    needs_all = own.least == most == math.prod(each.size for each in own.windows.values())
    is_whole = needs_all and is_inexact(terms) or (own.mode and not is_inexact(terms))
    spreads = is_whole and "count" not in names and not any(x.period for x in axes.values())
    if {"var", "std"}.intersection(names):
        return "float64", "fatal" if spreads else "skipped"
    if spreads:
        return None, "fatal"
    is_extreme = own.least <= 1 and {"min", "max"}.issuperset(names)
    return None if is_extreme else count_of(most), "skipped"


def _parts(data: Described, own: Rolling, axes: dict[int, Axis]) -> list[tuple[Any, WindowPass]]:
    """The reducers that share each pass, and that pass."""
    terms = data.dtype if own.requested is None else own.requested
    most = math.prod((own.windows if own.mode else axes)[k].size for k in axes)
    parts = list[Any]()

    def add(names: Any, statistics: Statistics, number: Any) -> None:
        rest = own.mode or "constant", min(own.least, most + 1), float(number)
        parts.append((names, plan_windows(data, tuple(axes.items()), statistics, *rest)))

    if names := tuple(dict.fromkeys(name for name in own.reducers if name not in _RANKED)):
        results = tuple(own.result_dtype(name, data).name for name in names)
        # A sum of 64-bit integers could wrap round where its float result would not.
        is_float = ("sum", "float64") in zip(names, results, strict=True) or "mean" in names
        total = total_of(
            np.dtype(float) if is_float and terms.itemsize == 8 else terms, axes.values()
        )
        count, missing = _counting(names, terms, own, axes, most)
        add(
            names,
            Statistics(names, results, terms.name, total, count, missing),
            own.ddof if count else most,
        )
    for name in sorted(set(own.reducers).intersection(_RANKED)):
        held = "float32" if np.can_cast(terms, np.float32) else "float64"
        results = (own.result_dtype(name, data).name,)
        add(
            (name,),
            Statistics(("quantile",), results, held, held, None, "skipped"),
            0.5 if name == "median" else own.q,
        )
    return parts


@memoised
def _plan(data: Described, options: tuple[Any, ...], _: str) -> tuple[Any, ...]:
    """The checked options, whether the data must be cast, and the passes, if kernels take it."""
    own = as_rolling(len(data.shape), *options)
    if own.requested is not None and not np.can_cast(data.dtype, own.requested):
        return own, True, None
    for name in own.reducers:
        own.result_dtype(name, data)
    axes = {k: _axis(data.shape[k] or 1, w, own.mode) for k, w in own.windows.items()}
    if not all(is_real(each) for each in (data.dtype, own.requested or data.dtype)):
        return own, False, None
    return (
        own,
        False,
        _parts(data, own, {k: x._replace(results=data.shape[k]) for k, x in axes.items()}),
    )


@operator
def rolling(
    data: ArrayLike,
    window: Integers,
    reducer: Reducer | Sequence[Reducer] = "mean",
    axis: Integers | None = None,
    *,
    center: bool = False,
    mode: PadMode | None = None,
    min_count: int | None = None,
    ddof: float = 0,
    q: float | None = None,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Call[np.ndarray | tuple[np.ndarray, ...]]:
    """Take a statistic of the window at each element.

    Parameters
    ----------
    data : array_like
        The elements. A NaN is missing.
    window : int or sequence of int
        Its length along each of `axis`.
    reducer : str or tuple of str
        "sum", "mean", "var", "std", "min", "max", "count", "median" or "quantile". In a tuple, all
        but the last two share one pass.
    axis : int or sequence of int, optional
        The default is the last axes.
    center : bool
        Whether a window starts `window // 2` before its element. Otherwise it ends there.
    mode : str, optional
        What lies beyond an edge: a mode of `nn.pad`, where "constant" is zeros. By default that is
        missing.
    min_count : int, optional
        A window with fewer terms gives NaN, except for "count". The default is all of them.
    ddof : int
        What is taken from the count, to divide a variance by.
    q : float, optional
        The fraction for "quantile".
    dtype : dtype, optional
        What the data is cast to, and the result's.
    out : ndarray, optional
        Where to write the result, of its shape and dtype.

    Returns
    -------
    ndarray or tuple of ndarray
        One of `data`'s shape for each reducer. Integers give float64 if a window can fall short of
        `min_count`.

    Raises
    ------
    ValueError
        If a window is shorter than 1, `min_count` is beyond it, or `q` is amiss.

    Examples
    --------
    >>> topi.rolling([1, np.inf, 2, 3, np.nan, 5], 2, "sum")
    array([nan, inf, inf,  5., nan, nan])
    >>> topi.rolling([1, 4, np.nan, 2], 3, ("mean", "max"), min_count=1)
    (array([1. , 2.5, 2.5, 3. ]), array([1., 4., 4., 4.]))
    """
    data, options = as_operand(data, "data"), (center, mode, min_count, ddof, q, dtype)
    key = as_key((window, reducer, axis, *options))
    own, needs_cast, passes = _plan(describe(data), *key)
    if out is not None and not isinstance(reducer, str):
        raise TypeError("out takes one result, so reducer must be one name")
    if needs_cast:
        *_, passes = _plan(describe(data := converted(data, own.requested)), *key)
    if passes is None:
        names = "center", "mode", "min_count", "ddof", "q", "dtype"
        given = dict(zip(names, options, strict=True))
        return on_reference(out, reference.rolling, data, window, reducer, axis, **given)
    parts = [(names, each.on(data, out)) for names, each in passes]

    def run() -> tuple[np.ndarray, ...] | np.ndarray:
        found = {n: x for names, (_, each) in parts for n, x in zip(names, each(), strict=True)}
        results = [
            found[name].copy() if name in own.reducers[:k] else found[name]
            for k, name in enumerate(own.reducers)
        ]
        return results[0] if isinstance(reducer, str) else tuple(results)

    return parts[-1][1][0], run
