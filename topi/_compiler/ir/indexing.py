"""Two ways to say which elements a view has: by coordinates, and by bytes.

An `IndexMap` works on any value, even one that is never stored. An `Access` needs memory.
"""

from typing import NamedTuple

from ..guards.sizes import Integer, Shape, product


class Coordinate(NamedTuple):
    """It is `start + step * position[axis]`, or only `start` if it follows no axis."""

    start: Integer
    axis: int | None = None
    step: int = 0


# From a position in a view, or in a loop, to a coordinate for each axis of what lies under it.
# For `x[1:, ::-1].T` of shape (3, 4), it is (Coordinate(1, 1, 1), Coordinate(3, 0, -1)).
IndexMap = tuple[Coordinate, ...]


def identity(shape: Shape) -> IndexMap:
    return tuple(Coordinate(0) if n == 1 else Coordinate(0, k, 1) for k, n in enumerate(shape))


def composed(outer: IndexMap, inner: IndexMap) -> IndexMap:
    """`outer` leads to positions in a view, and `inner` on from there."""

    def followed(start: Integer, axis: int | None, step: int) -> Coordinate:
        if axis is None:
            return Coordinate(start)
        first = outer[axis]
        return Coordinate(start + step * first.start, first.axis, step * first.step)

    return tuple(followed(*coordinate) for coordinate in inner)


def into_operand(index_map: IndexMap, shape: Shape) -> IndexMap:
    """On to an operand of this shape, which broadcasts."""
    own = index_map[len(index_map) - len(shape) :]
    return tuple(Coordinate(0) if n == 1 else each for each, n in zip(own, shape, strict=True))


def shifted(index_map: IndexMap, axis: int, by: Integer) -> IndexMap:
    moved = index_map[axis]._replace(start=index_map[axis].start + by)
    return (*index_map[:axis], moved, *index_map[axis + 1 :])


def reach(coordinate: Coordinate, shape: Shape) -> tuple[Integer, Integer]:
    """Its least and greatest values, over the positions of `shape`."""
    start, axis, step = coordinate
    last = start if axis is None else start + step * (shape[axis] - 1)
    return (start, last) if step >= 0 else (last, start)


class Access(NamedTuple):
    """A strided view of some memory, in bytes from that memory's first element."""

    offset: Integer
    shape: Shape
    strides: Shape
    itemsize: int

    @property
    def size(self) -> Integer:
        return product(self.shape)

    @property
    def span(self) -> tuple[Integer, Integer]:
        """Its first byte, and the one after its last."""
        low = high = self.offset
        for n, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (n - 1) * stride
            else:
                high += (n - 1) * stride
        return low, high + self.itemsize

    def through(self, index_map: IndexMap, shape: Shape) -> "Access":
        """The elements that the positions of `shape` lead to."""
        offset, strides = self.offset, list[Integer]([0] * len(shape))
        for (start, axis, step), stride in zip(index_map, self.strides, strict=True):
            offset += start * stride
            if axis is not None and shape[axis] != 1:
                strides[axis] += step * stride
        return Access(offset, shape, tuple(strides), self.itemsize)
