"""The bytes that each row of a launch touches, which say how closely another launch may follow."""

from typing import NamedTuple

from ..guards.sizes import Integer, spelled
from ..ir.indexing import Access
from ..ir.loops import Launch, Nest
from ..ir.nodes import Node, Number, Positions


class Footprint(NamedTuple):
    """Row `r` stays between `low + r * leap` and `high + r * leap`. No leap is negative."""

    memory: Node
    low: Integer
    high: Integer
    leap: Integer
    is_write: bool


def _footprint(nest: Nest, k: int) -> Footprint:
    """Of that write, read or table. Where rows do not simply go forwards, each touches it all."""
    source = nest.source
    (memory, access), is_write = source.places[k], k < len(source.writes)
    is_by_rows = nest.split is not None and not source.reduction and k < len(nest.loops[0].strides)
    strides = tuple(loop.strides[k] for loop in nest.loops if is_by_rows)
    if nest.split is None or not is_by_rows or strides[nest.split] < 0:
        return Footprint(memory, *memory.access.span, 0, is_write)
    row = tuple(nest.scale if at == nest.split else n for at, (n, _) in enumerate(nest.loops))
    span = Access(access.offset, row, strides, access.itemsize).span
    return Footprint(memory, *span, strides[nest.split] * nest.scale, is_write)


def footprints_of(launch: Launch) -> list[Footprint]:
    """Those that move together are joined, as a stencil's neighbours are."""
    joined: dict[object, Footprint] = {}
    for nest in launch.nests:
        for k, (memory, _) in enumerate(nest.source.places):
            if memory not in launch.tile_local and not isinstance(memory, Number | Positions):
                new = _footprint(nest, k)
                old = joined.get(key := (memory, spelled(new.leap), new.is_write), new)
                joined[key] = new._replace(low=min(old.low, new.low), high=max(old.high, new.high))
    return list(joined.values())
