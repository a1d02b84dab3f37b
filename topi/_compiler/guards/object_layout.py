"""Where CPython keeps the parts of its objects, as its C macros have it, or as a trial shows."""

import array
import collections
import ctypes
import functools
import sys

from ..._runtime.c_api import HEAD

# Bytes into an object.
COUNT, TYPE_OFFSET, FIRST_DIGIT = HEAD - 16, HEAD - 8, HEAD + 8
LIST_ITEMS, LIST_ROOM = HEAD + 8, HEAD + 16

# From 3.12 the count of an object such as None never changes, and an integer's size is in a tag.
HAS_IMMORTALS = HAS_INTEGER_TAGS = sys.version_info >= (3, 12)


def _word(x: object, offset: int, kind: type[ctypes.c_int32 | ctypes.c_int64]) -> int:
    return kind.from_address(id(x) + offset).value


@functools.cache
def has_plain_counts() -> bool:
    """Whether references are counted in 32 bits, which are negative only in an immortal."""
    before = _word(own := object(), COUNT, ctypes.c_int32)
    held = [own] * 5
    counts_them = _word(held[0], COUNT, ctypes.c_int32) == before + len(held)
    return counts_them and (_word(None, COUNT, ctypes.c_int32) < 0) == HAS_IMMORTALS


@functools.cache
def has_plain_integers() -> bool:
    """Whether one of a single digit is its sign times that digit."""

    def read(number: int) -> int:
        size = _word(number, HEAD, ctypes.c_int64)
        sign = 1 - (size & 3) if HAS_INTEGER_TAGS else size
        return sign and sign * _word(number, FIRST_DIGIT, ctypes.c_int32)

    return all(read(number) == number for number in (0, 1, -7, 100_000, 1 - 2**30))


# Bytes into a `deque`, a `defaultdict` and a bound method.
MAXIMUM_LENGTH, DEFAULT_FACTORY, METHODS_FUNCTION = HEAD + 48, dict.__basicsize__, HEAD


# And into an `array.array`. Its description begins with its typecode.
PACKED_ITEMS, PACKED_DESCRIPTION = HEAD + 8, HEAD + 24


class SetWords:
    """After a set's head. Its table has a key and a hash for each of `MASK + 1` entries."""

    FILL, USED, MASK, TABLE, HASH, FINGER, SMALL_TABLE = range(7)
    SMALL_MASK = 7


@functools.cache
def has_plain_containers() -> bool:
    """Whether those places are right, and a set grows when it is three fifths full."""
    own, is_right = set[int](), True
    for key in range(100):
        fill, used, mask, table = (ctypes.c_int64 * 4).from_address(id(own) + HEAD)
        is_small = table == id(own) + HEAD + 8 * SetWords.SMALL_TABLE
        is_right &= fill == used == key and is_small == (mask == SetWords.SMALL_MASK)
        own.add(key)
        has_grown = _word(own, HEAD + 8 * SetWords.MASK, ctypes.c_int64) != mask
        is_right &= has_grown == (5 * (fill + 1) >= 3 * mask)
    description = _word(packed := array.array("d", [0]), PACKED_DESCRIPTION, ctypes.c_int64)
    return (
        is_right
        and _word(packed, PACKED_ITEMS, ctypes.c_int64) == packed.buffer_info()[0]
        and _word({1: 2, 3: 4}, HEAD, ctypes.c_int64) == 2
        and ctypes.string_at(description, 1) == b"d"
        and _word(collections.deque((), 77), MAXIMUM_LENGTH, ctypes.c_int64) == 77
        and _word(collections.defaultdict(int), DEFAULT_FACTORY, ctypes.c_int64) == id(int)
    )


def c_method(method: object) -> int | None:
    """The address of a builtin type's method, if it takes one object or none."""
    definition = _word(method, HEAD + 24, ctypes.c_int64)
    flags = ctypes.c_int32.from_address(definition + 16).value
    return ctypes.c_int64.from_address(definition + 8).value if flags in (4, 8) else None
