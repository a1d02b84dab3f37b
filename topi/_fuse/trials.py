"""Steps that the table of meanings does not take. Python runs them between passes.

A trial on zeros, laid out as the real arrays will be, tells what such a step gives or raises.
Strings and objects have stand-ins instead, since no zero suits all that is done to them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._compiler.ir.indexing import Access
from .._compiler.ir.layout import copy_order, dense_strides
from .._compiler.runtime.python_calls import view_at
from .errors import refuse


class TrialLayout(NamedTuple):
    access: Access
    dtype: np.dtype
    is_scalar: bool


class Found(NamedTuple):
    """One result. If it `is_view`, its offset counts from the first operand's first element."""

    layout: TrialLayout
    is_view: bool
    is_read_only: bool


class ZerosTrial(NamedTuple):
    results: list[Found]
    container: Callable[[list[object]], object] | None  # If the step gives a tuple.


class _AnyObject(int):
    """It takes any operator, and any method that a ufunc calls. As an `int`, it can be cast."""

    def _itself(self, *_: object) -> "_AnyObject":
        return self

    def __getattr__(self, name: str) -> Callable[..., object]:
        if not isinstance(vars(np).get(name), np.ufunc):
            raise AttributeError(name)
        return self._itself


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():
    setattr(_AnyObject, f"__{_name}__", _AnyObject._itself)
    setattr(_AnyObject, f"__r{_name}__", _AnyObject._itself)
for _name in "lt le gt ge neg pos abs invert".split():
    setattr(_AnyObject, f"__{_name}__", _AnyObject._itself)


def holds_objects(dtype: np.dtype) -> bool:
    """Its elements are Python's own, with no dtype. So one is kept in an array of no axes."""
    return dtype.kind in "OT"


def _filled(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    array = np.zeros(shape, dtype)
    if dtype.kind == "O":
        array.fill(_AnyObject(1))
    elif dtype.kind in "SUT":  # It parses as a number, and no element is longer.
        array[...] = "1".zfill(dtype.itemsize // {"S": 1, "U": 4, "T": dtype.itemsize}[dtype.kind])
    return array


def _stand_in(layout: TrialLayout) -> np.ndarray:
    _, shape, strides, itemsize = access = layout.access._replace(offset=0)
    is_dense = 0 in shape or strides == dense_strides(shape, itemsize)
    if is_dense or layout.dtype.kind == "T":  # NumPy lays no view over the memory of such strings.
        return _filled(tuple(map(int, shape)), layout.dtype)
    low, high = map(int, access.span)
    memory = _filled(((high - low) // max(itemsize, 1) + 1,), layout.dtype)
    return view_at(memory, access._replace(offset=-low), layout.dtype)


def _boxed(element: object, dtype: np.dtype) -> np.ndarray:
    """`asarray` would take a list apart, and convert one of NumPy's scalars."""
    box = np.empty((), dtype)
    box[()] = element
    return box


def _as_array(result: object, operands: Sequence[np.ndarray]) -> np.ndarray:
    if not isinstance(result, np.ndarray | np.generic):
        kinds = {each.dtype.kind: each.dtype for each in operands}
        if "O" in kinds or ("T" in kinds and isinstance(result, str)):
            return _boxed(result, kinds["O" if "O" in kinds else "T"])
    return np.asarray(result)


def _found(result: object, arrays: Sequence[np.ndarray]) -> Found:
    array, is_array = _as_array(result, arrays), isinstance(result, np.ndarray)
    is_view = is_array and any(np.may_share_memory(array, each) for each in arrays)
    offset, strides = 0, dense_strides(array.shape, array.itemsize, copy_order(array.strides))
    if is_view:
        offset = array.ctypes.data - arrays[0].ctypes.data
        strides = tuple(s * (n > 1) for n, s in zip(array.shape, array.strides, strict=True))
    layout = TrialLayout(
        Access(offset, array.shape, strides, array.itemsize), array.dtype, not is_array
    )
    return Found(layout, is_view, is_view and not array.flags.writeable)


def tried(call: Callable[..., object], operands: Sequence[TrialLayout | object]) -> ZerosTrial:
    """An operand that is no `TrialLayout` is a number."""
    given = [_stand_in(each) if type(each) is TrialLayout else each for each in operands]
    arrays = [each for each in given if isinstance(each, np.ndarray)]
    with np.errstate(all="ignore"):
        example = call(*given)
    if isinstance(example, tuple):
        container = getattr(example, "_make", tuple)
        return ZerosTrial([_found(each, arrays) for each in example], container)
    return ZerosTrial([] if example is None else [_found(example, arrays)], None)


def _conformed(result: object, layout: TrialLayout, name: str) -> np.ndarray:
    """Later steps were planned for that shape and dtype."""
    dtype, shape = layout.dtype, layout.access.shape
    if holds_objects(dtype) and not shape and not isinstance(result, np.ndarray):
        return _boxed(result, dtype)
    array = np.asarray(result)
    if array.shape != shape:
        refuse(f"`{name}`, whose result's shape depends on an array's values,")
    if array.dtype != dtype:
        is_shorter = dtype.kind in "SU" and array.dtype.kind == dtype.kind
        is_shorter = is_shorter and array.itemsize <= dtype.itemsize
        if not (is_shorter or (dtype.kind == "O" and not shape)):
            refuse(f"`{name}`, whose result's dtype depends on an array's values,")
    return array


def checked(call: Callable[..., object], trial: ZerosTrial, name: str) -> Callable[..., object]:
    """The call, as a plan runs it."""
    layouts = [found.layout for found in trial.results]

    @np.errstate(all="ignore")
    def run(*operands: object) -> object:
        result = call(*operands)
        if trial.container is None:
            return _conformed(result, layouts[0], name) if layouts else ()
        if not isinstance(result, tuple) or len(result) != len(layouts):
            refuse(f"`{name}`, whose number of results depends on an array's values,")
        return tuple(_conformed(*pair, name) for pair in zip(result, layouts, strict=True))

    return run
