"""One block of bytes, cut by a kernel into the Buffers that it works in."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime.compiler import Function
from ..hints import Intrinsic
from ..maths.elements import I64
from ..maths.values import Value
from .buffer import BufferType, emit_span, locate, stored_type
from .moves import LINE_BYTES


def scratch_types(parts: int) -> tuple[types.Type, types.Type]:
    """A kernel's arguments before its range: the length of each part, and the block."""
    return types.UniTuple(types.intp, parts), BufferType("uint8", "shared")


def scratch_bytes(lengths: Sequence[int], elements: Sequence[str]) -> int:
    pairs = zip(lengths, elements, strict=True)
    return sum(n * np.dtype(element).itemsize + LINE_BYTES for n, element in pairs)


def empty_on_a_line(shape: tuple[int, ...], dtype: np.dtype | str) -> np.ndarray:
    """It starts a cache line. NumPy's arrays seldom do, so each wide vector would lie on two."""
    block = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % LINE_BYTES)


@functools.cache
def carver(*elements: str) -> Function:
    """Make `carve(lengths, block)`. Each part starts a cache line."""
    parts = [BufferType(element, "shared") for element in elements]
    kind = types.BaseTuple.from_types(parts)

    @intrinsic
    def carve(typing: TypingContext, lengths: types.Type, block: BufferType) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            start = builder.ptrtoint(locate(context, builder, block, arguments[1], I64(0)), I64)
            address, at, made = Value(builder, start, "int64"), Value(builder, I64(0), "int64"), []
            for part, n in zip(parts, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
                at += -(address + at) & LINE_BYTES - 1
                size = at.of(n) * context.get_abi_sizeof(stored_type(context, part))
                origin = locate(context, builder, block, arguments[1], at.ir, size.ir)
                made.append(emit_span(builder, origin, I64(0), size.ir))
                at += size
            return context.make_tuple(builder, kind, made)

        return kind(lengths, block), emit

    return carve
