"""The one table of what NumPy's functions, methods, attributes and operators mean.

A *meaning* takes the trace and then the function's own arguments, as `Traced` values, and returns
the traced result. It gives NumPy's very result, or else raises. Any exception ends the region
before that statement, so a meaning only needs parameters for the arguments that it supports.
"""

from collections.abc import Callable
from typing import TypeVar

from ..trace import Traced

Meaning = Callable[..., Traced]
AnyMeaning = TypeVar("AnyMeaning", bound=Meaning)

MEANINGS: dict[object, Meaning] = {}

# The meanings that may also be given `x[mask]`.
TAKE_SELECTIONS: set[Meaning] = set()


def means(*functions: object, takes_selections: bool = False) -> Callable[[AnyMeaning], AnyMeaning]:
    """A method or an attribute is given as a member of `np.ndarray`."""

    def register(meaning: AnyMeaning) -> AnyMeaning:
        MEANINGS.update(dict.fromkeys(functions, meaning))
        TAKE_SELECTIONS.update([meaning] * takes_selections)
        return meaning

    return register
