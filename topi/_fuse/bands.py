"""Neighbouring passes that go through their arrays together, a strip of rows at a time.

What one pass writes is then still in cache when the next reads it. A value that only they use never
has its full size. Strips depend on the shapes alone, so threads cannot change the bits.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import Any

from .passes import Loop, Pass, Place, Relation

# A strip stays in the second-level cache. Much less, and starting each pass would show.
STRIP_BYTES = 1 << 19

# A reduction along the band keeps a state for each strip, so a strip must hold many of its terms.
_LEAST_TERMS = 16

_MOST_PASSES = 32  # Each new one is compared with those before it.


@dataclasses.dataclass(eq=False)
class Band:
    loops: list[Loop]

    @property
    def rows(self) -> int:
        return self.loops[0].shape[0]

    @property
    def height(self) -> int:
        """The rows of a strip."""
        places = [place for loop in self.loops for place in (*loop.reads, *loop.writes)]
        moved = {memory: _row_bytes(place) for place in places if (memory := place.memory)}
        widest = max(4 * math.prod(loop.shape[1:]) for loop in self.loops)
        return STRIP_BYTES // max(sum(moved.values()), 2 * widest)


def _row_bytes(place: Place) -> int:
    _, shape, strides, dtype = place.access
    moving = [n for n, stride in zip(shape[1:], strides[1:], strict=True) if stride]
    return math.prod(moving) * dtype.itemsize if strides[0] else 0


def spans_strips(loop: Loop) -> bool:
    return loop.reduction is not None and 0 in loop.reduction.axes


def _may_join(loop: Pass) -> bool:
    if not (isinstance(loop, Loop) and loop.shape and loop.shape[0] > 1 and 0 not in loop.shape):
        return False
    aggregation: Any = loop.reduction and loop.reduction.aggregation
    if spans_strips(loop) and (aggregation.tie or aggregation.ordered):
        return False
    # Strips of a Fortran-ordered array would be short runs.
    strides = (place.access.strides for place in (*loop.reads, *loop.writes))
    return all(abs(own[0]) in (0, max(map(abs, own))) for own in strides)


def _first_row(place: Place) -> tuple[int, int]:
    return place.access._replace(shape=(1, *place.access.shape[1:])).span


def _keep_to_rows(a: Place, b: Place, relation: Relation) -> bool:
    """Whether no row of one meets another row of the other."""
    related, leap = relation(a.memory, b.memory), a.access.strides[0]
    if related != "aligned":
        return related == "apart"
    lows, highs = zip(_first_row(a), _first_row(b), strict=True)
    return leap == b.access.strides[0] and max(highs) - min(lows) <= abs(leap)


def _extends(band: Band, loop: Loop, relation: Relation) -> bool:
    if loop.shape[0] != band.rows or len(band.loops) >= _MOST_PASSES:
        return False
    for earlier in band.loops:
        for writer, other in ((earlier, loop), (loop, earlier)):
            for write in writer.writes:
                if any(relation(write.memory, each.memory) != "apart" for each in other.tables):
                    return False
                for place in (*other.reads, *other.writes):
                    unfinished = spans_strips(writer) and place.memory is write.memory
                    if unfinished or not _keep_to_rows(write, place, relation):
                        return False
    longer = Band([*band.loops, loop])
    terms = (
        longer.height * math.prod(each.shape[1:]) // each.writes[0].memory.size
        for each in longer.loops
        if spans_strips(each)
    )
    return 0 < longer.height < band.rows and min(terms, default=_LEAST_TERMS) >= _LEAST_TERMS


def _shares_data(band: Band) -> bool:
    used = [
        {place.memory for place in (*loop.reads, *loop.writes) if place.access.strides[0]}
        for loop in band.loops
    ]
    return sum(map(len, used)) > len(set().union(*used))


def banded(passes: Iterable[Pass], relation: Relation) -> Iterator[Pass | Band]:
    band = Band([])
    for each in (*passes, None):
        if each and band.loops and _may_join(each) and _extends(band, each, relation):  # type: ignore[arg-type]
            band.loops.append(each)  # type: ignore[arg-type]
            continue
        yield from [band] if _shares_data(band) else band.loops
        band = Band([each] if each and _may_join(each) else [])  # type: ignore[list-item]
        if each and not band.loops:
            yield each
