"""A whole scatter: the copy of its data, the check of its indices, and its passes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..._args.addressing import BOUNDS, Addressing
from ..._args.arrays import (
    apart_from,
    as_array,
    as_operand,
    as_out,
    has_own_elements,
    is_plain_target,
    is_same_view,
    native,
)
from ..._args.axes import as_choice, require_broadcast
from ..._args.dtypes import cast_into
from ..._args.folding import Described, Fields, c_ordered, describe
from ..._runtime.calls import Call, bound, followed_by
from ..._runtime.dispatch import Route, Run, choose, memoised, memoised_for_threads
from ..copy import copier, route_between
from ..indexed import check_indices, check_work, is_vacuous, raise_bad_index
from ..results import deliver
from .passes import Request, is_sparse, route_for
from .rules import FILLING


class ScatterMethod(NamedTuple):
    address: Callable[..., Addressing]
    arguments: tuple[int, ...]  # Those of `address` that follow the shapes.
    reduction: str
    include_self: bool = True
    bounds: str = "raise"


# Finding one again is quicker than making it.
method = memoised(ScatterMethod)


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
    data: np.ndarray, indices: np.ndarray, updates: Any, how: ScatterMethod, out: Any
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
    data: np.ndarray, indices: np.ndarray, updates: np.ndarray, how: ScatterMethod, out: Any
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
