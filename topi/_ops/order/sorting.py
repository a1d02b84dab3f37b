"""`sort`, `argsort` and `topk`."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ... import reference
from ..._args.arrays import as_array
from ..._args.axes import as_choice, as_flag, as_integer, one_axis
from ..._args.dtypes import as_index_dtype, is_movable
from ..._args.hints import Out
from ..._runtime.calls import Call, followed_by, operator, uncompiled
from ..gather import gather
from ..results import deliver, on_reference, workspace
from .along_axis import over_slices
from .rules import FILTERED_SHARE, Ordering, plan_ordering


def _ordered(
    data: np.ndarray, axis: int, kept: int, ascends: Any, dtype: np.dtype | None, out: Any
) -> Call[Any]:
    """The first `kept` positions as `dtype`, or with None the values."""
    shape = *data.shape[:axis], kept, *data.shape[axis + 1 :]
    descending = not as_flag(ascends, "is_ascend")
    result = workspace(out, shape, data.dtype if dtype is None else dtype, data)
    if not result.size:
        return uncompiled(data, lambda: deliver(result, out))
    length = data.shape[axis]
    route = plan_ordering(
        Ordering(data.dtype, data.size // length, length, kept, descending, dtype is not None)
    )

    def narrowing(rows: np.ndarray, out: np.ndarray) -> None:
        route.run(rows, positions := np.empty(out.shape, np.int64))
        out[...] = positions

    process: Callable[..., None] = route.run if dtype is None or dtype == np.int64 else narrowing

    def run() -> Any:
        over_slices(process, data, axis, result, route.work)
        return deliver(result, out)

    return route, run


@operator
def sort(
    data: ArrayLike, axis: int = -1, is_ascend: bool = True, *, out: Out = None
) -> Call[np.ndarray]:
    """Sort along `axis`. NaN and NaT are greatest, and ties keep their order."""
    data = as_array(data, "data")
    axis = one_axis(axis, data.ndim)
    if not is_movable(data.dtype):
        return on_reference(out, reference.sort, data, axis, is_ascend)
    return _ordered(data, axis, data.shape[axis], is_ascend, None, out)


@operator
def argsort(
    data: ArrayLike,
    axis: int = -1,
    is_ascend: bool = True,
    dtype: DTypeLike = "int64",
    *,
    out: Out = None,
) -> Call[np.ndarray]:
    """The positions that sort `data` along `axis`. Ties keep their order, descending too."""
    data = as_array(data, "data")
    axis = one_axis(axis, data.ndim)
    dtype = as_index_dtype(dtype, "dtype", data.shape[axis] - 1)
    if not is_movable(data.dtype):
        return on_reference(out, reference.argsort, data, axis, is_ascend, dtype)
    return _ordered(data, axis, data.shape[axis], is_ascend, dtype, out)


@operator
def topk(
    data: ArrayLike,
    k: int = 1,
    axis: int = -1,
    ret_type: Literal["both", "values", "indices"] = "both",
    is_ascend: bool = False,
    dtype: DTypeLike = "int64",
) -> Call[np.ndarray | tuple[np.ndarray, np.ndarray]]:
    """The `k` greatest along `axis` (or least), sorted, as `(values, indices)` or one of those."""
    data, k = as_array(data, "data"), as_integer(k, "k")
    axis = one_axis(axis, data.ndim)
    wanted = as_choice(ret_type, "ret_type", ("both", "values", "indices"))
    if not 0 <= k <= data.shape[axis]:
        raise ValueError(f"k is {k}; it must be from 0 to the axis's length, {data.shape[axis]}")
    index = as_index_dtype(dtype, "dtype", -1 if wanted == "values" else data.shape[axis] - 1)
    if not is_movable(data.dtype):
        return on_reference(None, reference.topk, data, k, axis, wanted, is_ascend, index)

    def with_values(positions: np.ndarray) -> Any:
        values = gather(data, axis, positions)
        return values if wanted == "values" else (values, positions.astype(index, copy=False))

    if wanted == "indices":
        return _ordered(data, axis, k, is_ascend, index, None)
    if wanted == "values" and FILTERED_SHARE * k > data.shape[axis]:  # They sort sooner alone.
        return _ordered(data, axis, k, is_ascend, None, None)
    return followed_by(_ordered(data, axis, k, is_ascend, np.dtype(np.int64), None), with_values)
