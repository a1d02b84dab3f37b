"""Greedy suppression of overlapping boxes. Lanes are the boxes kept so far."""

from numba import types

from .._lang.maths.values import Value
from .._lang.memory.buffer import Buffer, BufferType, reads, writes
from .._lang.memory.lanes import any_lane, lane_function, loaders
from .._runtime.compiler import Function, kernel

# Kept boxes lie in blocks of this many: each of their four sides, and then their areas.
BLOCK, FIELDS = 8, 5


def _areas(*both: Value) -> tuple[Value, Value]:
    """Of the intersection and the union."""
    (y0, x0, y1, x1, area), (top, left, bottom, right, other) = both[:FIELDS], both[FIELDS:]
    height, width = y1.at_most(bottom) - y0.at_least(top), x1.at_most(right) - x0.at_least(left)
    shared = height.at_least(0) * width.at_least(0)
    return shared, area + other - shared


def _may_exceed(threshold: Value, shared: Value, union: Value) -> Value:
    """It spares most blocks a division."""
    return (shared > union * (threshold * 0.999)).to("int64")


def _exceeds(threshold: Value, shared: Value, union: Value) -> Value:
    """NaN exceeds nothing, so a block's spare lanes may hold zeros."""
    return (shared / union > threshold).to("int64")


@kernel
def suppress() -> tuple[Function, tuple[types.Type, ...]]:
    """Mark the boxes that stay, which come best first within each label. A label keeps `most`.

    A box is its two least coordinates and its two greatest. `kept` has room for every box.
    """
    may_exceed, exceeds = (lane_function(each, "int64", BLOCK) for each in (_may_exceed, _exceeds))
    areas, (load, _) = lane_function(_areas, ("float64",) * 2, BLOCK), loaders(BLOCK)

    def loop(
        stays: Buffer,
        boxes: Buffer,
        starts: Buffer,
        kept: Buffer,
        threshold: Buffer,
        most: int,
        lo: int,
        hi: int,
    ) -> None:
        for label in range(lo, hi):
            first, count = (starts[label] + label * BLOCK) * FIELDS, 0
            for k in range(starts[label], starts[label + 1]):
                if count == most:
                    break
                y0, x0, y1, x1 = boxes[4 * k], boxes[4 * k + 1], boxes[4 * k + 2], boxes[4 * k + 3]
                box, is_hidden = (y0, x0, y1, x1, (y1 - y0) * (x1 - x0)), False
                for at in range(first, first + count * FIELDS, BLOCK * FIELDS):
                    lows = load(kept, at), load(kept, at + BLOCK)
                    highs = load(kept, at + 2 * BLOCK), load(kept, at + 3 * BLOCK)
                    own = (threshold[0],) + areas(
                        box + lows + highs + (load(kept, at + 4 * BLOCK),)
                    )
                    if any_lane(may_exceed(own)) and any_lane(exceeds(own)):
                        is_hidden = True
                        break
                if not is_hidden:
                    at = first + count // BLOCK * BLOCK * FIELDS + count % BLOCK
                    for field in range(FIELDS):
                        kept[at + field * BLOCK] = box[field]
                    stays[k], count = True, count + 1

    arrays = writes("bool"), reads("float64"), reads("int64"), BufferType("float64", "shared")
    return loop, (*arrays, reads("float64"), *[types.intp] * 3)
