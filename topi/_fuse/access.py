"""Where the elements of a view lie, worked out with no memory."""

import math
from operator import index, mul
from typing import Any, NamedTuple

import numpy as np

from .._args.folding import Shape, broadcast_strides, c_strides, loops_over, merge


class Access(NamedTuple):
    """A strided view of some memory. The offset and the strides are in bytes."""

    offset: int
    shape: Shape
    strides: Shape
    dtype: np.dtype

    @property
    def span(self) -> tuple[int, int]:
        """Its first byte, and the one after its last."""
        if 0 in self.shape:
            return self.offset, self.offset
        ends = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        low = self.offset + sum(min(end, 0) for end in ends)
        return low, low + sum(map(abs, ends)) + self.dtype.itemsize

    @property
    def placement(self) -> tuple[Any, ...]:
        """Equal for two views of one memory whose elements are the same, one for one."""
        moving = broadcast_strides(self.shape, self.strides, len(self.shape))
        return self.offset, self.shape, moving, self.dtype.itemsize

    @property
    def is_c_ordered(self) -> bool:
        return self.placement[2] == whole(self.shape, self.dtype).placement[2]

    def meets(self, other: "Access") -> bool:
        """Whether two views of one memory may share a byte."""
        (low, high), (other_low, other_high) = self.span, other.span
        if high <= other_low or other_high <= low:
            return False
        effort: Any = 1000
        try:  # It reads only their addresses.
            return np.shares_memory(_at(_NOWHERE, self), _at(_NOWHERE, other), effort)
        except np.exceptions.TooHardError:
            return True

    def indexed(self, items: tuple[Any, ...]) -> "Access":
        """By slices, integers, None, and one `...`."""
        np.broadcast_to(0, self.shape)[items]  # NumPy names what is wrong with them.
        skipped = len(self.shape) - sum(item is not None and item is not ... for item in items)
        offset, kept, axes = self.offset, [], zip(self.shape, self.strides, strict=True)
        for item in items:
            if item is None:
                kept.append((1, 0))
            elif item is ...:
                kept += [next(axes) for _ in range(skipped)]
            elif type(item) is slice:
                n, stride = next(axes)
                taken = range(n)[item]
                offset += taken.start * stride
                kept.append((len(taken), taken.step * stride if len(taken) > 1 else 0))
            else:
                n, stride = next(axes)
                offset += index(item) % n * stride
        return Access(offset, tuple(n for n, _ in kept), tuple(s for _, s in kept), self.dtype)

    def transposed(self, order: Shape) -> "Access":
        shape, strides = (tuple(each[k] for k in order) for each in (self.shape, self.strides))
        return self._replace(shape=shape, strides=strides)

    def broadcast(self, shape: Shape) -> "Access":
        strides = broadcast_strides(self.shape, self.strides, len(shape))
        return self._replace(shape=shape, strides=strides)

    def reshaped(self, shape: Shape) -> "Access | None":
        """None where NumPy would have to copy."""
        if 0 in shape:
            return whole(shape, self.dtype)
        loops, strides, covered = merge(loops_over(self.shape, self.strides)), [], 1
        for n in reversed(shape):
            if n > 1 and covered == loops[-1].extent:
                loops, covered = loops[:-1], 1
            if n > 1 and loops[-1].extent % (covered * n):
                return None
            strides.append(covered * loops[-1].strides[0] if n > 1 else 0)
            covered *= n
        return self._replace(shape=shape, strides=tuple(reversed(strides)))


def whole(shape: Shape, dtype: np.dtype) -> Access:
    return Access(0, shape, c_strides(shape, dtype.itemsize), dtype)


class _Exporter:
    def __init__(self, owner: np.ndarray, **interface: Any) -> None:
        self._owner, self.__array_interface__ = owner, {"version": 3, **interface}


def viewed(array: np.ndarray, access: Access) -> np.ndarray:
    """A real view, whose offset counts from the first element of `array`."""
    offset, shape, strides, dtype = access
    if access == (0, array.shape, array.strides, array.dtype):
        return array
    if array.flags.c_contiguous and dtype.kind in "biufc" and 0 not in shape:
        return np.ndarray(shape, dtype, array, offset, strides)
    return _at(array, access)


_NOWHERE = np.empty(1)


def _at(array: np.ndarray, access: Access) -> np.ndarray:
    offset, shape, strides, dtype = access
    data, code = (array.ctypes.data + offset, False), "O" if dtype.kind == "O" else "V"
    exporter = _Exporter(
        array, data=data, shape=shape, strides=strides, typestr=f"|{code}{dtype.itemsize}"
    )
    return np.asarray(exporter).view(dtype)


class Mapping(NamedTuple):
    """From a pass's positions to a value's coordinates: `starts`, plus a step for each axis."""

    starts: Shape
    steps: tuple[Shape, ...]

    def into(self, shape: Shape) -> "Mapping":
        """To an operand of this shape, which broadcasts."""
        dropped = len(self.starts) - len(shape)
        if not dropped and 1 not in shape:
            return self

        def own(vector: Shape) -> Shape:
            return tuple([c if n > 1 else 0 for c, n in zip(vector[dropped:], shape, strict=True)])

        return Mapping(own(self.starts), tuple(map(own, self.steps)))

    def then(self, inner: "Mapping") -> "Mapping":
        """Through a view, whose own coordinates `inner` maps."""
        columns = [[step[axis] for step in inner.steps] for axis in range(len(inner.starts))]

        def moved(vector: Shape) -> Shape:
            return tuple([sum(map(mul, vector, column)) for column in columns])

        starts = tuple(map(sum, zip(inner.starts, moved(self.starts), strict=True)))
        return Mapping(starts, tuple(map(moved, self.steps)))

    def shifted(self, axis: int, by: int) -> "Mapping":
        starts = (*self.starts[:axis], self.starts[axis] + by, *self.starts[axis + 1 :])
        return Mapping(starts, self.steps)

    def reach(self, axis: int, shape: Shape) -> tuple[int, int]:
        """The least and greatest coordinate along one axis, over positions of `shape`."""
        ends = [(n - 1) * step[axis] for n, step in zip(shape, self.steps, strict=True)]
        low = self.starts[axis] + sum(min(end, 0) for end in ends)
        return low, low + sum(map(abs, ends))

    def of(self, access: Access, shape: Shape) -> Access:
        """The memory that positions of `shape` reach."""
        offset = access.offset + sum(map(mul, self.starts, access.strides))
        strides = tuple([sum(map(mul, step, access.strides)) for step in self.steps])
        return Access(offset, shape, strides, access.dtype)


def identity(shape: Shape) -> Mapping:
    axes = range(len(shape))
    steps = tuple(tuple(int(k == axis and shape[k] > 1) for k in axes) for axis in axes)
    return Mapping((0,) * len(shape), steps)


def as_mapping(view: Access, shape: Shape) -> Mapping | None:
    """A view of a C-ordered value of `shape`, in its coordinates. None if the view joins axes."""

    def coordinates(offset: int) -> list[int]:
        place = offset // view.dtype.itemsize
        return [place // math.prod(shape[k + 1 :]) % n for k, n in enumerate(shape)]

    starts, steps = coordinates(view.offset), []
    for n, stride in zip(view.shape, view.strides, strict=True):
        following = coordinates(view.offset + stride * (n > 1))
        steps.append(tuple([b - a for a, b in zip(starts, following, strict=True)]))
    mapping = Mapping(tuple(starts), tuple(steps))
    reaches = [mapping.reach(axis, view.shape) for axis in range(len(shape))]
    inside = all(low >= 0 and high < n for (low, high), n in zip(reaches, shape, strict=True))
    return mapping if inside else None
