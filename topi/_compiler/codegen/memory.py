"""Loads and stores of elements and of vectors, at byte addresses."""

from collections.abc import Iterable

import numpy as np
from llvmlite import ir

from ..._lang.maths import control
from ..._lang.maths.elements import I32, I64, computed_as, decode, encode
from ..._lang.maths.values import Value, splat

ADDRESS = ir.IntType(8).as_pointer()

_FLOATS = {"float32": ir.FloatType(), "float64": ir.DoubleType()}


def size_of(element: str) -> int:
    return np.dtype(element).itemsize


def _stored_lane(element: str) -> ir.Type:
    """Of a complex number, that is one part."""
    if element.startswith("complex"):
        return _FLOATS[np.finfo(element).dtype.name]
    return _FLOATS.get(element) or ir.IntType(8 * size_of(element))


def word(builder: ir.IRBuilder, number: int | ir.Value) -> Value:
    return Value(builder, I64(number) if isinstance(number, int) else number, "int64")


def advanced(builder: ir.IRBuilder, address: ir.Value, offset: Value | int) -> ir.Value:
    return builder.gep(address, [I64(offset) if isinstance(offset, int) else offset.ir])


def _load_raw(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def store_raw(builder: ir.IRBuilder, value: ir.Value, address: ir.Value) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


def shuffled(
    builder: ir.IRBuilder, first: ir.Value, second: ir.Value, places: Iterable[int]
) -> ir.Value:
    order = list(places)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(order))(order))


def load(builder: ir.IRBuilder, address: ir.Value, element: str, lanes: int) -> Value:
    """Complex numbers become one vector of real parts and one of imaginary parts."""
    parts = 1 + element.startswith("complex")
    raw = _load_raw(builder, address, ir.VectorType(_stored_lane(element), parts * lanes))
    if parts == 2:
        raw = control.structure(
            builder, [shuffled(builder, raw, raw, range(k, 2 * lanes, 2)) for k in range(2)]
        )
    return Value(builder, decode(builder, element, raw), computed_as(element))


def _spans(stride: int, lanes: int) -> list[tuple[int, dict[int, int]]]:
    """Whole vectors that cover elements so far apart, and go beyond neither end.

    Each is where it starts, and from its own lanes to the elements that are in them.
    """
    places = [lane * stride for lane in range(lanes)]
    low, end = min(places), max(places) + 1
    return [
        (start, {at - start: lane for lane, at in enumerate(places) if first <= at < first + lanes})
        for first in range(low, end, lanes)
        for start in [min(first, end - lanes)]
    ]


def load_spaced(
    builder: ir.IRBuilder, address: ir.Value, element: str, lanes: int, stride: int
) -> Value:
    """Of real numbers, a few elements apart."""
    kind = ir.VectorType(_stored_lane(element), lanes)
    raw = kind(ir.Undefined)
    for start, held in _spans(stride, lanes):
        part = _load_raw(builder, advanced(builder, address, start * size_of(element)), kind)
        found = {lane: lanes + at for at, lane in held.items()}
        raw = shuffled(builder, raw, part, (found.get(lane, lane) for lane in range(lanes)))
    return Value(builder, decode(builder, element, raw), computed_as(element))


def store_spaced(value: Value, address: ir.Value, element: str, stride: int) -> None:
    """With masks, so that what lies between stays untouched."""
    builder, lanes = value.builder, value.lanes
    raw, flags = encode(builder, element, value.ir), ir.VectorType(ir.IntType(1), lanes)
    signature = ir.FunctionType(ir.VoidType(), [raw.type, raw.type.as_pointer(), I32, flags])
    suffix = f"v{lanes}{raw.type.element.intrinsic_name}"
    masked = control.declared(builder.module, f"llvm.masked.store.{suffix}.p0{suffix}", signature)
    for start, held in _spans(stride, lanes):
        part = shuffled(builder, raw, raw, (held.get(lane, 0) for lane in range(lanes)))
        place = builder.bitcast(
            advanced(builder, address, start * size_of(element)), signature.args[1]
        )
        builder.call(
            masked, [part, place, I32(1), flags([int(lane in held) for lane in range(lanes)])]
        )


def load_everywhere(builder: ir.IRBuilder, address: ir.Value, element: str, lanes: int) -> Value:
    """One element, in every lane."""
    lane, parts = _stored_lane(element), 1 + element.startswith("complex")
    places = (advanced(builder, address, k * size_of(element) // 2) for k in range(parts))
    vectors = [splat(builder, _load_raw(builder, place, lane), lanes) for place in places]
    raw = vectors[0] if parts == 1 else control.structure(builder, vectors)
    return Value(builder, decode(builder, element, raw), computed_as(element))


def positions(address: Value, step: Value, lanes: int) -> Value:
    """What `Positions` would hold at that address, and at steps from it."""
    builder = address.builder
    first, gap = (x.of(splat(builder, (x >> 3).ir, lanes)) for x in (address, step))
    return first + gap * first.of(ir.VectorType(I64, lanes)(list(range(lanes))))


def store(value: Value, address: ir.Value, element: str) -> None:
    builder = value.builder
    if value.kind == "c":
        real, imaginary = value.parts
        order = (k // 2 + k % 2 * real.lanes for k in range(2 * real.lanes))
        store_raw(builder, shuffled(builder, real.ir, imaginary.ir, order), address)
    else:
        store_raw(builder, encode(builder, element, value.ir), address)


def gather(table: ir.Value, offsets: Value, element: str) -> Value:
    """Lane by lane, which is no slower than the instruction for it."""
    builder, lane, size = offsets.builder, _stored_lane(element), size_of(element)
    vectors = [ir.VectorType(lane, offsets.lanes)(ir.Undefined)] * (
        1 + element.startswith("complex")
    )
    for k in map(I32, range(offsets.lanes)):
        place = builder.gep(table, [builder.extract_element(offsets.ir, k)])
        for part, vector in enumerate(vectors):
            loaded = _load_raw(builder, advanced(builder, place, part * size // 2), lane)
            vectors[part] = builder.insert_element(vector, loaded, k)
    raw = vectors[0] if len(vectors) == 1 else control.structure(builder, vectors)
    return Value(builder, decode(builder, element, raw), computed_as(element))


def copy_elements(
    count: Value, size: int, to: ir.Value, to_step: Value, origin: ir.Value, origin_step: Value
) -> None:
    builder = count.builder
    unit = ir.IntType(8 * size) if size <= 8 else ir.VectorType(I64, 2)
    with control.counting(builder, I64(0), count.ir) as index:
        i = count.of(index)
        store_raw(
            builder,
            _load_raw(builder, advanced(builder, origin, i * origin_step), unit),
            advanced(builder, to, i * to_step),
        )
