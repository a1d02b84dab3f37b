"""Elements and operations as Numba's loops see them. The rest of the maths needs only LLVM."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from .elements import HALVES, computed_as, rounded
from .operations import OPERATIONS
from .values import Value


def value_type(element: str) -> types.Type:
    return from_dtype(np.dtype(computed_as(element)))


def storage_type(element: str) -> types.Type:
    return types.uint16 if element in HALVES else value_type(element)


def convert(
    context: BaseContext, builder: ir.IRBuilder, element: str, value: ir.Value, kind: types.Type
) -> ir.Value:
    """Emit a scalar of Numba type `kind` as it would be after a cast to `element`."""
    return rounded(builder, element, context.cast(builder, value, kind, value_type(element)))


def scalar_operation(name: str) -> Function:
    """Make a function of one float that a loop can call."""

    @intrinsic
    def apply(typing: TypingContext, x: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            return OPERATIONS[name, "f"].emit(Value(builder, arguments[0], str(x))).ir

        return x(x), emit

    return apply
