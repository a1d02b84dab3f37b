"""Words that threads share with no lock. Every thread sees all these accesses in one order."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..maths.elements import I32, I64
from .buffer import locate

_YIELD = "llvm.aarch64.hint", I32(1)
_PAUSES: dict[str, Any] = {"x86_64": ("llvm.x86.sse2.pause",), "aarch64": _YIELD, "arm64": _YIELD}


@intrinsic
def reread(typing: Any, words: Any, at: Any) -> Any:
    """A word of an int64 Buffer, as another thread last left it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(locate(context, builder, words, *arguments), "seq_cst", 8)

    return types.int64(words, types.intp), emit


def _change(name: str) -> Callable[..., int]:
    @intrinsic
    def change(typing: Any, words: Any, at: Any, number: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            word = locate(context, builder, words, arguments[0], arguments[1], I64(1))
            return builder.atomic_rmw(name, word, arguments[2], "seq_cst")

        return types.int64(words, types.intp, types.int64), emit

    return change


# Each takes `words, at, number`, and gives what was there before.
add_to, exchange = _change("add"), _change("xchg")


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the CPU that this is a spin, so that the core's other thread can use its time."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        if known := _PAUSES.get(builder.module.triple.partition("-")[0]):
            name, *arguments = known
            kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
        return context.get_dummy_value()

    return types.none(), emit
