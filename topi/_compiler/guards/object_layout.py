"""Where CPython keeps the parts of its objects, as its C macros have it, or as a trial shows."""

import ctypes
import functools
import sys

# Bytes into an object. `HEAD` is where a number has its value, and a container its length.
HEAD, TUPLE_ITEMS = object.__basicsize__, tuple.__basicsize__
COUNT, TYPE, LIST_ITEMS, FIRST_DIGIT = HEAD - 16, HEAD - 8, HEAD + 8, HEAD + 8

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
