"""Steps that the table of meanings does not take. Python runs them between passes.

A trial on zeros, laid out as the real arrays will be, tells what such a step gives or raises.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._compiler.ir.indexing import Access
from .._compiler.ir.layout import copy_order, dense_strides
from .._compiler.runtime.python_calls import view_at
from .errors import refuse


class Layout(NamedTuple):
    access: Access
    dtype: np.dtype
    is_scalar: bool


class Found(NamedTuple):
    """One result. If it `is_view`, its offset counts from the first operand's first element."""

    layout: Layout
    is_view: bool
    is_read_only: bool


class Trial(NamedTuple):
    results: list[Found]
    container: Callable[[list[object]], object] | None  # If the step gives a tuple.


def _zeros(layout: Layout) -> np.ndarray:
    _, shape, strides, itemsize = access = layout.access._replace(offset=0)
    if 0 in shape or strides == dense_strides(shape, itemsize):
        return np.zeros(shape, layout.dtype)
    low, high = map(int, access.span)
    memory = np.zeros((high - low) // max(itemsize, 1) + 1, layout.dtype)
    return view_at(memory, access._replace(offset=-low), layout.dtype)


def _found(result: object, arrays: Sequence[np.ndarray]) -> Found:
    array, is_array = np.asarray(result), isinstance(result, np.ndarray)
    is_view = is_array and any(np.may_share_memory(array, each) for each in arrays)
    offset, strides = 0, dense_strides(array.shape, array.itemsize, copy_order(array.strides))
    if is_view:
        offset = array.ctypes.data - arrays[0].ctypes.data
        strides = tuple(s * (n > 1) for n, s in zip(array.shape, array.strides, strict=True))
    layout = Layout(Access(offset, array.shape, strides, array.itemsize), array.dtype, not is_array)
    return Found(layout, is_view, is_view and not array.flags.writeable)


def tried(call: Callable[..., object], operands: Sequence[Layout | object]) -> Trial:
    """An operand that is no `Layout` is a number."""
    given = [_zeros(each) if type(each) is Layout else each for each in operands]
    arrays = [each for each in given if isinstance(each, np.ndarray)]
    with np.errstate(all="ignore"):
        example = call(*given)
    if isinstance(example, tuple):
        container = getattr(example, "_make", tuple)
        return Trial([_found(each, arrays) for each in example], container)
    return Trial([] if example is None else [_found(example, arrays)], None)


def checked(call: Callable[..., object], trial: Trial, name: str) -> Callable[..., object]:
    """The call, as a plan runs it."""
    shapes = [found.layout.access.shape for found in trial.results]

    @np.errstate(all="ignore")
    def run(*operands: object) -> object:
        result = call(*operands)
        results = () if result is None else result if isinstance(result, tuple) else (result,)
        if list(map(np.shape, results)) != shapes:
            refuse(f"`{name}`, whose result's shape depends on an array's values,")
        return () if result is None else result

    return run
