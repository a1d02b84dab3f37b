"""A scatter, from its arguments to its route. Read upwards from `plan_scatter`, at the end.

A `Request` has the arrays' shapes, strides and dtypes, and no data, so its plan can be kept.
`route_for` folds it into one nest of loops, and `rules.py` picks the kernel for that.
"""

import functools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.addressing import BOUNDS, Addressing, by_slices, flat_positions
from ..._args.arrays import (
    apart_from,
    as_array,
    as_operand,
    as_out,
    has_own_elements,
    is_plain_target,
    is_same_view,
    native,
    unbroadcast,
)
from ..._args.axes import as_choice, require_broadcast
from ..._args.dtypes import cast_into, is_computed, is_half, is_movable
from ..._args.folding import (
    Described,
    Fields,
    c_ordered,
    describe,
)
from ..._args.hints import Out
from ..._lang.maths.scalars import UNSET_BITS
from ..._runtime.calls import Call, bound, followed_by
from ..._runtime.dispatch import REFERENCE, Route, Run, choose, memoised, memoised_for_threads
from ..copy import copier, route_between
from ..indexed import check_indices, check_work, fold, is_vacuous, raise_bad_index
from ..results import deliver
from .rules import FILLING, Scatter


class ScatterMethod(NamedTuple):
    address: Callable[..., Addressing]
    arguments: tuple[int, ...]  # Those of `address` that follow the shapes.
    reduction: str
    include_self: bool = True
    bounds: str = "raise"


# Finding one again is quicker than making it.
method = memoised(ScatterMethod)


# Widening a target this many times larger than its updates costs more than finding the elements
# that they touch (`python -m bench sweep`, float16 into a huge target).
SPARSE_RATIO = 16


class Request(NamedTuple):
    addressing: Addressing
    target: Described
    indices: Described
    updates: Described
    reduction: str
    include_self: bool
    bounds: str

    @property
    def dtype(self) -> np.dtype:
        return self.target.dtype

    @property
    def rank(self) -> int:
        return len(self.addressing.shape)

    def run(
        self, target: np.ndarray, indices: np.ndarray, updates: np.ndarray, **changes: Any
    ) -> bool:
        """Scatter as requested, apart from `changes`, into other arrays."""
        request = self._replace(
            target=describe(target), indices=describe(indices), updates=describe(updates), **changes
        )
        return route_for(request).run(target, indices, updates)

    def work_in(self, dtype: DTypeLike, **changes: Any) -> int:
        """The work of such a pass into a new target of `dtype`."""
        target = c_ordered(self.target.shape, np.dtype(dtype))
        return route_for(self._replace(target=target, **changes)).work


@memoised_for_threads
def route_for(request: Request, unfilled: int = 0) -> Route:
    """The route's `run(target, indices, updates)` returns true if it met a bad index."""
    addressing, target, indices, updates, reduction, include_self, bounds = request
    if not (is_movable if reduction == "update" else is_computed)(request.dtype):
        run = by_touched_rows if is_sparse(request) else _on_reference
        return Route(REFERENCE, request.dtype, request.rank, functools.partial(run, request))
    # A min or max of halves is exact in place, but quicker widened if there are many updates.
    widens = reduction in ("add", "mul") or (reduction != "update" and not is_sparse(request))
    if reduction == "mean" or (widens and is_half(request.dtype)):
        return choose("widened_scatter", request)
    indexed = fold(addressing, target, indices, updates, bounds, moving=reduction == "update")
    if include_self or reduction == "update":
        return choose("scatter", Scatter(indexed, reduction, unfilled if include_self else 0))
    combiner, start = _fresh_start(reduction, request.dtype)
    route = choose("scatter", Scatter(indexed, combiner, 0))

    def reset_and_run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> bool:
        first = updates if start is None else start
        if first.dtype != target.dtype:
            first = unbroadcast(first).astype(target.dtype)
        bad = request.run(target, indices, first, reduction="update")
        return bad or route.run(target, indices, updates)

    return Route(route.name, route.dtype, route.rank, reset_and_run, route.work)


def _fresh_start(reduction: str, dtype: np.dtype) -> tuple[str, np.ndarray | None]:
    """A combiner, and a value that it turns into the first update. None means any of them."""
    if reduction == "add":  # Only -0.0 leaves every sum as it is.
        return "add", np.array(complex(-0.0, -0.0) if dtype.kind == "c" else -0.0, dtype)
    if reduction == "mul" and dtype.kind == "c":  # Times one, an infinity gains a NaN part.
        return "mul_unless_unset", np.full(
            2, UNSET_BITS[4 * dtype.itemsize], f"u{dtype.itemsize // 2}"
        ).view(dtype).reshape(())
    return reduction, np.array(1, dtype) if reduction == "mul" else None


def _on_reference(
    request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> None:
    positions = flat_positions(request.addressing, indices, target.shape, request.bounds)
    target[...] = reference.scatter_nd(
        target.reshape(-1),
        positions.reshape(1, -1),
        np.broadcast_to(updates, positions.shape).reshape(-1),
        request.reduction,
        include_self=request.include_self,
        bounds="drop",
    ).reshape(target.shape)


def is_sparse(request: Request) -> bool:
    return math.prod(request.target.shape) > SPARSE_RATIO * math.prod(request.addressing.shape)


def leading_axes(request: Request) -> tuple[Addressing, tuple[int, ...]]:
    """The addressing of whole rows, and the extents of the target that it ranges over."""
    rows, shape = request.addressing.without_rows(), request.target.shape
    return rows, shape[: len(shape) - request.rank + len(rows.shape)]


def by_touched_rows(
    request: Request, target: np.ndarray, indices: np.ndarray, updates: np.ndarray
) -> None:
    """Scatter into a copy of the rows addressed. NumPy moves those, so any target serves."""
    rows, leading = leading_axes(request)
    slots = flat_positions(rows, indices, leading, request.bounds)
    kept = slots >= 0
    touched, slots[kept] = np.unique(slots[kept], return_inverse=True)
    if touched.size and target.size:
        target = target.squeeze(tuple(axis for axis, n in enumerate(leading) if n == 1))
        where = np.unravel_index(touched, [n for n in leading if n != 1])
        compact = as_array(target[where], "data")
        addressing = by_slices(compact.shape, slots.shape, 0, 0)
        request.run(compact, slots, updates, addressing=addressing, bounds="drop")
        target[where] = compact


def _request(
    target: Described, indices: Described, updates: Described, how: ScatterMethod
) -> Request:
    addressing = how.address(target.shape, indices.shape, *how.arguments)
    require_broadcast(updates.shape, addressing.shape, "updates")
    bounds = as_choice(how.bounds, "bounds", BOUNDS)
    return Request(addressing, target, indices, updates, how.reduction, how.include_self, bounds)


@memoised_for_threads
def _plan_in_place(
    target: Fields, indices: Fields, updates: Fields, how: ScatterMethod
) -> tuple[Route, Run]:
    request = _request(Described(*target), Described(*indices), Described(*updates), how)
    route, addressing, shape = route_for(request), request.addressing, request.target.shape
    vacuous = is_vacuous(addressing, shape)

    def run(target: np.ndarray, indices: np.ndarray, updates: np.ndarray, fill: Run | None) -> None:
        check_indices(addressing, shape, indices, how.bounds)
        if fill:
            fill()
        if not vacuous and route.run(target, indices, updates):
            raise_bad_index(addressing, shape, indices)

    return route.beside(check_work(addressing, shape, request.indices, how.bounds)), run


@memoised_for_threads
def _plan_new(
    data: Fields, indices: Fields, updates: Fields, how: ScatterMethod
) -> tuple[Route, Run]:
    source = Described(*data)
    shape, target = source.shape, c_ordered(source.shape, source.dtype)
    request = _request(target, Described(*indices), Described(*updates), how)
    route = route_for(request, source.nbytes if source == target else 0)
    addressing = request.addressing
    (copy, copy_work), vacuous = copier(source), is_vacuous(addressing, shape)
    fills = route.name == FILLING

    def run(arrays: tuple[np.ndarray, ...]) -> np.ndarray:
        data, indices, updates = arrays
        if vacuous:
            check_indices(addressing, shape, indices, how.bounds)
            return copy(data)
        if fills:
            bad = route.run(result := np.empty(shape, data.dtype), indices, updates, data)
        else:
            bad = route.run(result := copy(data), indices, updates)
        if bad:
            raise_bad_index(addressing, shape, indices)
        return result

    return route if fills else route.beside(copy_work), run


def scatter_into(
    target: np.ndarray,
    data: np.ndarray | None,
    indices: np.ndarray,
    updates: np.ndarray,
    how: ScatterMethod,
) -> Call[None]:
    """Fill a plain target with `data`, unless that is None, and scatter into it.

    The target is not touched unless every index is good.
    """
    indices, updates, fill = apart_from(target, indices), apart_from(target, updates), None
    route, run = _plan_in_place(describe(target), describe(indices), describe(updates), how)
    if data is not None:
        data = apart_from(target, data)
        copy = route_between(target, data)
        route, fill = route.beside(copy.work), partial(copy.run, target, data)
    return route, partial(run, target, indices, updates, fill)


def plan_scatter(
    data: np.ndarray, indices: np.ndarray, updates: ArrayLike, how: ScatterMethod, out: Out
) -> Call[Any]:
    shape, dtype = data.shape, data.dtype
    if not dtype.isnative:
        dtype = native(dtype)
        data = as_array(data, "data") if out is None else data
    if not (type(updates) is np.ndarray and updates.dtype is dtype and updates.flags.forc):
        updates = as_operand(cast_into(updates, dtype, "updates"), "updates")
    if out is not None:
        return _plan_with_out(data, indices, updates, how, out)
    route, run = _plan_new(
        (shape, data.strides, dtype),
        (indices.shape, indices.strides, indices.dtype),
        (updates.shape, updates.strides, dtype),
        how,
    )
    return route, bound(run, (data, indices, updates))


def _plan_with_out(
    data: np.ndarray, indices: np.ndarray, updates: np.ndarray, how: ScatterMethod, out: Out
) -> Call[Any]:
    target = as_out(out, data.shape, updates.dtype)
    in_place = is_same_view(target, data)
    if is_plain_target(target):
        source = None if in_place else as_array(data, "data")
        return followed_by(scatter_into(target, source, indices, updates, how), lambda _: out)
    request = _request(describe(target), describe(indices), describe(updates), how)
    if in_place and has_own_elements(target) and is_sparse(request):
        route = choose("widened_scatter", request)  # Its sparse rule takes any target.
        return route, lambda: route.run(target, indices, updates) or out
    return followed_by(plan_scatter(data, indices, updates, how, None), partial(deliver, out=out))
