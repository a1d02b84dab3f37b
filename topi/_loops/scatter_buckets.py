"""A scatter in two steps that any number of threads can share, and that keep the updates' order.

First each chunk of the iterator is sorted, stably, by the bucket of the target that it aims at.
Then a bucket takes its part of each chunk in turn. Offsets count from the target's `low`est.
"""

from numba import types

from .._lang.maths.scalars import chain_combiner, lesser, select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.locating import Axes, IndexedAccess, axes_type, locator
from .._lang.memory.moves import prefetch
from .._lang.memory.strided_iterator import (
    Offsets,
    StridedIterator,
    StridedIteratorType,
    StrideSpecialisation,
    offsets_type,
    runs,
    specialised_steps,
)
from .._runtime.compiler import Function, kernel

# A chunk is sorted in cache ("scatter_add into 10M bins"). Dropped updates get a spare bucket.
# Even buckets take an odd number of cache lines, or they would all compete for the same sets.
CHUNK, BUCKETS = 33 << 10, 64
BOUNDS = BUCKETS + 2
_RANK_BITS = CHUNK.bit_length()

_AHEAD = 24  # Past the next cache line of a bucket, and far enough to wait for its targets.


@kernel
def sort_chunks(
    access: IndexedAccess, specialised_strides: StrideSpecialisation
) -> tuple[Function, tuple[types.Type, ...]]:
    """`plan` is `low`, the bits of an offset in its bucket, and the first and last position.

    `bounds` gets where each bucket of each chunk starts. Returns true at a bad index.
    """
    locate, locate_plain, steps = (
        locator(access.bounds),
        locator("narrow"),
        specialised_steps(specialised_strides),
    )
    strict = access.bounds != "drop"

    def loop(
        places: Buffer,
        values: Buffer,
        bounds: Buffer,
        found: Buffer,
        indices: Buffer,
        updates: Buffer,
        iterator: StridedIterator,
        axes: Axes,
        plan: Offsets,
        lo: int,
        hi: int,
    ) -> bool:
        (target_step, index_step, update_step), (low, shift, begin, end) = steps(iterator), plan
        starts = stack("int64", BOUNDS)
        for chunk in range(lo, hi):
            first, k = begin + chunk * CHUNK, 0
            for count, (t, at, _) in runs(iterator, first, lesser(first + CHUNK, end)):
                plain = True
                for i in range(count):
                    offset, inside = locate_plain(indices, at + i * index_step, axes)
                    found[k + i], plain = offset + t + i * target_step - low, plain & inside
                for i in range(0 if plain else count):
                    offset, inside = locate(indices, at + i * index_step, axes)
                    if strict and not inside:
                        return True
                    offset += t + i * target_step - low
                    found[k + i] = select(inside, offset, BUCKETS << shift)
                k += count
            for bucket in range(BOUNDS):
                starts[bucket] = 0
            # Counting in the loop that stores would make each count wait for the last store.
            for i in range(k):
                bucket = found[i] >> shift
                rank = starts[bucket]
                found[i], starts[bucket] = found[i] << _RANK_BITS | rank, rank + 1
            place, k = chunk * CHUNK, 0
            for bucket in range(BOUNDS):
                size = starts[bucket]
                bounds[chunk * BOUNDS + bucket] = starts[bucket] = place
                place += size
            for count, (_, _, u) in runs(iterator, first, lesser(first + CHUNK, end)):
                for i in range(count):
                    offset, update = found[k + i] >> _RANK_BITS, updates[u + i * update_step]
                    place = starts[offset >> shift] + (found[k + i] & (1 << _RANK_BITS) - 1)
                    prefetch(places, place + _AHEAD)
                    prefetch(values, place + _AHEAD)
                    places[place], values[place] = offset & (1 << shift) - 1, update
                k += count
        return False

    scratch = writes("uint32"), writes(access.stream), writes("int64"), writes("int64")
    given = (
        reads(access.indices),
        reads(access.stream),
        StridedIteratorType(3),
        axes_type(access.coordinates),
    )
    return loop, (*scratch, *given, offsets_type(4), types.intp, types.intp)


@kernel
def apply_buckets(
    element: str, update: str, reduction: str
) -> tuple[Function, tuple[types.Type, ...]]:
    combine = chain_combiner(reduction)

    def loop(
        target: Buffer,
        places: Buffer,
        values: Buffer,
        bounds: Buffer,
        plan: Offsets,
        lo: int,
        hi: int,
    ) -> None:
        low, shift, begin, end = plan
        chunks = (end - begin + CHUNK - 1) // CHUNK
        for bucket in range(lo, hi):
            origin = low + (bucket << shift)
            for chunk in range(chunks):
                start, stop = bounds[chunk * BOUNDS + bucket], bounds[chunk * BOUNDS + bucket + 1]
                gap = bounds[lesser(chunk + 1, chunks - 1) * BOUNDS + bucket] - start
                for k in range(start, stop):
                    if k & 7 == 0:
                        prefetch(places, k + gap)
                        prefetch(values, k + gap)
                    prefetch(target, origin + places[lesser(k + _AHEAD, stop - 1)])
                    at = origin + places[k]
                    target[at] = combine(target[at], values[k])

    buffers = writes(element), reads("uint32"), reads(update), reads("int64")
    return loop, (*buffers, offsets_type(4), types.intp, types.intp)
