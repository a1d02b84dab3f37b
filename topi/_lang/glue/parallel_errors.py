"""Bring an exception out of a user's `prange` loop that calls topi.

Numba raises it in the worker thread, where nothing sees it, and goes on as if the loop had ended.
So such a loop is launched with a slot. A worker leaves its exception there, and the launching
function raises it afterwards. Loops that do not call topi are compiled just as before.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler import CompileResult

from ..._runtime.internals import needed_for
from ..memory.buffer import ADDRESS
from .python_calls import emit_python_call

Test = Callable[[CompileResult], bool]

_PARTS = 3  # A slot holds an exception as Python's C API does: its type, value and traceback.


def _raise(slot: int) -> None:
    """`pythonapi` raises whatever its call leaves set."""
    parts = (ctypes.c_void_p * _PARTS).from_address(slot)
    ctypes.pythonapi.PyErr_Restore(*map(ctypes.c_void_p, parts))


def _keeping_errors(original: Callable[..., Any], calls_topi: Test) -> Callable[..., Any]:
    """In place of the code that calls a loop's body in a worker."""

    def emit(wrapper: Any, builder: ir.IRBuilder, python: Any, body: Any, values: Any) -> ir.Value:
        if not (wrapper.is_parfors and calls_topi(wrapper.cres)):
            return original(wrapper, builder, python, body, values)
        convention, signature = wrapper.call_conv, wrapper.signature
        status, _ = convention.call_function(
            builder, body, signature.return_type, signature.args, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            lock = python.gil_ensure()
            convention.raise_error(builder, python, status)
            slot = builder.bitcast(builder.function.args[-1], python.pyobjptr)
            parts = [cgutils.gep(builder, slot, k) for k in range(_PARTS)]
            # Without a GIL, two workers may get here at once.
            taken = builder.bitcast(cgutils.gep(builder, slot, _PARTS), cgutils.intp_t.as_pointer())
            earlier = builder.atomic_rmw("xchg", taken, cgutils.intp_t(1), "seq_cst")
            with builder.if_then(cgutils.is_null(builder, earlier)):
                python.err_fetch(*parts)
            python.err_clear()
            python.gil_release(lock)
        return status.code, status.is_error

    return emit


def _raising_errors(original: Callable[..., None], calls_topi: Test) -> Callable[..., None]:
    """In place of the code that launches a loop."""

    def emit(lowerer: Any, body: Any, *arguments: Any, **options: Any) -> None:
        original(lowerer, body, *arguments, **options)
        if not calls_topi(body):
            return
        builder, block = lowerer.builder, lowerer.builder.block
        calls = (each for each in reversed(block.instructions) if isinstance(each, ir.CallInstr))
        launch = next(each for each in calls if each.callee.name.startswith(".kernel."))
        slot = cgutils.alloca_once(builder, kind := ir.ArrayType(ADDRESS, _PARTS + 1))
        builder.position_before(launch)
        builder.store(kind(None), slot)
        # Its last argument is null, and reaches every worker.
        launch.replace_usage(launch.args[-1], builder.bitcast(slot, ADDRESS))
        builder.position_at_end(block)
        has_failed = cgutils.is_not_null(builder, builder.load(cgutils.gep(builder, slot, 0, 0)))
        with cgutils.if_unlikely(builder, has_failed):
            address = builder.ptrtoint(slot, cgutils.intp_t)
            emit_python_call(lowerer.context, builder, _raise, types.none(types.intp), [address])

    return emit


@functools.cache
def install(calls_topi: Test) -> None:
    with needed_for("Calling topi inside `@njit`"):
        from numba.np.ufunc.wrappers import _GufuncWrapper as Wrapper
        from numba.parfors import parfor_lowering as lowering

        Wrapper.gen_loop_body = _keeping_errors(Wrapper.gen_loop_body, calls_topi)
        lowering.call_parallel_gufunc = _raising_errors(lowering.call_parallel_gufunc, calls_topi)
