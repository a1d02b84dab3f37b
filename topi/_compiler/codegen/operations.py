"""An inline or approximate operation on vectors.

The arithmetic is that of `_lang/maths`. What is added here is NumPy's floating-point flags: an
operation must raise one wherever NumPy's would. One flag too many only costs time, since NumPy
has the last word on each.
"""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir

from ..._lang.maths import control
from ..._lang.maths.elements import rounded
from ..._lang.maths.operations import OPERATIONS, cast, kind_of
from ..._lang.maths.values import Value, as_complex
from ..guards.float_errors import DIVIDE, INVALID, OVERFLOW
from ..ir.nodes import Operation, identity_of

# A kernel returns NumPy's flags, and this if the region must give up.
EXIT = 1 << 8

# Takes the lanes that have something to report, and the flags to report.
Report = Callable[[Value, int], None]

Comparison = Callable[[Value, Value], Value]


def _quietly(compare: Comparison) -> Comparison:
    """The CPU's ordered comparisons raise "invalid" at a NaN, where NumPy's raise nothing."""

    def emit(a: Value, b: Value) -> Value:
        are_numbers = a.of(a.builder.fcmp_ordered("ord", a.ir, b.ir), "bool")
        return are_numbers & compare(are_numbers.pick(a, 0), are_numbers.pick(b, 0))

    return emit


def _is_finite(x: Value) -> Value:
    return abs(x).as_bits() < int(np.array(np.inf, x.element).view(f"int{x.bits}"))


def _extreme(beats: Comparison) -> Callable[[Value, Value], Value]:
    return lambda a, b: (_quietly(beats)(a, b) | a.is_nan()).pick(a, b)


_ON_FLOATS: dict[str, Callable[..., Value]] = {
    "less": _quietly(operator.lt),
    "less_equal": _quietly(operator.le),
    "greater": _quietly(operator.gt),
    "greater_equal": _quietly(operator.ge),
    "maximum": _extreme(operator.gt),
    "minimum": _extreme(operator.lt),
    "isfinite": _is_finite,
}


def _for_root(x: Value) -> Value:
    """A power takes -0.0 and -inf as positive, where a square root does not."""
    return x.equals(-math.inf).pick(math.inf, x + 0.0)


# Within 4 ulp, and they overflow only where the power does.
_SHORT_POWERS: dict[str, Callable[[Value], Value]] = {
    "power 3.0": lambda x: x * x * x,
    "power 4.0": lambda x: (square := x * x) * square,
    "power -2.0": lambda x: (inverse := 1 / x) * inverse,
    "power 1.5": lambda x: (own := _for_root(x)) * own.call("sqrt"),
    "power -0.5": lambda x: 1 / _for_root(x).call("sqrt"),
    "power -1.5": lambda x: 1 / (own := _for_root(x)) / own.call("sqrt"),
}


def identity(builder: ir.IRBuilder, operation: Operation, lanes: int) -> Value:
    """Where a reduction by that operation starts."""
    start = identity_of(operation.name, operation.result)

    def filled(number: np.generic) -> Value:
        seed = Value(builder, ir.VectorType(ir.IntType(1), lanes)(None), "bool")
        return seed.of(seed.type_of(number.dtype.name)(None), number.dtype.name).like(number.item())

    return (
        as_complex(filled(start.real), filled(start.imag))
        if start.dtype.kind == "c"
        else filled(start)
    )


def _components(x: Value) -> list[Value]:
    return x.parts if x.kind == "c" else [x]


class _VolatileStore(ir.StoreInstr):
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


def pin(x: Value) -> None:
    """Have every lane computed. LLVM would mask those that a `where` drops, and their flags too."""
    for part in _components(x):
        slot = control.variable(x.builder, part.ir.type(ir.Undefined))
        x.builder.store(part.ir, slot).__class__ = _VolatileStore


def _to_integer(x: Value, element: str, report: Report) -> Value:
    limits = np.iinfo(element)
    below = x > -1 if limits.min == 0 else x >= float(limits.min)
    fits = below & (x < float(limits.max) + 1)
    report(~fits, EXIT)
    return fits.pick(x, 0).to(element)


def _position(index: Value, n: Value, stride: Value, report: Report) -> Value:
    wrapped = (index < 0).pick(index + n, index)
    is_inside = wrapped.to("uint64") < n.to("uint64")
    report(~is_inside, EXIT)
    return is_inside.pick(wrapped, 0) * stride


def _approximated(operation: Operation, arguments: Sequence[Value], report: Report) -> Value:
    """topi's maths raises no flags of its own, but NumPy's raises one only at such a result."""
    if operation.name in _SHORT_POWERS:
        result = _SHORT_POWERS[operation.name](arguments[0])
    else:
        result = OPERATIONS[operation.name, arguments[0].kind].emit(*arguments)
    is_quiet = _is_finite(_components(result)[0]) & _is_finite(_components(result)[-1])
    for part in (part for each in arguments for part in _components(each)):
        is_quiet |= part.is_nan()
    report(~is_quiet, DIVIDE | OVERFLOW | INVALID)
    return result


def emit(operation: Operation, arguments: Sequence[Value], report: Report) -> Value:
    name, kind = operation.name, kind_of(operation.operands[-1])
    if operation.method == "approximate":
        return _approximated(operation, arguments, report)
    if name == "cast" and operation.can_exit:
        return _to_integer(arguments[0], operation.result, report)
    if name == "cast":
        return cast(arguments[0], operation.result)
    if operation.method == "own":
        result = OPERATIONS[name, kind].emit(*arguments)
        return result.of(rounded(result.builder, operation.result, result.ir))
    if name == "position":
        index, n, stride = arguments
        return _position(index, n, stride, report)
    if name == "require":
        report(~arguments[0], EXIT)
        return arguments[1]
    if kind == "f" and name in _ON_FLOATS:
        return _ON_FLOATS[name](*arguments)
    return OPERATIONS[name, kind].emit(*arguments)
