"""From a user's coordinates to an offset, under a bounds policy."""

import functools
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._runtime.compiler import kernel
from ._buffer import Buffer, load, reads
from ._elements import I64, value_type
from ._walk import Offsets, Walk, WalkType, offsets_type, pinned_steps, runs

# For each coordinate: its offset in the indices, and the extent and stride of its axis.
Axes = tuple[Offsets, Offsets, Offsets]


def axes_type(coordinates: int) -> Any:
    return types.UniTuple(offsets_type(coordinates), 3)


def _resolve(builder: Any, bounds: str, signed: bool, index: Any, extent: Any) -> Any:
    """Emit the position `index` means. Read as unsigned, it is below `extent` only if valid."""
    if bounds == "wrap":
        position = cgutils.alloca_once_value(builder, index)
        with builder.if_then(builder.icmp_unsigned(">=", index, extent)):
            builder.store((builder.srem if signed else builder.urem)(index, extent), position)
        index = builder.load(position)
    if signed and bounds != "drop":
        lifted = I64(0) if bounds == "clip" else builder.add(index, extent)
        negative = builder.ashr(index, I64(63))  # A mask, not a branch: signs may be random.
        index = builder.xor(index, builder.and_(negative, builder.xor(index, lifted)))
    if bounds == "clip":
        last = builder.sub(extent, I64(1))
        index = builder.select(builder.icmp_unsigned(">", index, last), last, index)
    return index


@functools.cache
def locator(bounds: str) -> Any:
    """Make `locate(indices, at, axes) -> (offset, inside)`. Clip and wrap need extents above 0."""

    @intrinsic
    def locate(typing: Any, indices: Any, at: Any, axes: Any) -> Any:
        kind = value_type(indices.element)

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            buffer, place, geometry = arguments
            columns = [cgutils.unpack_tuple(builder, c) for c in cgutils.unpack_tuple(builder, geometry)]
            offset, inside = I64(0), cgutils.true_bit
            for gap, extent, stride in zip(*columns, strict=True):
                index = load(context, builder, indices, buffer, builder.add(place, gap))
                index = context.cast(builder, index, kind, types.int64)
                position = _resolve(builder, bounds, kind.signed, index, extent)
                inside = builder.and_(inside, builder.icmp_unsigned("<", position, extent))
                offset = builder.add(offset, builder.mul(position, stride))
            return context.make_tuple(builder, signature.return_type, [offset, inside])

        return types.Tuple([types.intp, types.boolean])(indices, types.intp, axes), emit

    return locate


@kernel
def any_outside(index: str, coordinates: int, step: int | None) -> Any:
    """Whether a coordinate lies outside `[-n, n)`."""
    locate, steps = locator("raise"), pinned_steps((step,))

    def loop(indices: Buffer, walk: Walk, axes: Axes, lo: int, hi: int) -> bool:
        (step,) = steps(walk)
        outside = 0
        for count, (at,) in runs(walk, lo, hi):
            for i in range(count):
                outside += not locate(indices, at + i * step, axes)[1]
        return outside > 0

    return loop, (reads(index), WalkType(1), axes_type(coordinates), types.intp, types.intp)
