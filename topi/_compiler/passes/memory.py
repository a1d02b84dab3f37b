"""Where each stored value lives, and for how long.

A value that only one launch uses, row by row, never has its full size: each thread keeps one tile
of it in scratch. Any other is allocated before its first launch, and freed after its last.
Where it can, it takes over the memory of a value that ends in that launch, which is still in cache.
"""

import collections
from collections.abc import Collection, Sequence

from ..guards.sizes import Integer, known_equal
from ..ir.indexing import Access
from ..ir.loops import Launch, Nest, NestLoop, Place, Stepping
from ..ir.nodes import Call, Input, Node, Number, Positions, Temporary
from ..ir.overlap import are_same
from .tile import writes_input


def _row_bytes(launch: Launch, memory: Node) -> Integer | None:
    """None unless every use of it has the launch's rows as its slowest axis."""
    leaps = []
    for nest in launch.nests:
        if nest.split is None or any(place.memory is memory for place in nest.source.tables):
            return None
        if nest.source.parts and nest.source.writes[0].memory is memory:
            return None
        uses = [
            place.access
            for place in (*nest.source.writes, *nest.source.reads)
            if place.memory is memory
        ]
        leaps += [access.strides[nest.split] * nest.scale for access in uses]
    is_by_rows = all(
        known_equal(leap * launch.rows, memory.size * memory.dtype.itemsize) for leap in leaps
    )
    return leaps[0] if leaps and is_by_rows else None


def _take_over(launch: Launch, heir: Node, dying: Node) -> bool:
    """If no nest reads `dying` after `heir` is written, or only at the element that it writes."""
    if heir.dtype.char != dying.dtype.char or not are_same(heir.access, dying.access):
        return False
    if _row_bytes(launch, heir) is None or _row_bytes(launch, dying) is None:
        return False
    first = next(x for x in launch.nests if any(p.memory is heir for p in x.source.writes))
    source, rest = first.source, launch.nests[launch.nests.index(first) + 1 :]
    if any(place.memory is dying for nest in rest for place in nest.source.places):
        return False
    reads = tuple(k for k, place in enumerate(source.reads) if place.memory is dying)
    (write,) = (place for place in source.writes if place.memory is heir)
    is_whole = known_equal(write.access.size, heir.size) and not source.reduction
    if not (is_whole and all(are_same(source.reads[k].access, write.access) for k in reads)):
        return False
    source.overwritten += reads
    first.kernel = first.kernel._replace(overwritten=source.overwritten)
    return True


def _find_heirs(launch: Launch) -> None:
    for heir in list(launch.allocated):
        dying = (each for each in launch.freed if each not in launch.allocated)
        if found := next((each for each in dying if _take_over(launch, heir, each)), None):
            launch.heirs[heir] = found
            launch.freed.remove(found)
    launch.allocated = [memory for memory in launch.allocated if memory not in launch.heirs]


def _save_overwritten(launch: Launch, nest: Nest) -> None:
    """A warning's cause is found by computing a tile again, which needs what the tile held."""
    source, kernel = nest.source, nest.kernel
    for read in source.overwritten:
        dtype = source.expression.read_dtypes[read]
        strides: list[Integer] = [0] * len(nest.loops)
        size: Integer = dtype.itemsize
        for depth in sorted(
            range(len(nest.loops)), key=lambda depth: (depth == nest.split, -depth)
        ):
            strides[depth], size = size, size * nest.loops[depth].extent
        shape, count = tuple(loop.extent for loop in nest.loops), len(source.writes)
        copy = Temporary(shape, dtype, tuple(strides), ())
        launch.tile_local[copy] = size if nest.split is None else strides[nest.split] * nest.scale
        source.writes += (Place(copy, Access(0, shape, copy.strides, dtype.itemsize)),)
        nest.loops = [
            NestLoop(n, (*own[:count], stride, *own[count:]))
            for (n, own), stride in zip(nest.loops, strides, strict=True)
        ]
        results = (*kernel.expression.results, kernel.expression.step_of_read(read))
        stepping: Stepping = (
            "contiguous"
            if isinstance(strides[-1], int) and strides[-1] == dtype.itemsize
            else "strided"
        )
        kernel = kernel._replace(
            expression=kernel.expression._replace(results=results),
            writes=(*kernel.writes, stepping),
        )
    nest.kernel, nest.saved = kernel, source.overwritten


def plan_memory(launches: Sequence[Launch], results: Collection[Node], may_exit: bool) -> None:
    users: dict[Node, list[Launch]] = collections.defaultdict(list)
    for launch in launches:
        for memory in dict.fromkeys(launch.memories):
            users[memory] += [launch] * (not isinstance(memory, Input | Number | Positions))
    for memory, own in users.items():
        if (
            len(own) == 1
            and memory not in results
            and (row := _row_bytes(own[0], memory)) is not None
        ):
            own[0].tile_local[memory] = row
        elif own:
            own[0].allocated += [memory] * (not isinstance(memory, Call))
            own[-1].freed += [memory] * (memory not in results)
    has_written = not may_exit
    for launch in launches:
        has_written |= any(writes_input(nest.source) for nest in launch.nests)
        launch.is_final = has_written
        _find_heirs(launch)
        for nest in launch.nests:
            if has_written and nest.kernel.expression.can_warn and not nest.source.reduction:
                _save_overwritten(launch, nest)
