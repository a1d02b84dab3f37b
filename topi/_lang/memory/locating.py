"""From a user's coordinates to an offset, under a bounds policy."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function, inlined
from ..hints import Intrinsic
from ..maths.elements import I64
from ..maths.numba_types import value_type
from ..maths.values import Value
from .buffer import Buffer, load
from .moves import prefetch
from .strided_iterator import Offsets, offsets_type


class Axes(NamedTuple):
    """For each coordinate: its offset in the indices, and the extent and stride of its axis."""

    gaps: Offsets
    extents: Offsets
    strides: Offsets


class IndexedAccess(NamedTuple):
    """What a scatter or gather is compiled for. The first three are elements."""

    array: str
    stream: str  # The updates, or the result.
    indices: str
    coordinates: int
    bounds: str


# Streams are fetched this many positions early, since the CPU's own fetching stops at each page
# ("scatter_add into 1,000 bins").
_STREAM_AHEAD = 384

# A distant element waits while this many more are asked for ("scatter_add into 10M bins",
# "gather_nd points"). One that is skipped has the place `NOWHERE`.
LAG = 64
NOWHERE = -(2**63)


@inlined
def fetch_ahead(stream: Buffer, at: int, step: int, gaps: Offsets) -> None:
    for gap in gaps:
        prefetch(stream, at + _STREAM_AHEAD * step + gap)


def axes_type(coordinates: int) -> types.Type:
    return types.NamedUniTuple(offsets_type(coordinates), 3, Axes)


def _resolve(
    builder: ir.IRBuilder, bounds: str, signed: bool, index: ir.Value, extent: ir.Value
) -> ir.Value:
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


def _emit_offset(
    builder: ir.IRBuilder, bounds: str, signed: bool, coordinates: list[tuple[ir.Value, ...]]
) -> list[ir.Value]:
    offset, inside = I64(0), cgutils.true_bit
    for index, extent, stride in coordinates:
        position = _resolve(builder, bounds, signed, index, extent)
        inside = builder.and_(inside, builder.icmp_unsigned("<", position, extent))
        offset = builder.add(offset, builder.mul(position, stride))
    return [offset, inside]


def _emit_narrow_offset(builder: ir.IRBuilder, coordinates: list[Any]) -> list[Any]:
    offset, inside = Value(builder, I64(0), "int64"), Value(builder, cgutils.true_bit, "bool")
    for index, extent, stride in (map(offset.of, each) for each in coordinates):
        fits = (extent | abs(stride)) < 2**31
        inside &= index.to("uint64") < fits.pick(extent, 0).to("uint64")
        offset += index.to("int32").to("int64") * stride.to("int32").to("int64")
    return [offset.ir, inside.ir]


@functools.cache
def locator(bounds: str, expect_plain: bool = False) -> Function:
    """Make `locate(indices, at, axes) -> (offset, inside)`. Clip and wrap need extents above 0.

    `expect_plain` puts the policy behind a branch, which pays with several coordinates.
    The policy "narrow" is a first try for vector loops. It is "drop", but nothing is inside an
    axis that needs more than 32 bits, whose products take three times as long.
    """

    @intrinsic
    def locate(
        typing: TypingContext, indices: types.Type, at: types.Type, axes: types.Type
    ) -> Intrinsic:
        kind = value_type(indices.element)

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            buffer, place, geometry = arguments
            columns = [
                cgutils.unpack_tuple(builder, c) for c in cgutils.unpack_tuple(builder, geometry)
            ]
            coordinates = []
            for gap, extent, stride in zip(*columns, strict=True):
                index = load(context, builder, indices, buffer, builder.add(place, gap))
                coordinates.append(
                    (context.cast(builder, index, kind, types.int64), extent, stride)
                )
            if bounds == "narrow":
                found = _emit_narrow_offset(builder, coordinates)
            else:
                policy = "drop" if expect_plain else bounds
                found = _emit_offset(builder, policy, kind.signed, coordinates)
            if expect_plain:
                slots = [cgutils.alloca_once_value(builder, value) for value in found]
                with builder.if_then(builder.not_(found[1]), likely=False):
                    resolved = _emit_offset(builder, bounds, kind.signed, coordinates)
                    for slot, value in zip(slots, resolved, strict=True):
                        builder.store(value, slot)
                found = [builder.load(slot) for slot in slots]
            return context.make_tuple(builder, signature.return_type, found)

        return types.Tuple([types.intp, types.boolean])(indices, types.intp, axes), emit

    return locate
