"""Elements and operations as Numba's loops see them. The rest of the maths needs only LLVM."""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic

from .elements import HALVES, computed_as, rounded
from .operations import OPERATIONS
from .values import Value


def value_type(element: str) -> Any:
    return from_dtype(np.dtype(computed_as(element)))


def storage_type(element: str) -> Any:
    return types.uint16 if element in HALVES else value_type(element)


def convert(context: Any, builder: Any, element: str, value: Any, kind: Any) -> Any:
    """Emit a scalar of Numba type `kind` as it would be after a cast to `element`."""
    return rounded(builder, element, context.cast(builder, value, kind, value_type(element)))


def scalar_operation(name: str) -> Any:
    """Make a function of one float that a loop can call."""

    @intrinsic
    def apply(typing: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return OPERATIONS[name, "f"].emit(Value(builder, arguments[0], str(x))).ir

        return x(x), emit

    return apply
