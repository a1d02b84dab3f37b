"""An allocator for NumPy that keeps large blocks when they are freed, for the next of their size.

The C library gives such a block back to the system, so the next one has each of its pages faulted
in and zeroed. That can take longer than the arithmetic. Spare blocks never add to the most memory
that arrays have held: before a new block is made, older ones go, to make up for it.
"""

from ...._runtime.subset import Word, call, exchange, shared_words, zero_bytes

LEAST_BYTES = 1 << 16  # The C library keeps smaller blocks for itself.
MOST_ZEROED_BYTES = 1 << 22  # A program may leave most of a larger block of zeros untouched.
MOST_BYTES, MOST_BLOCKS = 1 << 29, 64


class Allocator:
    """NumPy's `PyDataMemAllocator`."""

    CONTEXT, MALLOC, CALLOC, REALLOC, FREE, LENGTH = range(6)


class Spares:
    """It starts with a copy of NumPy's own allocator. Its blocks follow, the oldest first."""

    IS_LOCKED, ROUND, COUNT, BYTES, BELOW_PEAK, FIRST = range(
        Allocator.LENGTH, Allocator.LENGTH + 6
    )


class SpareBlock:
    ADDRESS, BYTES, ROUND, LENGTH = range(4)


the_spares = shared_words("spares")


def block_at(spares: Word, place: int) -> Word:
    return spares + 8 * (Spares.FIRST + SpareBlock.LENGTH * place)


def removed(spares: Word, place: int) -> int:
    block = block_at(spares, place)
    address = block[SpareBlock.ADDRESS]
    spares[Spares.COUNT] -= 1
    spares[Spares.BYTES] -= block[SpareBlock.BYTES]
    for k in range(SpareBlock.LENGTH * (spares[Spares.COUNT] - place)):
        block[k] = block[k + SpareBlock.LENGTH]
    return address


def release_oldest(spares: Word) -> None:
    size = block_at(spares, 0)[SpareBlock.BYTES]
    call(spares[Allocator.FREE], spares[Allocator.CONTEXT], removed(spares, 0), size)
    spares[Spares.BELOW_PEAK] += size


def spare_of(size: int, is_wanted: int) -> int:
    """The newest, which may still be in cache. If there is none, it makes room for a new one."""
    spares, address = the_spares(), 0
    if size < LEAST_BYTES or exchange(spares, Spares.IS_LOCKED, 1):
        return 0
    place: int = spares[Spares.COUNT] * is_wanted
    while place and not address:
        place -= 1
        if block_at(spares, place)[SpareBlock.BYTES] == size:
            address = removed(spares, place)
    if not address:
        while spares[Spares.COUNT] and spares[Spares.BELOW_PEAK] < size:
            release_oldest(spares)
        left = spares[Spares.BELOW_PEAK] - size
        spares[Spares.BELOW_PEAK] = left if left > 0 else 0
    exchange(spares, Spares.IS_LOCKED, 0)
    return address


def malloc(context: int, size: int) -> int:
    address = spare_of(size, 1)

    if address:
        return address
    return call(the_spares()[Allocator.MALLOC], context, size)


def calloc(context: int, count: int, size: int) -> int:
    address = spare_of(count * size, count * size <= MOST_ZEROED_BYTES)
    if address:
        zero_bytes(address, count * size)
        return address
    return call(the_spares()[Allocator.CALLOC], context, count, size)


def free(context: int, address: int, size: int) -> None:
    spares = the_spares()
    is_kept = (address != 0) & (size >= LEAST_BYTES) & (size <= MOST_BYTES)
    if not is_kept or exchange(spares, Spares.IS_LOCKED, 1):
        call(spares[Allocator.FREE], context, address, size)
        return
    while spares[Spares.COUNT] == MOST_BLOCKS or spares[Spares.BYTES] + size > MOST_BYTES:
        release_oldest(spares)
    block = block_at(spares, spares[Spares.COUNT])
    block[SpareBlock.ADDRESS], block[SpareBlock.BYTES], block[SpareBlock.ROUND] = (
        address,
        size,
        spares[Spares.ROUND],
    )
    spares[Spares.COUNT] += 1
    spares[Spares.BYTES] += size
    exchange(spares, Spares.IS_LOCKED, 0)


def tend(allocator: Word, is_wanted: int) -> None:
    """Put these functions into NumPy's allocator, or its own back, and begin another round.

    Blocks go if they have lain unused for all of the last round.
    """
    spares = the_spares()
    allocator[Allocator.MALLOC] = malloc if is_wanted else spares[Allocator.MALLOC]  # type: ignore[assignment]
    allocator[Allocator.CALLOC] = calloc if is_wanted else spares[Allocator.CALLOC]  # type: ignore[assignment]
    allocator[Allocator.FREE] = free if is_wanted else spares[Allocator.FREE]  # type: ignore[assignment]
    if exchange(spares, Spares.IS_LOCKED, 1):
        return
    oldest_kept = spares[Spares.ROUND] + (not is_wanted)
    while spares[Spares.COUNT] and block_at(spares, 0)[SpareBlock.ROUND] < oldest_kept:
        release_oldest(spares)
    spares[Spares.ROUND] += 1
    spares[Spares.BELOW_PEAK] *= is_wanted
    exchange(spares, Spares.IS_LOCKED, 0)
