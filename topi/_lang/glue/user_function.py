"""A user's scalar function, compiled once per meaning and inlined into a reduction."""

import copy
import dataclasses
from collections.abc import Hashable, Iterator
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.registry import cpu_target
from numba.extending import is_jitted, register_jitable

from ..._runtime.compile_lock import compiling
from ..._runtime.compiler import Function, Transient
from ..._runtime.internals import needed_for
from ..maths.numba_types import value_type
from . import captures


@dataclasses.dataclass(frozen=True, eq=False)
class UserFunction(Transient):
    compiled: Any = dataclasses.field(repr=False)
    result: str
    serial: int  # Makes the kernel's symbol unique.

    def emit(self, context: BaseContext, builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
        context.add_linking_libs([self.compiled.library])
        signature, operands = self.compiled.signature, iter(values)
        arguments = [captures.emit_argument(context, builder, k, operands) for k in signature.args]
        return context.call_internal(builder, self.compiled.fndesc, signature, arguments)


_compiled: dict[Hashable, UserFunction | str] = {}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def compile_function(
    function: Function, elements: tuple[str, ...]
) -> tuple[UserFunction, "Capture"]:
    """Compile for operands of these types, or raise TypeError."""
    for lifting in (True, False):  # Some code needs its captures to be constants.
        capture = Capture(function, len(elements), lifting)
        outcome = capture.compile(elements)
        if isinstance(outcome, UserFunction):
            return outcome, capture
    raise TypeError(outcome)


class Capture:
    """What a function means right now. Its `operands` follow the user's, while this is alive."""

    def __init__(self, function: Function, arity: int, lifting: bool) -> None:
        if not isinstance(function, FunctionType):
            function = _forwarder(function, arity)
        code, defaults = function.__code__, function.__defaults__ or ()
        self._function = function
        missing = code.co_argcount - arity
        irregular = code.co_kwonlyargcount or code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)
        if irregular or not 0 <= missing <= len(defaults):
            raise TypeError(f"fn must take {arity} positional arguments, one for each operand")
        names = [name for part in _codes(code) for name in part.co_names]
        scope = function.__globals__
        values = {("Global", name): scope[name] for name in names if name in scope}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            values["FreeVar", name] = cell.cell_contents
        defaults = defaults[len(defaults) - missing :]
        if not all(map(captures.is_passable, defaults)):
            raise TypeError(
                f"fn's default arguments must be numbers, arrays or short tuples, not {defaults!r}"
            )
        self._lifted = [key for key, v in values.items() if lifting and captures.is_passable(v)]
        self._extras = (*defaults, *[values.pop(key) for key in self._lifted])
        self._passed = list(map(captures.as_passed, captures.leaves(self._extras)))
        self.operands = list(map(captures.as_operand, self._passed))
        frozen = [(key, captures.frozen_identity(v, names)) for key, v in values.items()]
        form = captures.form(self._extras, iter(self._passed))
        self._identity = (code, form, *self._lifted, *frozen)

    def compile(self, elements: tuple[str, ...]) -> UserFunction | str:
        """The compiled function, or why there is none."""
        key = (self._identity, elements)
        if key not in _compiled:
            with compiling(), needed_for("Compiling your own function"):
                if key not in _compiled:
                    _compiled[key] = self._compile(elements)
        return _compiled[key]

    def _compile(self, elements: tuple[str, ...]) -> UserFunction | str:
        # Imported here, so that if Numba moves one, only users' functions are lost.
        from numba.core import compiler
        from numba.core.errors import NumbaError, UnsupportedBytecodeError

        from .safe_division import dividing_context, with_safe_divisions

        flags = compiler.Flags()
        flags.nrt = flags.forceinline = flags.boundscheck = flags.no_compile = True
        flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model = "numpy"
        contexts = cpu_target.typing_context, dividing_context()
        try:
            body = compiler.run_frontend(self._function, inline_closures=bool(self._lifted))
            blocks = body.blocks.values()
            if self._lifted and any(any(block.find_exprs("make_function")) for block in blocks):
                return "an inner function would freeze its captures, out of reach of `_rewire`"
            self._rewire(body)
            extras = captures.argument_type(self._extras, iter(self._passed))
            arguments = (*map(value_type, elements), *extras)
            compiled = compiler.compile_ir(*contexts, body, arguments, None, flags, {})
        except (NumbaError, UnsupportedBytecodeError) as error:
            return f"fn cannot be compiled for arguments of {', '.join(elements)}: {error}"
        result = types.unliteral(compiled.signature.return_type)
        if not isinstance(result, types.Number | types.Boolean):
            return f"fn must return one number, not {result}"
        description = copy.copy(compiled.fndesc)
        library, description.mangled_name = with_safe_divisions(
            compiled.library, description.mangled_name
        )
        compiled = compiled._replace(library=library, fndesc=description)
        return UserFunction(compiled, str(result), len(_compiled))

    def _rewire(self, body: Any) -> None:
        """Make the function's IR read each lifted value from an extra argument."""
        from numba.core import ir
        from numba.core.ir_utils import build_definitions

        entry = body.blocks[min(body.blocks)]
        arguments = {}
        for kind, captured in self._lifted:
            name = f"topi_{kind}_{captured}"
            arguments[kind, captured] = variable = entry.scope.define(name, entry.loc)
            entry.prepend(ir.Assign(ir.Arg(name, body.arg_count, entry.loc), variable, entry.loc))
            body.arg_names, body.arg_count = (*body.arg_names, name), body.arg_count + 1
        for block in body.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(assignment.value, ir.Global | ir.FreeVar):
                    key = type(assignment.value).__name__, assignment.value.name
                    assignment.value = arguments.get(key, assignment.value)
        body._definitions = build_definitions(body.blocks)


def is_vectorized(value: object) -> bool:
    return any(kind.__name__ == "DUFunc" for kind in type(value).__mro__)


def is_helper(function: FunctionType) -> bool:
    """Whether compiled code can call this plain function, as after `@register_jitable`."""
    with compiling():
        cpu_target.typing_context.refresh()
        try:
            cpu_target.typing_context.resolve_value_type(function)
        except ValueError:
            return False
    return True


as_helper = register_jitable


def _forwarder(callee: Function, arity: int) -> Any:
    """Wrap a ufunc or an `@njit` function in a plain function."""
    forwarders = {
        1: lambda a: callee(a),
        2: lambda a, b: callee(a, b),
        3: lambda a, b, c: callee(a, b, c),
        4: lambda a, b, c, d: callee(a, b, c, d),
    }
    if not (is_jitted(callee) or isinstance(callee, np.ufunc) or is_vectorized(callee)):
        raise TypeError(f"fn must be an operator's name, a ufunc or a function, not {callee!r}")
    if arity not in forwarders:
        raise TypeError(f"fn has {arity} operands; beyond 4, pass a plain function that calls it")
    return forwarders[arity]
