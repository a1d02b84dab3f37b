"""The order in memory that NumPy gives a ufunc's result."""

from collections.abc import Sequence
from typing import Protocol


class _Stride(Protocol):
    """An integer, or one of the compiler's symbols."""

    def __abs__(self) -> "_Stride": ...
    def __lt__(self, other: int, /) -> bool: ...


def iteration_order(rank: int, operands: Sequence[tuple[_Stride, ...]]) -> tuple[int, ...]:
    """The axes of a ufunc's loops and of its result, slowest first, from its operands' strides.

    An axis moves inside another only if no operand that moves along both wants it outside.
    """
    padded = [(0,) * (rank - len(strides)) + strides for strides in operands]
    fastest_first: list[int] = []
    for axis in reversed(range(rank)):
        place = len(fastest_first)
        for k, other in reversed(list(enumerate(fastest_first))):
            votes = [abs(own[axis]) < abs(own[other]) for own in padded if own[axis] and own[other]]  # type: ignore[operator]
            if votes and not all(votes):
                break
            place = k if votes else place
        fastest_first.insert(place, axis)
    return tuple(reversed(fastest_first))


def is_c_order(order: Sequence[int]) -> bool:
    return list(order) == sorted(order)
