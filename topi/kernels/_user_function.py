"""A user's scalar function, compiled once per meaning and inlined into a reduction.

Numba freezes whatever a function captures. Captured numbers are turned into extra arguments, so
changing them compiles nothing. Every other captured value is part of the function's identity.
"""

import dataclasses
import hashlib
from collections.abc import Hashable, Iterator
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core import compiler, ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.ir_utils import build_definitions
from numba.core.registry import cpu_target
from numba.extending import is_jitted
from numba.np.ufunc.dufunc import DUFunc

from .._runtime.compiler import Transient
from ._elements import value_type

_NUMBERS = (int, float, complex, np.number, np.bool_)


@dataclasses.dataclass(frozen=True, eq=False)
class UserFunction(Transient):
    compiled: Any = dataclasses.field(repr=False)
    result: str
    serial: int  # Makes the kernel's symbol unique.

    def emit(self, context: Any, builder: Any, values: list[Any]) -> Any:
        context.add_linking_libs([self.compiled.library])
        return context.call_internal(builder, self.compiled.fndesc, self.compiled.signature, values)


_compiled: dict[Hashable, UserFunction | str] = {}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _identity(value: Any, names: list[str], seen: tuple[Any, ...] = ()) -> Any:
    """A key that changes whenever the constant Numba would make of `value` does."""
    if isinstance(value, np.ndarray | np.generic):
        # Numba copies a small contiguous array into the code, and points at any other.
        copied = (value.flags.c_contiguous or value.flags.f_contiguous) and value.nbytes <= 10**6
        place = None if copied else (value.__array_interface__["data"], value.strides)
        return value.dtype, value.shape, place, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, tuple):
        return type(value), *(_identity(item, names, seen) for item in value)
    if isinstance(value, ModuleType) and value not in seen:
        used = [name for name in names if name in vars(value)]
        return value, *(
            (name, _identity(vars(value)[name], names, (*seen, value))) for name in used
        )
    if isinstance(value, int | float | complex):
        return repr(value)
    return value if isinstance(value, Hashable) else type(value)  # Numba refuses lists and dicts.


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    return isinstance(value, _NUMBERS) and np.asarray(value).dtype.char in "?bBhHiIlLqQfdFD"


class Capture:
    """What a function means right now: its `identity`, and the `numbers` to pass after its own."""

    def __init__(self, function: Any, arity: int) -> None:
        if not isinstance(function, FunctionType):
            function = _forwarder(function, arity)
        code, defaults = function.__code__, function.__defaults__ or ()
        self._function = function
        missing = code.co_argcount - arity
        irregular = code.co_kwonlyargcount or code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)
        if irregular or not 0 <= missing <= len(defaults):
            raise TypeError(f"fn must take {arity} positional arguments, one for each operand")
        codes = list(_codes(code))
        names = [name for part in codes for name in part.co_names]
        values = {
            name: function.__globals__[name] for name in names if name in function.__globals__
        }
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        values.update(zip(code.co_freevars, cells, strict=True))
        # Numba resolves the captures of inner functions later, out of reach of `_rewire`.
        lifted = {n: v for n, v in values.items() if _is_number(v) and len(codes) == 1}
        frozen = tuple((n, _identity(v, names)) for n, v in values.items() if n not in lifted)
        defaults = defaults[len(defaults) - missing :]
        if not all(map(_is_number, defaults)):
            raise TypeError(f"fn's default arguments must be numbers, not {defaults!r}")
        self._lifted = tuple(lifted)
        self.numbers = [np.asarray(number) for number in (*defaults, *lifted.values())]
        self.identity = (code, arity, self._lifted, frozen)

    def compile(self, elements: tuple[str, ...]) -> UserFunction:
        """Compile for operands and captured numbers of these types, or raise TypeError."""
        key = (self.identity, elements)
        if key not in _compiled:
            with global_compiler_lock:
                if key not in _compiled:
                    _compiled[key] = self._compile(elements)
        outcome = _compiled[key]
        if isinstance(outcome, str):
            raise TypeError(outcome)
        return outcome

    def _compile(self, elements: tuple[str, ...]) -> UserFunction | str:
        flags = compiler.Flags()
        flags.nrt = flags.forceinline = flags.boundscheck = flags.no_compile = True
        flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model = "numpy"
        contexts = cpu_target.typing_context, cpu_target.target_context
        try:
            body = self._rewire(compiler.run_frontend(self._function))
            arguments = tuple(map(value_type, elements))
            compiled = compiler.compile_ir(*contexts, body, arguments, None, flags, {})
        except (NumbaError, UnsupportedBytecodeError) as error:
            return f"fn cannot be compiled for arguments of {', '.join(elements)}: {error}"
        result = types.unliteral(compiled.signature.return_type)
        if not isinstance(result, types.Number | types.Boolean):
            return f"fn must return one number, not {result}"
        return UserFunction(compiled, str(result), len(_compiled))

    def _rewire(self, body: Any) -> Any:
        """Make the function's IR read each captured number from an extra argument."""
        entry = body.blocks[min(body.blocks)]
        arguments = {}
        for captured in self._lifted:
            name = f"topi_captured_{captured}"
            arguments[captured] = variable = entry.scope.define(name, entry.loc)
            entry.prepend(ir.Assign(ir.Arg(name, body.arg_count, entry.loc), variable, entry.loc))
            body.arg_names, body.arg_count = (*body.arg_names, name), body.arg_count + 1
        for block in body.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                if isinstance(assignment.value, ir.Global | ir.FreeVar):
                    assignment.value = arguments.get(assignment.value.name, assignment.value)
        body._definitions = build_definitions(body.blocks)
        return body


def _forwarder(callee: Any, arity: int) -> Any:
    """Wrap a ufunc or an `@njit` function in a plain function."""
    forwarders = {
        1: lambda a: callee(a),
        2: lambda a, b: callee(a, b),
        3: lambda a, b, c: callee(a, b, c),
        4: lambda a, b, c, d: callee(a, b, c, d),
    }
    if not (is_jitted(callee) or isinstance(callee, np.ufunc | DUFunc)):
        raise TypeError(f"fn must be an operator's name, a ufunc or a function, not {callee!r}")
    if arity not in forwarders:
        raise TypeError(f"fn has {arity} operands; beyond 4, pass a plain function that calls it")
    return forwarders[arity]
