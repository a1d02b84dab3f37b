"""The words that a compiled loop keeps in memory, as the places of their fields."""


class Frame:
    """A plan's constants, its inputs and the homes of its variables follow these."""

    WORK, SOFT_LIMIT, WATCHED, DEPTH, FLOOR, LOGGED, KEPT, ALLOCATED = range(8)
    LOG, KEEP, ARENA, IS_BUSY, NDARRAY, ENTRY, FIRST = range(
        8, 15
    )  # All but the last are addresses.


class Undo:
    """An entry of the log. `HOW` is a size in bytes, or else one of the last three."""

    HOW, WHERE, OLD, INDEX, LENGTH = range(5)
    SET_ITEM, APPEND, POP = -1, -2, -3


class Temporary:
    """What lies before a small array in the arena. Its extents follow, and then its elements."""

    OBJECT, RANK, BYTES, EXTENTS = range(4)


class ArrayWords:
    """An array as a value. Its extents follow, and then its strides.

    `OWNER` is the array that has its memory, and `OBJECT` this very array, or 0 for a view that
    Python has yet to see. In either, an odd number is a `Temporary`'s address plus one.
    `IS_WRITABLE` is 2 if only Python may write.
    """

    ADDRESS, OWNER, OBJECT, IS_WRITABLE, EXTENTS = range(5)


# Work is counted in Python's simple operations, each of which takes it about 10 ns. After this
# much, a loop gives Python a turn. A callee cannot do that, so it may go on for longer.
SOFT_WORK, HARD_WORK = 1 << 22, 1 << 24

LOG_ENTRIES, KEPT_OBJECTS, ARENA_BYTES = 1 << 16, 1 << 15, 1 << 22
