"""The words that a compiled loop keeps in memory, as the places of their fields."""


class Frame:
    """A plan's constants, its inputs and the homes of its variables follow these."""

    WORK, TURNS, WATCHED, DEPTH, FLOOR, LOGGED, KEPT, ALLOCATED = range(8)
    HANDLED = 8  # Items that Python's own functions have gone through or made.
    SAFE_WORK = 9  # Done before a statement that an exit would undo as a whole, or else -1.
    SOFT_LIMIT, LATE_LIMIT = 10, 11  # Of work. An inner loop waits, since its pause costs more.
    LOG, KEEP, ARENA, IS_BUSY, NDARRAY, ENTRY, REFUSAL = range(12, 19)  # Addresses.
    FIRST = 19


class Undo:
    """An entry of the log. `HOW` is a size in bytes, or a function that takes the other three."""

    HOW, WHERE, OLD, INDEX, LENGTH = range(5)


class ArenaArray:
    """What lies before a small array in the arena. Its extents follow, and then its elements."""

    OBJECT, RANK, BYTES, EXTENTS = range(4)


class ArrayWords:
    """An array as a value. Its extents follow, and then its strides.

    `OWNER` is the array that has its memory, and `OBJECT` this very array, or 0 for a view that
    Python has yet to see. In either, an odd number is a `ArenaArray`'s address plus one.
    `IS_WRITABLE` is 2 if only Python may write.
    """

    ADDRESS, OWNER, OBJECT, IS_WRITABLE, EXTENTS = range(5)


# Work is counted in Python's simple operations, each of which takes it about 5 ns. After this
# much, a loop gives Python a turn. A callee cannot do that, so it may go on for longer.
SOFT_WORK, LATE_WORK, HARD_WORK = 1 << 23, 3 << 22, 1 << 25

# So it does after so many objects or items, which keeps them in cache, and lets memory be freed.
SOFT_KEPT, HARD_KEPT, SOFT_HANDLED, HARD_HANDLED = 1 << 12, 1 << 19, 1 << 17, 1 << 22

SOFT_ARENA_BYTES, ARENA_BYTES, LOG_ENTRIES = 1 << 20, 1 << 24, 1 << 19
