"""Whether a call's arguments are like those of an earlier one. This is machine code (`subset.py`).

A *signature* has two words for each value, and an array's extents and strides besides. A float
counts by its bits, and any other object by its identity. Python would take longer to read all that
than NumPy takes over a tiny call.
"""

from .subset import Word, c_function, half_word_at

# Bytes into an object, and words after an array's head, as the C APIs' macros have them.
_HEAD, _ITEMS = object.__basicsize__, tuple.__basicsize__
_TYPE, _DATA, _RANK, _SHAPE, _STRIDES, _, _DTYPE, _FLAGS = range(-1, 7)
_DTYPE_CODE, _WRITABLE = 1, 0x400

new_bool = c_function("PyBool_FromLong")


class Signature:
    """The ids of three types are here, since they differ between processes. The values follow."""

    IS_BLANK, COUNT, NDARRAY, FLOAT, FLOAT64, FIRST = range(6)


def differs(signature: Word, at: int, first: int, second: int) -> int:
    if signature[Signature.IS_BLANK]:
        signature[at], signature[at + 1] = first, second
    return (signature[at] != first) | (signature[at + 1] != second)


def are_alike(signature: Word, values: Word) -> int:
    at = Signature.FIRST
    for k in range(signature[Signature.COUNT]):
        item = values[k] + _HEAD
        kind, second, rank = item[_TYPE], values[k], 0
        if kind == signature[Signature.NDARRAY]:
            rank, second = half_word_at(item + 8 * _RANK), (item[_DTYPE] + _HEAD)[_DTYPE_CODE]
            kind = rank + (item[_FLAGS] & _WRITABLE)  # type: ignore[assignment]
        elif kind == signature[Signature.FLOAT] or kind == signature[Signature.FLOAT64]:
            second = item[0]
        if differs(signature, at, kind, second):
            return 0
        for axis in range(rank):
            if differs(signature, at + 2 + 2 * axis, item[_SHAPE][axis], item[_STRIDES][axis]):
                return 0
        at += 2 + 2 * rank
    return 1


def fits(bound: Word, arguments: Word, _: int) -> int:
    """It is bound to a tuple with the signature's array, and given a tuple. It fills in a blank."""
    signature, values = ((bound + _ITEMS)[0] + _HEAD)[_DATA], arguments[0]
    if (values + _HEAD)[0] != signature[Signature.COUNT]:
        return new_bool(0)
    outcome = are_alike(signature, values + _ITEMS)
    signature[Signature.IS_BLANK] = 0
    return new_bool(outcome)
