"""Passes as launches. Neighbours that keep to the same rows run together, a tile of rows at a time.

What one pass of such a group writes is then still in cache when the next reads it, and one start of
the threads serves them all. No result depends on where tiles end.
"""

from collections.abc import Iterable, Iterator

from ..guards.sizes import Integer, Size, hint, known_equal, product
from ..ir.loops import Launch, Nest, Pass, Place
from ..ir.nodes import Call, Input
from ..ir.overlap import memories_overlap, places_overlap
from .lower import is_edge
from .nest import in_memory_order, nest_alone, nest_by_rows, wants_own_rows, work_per_element

# The work in a tile. Much less, and starting each kernel would show. Much more, and a tile's
# values would leave the cache, and threads would finish far apart.
TILE_WORK = 1 << 16

LEAST_RUN = 512  # Elements, where tiles cut the innermost loop.

_MOST_PASSES = 24  # In a group. Each new one is compared with those before it.
_LEAST_ROWS = 4  # Of a group, or else threads are better off with each pass alone.


def writes_input(each: Pass) -> bool:
    return any(isinstance(place.memory, Input) for place in each.writes)


def _keep_to_rows(a: Place, b: Place) -> bool:
    """Whether no row of one meets another row of the other."""
    if (overlap := places_overlap(a, b)) != "mixed":
        return overlap == "apart" or bool(a.access.strides[0])
    leap = a.access.strides[0]
    if memories_overlap(a.memory, b.memory) != "same" or not known_equal(leap, b.access.strides[0]):
        return False
    spans = [x.access._replace(shape=(1, *x.access.shape[1:])).span for x in (a, b)]
    gaps = [high - low for low, _ in spans for _, high in spans]
    return max(map(hint, gaps)) <= abs(hint(leap)) and all(gap <= abs(leap) for gap in gaps)


def _can_extend(group: list[Pass], new: Pass) -> bool:
    first = group[0]
    if wants_own_rows(first) or wants_own_rows(new) or len(group) >= _MOST_PASSES:
        return False
    if hint(new.shape[0]) < _LEAST_ROWS or not known_equal(first.shape[0], new.shape[0]):
        return False
    if len({each.parts.tile_rows for each in (*group, new) if each.parts}) > 1:
        return False
    if writes_input(new) and any(each.expression.can_exit for each in group):
        return False  # Every exit has to come before the first write.
    moving = {
        place.memory
        for each in group
        for place in (*each.writes, *each.reads)
        if hint(place.access.strides[0])
    }
    if not any(place.memory in moving for place in (*new.writes, *new.reads)):
        return False
    for earlier in group:
        for writer, other in ((earlier, new), (new, earlier)):
            for write in writer.writes:
                if any(
                    memories_overlap(write.memory, table.memory) != "apart"
                    for table in other.tables
                ):
                    return False
                if not all(_keep_to_rows(write, place) for place in (*other.reads, *other.writes)):
                    return False
    return True


def _work(nest: Nest) -> Integer:
    extents = [loop.extent for loop in nest.loops]
    is_split = nest.kernel.fold is not None and nest.kernel.fold.is_split
    return product(extents[is_split:]) * work_per_element(nest.source)


def _row_bytes(nest: Nest) -> int:
    """The furthest that an operand moves from one row to the next."""
    strides = () if nest.split is None else nest.loops[nest.split].strides
    return max((abs(hint(stride * nest.scale)) for stride in strides), default=0) or 1


def _launch(group: list[Pass], is_queueable: bool) -> Launch:
    nests = list(map(nest_by_rows, group)) if len(group) > 1 else [nest_alone(group[0])]
    first, work = nests[0], sum(map(_work, nests))
    rows = (
        group[0].shape[0]
        if len(group) > 1
        else 1
        if first.split is None
        else first.loops[first.split].extent
    )
    tile_rows = max(TILE_WORK * len(nests) * hint(rows) // hint(work), 1)
    cut = [nest for nest in nests if nest.split == len(nest.loops) - 1]
    if len(cut) == len(nests):
        tile_rows = max(tile_rows, *(-(-LEAST_RUN // hint(nest.scale)) for nest in cut))
    if is_queueable:  # A column's pass has little work, but later turns must wait for its tile.
        tile_rows = min(tile_rows, max(TILE_WORK // max(map(_row_bytes, nests)), 1))
    tile_rows += -tile_rows % 64 * (tile_rows > 64)  # So that tiles end on whole vectors.
    tile_rows = next((nest.tile_rows for nest in nests if nest.tile_rows), tile_rows)
    for nest in cut:  # A tile's part of a run must fill a vector.
        most = 1 << (tile_rows * hint(nest.scale)).bit_length() - 1
        nest.kernel = nest.kernel._replace(lanes=min(nest.kernel.lanes, most))
        if isinstance(nest.scale, Size):
            nest.scale.owner.assume_at_most(nest.kernel.lanes, tile_rows * nest.scale)
    return Launch(nests, rows, tile_rows, work)


def _reads_any(each: Pass, earlier: list[Pass]) -> bool:
    written = {place.memory for other in earlier for place in other.writes}
    return any(place.memory in written for place in each.places)


def tile(passes: Iterable[Pass | Call], is_queueable: bool) -> Iterator[Launch]:
    """A pass that joins a reduction's parts is put off, so that the group before it can grow."""
    group: list[Pass] = []
    put_off: list[Pass] = []

    def finished() -> list[Launch]:
        return [_launch(own, is_queueable) for own in (group, *([x] for x in put_off)) if own]

    for each in passes:
        if isinstance(each, Call):
            yield from (*finished(), Launch([], 0, 0, 0, call=each))
            group, put_off = [], []
            continue
        each = in_memory_order(each)
        is_alone = is_queueable and any(is_edge(x.writes[0]) for x in (*group[:1], each))
        if not group or (not (is_alone or _reads_any(each, put_off)) and _can_extend(group, each)):
            group.append(each)
        elif each.joins_parts:
            put_off.append(each)
        else:
            yield from finished()
            group, put_off = [each], []
    yield from finished()
