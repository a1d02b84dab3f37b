"""Whether two views may share memory. An answer that a plan relies on becomes a condition."""

from typing import Literal

import numpy as np

from ..errors import unsupported
from ..guards.sizes import Apart, hint, known_equal
from .indexing import Access
from .loops import Place
from .nodes import Input, Node

# Two views are the "same" if they have the same elements at the same positions. "mixed" assumes
# nothing, so it is always a safe answer.
Overlap = Literal["apart", "same", "mixed"]

_EFFORT = 1000  # For `np.shares_memory`, which can take exponential time.


def memories_overlap(a: Node, b: Node) -> Overlap:
    """Here "same" means that they start at one address."""
    if a is b:
        return "same"
    if not (isinstance(a, Input) and isinstance(b, Input)):
        return "apart"
    if a.field and b.field and a.field[0] is b.field[0]:
        left, right = a.field[1], b.field[1]
        return "apart" if left.stop <= right.start or right.stop <= left.start else "mixed"
    if known_equal(a.symbols.address, b.symbols.address):
        return "same"
    ends = [each.symbols.address + end for each in (a, b) for end in each.access.span]
    if not a.symbols.address.owner.known_apart(Apart(*ends)):
        return "mixed"
    # One file can be mapped at two addresses.
    if not a.is_told_by_address and a.symbols.is_foreign * b.symbols.is_foreign:
        unsupported("two arrays in memory that NumPy does not own")
    return "apart"


def _interleave(a: Access, b: Access) -> bool:
    """As a grid's two colours do. It is only worked out for constant sizes."""
    numbers = [n for each in (a, b) for n in (each.offset, *each.shape, *each.strides)]
    if not all(isinstance(n, int) for n in numbers):
        return False

    class Unread:
        def __init__(self, access: Access) -> None:
            offset, shape, strides, itemsize = access
            data, code = ((1 << 48) + hint(offset), True), f"|V{itemsize}"  # It is never read.
            self.__array_interface__ = {
                "data": data,
                "shape": shape,
                "strides": strides,
                "typestr": code,
            }

    try:
        return not np.shares_memory(np.asarray(Unread(a)), np.asarray(Unread(b)), _EFFORT)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return False


def are_same(a: Access, b: Access) -> bool:
    numbers = [(each.offset, each.itemsize, *each.shape, *each.strides) for each in (a, b)]
    return list(map(hint, numbers[0])) == list(map(hint, numbers[1])) and numbers[0] == numbers[1]


def spans_overlap(a: Place, b: Place) -> Overlap:
    """By their first and last bytes alone, as NumPy's inner loops judge it."""
    if (whole := memories_overlap(a.memory, b.memory)) != "same":
        return whole
    if are_same(a.access, b.access):
        return "same"
    (low, high), (other_low, other_high) = a.access.span, b.access.span
    for end, start in ((high, other_low), (other_high, low)):
        if hint(end) <= hint(start) and end <= start:
            return "apart"
    return "mixed"


def places_overlap(a: Place, b: Place) -> Overlap:
    overlap = spans_overlap(a, b)
    is_one_memory = overlap == "mixed" and memories_overlap(a.memory, b.memory) == "same"
    return "apart" if is_one_memory and _interleave(a.access, b.access) else overlap
