"""A call of Python between a plan's launches: views for its arguments, and a result that fits."""

import functools
from collections.abc import Callable

import numpy as np

from ..ir.indexing import Access
from ..ir.nodes import Call, Input, Node, Number, View, base_of


class _Exporter:
    def __init__(self, owner: np.ndarray, **interface: object) -> None:
        self._owner, self.__array_interface__ = owner, {"version": 3, **interface}


def view_at(array: np.ndarray, access: Access, dtype: np.dtype) -> np.ndarray:
    """Its sizes are constants, and its offset counts from the first element of `array`."""
    offset, shape, strides, itemsize = access
    if array.flags.c_contiguous and dtype.kind in "biufc" and 0 not in shape:
        return np.ndarray(shape, dtype, array, offset, strides)
    data = array.ctypes.data + offset, not array.flags.writeable
    code = f"|{'O' if dtype.kind == 'O' else 'V'}{itemsize}"
    exporter = _Exporter(array, data=data, shape=shape, strides=strides, typestr=code)
    return np.asarray(exporter).view(dtype)


def constant_access(node: Node) -> Access:
    """The plan is then tied to these sizes."""
    offset, shape, strides, itemsize = node.access
    return Access(int(offset), tuple(map(int, shape)), tuple(map(int, strides)), itemsize)


def _viewer(node: Node) -> Callable[[np.ndarray], np.ndarray] | None:
    """From the object that holds a node's memory. None if that is the very array or number."""
    memory = base_of(node)
    start = memory.within[1] if isinstance(memory, Input) and memory.within else None
    if isinstance(node, Number) or (start is None and not isinstance(node, View)):
        return None
    access = constant_access(node)
    access = access._replace(offset=access.offset + (start or 0))
    return functools.partial(view_at, access=access, dtype=node.dtype)


class PythonCall:
    """It keeps no node, since those would keep the traced arrays alive."""

    def __init__(self, call: Call) -> None:
        self._function, self._dtype, self._access = call.function, call.dtype, constant_access(call)
        viewers = enumerate(map(_viewer, call.arguments))
        self._viewers = [(k, viewer) for k, viewer in viewers if viewer]
        _, shape, strides, _ = self._access
        self._moving = [(axis, strides[axis]) for axis, n in enumerate(shape) if n > 1]

    def run(self, *objects: np.ndarray) -> object:
        """The function gives an array of the call's shape, or a tuple for later calls to split."""
        given = list(objects)
        for k, viewer in self._viewers:
            given[k] = viewer(given[k])
        if isinstance(result := self._function(*given), tuple):
            return result
        array = np.asarray(result, self._dtype)
        strides, flags = array.strides, array.flags
        is_laid_out = all(strides[axis] == stride for axis, stride in self._moving)
        if is_laid_out and flags.writeable and flags.aligned and not self._is_shared(array, given):
            return array
        order = sorted(range(array.ndim), key=lambda axis: -self._access.strides[axis])
        return array.transpose(order).copy().transpose(np.argsort(order))

    @staticmethod
    def _is_shared(array: np.ndarray, given: list[np.ndarray]) -> bool:
        arrays = (each for each in given if isinstance(each, np.ndarray))
        return any(
            array is x or (array.base is not None and np.may_share_memory(array, x)) for x in arrays
        )
