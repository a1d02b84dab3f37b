"""The loops that let a planned graph run again with no Python between its kernels."""

from typing import Any

from numba import types

from .._lang.glue.objects import (
    MOST_WORDS,
    address_in,
    call_kernel,
    id_of,
    python_tuple,
    word_at,
)
from .._lang.maths.scalars import select
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._runtime.compiler import inlined, kernel

# In place of a slot: a word that is only a constant, or is an end of the range.
NO_SLOT, LO, HI = -1, -2, -3

# A signature's words, and the values that it may describe.
MOST_SIGNED, MOST_SIGNED_VALUES, _MOST_ENDS = 4096, 256, 512
WRITTEN = 5  # Where a signature says which values are written.

# Bytes into an object, as CPython's and NumPy's C macros have them.
_HEAD, _ITEMS = object.__basicsize__, tuple.__basicsize__
_TYPE, _DATA, _RANK, _SHAPE, _STRIDES, _, _DTYPE, _FLAGS = range(_HEAD - 8, _HEAD + 56, 8)
_DTYPE_CODES, _ITEMSIZE, _WRITABLE = _HEAD + 8, _HEAD + 24, 0x400


@kernel
def run_script() -> Any:
    """Make each call of a script for strips `lo` to `hi`. `slots` is a tuple of arrays.

    A script is its last strip, where that one's calls start, and the calls of the others. A list of
    calls ends with 0. A call is a kernel's address, a count, and that many words of its arguments.
    A word is a constant, a slot whose address is added, and a strip's step. A script whose last
    strip is -1 runs once.
    """

    def loop(script: Buffer, slots: Any, lo: int, hi: int) -> None:
        words = stack("int64", MOST_WORDS)
        for strip in range(lo, select(script[0] < 0, lo + 1, hi)):
            at = script[1] if strip == script[0] else 2
            while script[at]:
                address, count, at = script[at], script[at + 1], at + 2
                for k in range(count):
                    words[k] = script[at] + strip * script[at + 2]
                    if script[at + 1] >= 0:
                        words[k] += address_in(slots, script[at + 1])
                    elif script[at + 1] != NO_SLOT:
                        words[k] = select(script[at + 1] == LO, lo, hi)
                    at += 3
                call_kernel(address, words, count)

    return loop, (reads("int64"), python_tuple, types.intp, types.intp)


@inlined
def _relation(gap: int, low: int, high: int, other_low: int, other_high: int) -> int:
    """0 if two arrays lie apart, 1 if they start together, or else 2."""
    return select((gap + other_low >= high) | (gap + other_high <= low), 0, 1 + (gap != 0))


@kernel
def sign() -> Any:
    """Whether a tuple fits a signature. One of length 0 is filled in first.

    A signature is its length, the count of values, the ids of `ndarray`, `float` and `float64`,
    whether each value is written, and then its words.
    """

    def loop(signature: Buffer, values: Any) -> bool:
        count, ndarray, real, float64 = signature[1], signature[2], signature[3], signature[4]
        words = stack("int64", MOST_SIGNED)
        if word_at(id_of(values) + _HEAD) != count:
            return False
        starts, ends = stack("int64", MOST_SIGNED_VALUES), stack("int64", _MOST_ENDS)
        at = first = WRITTEN + count
        for k in range(count):
            item = word_at(id_of(values) + _ITEMS + 8 * k)
            kind = words[at] = word_at(item + _TYPE)
            starts[k] = ends[2 * k] = ends[2 * k + 1] = 0
            words[at + 1] = word_at(item + _HEAD) if (kind == real) | (kind == float64) else item
            if kind == ndarray:
                rank, dtype = word_at(item + _RANK) & 0xFF, word_at(item + _DTYPE)
                if at + 2 * rank + 2 * count + 4 > MOST_SIGNED:
                    return False
                words[at] = rank + (word_at(item + _FLAGS) & _WRITABLE)
                words[at + 1], starts[k] = word_at(dtype + _DTYPE_CODES), word_at(item + _DATA)
                ends[2 * k + 1] = word_at(dtype + _ITEMSIZE)
                for axis in range(rank):
                    n = words[at + 2] = word_at(word_at(item + _SHAPE) + 8 * axis)
                    stride = words[at + 3] = word_at(word_at(item + _STRIDES) + 8 * axis)
                    ends[2 * k + (stride > 0)] += (n - 1) * stride
                    at += 2
            at += 2
        for t in range(count):
            for k in range(select(signature[WRITTEN + t] != 0, count, 0)):
                if at + 1 >= MOST_SIGNED:
                    return False
                if k & 31 == 0:
                    words[at], at = 0, at + 1
                own = ends[2 * t], ends[2 * t + 1], ends[2 * k], ends[2 * k + 1]
                related = _relation(starts[k] - starts[t], own[0], own[1], own[2], own[3])
                words[at - 1] = words[at - 1] << 2 | related
        if signature[0] == 0:
            signature[0] = at
            for k in range(first, at):
                signature[k] = words[k]
        same = signature[0] == at
        for k in range(first, select(same, at, 0)):
            same &= signature[k] == words[k]
        return same

    return loop, (writes("int64"), python_tuple)


@kernel
def relate() -> Any:
    """The `_relation` of each target to each array."""

    def loop(
        out: Buffer, slots: Any, spans: Buffer, count: int, targets: Buffer, many: int
    ) -> None:
        for t in range(many):
            own, first = targets[t], address_in(slots, targets[t])
            for k in range(count):
                gap = address_in(slots, k) - first
                low, high = spans[2 * own], spans[2 * own + 1]
                out[t * count + k] = _relation(gap, low, high, spans[2 * k], spans[2 * k + 1])

    return loop, (
        writes("uint8"),
        python_tuple,
        reads("int64"),
        types.intp,
        reads("int64"),
        types.intp,
    )
