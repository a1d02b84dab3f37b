"""Where a result is computed, and how it reaches `out`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._args.arrays import as_out, is_plain_target, is_same_view
from .._args.folding import Shape
from .._args.hints import Out
from .._runtime.calls import Call, uncompiled


def overlaps(target: np.ndarray, *inputs: np.ndarray) -> bool:
    for array in inputs:  # noqa: SIM110 (a generator doubles the cost)
        if np.may_share_memory(target, array):
            return True
    return False


def workspace(out: Out, shape: Shape, dtype: np.dtype, *inputs: np.ndarray) -> np.ndarray:
    """A C-contiguous array for a kernel to fill: `out` itself where that is safe."""
    if out is not None:
        target = as_out(out, shape, dtype)
        if target.flags.c_contiguous and target.dtype.isnative and not overlaps(target, *inputs):
            return target
    return np.empty(shape, dtype)


def elementwise_target(out: Out, shape: Shape, dtype: np.dtype, *inputs: np.ndarray) -> np.ndarray:
    """Like `workspace`, for kernels that take any strides and read each element before its turn."""
    target = as_out(out, shape, dtype)
    if is_plain_target(target) and all(
        not np.may_share_memory(target, array) or is_same_view(target, array) for array in inputs
    ):
        return target
    return np.empty(shape, dtype)


def deliver(result: np.ndarray, out: Out) -> Any:
    """Return the result, through `out` if there is one."""
    if out is None or out is result:
        return result
    target = as_out(out, result.shape, result.dtype)
    if not overlaps(target, result):
        np.copyto(target, result)
    return out


def on_reference(
    out: Out, function: Callable[..., Any], data: np.ndarray, *args: object, **kwargs: object
) -> Call[Any]:
    """Call a reference, for a dtype that has no kernel."""
    return uncompiled(data, lambda: deliver(function(data, *args, **kwargs), out))
