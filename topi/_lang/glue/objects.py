"""Calls of any kernel by its address, on arrays that are known only by theirs.

Numba passes a kernel's arguments as pointers and integers. On the 64-bit platforms that it runs on,
each takes one word, and a callee ignores any after its own. So a few widths of call serve all.

Apple's ARM packs narrow arguments on the stack. A lone bool is still padded to the word that
follows it, but two would share one, so a test checks that no kernel has two in a row.
"""

from typing import Any

from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from ..maths.elements import I64
from ..memory.buffer import ADDRESS, array_fields, load
from .python_calls import unless_raised

MOST_WORDS = 544
_WIDTHS = 40, 128, MOST_WORDS
QUIET_WORDS, RAISED = 64, 1 << 32


class _Borrowed(types.Type):
    """A tuple that the caller keeps alive. A kernel has only its address."""

    bitwidth = 64


python_tuple = _Borrowed("python_tuple")
register_model(_Borrowed)(models.IntegerModel)
unbox(_Borrowed)(lambda _, value, c: NativeValue(c.builder.ptrtoint(value, I64)))


@intrinsic
def id_of(typing: Any, values: Any) -> Any:
    return types.intp(python_tuple), lambda _, __, ___, arguments: arguments[0]


@intrinsic
def address_in(typing: Any, arrays: Any, place: Any) -> Any:
    """Where an array of a tuple starts."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = builder.add(arguments[0], I64(tuple.__basicsize__))
        item = builder.gep(builder.inttoptr(items, ADDRESS.as_pointer()), [arguments[1]])
        return builder.ptrtoint(builder.load(array_fields(builder, builder.load(item))[0]), I64)

    return types.intp(python_tuple, types.intp), emit


@intrinsic
def word_at(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], I64.as_pointer()))

    return types.intp(types.intp), emit


def _call(context: Any, builder: Any, target: Any, kind: Any, words: Any, width: int) -> Any:
    convention, kinds = context.call_conv, [types.int64] * width
    callee = builder.inttoptr(target, convention.get_function_type(types.int64, kinds).as_pointer())
    values = [load(context, builder, kind, words, I64(k)) for k in range(width)]
    return convention.call_function(builder, callee, types.int64, kinds, values)


@intrinsic
def call_quietly(typing: Any, address: Any, words: Any) -> Any:
    """Call a kernel that returns nothing or a bool, with `QUIET_WORDS`. Gives 0, 1 or `RAISED`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        status, result = _call(context, builder, arguments[0], words, arguments[1], QUIET_WORDS)
        return builder.select(status.is_error, I64(RAISED), builder.and_(result, I64(1)))

    return types.intp(types.intp, words), emit


@intrinsic
def call_kernel(typing: Any, address: Any, words: Any, count: Any) -> Any:
    """Its result is dropped, and an error that it raises is passed on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, buffer, used = arguments
        for fewer, width in zip((0, *_WIDTHS), _WIDTHS, strict=False):
            ends = (
                builder.icmp_signed(sign, used, I64(n)) for sign, n in ((">", fewer), ("<=", width))
            )
            with builder.if_then(builder.and_(*ends)):
                outcome = _call(context, builder, target, words, buffer, width)
                unless_raised(context, builder, *outcome)
        return context.get_dummy_value()

    return types.none(types.intp, words, types.intp), emit
