"""Whether a call's arguments are like those of an earlier one."""

from typing import Any

from .._lang.glue.objects import (
    id_of,
    python_tuple,
    word_at,
)
from .._lang.maths.scalars import select
from .._lang.memory.buffer import Buffer, stack, writes
from .._runtime.compiler import kernel

# A signature's words, and where those that describe its values begin.
MOST_SIGNED, FIRST = 1024, 5

# Bytes into an object, as CPython's and NumPy's C macros have them.
_HEAD, _ITEMS = object.__basicsize__, tuple.__basicsize__
_TYPE, _, _RANK, _SHAPE, _STRIDES, _, _DTYPE, _FLAGS = range(_HEAD - 8, _HEAD + 56, 8)
_DTYPE_CODES, _WRITABLE = _HEAD + 8, 0x400


@kernel
def sign() -> Any:
    """Whether a tuple fits a signature. One of length 0 is filled in first.

    A signature is its length, the count of values, the ids of `ndarray`, `float` and `float64`,
    and then each value's words.
    """

    def loop(signature: Buffer, values: Any) -> bool:
        count, ndarray, real, float64 = signature[1], signature[2], signature[3], signature[4]
        words = stack("int64", MOST_SIGNED)
        if word_at(id_of(values) + _HEAD) != count or FIRST + 2 * count > MOST_SIGNED:
            return False
        at = FIRST
        for k in range(count):
            item = word_at(id_of(values) + _ITEMS + 8 * k)
            kind = words[at] = word_at(item + _TYPE)
            words[at + 1] = word_at(item + _HEAD) if (kind == real) | (kind == float64) else item
            if kind == ndarray:
                rank, dtype = word_at(item + _RANK) & 0xFF, word_at(item + _DTYPE)
                if at + 2 * rank + 2 * count + 4 > MOST_SIGNED:
                    return False
                words[at] = rank + (word_at(item + _FLAGS) & _WRITABLE)
                words[at + 1] = word_at(dtype + _DTYPE_CODES)
                for axis in range(rank):
                    words[at + 2] = word_at(word_at(item + _SHAPE) + 8 * axis)
                    words[at + 3] = word_at(word_at(item + _STRIDES) + 8 * axis)
                    at += 2
            at += 2
        if signature[0] == 0:
            signature[0] = at
            for k in range(FIRST, at):
                signature[k] = words[k]
        same = signature[0] == at
        for k in range(FIRST, select(same, at, 0)):
            same &= signature[k] == words[k]
        return same

    return loop, (writes("int64"), python_tuple)
