"""Scatters. An iterator visits (target, indices, updates); coordinates add to the target's offset.

Every loop applies the updates of one element in the iterator's order, and returns true at a bad
index. Those that take `first` and `last` apply only updates whose coordinates give an offset in
that range, so threads that own disjoint ranges need no locks and keep the order.
"""

from numba import types

from .._lang.maths.scalars import chain_combiner, combiner, lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.key_vectors import LANES, lowest_bit, nonzero_bits
from .._lang.memory.locating import (
    LAG,
    NOWHERE,
    Axes,
    IndexedAccess,
    axes_type,
    fetch_ahead,
    locator,
)
from .._lang.memory.moves import ROW_LINES_FETCHED, ROWS_AHEAD, move, per_line, prefetch
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    offsets_type,
    runs,
    size,
    specialised_steps,
)
from .._runtime.compiler import Function, kernel
from .._runtime.target import target

# Rows are located a batch at a time, so that later ones can be fetched early ("scatter_nd rows").
_BATCH = 1024

# Reading the indices and missing in the target both go faster in long turns ("scatter_nd points").
_POINT_BATCH = 4096

# A target of up to this many lines lies in the last cache, from which a short wait is enough.
_NEAR_LINES, _NEAR_LAG = target().shared_cache_bytes // 2 // 64, 24


def _signature(access: IndexedAccess, *extras: types.Type) -> tuple[types.Type, ...]:
    buffers = writes(access.array), reads(access.indices), reads(access.stream)
    return (*buffers, StridedIteratorType(3), axes_type(access.coordinates), *extras)


@kernel
def scatter_points(
    access: IndexedAccess, reduction: str, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """One element per position, applied at once: the least work when the target is in cache.

    Each run first copies the `fill` elements it addresses from `data`, and finds them in cache.
    """
    combine, steps, strict = (
        chain_combiner(reduction),
        specialised_steps(specialised_strides),
        access.bounds != "drop",
    )
    locate, locate_plain = locator(access.bounds), locator("drop")

    def loop(
        target: Buffer,
        indices: Buffer,
        updates: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        data: Buffer,
        fill: int,
    ) -> bool:
        target_step, index_step, update_step = steps(iterator)
        for count, (t, at, u) in runs(iterator, 0, size(iterator)):
            if fill:
                move(target, t, data, t, fill)
            # Indices that need no policy are quicker, until the first that does.
            done, inside = 0, True
            while inside and done + 8 <= count:
                fetch_ahead(indices, at + done * index_step, index_step, axes.gaps)
                fetch_ahead(updates, u + done * update_step, update_step, (0,))
                for _ in range(8):
                    offset, inside = locate_plain(indices, at + done * index_step, axes)
                    if not inside:
                        break
                    offset += t + done * target_step
                    target[offset] = combine(target[offset], updates[u + done * update_step])
                    done += 1
            for i in range(done, count):
                offset, inside = locate(indices, at + i * index_step, axes)
                if inside:
                    offset += t + i * target_step
                    target[offset] = combine(target[offset], updates[u + i * update_step])
                elif strict:
                    return True
        return False

    return loop, _signature(access, reads(access.array), types.intp)


@kernel
def scatter_distant_points(
    access: IndexedAccess, reduction: str, specialised_strides: StrideSpecialisation, shared: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """Locate a batch in vectors, then apply it, fetching ahead: for targets that miss the cache.

    In a `shared` target, other threads' updates are sifted out: a branch would miss half the time.
    """
    combine, steps, strict = (
        chain_combiner(reduction),
        specialised_steps(specialised_strides),
        access.bounds != "drop",
    )
    locate, update, room = locator(access.bounds), access.stream, _POINT_BATCH + LAG
    # With several coordinates, it pays to try first whether they need the policy at all.
    locate_first = locate if access.coordinates == 1 else locator("narrow")
    near = _NEAR_LINES * per_line(access.array)

    def loop(
        target: Buffer,
        indices: Buffer,
        updates: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        first: int,
        last: int,
    ) -> bool:
        target_step, index_step, update_step = steps(iterator)
        places, values, total, held = stack("int64", room), stack(update, room), size(iterator), 0
        is_near = not shared and last - first < near
        for batch in range(0, total, _POINT_BATCH):
            start, sifts = held, shared
            for count, (t, at, u) in runs(iterator, batch, lesser(batch + _POINT_BATCH, total)):
                plain = True
                for i in range(count):
                    offset, inside = locate_first(indices, at + i * index_step, axes)
                    owned = (offset >= first) & (offset <= last) if shared else True
                    places[held + i] = select(owned, offset + t + i * target_step, NOWHERE)
                    plain &= inside
                if is_near and plain and held == 0 and 2 * count > _POINT_BATCH:
                    # Read here, a long run's updates arrive while the target is awaited.
                    for i in range(count):
                        prefetch(target, places[lesser(i + _NEAR_LAG, count - 1)])
                        target[places[i]] = combine(target[places[i]], updates[u + i * update_step])
                    continue
                for i in range(count):
                    values[held + i] = updates[u + i * update_step]
                for i in range(0 if plain else count):
                    offset, inside = locate(indices, at + i * index_step, axes)
                    if strict and not inside:
                        return True
                    owned, sifts = inside & (offset >= first) & (offset <= last), True
                    places[held + i] = select(owned, offset + t + i * target_step, NOWHERE)
                held += count
            if sifts:
                found, held = held, start
                for k in range(start, found):
                    place = places[k]
                    places[held], values[held] = place, values[k]
                    held += place != NOWHERE
            due = held - LAG  # The rest wait for the next batch, while they are fetched.
            for k in range(due):
                prefetch(target, places[k + LAG])
                target[places[k]] = combine(target[places[k]], values[k])
            if due > 0:
                for k in range(LAG):
                    places[k], values[k] = places[due + k], values[due + k]
                held = LAG
        for k in range(held):
            target[places[k]] = combine(target[places[k]], values[k])
        return False

    return loop, _signature(access, types.intp, types.intp)


@kernel
def scatter_rows(
    access: IndexedAccess, reduction: str, dense: bool, sifts: bool
) -> tuple[Function, tuple[types.Type, ...]]:
    """A position is `row[0]` elements, `row[1]` apart in the target and `row[2]` in the updates.

    One of many owners `sifts` out its few positions by their bits.
    """
    combine, locate, steps = (
        combiner(reduction),
        locator(access.bounds, sifts),
        specialised_steps((None,) * 3),
    )
    strict = access.bounds != "drop"
    line, copies, room = per_line(access.array), dense and reduction == "update", 2 * _BATCH

    def loop(
        target: Buffer,
        indices: Buffer,
        updates: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        row: Offsets,
        first: int,
        last: int,
    ) -> bool:
        target_step, index_step, update_step = steps(iterator)
        width, target_lane, update_lane = (row[0], 1, 1) if dense else row
        fetched = lesser(width, ROW_LINES_FETCHED * line) if dense else 1
        places, origins, owned, valid = stack("int64", room), stack("int64", room), 0, True
        found, mine = stack("int64", _BATCH), stack("uint8", _BATCH)
        for i in range(_BATCH if sifts else 0):
            mine[i] = 0
        for batch in range(0, size(iterator), _BATCH):
            for count, (t, at, u) in runs(iterator, batch, lesser(batch + _BATCH, size(iterator))):
                for i in range(count):
                    offset, inside = locate(indices, at + i * index_step, axes)
                    own, valid = inside & (offset >= first) & (offset <= last), valid & inside
                    if sifts:
                        found[i], mine[i] = offset, own
                    else:
                        places[owned] = offset + t + i * target_step
                        origins[owned], owned = u + i * update_step, owned + own
                for lane in range(0, count if sifts else 0, LANES):
                    bits = nonzero_bits(mine, lane) & (1 << lesser(count - lane, LANES)) - 1
                    while bits:
                        i, bits = lane + lowest_bit(bits), bits & bits - 1
                        places[owned] = found[i] + t + i * target_step
                        origins[owned], owned = u + i * update_step, owned + 1
            if strict and not valid:
                return True
            if owned < _BATCH and batch + _BATCH < size(iterator):
                continue  # The first rows of a list are not fetched ahead, so lists are long.
            for k in range(owned):
                later = lesser(k + ROWS_AHEAD, owned - 1)
                for j in range(0, fetched + line - 1, line):  # A row may straddle one more line.
                    prefetch(target, places[later] + lesser(j, fetched - 1))
                    prefetch(updates, origins[later] + lesser(j, fetched - 1))
                t, u = places[k], origins[k]
                if copies and width > line:
                    move(target, t, updates, u, width)
                    continue
                for j in range(width):
                    offset = t + j * target_lane
                    target[offset] = combine(target[offset], updates[u + j * update_lane])
            owned = 0
        return False

    return loop, _signature(access, offsets_type(3), types.intp, types.intp)
