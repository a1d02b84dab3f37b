"""NumPy's reductions, as methods and as functions. Each means topi's operator of that name."""

import inspect
from collections.abc import Callable

import numpy as np

from ..._args.axes import as_flag, reduced_axes
from ..._args.dtypes import as_dtype
from ..._lang.reductions.aggregations import AGGREGATIONS, Aggregation
from ..._ops.reduce import skipping
from ..._ops.reduce.planning import as_axis
from ..._ops.reduce.statistics import plan_variance
from ..aggregations import Aggregate
from ..labels import ArrayLabels
from ..proxy import Proxy, elementwise, recorded, tape_of
from .functions import REWRITTEN, called, rewrites
from .writes import delivered, methods


def _reduced(
    x: Proxy,
    aggregation: Aggregation,
    axis: object,
    keepdims: object,
    dtype: object = None,
    out: object = None,
) -> Proxy:
    axes, is_kept = reduced_axes(as_axis(axis), x.ndim), as_flag(keepdims, "keepdims")
    step = Aggregate(aggregation, axes, is_kept, as_dtype(dtype))
    return delivered(elementwise(x._tape, step, x), out, "unsafe")


def _plain(x: Proxy) -> Proxy:
    """With no labels, as NumPy's functions see it."""
    return recorded(x._tape, np.asarray, (x,)) if x._outline.labels else x


def _require_no_nan(found: np.ndarray, library: str, name: str) -> bool:
    if found:
        ArrayLabels(library).refuse(f"`{name}` over NaN")
    return False


def _rewriter(function: Callable[..., object]) -> Callable[..., object]:
    name = {"amin": "min", "amax": "max"}.get(function.__name__, function.__name__)
    skips, name = name.startswith("nan"), name.removeprefix("nan")
    _, *positional = inspect.signature(function).parameters

    def rewrite(a: object, *args: object, **kwargs: object) -> object:
        given = dict(zip(positional, args, strict=False), **kwargs) if args else dict(kwargs)
        options = dict(given)
        axis, keepdims = options.pop("axis", None), options.pop("keepdims", False)
        dtype, out = options.pop("dtype", None), options.pop("out", None)
        ddof = options.pop("ddof", options.pop("correction", 0)) if name in ("var", "std") else 0
        if options or type(a) is not Proxy or (skips and name.startswith("arg")):
            return called(tape_of(a, *given.values()), _by_numpy, (function.__name__, a), given)
        if (
            (labels := a._outline.labels)
            and labels.skips_nan
            and not skips
            and a.dtype.kind in "fc"
        ):
            found = _reduced(np.isnan(_plain(a)), AGGREGATIONS["any"], None, False)
            recorded(a._tape, _require_no_nan, (found, labels.library, name))
        if name in ("var", "std"):
            return plan_variance(name == "std", a, axis, keepdims, ddof, dtype, skips, out)[1]()
        if skips:
            return skipping(AGGREGATIONS[name], a, axis, keepdims, out, dtype)[1]()
        return _reduced(a, AGGREGATIONS[name], axis, keepdims, dtype, out)

    return rewrite


def _by_numpy(name: str, *args: object, **kwargs: object) -> object:
    """Under a name for which the table, whose sums are NumPy's, has no meaning."""
    return getattr(np, name)(*args, **kwargs)


def _method(name: str) -> Callable[..., object]:
    rewrite = REWRITTEN[getattr(np, name)]

    def method(x: Proxy, *args: object, **kwargs: object) -> object:
        if labels := x._outline.labels:
            labels.check_method(name, [*kwargs, *["axis"] * bool(args)], x.ndim)
        return rewrite(x, *args, **kwargs)

    return method


_NAMES = "sum prod mean min max argmin argmax var std".split()
for _name in (*_NAMES, *(f"nan{each}" for each in _NAMES), "any", "all", "amin", "amax"):
    rewrites(getattr(np, _name))(_rewriter(getattr(np, _name)))
methods(reduced=_reduced, **{name: _method(name) for name in (*_NAMES, "any", "all")})


@rewrites(np.count_nonzero)
def _count_nonzero(a: Proxy, axis: object = None, *, keepdims: bool = False) -> Proxy:
    return _plain(a).astype(bool, copy=False).sum(axis, keepdims=keepdims)


@rewrites(np.linalg.norm)
def _norm(
    x: np.ndarray, ord: float | None = None, axis: int | None = None, keepdims: bool = False
) -> object:
    is_vector = len(reduced_axes(axis, x.ndim)) == 1
    is_known = ord is None or (is_vector and ord in (1, 2, np.inf, -np.inf))
    if x.dtype.kind not in "biufc" or not x.size or not is_known:
        return NotImplemented
    x = _plain(x)  # type: ignore[arg-type, assignment]
    x = x if x.dtype.kind in "fc" else x.astype(float)
    if ord is None or ord == 2:
        squares = np.square(x.real) + np.square(x.imag) if x.dtype.kind == "c" else x * x
        return np.sqrt(squares.sum(axis, keepdims=keepdims))
    return getattr(abs(x), {1: "sum", np.inf: "max", -np.inf: "min"}[ord])(axis, keepdims=keepdims)
