"""NumPy 2's promotion for the operands of a broadcast function: Python numbers are weak."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import as_operand

WEAK = (int, float, complex)

UFUNCS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "power": np.power,
    "maximum": np.maximum,
    "minimum": np.minimum,
}


def as_operands(values: Sequence[Any], names: Sequence[str]) -> list[int | np.ndarray]:
    """Arrays, except that Python numbers stay as they are."""
    return [v if type(v) in WEAK else as_operand(v, n) for v, n in zip(values, names, strict=True)]


def kinds_of(operands: Sequence[Any]) -> tuple[Any, ...]:
    # A dtype compares equal to `int` or `float`, so these are memoised by name.
    return tuple([type(x).__name__ if type(x) in WEAK else (x.dtype,) for x in operands])


def loop_dtypes(ufunc: np.ufunc, kinds: tuple[Any, ...]) -> tuple[np.dtype, ...]:
    """The dtypes a ufunc computes in for operands of these kinds, and then its result's."""
    weak = {kind.__name__: kind for kind in WEAK}
    given = [weak[kind] if isinstance(kind, str) else kind[0] for kind in kinds]
    if all(isinstance(kind, str) for kind in kinds):
        given = [np.dtype(kind) for kind in given]
    return ufunc.resolve_dtypes((*given, None))


def as_typed(number: object, dtype: np.dtype) -> np.ndarray:
    try:
        return np.array(number, dtype)
    except OverflowError:
        raise ValueError(f"the Python number {number} does not fit {dtype}") from None


def beside(number: Any, operands: Sequence[Any]) -> np.ndarray:
    """A Python number in the dtype that arithmetic with the other operands would give it."""
    return as_typed(number, np.result_type(*(x for x in operands if type(x) not in WEAK), number))


def fits_beside(number: object, operands: Sequence[Any]) -> bool:
    try:
        beside(number, operands)
    except ValueError:
        return False
    return True
