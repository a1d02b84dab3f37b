"""Integer division in a user's function, with NumPy's answers and no crash.

Numba's `fmod` takes its integers as unsigned, and its least integer over -1 is 0. So the function's
own divisions are topi's. Its helpers are compiled already, and some of theirs make the CPU kill the
process, so guards go into the linked LLVM IR.
"""

import itertools
import operator
import re
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.codegen import CodeLibrary
from numba.core.cpu import CPUContext
from numba.core.registry import cpu_target
from numba.core.typing import Signature

from ..._runtime.compiler import Function
from ..maths.operations import OPERATIONS
from ..maths.values import Value

_QUOTIENT, _REMAINDER = ("floor_divide",), ("remainder",)
_OPERATIONS_OF = {
    **dict.fromkeys((np.floor_divide, operator.floordiv, operator.ifloordiv), _QUOTIENT),
    **dict.fromkeys((np.remainder, operator.mod, operator.imod), _REMAINDER),
    **dict.fromkeys((np.divmod, divmod), _QUOTIENT + _REMAINDER),
    np.fmod: ("fmod",),
}


def _divider(names: tuple[str, ...]) -> Callable[..., ir.Value]:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, pair: Sequence[ir.Value]
    ) -> ir.Value:
        returned = signature.return_type
        kind = returned[0] if len(names) > 1 else returned
        given = zip(pair, signature.args, strict=True)
        a, b = (Value(builder, context.cast(builder, *each, kind), str(kind)) for each in given)
        results = [OPERATIONS[name, a.kind].emit(a, b).ir for name in names]
        return context.make_tuple(builder, returned, results) if len(names) > 1 else results[0]

    return emit


class _DividingContext(CPUContext):
    """Numba's target, but for the division of integers."""

    def get_ufunc_info(self, ufunc: np.ufunc) -> dict[str, Callable[..., ir.Value]]:
        loops, names = super().get_ufunc_info(ufunc), _OPERATIONS_OF.get(ufunc)
        whole = [codes for codes in loops if codes[0] in np.typecodes["AllInteger"]]
        return loops | dict.fromkeys(whole, _divider(names)) if names else loops

    def get_function(self, function: Any, signature: Signature, **options: bool) -> Function:
        key = getattr(function, "typing_key", function)
        is_operator = isinstance(key, BuiltinFunctionType) and key in _OPERATIONS_OF
        if is_operator and all(isinstance(kind, types.Integer) for kind in signature.args):
            emit = _divider(_OPERATIONS_OF[key])
            return lambda builder, pair, loc=None: emit(self, builder, signature, pair)
        return super().get_function(function, signature, **options)


def dividing_context() -> BaseContext:
    cpu_target.target_context.refresh()
    context = cpu_target.target_context.subtarget()
    context.__class__ = _DividingContext  # It must share the real one's tables and machine code.
    return context


# One by a variable. LLVM has already replaced those by -1 or 0, and other constants are safe.
_NAME = r'%"[^"]*"|%[^\s,]+'
_DIVISION = re.compile(
    rf"^  ({_NAME}) = ([su](?:div|rem))(?: exact)? (i\d+|<\d+ x i\d+>) (.+), ({_NAME})(, !.*)?$",
    re.MULTILINE,
)


def _guarded(division: re.Match[str], own: str) -> str:
    """Such a divisor becomes 1. As in NumPy, a quotient by -1 then wraps, and one by 0 is 0."""
    result, operation, kind, top, bottom, _ = division.groups()
    flag, (*lanes, lane) = re.sub(r"i\d+", "i1", kind), kind.strip("<>").split(" x ")

    def constant(number: int) -> str:
        return f"<{', '.join([f'{lane} {number}'] * int(*lanes))}>" if lanes else str(number)

    steps = [
        f"{own}.zero = icmp eq {kind} {bottom}, {constant(0)}",
        f"{own}.flips = icmp eq {kind} {bottom}, {constant(-(operation[0] == 's'))}",
        f"{own}.traps = or {flag} {own}.zero, {own}.flips",
        f"{own}.bottom = select {flag} {own}.traps, {kind} {constant(1)}, {kind} {bottom}",
        f"{own}.plain = {operation} {kind} {top}, {own}.bottom",
        f"{own}.other = mul {kind} {own}.plain, {bottom}",
        f"{result} = select {flag} {own}.traps, {kind} {own}.other, {kind} {own}.plain",
    ]
    return "\n".join(f"  {step}" for step in steps)


def with_safe_divisions(library: CodeLibrary, entry: str) -> tuple[CodeLibrary, str]:
    """A library to link in that one's place, and the name that its function `entry` has there."""
    names = (f"%topi.division.{k}" for k in itertools.count())
    linked = str(library._get_module_for_linking())
    text, count = _DIVISION.subn(lambda found: _guarded(found, next(names)), linked)
    if not count:
        return library, entry
    module = llvmlite.binding.parse_assembly(text)
    for function in module.functions:  # Or a call might reach Numba's own copy, by its name.
        if function.name == entry:
            function.name, function.linkage = f"{entry}.safe", "external"
        elif not function.is_declaration and function.name.startswith("_ZN"):
            function.linkage = "internal"
    safe = cpu_target.target_context.codegen().create_library(f"{library.name}.safe")
    safe.add_llvm_module(module)
    return safe, f"{entry}.safe"
