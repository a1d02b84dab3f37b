"""Calls from compiled code into Python, and to machine code that Python finds on first use.

The callee is pickled into the caller, which holds no address and so can be cached.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from ..._runtime import pipeline
from ..._runtime.compiler import Function, Kernel, inlined, named
from ..hints import Intrinsic
from ..memory.buffer import ADDRESS

# Python's own error flag would outlive an `except` in compiled code. These are by thread. A
# `threading.local` would not do: a `prange` worker loses it whenever it lets go of the GIL.
_raised: dict[int, BaseException] = {}


class RelayedError(Exception):
    """Compiled code raises this class. Making an instance raises the callee's exception."""

    def __new__(cls) -> Any:
        raise _raised.pop(threading.get_ident())


class _Guarded:
    """Calls `function`, and returns itself if that raises."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._function(*arguments)
        except BaseException as error:
            # Its frames view the caller's memory.
            _raised[threading.get_ident()] = error.with_traceback(None)
            return self


def emit_function(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    values: Sequence[ir.Value],
    body: Function,
) -> ir.Value:
    """Emit a call to a new function, whose `body(builder, values)` may raise and return early.

    Only an error that comes out of a call can reach the caller's `except`.
    """
    convention, result, kinds = context.call_conv, signature.return_type, signature.args
    name = builder.module.get_unique_name("topi_call")
    function = ir.Function(builder.module, convention.get_function_type(result, kinds), name)
    function.linkage = "internal"
    inner = ir.IRBuilder(function.append_basic_block())
    emit_return(
        context, inner, result, body(inner, convention.decode_arguments(inner, kinds, function))
    )
    return unless_raised(
        context, builder, *convention.call_function(builder, function, result, kinds, values)
    )


def emit_return(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value
) -> None:
    context.call_conv.return_value(builder, context.get_return_value(builder, kind, value))


def unless_raised(
    context: BaseContext, builder: ir.IRBuilder, status: Any, value: ir.Value
) -> ir.Value:
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return value


def _remembered(builder: ir.IRBuilder, find: Callable[[], Any]) -> ir.Value:
    """Emit a pointer that `find` emits, and that is kept once it is not null."""
    slot = ir.GlobalVariable(builder.module, ADDRESS, builder.module.get_unique_name("topi_found"))
    slot.linkage, slot.initializer = "internal", ADDRESS(None)
    with cgutils.if_unlikely(
        builder, cgutils.is_null(builder, builder.load_atomic(slot, "acquire", 8))
    ):
        builder.store_atomic(find(), slot, "release", 8)
    return builder.load_atomic(slot, "acquire", 8)


class _CallConstants:
    """Python objects for boxing, which Numba would keep in the calling function's environment."""

    def __init__(self, python: Any) -> None:
        self._python = python

    def add_const(self, value: object) -> object:
        return value

    def read_const(self, value: _Guarded | np.dtype) -> ir.Value:
        python = self._python
        return _remembered(
            python.builder, lambda: python.unserialize(python.serialize_object(value))
        )


def emit_python_call(
    context: BaseContext,
    builder: ir.IRBuilder,
    function: Any,
    signature: Signature,
    values: Sequence[ir.Value],
) -> ir.Value:
    """Emit `function(*values)` under the GIL. It must return just what the signature says."""

    def body(builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
        python = context.get_python_api(builder)
        constants, lock = _CallConstants(python), python.gil_ensure()

        def leave_if(failed: ir.Value, leave: Callable[[], None]) -> None:
            with cgutils.if_unlikely(builder, failed):
                python.gil_release(lock)
                leave()

        with_python_error = functools.partial(context.call_conv.return_exc, builder)
        callee, boxed = constants.read_const(_Guarded(function)), []
        leave_if(cgutils.is_null(builder, callee), with_python_error)
        for kind, value in zip(signature.args, values, strict=True):
            context.nrt.incref(builder, kind, value)  # Boxing takes a reference.
            boxed.append(python.from_native_value(kind, value, constants))
            leave_if(cgutils.is_null(builder, boxed[-1]), with_python_error)
        returned = python.call_function_objargs(callee, boxed)
        for argument in boxed:
            python.decref(argument)
        leave_if(cgutils.is_null(builder, returned), with_python_error)
        failed = builder.icmp_unsigned("==", returned, callee)
        with cgutils.if_unlikely(builder, failed):
            python.decref(returned)
        leave_if(failed, lambda: context.call_conv.return_user_exc(builder, RelayedError, ()))
        result = python.to_native_value(signature.return_type, returned)
        python.decref(returned)
        leave_if(result.is_error, with_python_error)
        python.gil_release(lock)
        return result.value

    return emit_function(context.subtarget(enable_nrt=True), builder, signature, values, body)


def _address_of(owner: Any) -> int:
    return pipeline.address_of(owner.compile())


def emit_late_call(
    context: BaseContext,
    builder: ir.IRBuilder,
    owner: Any,
    signature: Signature,
    values: list[ir.Value],
) -> Any:
    """Emit the status and result of a call to `owner.compile()`, which the first call runs."""

    def find() -> ir.Value:
        asked = functools.partial(_address_of, owner)
        return builder.inttoptr(
            emit_python_call(context, builder, asked, types.uintp(), ()), ADDRESS
        )

    convention, result, kinds = context.call_conv, signature.return_type, signature.args
    pointer = convention.get_function_type(result, kinds).as_pointer()
    callee = builder.bitcast(_remembered(builder, find), pointer)
    return convention.call_function(builder, callee, result, kinds, values)


def emit_attempt(
    context: BaseContext,
    builder: ir.IRBuilder,
    owner: Any,
    signature: Signature,
    values: list[ir.Value],
    limits: dict[int, int],
) -> None:
    """Emit a late call and a return of its result, unless it raises or is over the `limits`.

    Those are on the sizes of arrays, by their place among the arguments.
    """
    small = cgutils.true_bit
    for place, limit in limits.items():
        size = context.make_array(signature.args[place])(context, builder, values[place]).nitems
        small = builder.and_(small, builder.icmp_signed("<", size, size.type(limit)))
    with builder.if_then(small):
        status, result = emit_late_call(context, builder, owner, signature, values)
        with builder.if_then(builder.not_(status.is_error)):
            emit_return(context, builder, signature.return_type, result)


@functools.cache
def late(kernel: Kernel, result: types.Type = types.none) -> Function:
    """Make `loop(arguments)`, which runs the very machine code that Python's calls run.

    It is compiled only if it is reached. Like `Kernel.call`, this trusts the arguments' types.
    """

    @intrinsic
    def loop(typing: TypingContext, kinds: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext, builder: ir.IRBuilder, _: object, arguments: Sequence[ir.Value]
        ) -> ir.Value:
            values = cgutils.unpack_tuple(builder, arguments[0])
            signature = result(*kernel.signature)
            return unless_raised(
                context, builder, *emit_late_call(context, builder, kernel, signature, values)
            )

        return result(kinds), emit

    return loop


@functools.cache
def linked(kernel: Kernel, result: Any = types.none) -> Any:
    """Like `late`, but as a part of the caller, which then never needs the GIL."""
    nested = kernel.nested

    def loop(arguments: Any) -> Any:
        return nested(*arguments)

    return inlined(named(loop, nested.__name__))
