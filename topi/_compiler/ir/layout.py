"""The strides that NumPy would give a new array.

Results must have them, since programs can see them. They also decide whether a `reshape` copies,
and in what order a sum adds. So every value has strides, even one that is never stored. An axis of
one element has the stride 0 here, because no address depends on it.
"""

from collections.abc import Sequence

from ..errors import unsupported
from ..guards.sizes import Integer, Shape, known_equal

AxisOrder = tuple[int, ...]  # From the slowest axis to the fastest.


def extent(n: Integer) -> Integer:
    """An axis of one element broadcasts, so a plan knows which axes those are."""
    if not n >= 1:
        unsupported("an empty array")
    return n if n >= 2 else int(n)


def common_shape(shapes: Sequence[Shape]) -> Shape:
    common: list[Integer] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, n in enumerate(shape, len(common) - len(shape)):
            if n != 1 and common[axis] != 1 and n != common[axis]:
                raise ValueError("the shapes do not broadcast")
            if n != 1 and (common[axis] == 1 or isinstance(n, int)):
                common[axis] = n
    return tuple(common)


def dense_strides(shape: Shape, itemsize: int, order: AxisOrder | None = None) -> Shape:
    """In C order, unless another is given."""
    strides: list[Integer] = [0] * len(shape)
    stride: Integer = itemsize
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis], stride = 0 if shape[axis] == 1 else stride, stride * shape[axis]
    return tuple(strides)


def copy_order(strides: Shape) -> AxisOrder:
    """That of `copy("K")`, `astype` and `empty_like`. An axis that repeats becomes the fastest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


def is_one_run(shape: Shape, strides: Shape, axes: Sequence[int]) -> bool:
    """Whether these axes, slowest first, are sure to be crossed in even steps."""
    long = [axis for axis in axes if shape[axis] != 1]
    pairs = zip(long, long[1:], strict=False)
    return all(known_equal(strides[outer], strides[inner] * shape[inner]) for outer, inner in pairs)


def reshaped_strides(shape: Shape, strides: Shape, new_shape: Shape) -> Shape | None:
    """Of the view that `reshape` gives. None where it copies."""
    runs: list[tuple[Integer, Integer]] = []  # Each is an extent and a stride.
    for n, stride in zip(shape, strides, strict=True):
        if n != 1 and runs and runs[-1][1] == n * stride:
            runs[-1] = runs[-1][0] * n, stride
        elif n != 1:
            runs.append((n, stride))
    new: list[Integer] = []
    covered: Integer = 1
    for n in reversed(new_shape):
        if n != 1 and covered == runs[-1][0]:
            runs, covered = runs[:-1], 1
        if n != 1 and covered * n > runs[-1][0]:
            return None
        new.append(0 if n == 1 else covered * runs[-1][1])
        covered *= n
    return tuple(reversed(new))
