"""Arithmetic on two scalars with NumPy's meaning, defined once for every kernel.

Numba's own operators widen small integers, and its `max` drops NaN.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Any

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
from .values import Value

_BOOLEAN = {"add": "or_", "max": "or_", "mul": "and_", "min": "and_"}
_ORDER = {"max": ">", "min": "<"}

# By width: a signalling NaN, which no arithmetic returns, to mark a product with no factor yet.
UNSET_BITS = {32: 0x7F800001, 64: 0x7FF0000000000001}


def parts(builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> list[Any]:
    """Emit a number's real and imaginary parts, or the number alone."""
    if isinstance(kind, types.Complex):
        return [builder.extract_value(value, part) for part in range(2)]
    return [value]


def from_parts(builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
    return values[0] if len(values) == 1 else cgutils.make_anonymous_struct(builder, values)


def emit_is_nan(builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> ir.Value:
    if not isinstance(kind, types.Float | types.Complex):
        return cgutils.false_bit
    numbers = parts(builder, kind, value)
    return builder.fcmp_unordered("uno", numbers[0], numbers[-1])


def emit_beats(
    builder: ir.IRBuilder, extreme: str, kind: types.Type, new: ir.Value, old: ir.Value
) -> ir.Value:
    """Emit whether `new` is strictly more extreme than `old`. NaN beats every number."""
    order = _ORDER[extreme]
    if isinstance(kind, types.Complex):
        (new_real, new_imag), (old_real, old_imag) = (parts(builder, kind, z) for z in (new, old))
        ahead = builder.select(
            builder.fcmp_ordered("==", new_real, old_real),
            builder.fcmp_ordered(order, new_imag, old_imag),
            builder.fcmp_ordered(order, new_real, old_real),
        )
        ahead = builder.or_(ahead, emit_is_nan(builder, kind, new))
    elif isinstance(kind, types.Float):
        ahead = builder.fcmp_unordered(order, new, old)
    else:
        signed = isinstance(kind, types.Integer) and kind.signed
        return (builder.icmp_signed if signed else builder.icmp_unsigned)(order, new, old)
    return builder.and_(ahead, builder.not_(emit_is_nan(builder, kind, old)))


def emit_binary(
    context: BaseContext,
    builder: ir.IRBuilder,
    name: str,
    kind: types.Type,
    a: ir.Value,
    b: ir.Value,
) -> ir.Value:
    """Emit `name(a, b)` for two values of Numba type `kind`, with a result of that type."""
    if name == "update":
        return b
    if name == "add_with_error":  # Adds a real `b`. The imaginary part sums what is overcounted.
        (total, excess), term = parts(builder, kind, a), parts(builder, kind, b)[0]
        excess = builder.fsub(excess, _emit_rounding_error(builder, total, term))
        return from_parts(builder, [builder.fadd(total, term), excess])
    if name == "mul_unless_unset":
        return _product_unless_unset(context, builder, kind, a, b)
    if isinstance(kind, types.Boolean):
        return getattr(builder, _BOOLEAN[name])(a, b)
    if name in _ORDER and isinstance(kind, types.Float):
        # One instruction, then all bits set (a NaN) if `b` is NaN. Two selects become a branch.
        extreme = builder.select(builder.fcmp_ordered(_ORDER[name], b, a), b, a)
        word = ir.IntType(kind.bitwidth)
        nan_bits = builder.sext(emit_is_nan(builder, kind, b), word)
        return builder.bitcast(builder.or_(builder.bitcast(extreme, word), nan_bits), a.type)
    if name in _ORDER:
        return builder.select(emit_beats(builder, name, kind, b, a), b, a)
    if isinstance(kind, types.Integer):
        return _integer_power(builder, a, b) if name == "pow" else getattr(builder, name)(a, b)
    if isinstance(kind, types.Float) and name != "pow":
        return getattr(builder, f"f{name}")(a, b)
    # Numba's ufunc loops follow NumPy at zeros and infinities; its operators follow Python.
    function = {"div": np.true_divide, "pow": np.power}.get(name) or getattr(operator, name)
    if isinstance(function, np.ufunc):
        loops = context.get_ufunc_info(function)
        code = np.dtype(str(kind)).char
        return loops[f"{code}{code}->{code}"](context, builder, kind(kind, kind), (a, b))
    return context.get_function(function, kind(kind, kind))(builder, (a, b))


def _product_unless_unset(
    context: BaseContext, builder: ir.IRBuilder, kind: Any, a: Any, b: Any
) -> Any:
    word = ir.IntType(kind.bitwidth // 2)
    unset_a, unset_b = (
        builder.icmp_unsigned(
            "==", builder.bitcast(parts(builder, kind, z)[0], word), word(UNSET_BITS[word.width])
        )
        for z in (a, b)
    )
    first = builder.and_(unset_a, builder.not_(unset_b))
    return builder.select(first, b, emit_binary(context, builder, "mul", kind, a, b))


def _integer_power(builder: ir.IRBuilder, base: ir.Value, exponent: ir.Value) -> ir.Value:
    """Emit square-and-multiply with wraparound. The exponent is not negative."""
    one, zero = base.type(1), base.type(0)
    slots = [cgutils.alloca_once_value(builder, start) for start in (one, base, exponent)]
    step, done = builder.append_basic_block("step"), builder.append_basic_block("done")
    builder.branch(step)
    builder.position_at_end(step)
    product, square, bits = (builder.load(slot) for slot in slots)
    factor = builder.select(builder.trunc(bits, ir.IntType(1)), square, one)
    following = builder.mul(product, factor), builder.mul(square, square), builder.lshr(bits, one)
    for slot, value in zip(slots, following, strict=True):
        builder.store(value, slot)
    builder.cbranch(builder.icmp_unsigned("!=", following[2], zero), step, done)
    builder.position_at_end(done)
    return following[0]


@functools.cache
def combiner(name: str) -> Any:
    """Make `combine(a, b)` for update, add, sub, mul, div, pow, min or max."""

    @intrinsic
    def combine(typing: TypingContext, a: types.Type, b: types.Type) -> Intrinsic:
        kind = typing.unify_pairs(types.unliteral(a), types.unliteral(b))

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            return emit_binary(context, builder, name, kind, *arguments)

        return kind(kind, kind), emit

    return combine


@functools.cache
def chain_combiner(name: str) -> Function:
    """Like `combiner`, for scalar code in which `a` may be the last result, just stored.

    A float min or max then branches on a NaN, which keeps that test out of the chain.
    """

    @intrinsic
    def combine(typing: TypingContext, a: types.Type, b: types.Type) -> Intrinsic:
        kind = typing.unify_pairs(types.unliteral(a), types.unliteral(b))

        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            if not (name in _ORDER and isinstance(kind, types.Float)):
                return emit_binary(context, builder, name, kind, *arguments)
            old, new = arguments
            ahead = builder.fcmp_ordered(_ORDER[name], new, old)
            result = cgutils.alloca_once_value(builder, builder.select(ahead, new, old))
            with builder.if_then(emit_is_nan(builder, kind, new), likely=False):
                builder.store(emit_binary(context, builder, name, kind, old, new), result)
            return builder.load(result)

        return kind(kind, kind), emit

    return combine


def multiply_adder(any_order: bool) -> Function:
    """Make `a * b + c` for floats of one type, rounded once if the CPU can.

    With `any_order`, a loop that sums into `c` may be regrouped.
    """

    @intrinsic
    def times_plus(
        typing: TypingContext, kind: types.Type, _: types.Type, __: types.Type
    ) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            a, b, c = (Value(builder, value, str(kind)) for value in arguments)
            result = a.times_plus(b, c).ir
            result.fastmath.update(["reassoc"] * any_order)
            return result

        return kind(kind, kind, kind), emit

    return times_plus


@functools.cache
def any_order_combiner(name: str) -> Function:
    """Like `combiner`, but LLVM may regroup a chain of these into vector lanes.

    A float min or max that met a NaN is undefined, so the caller watches for NaN itself.
    """

    @intrinsic
    def combine(typing: TypingContext, kind: types.Type, _: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            if name == "add" and isinstance(kind, types.Float | types.Complex):
                pairs = zip(*(parts(builder, kind, value) for value in arguments), strict=True)
                return from_parts(builder, [builder.fadd(*p, flags=["reassoc"]) for p in pairs])
            if name in _ORDER and isinstance(kind, types.Float):
                real = arguments[0].type
                shape = ir.FunctionType(real, [real, real])
                function = builder.module.declare_intrinsic(f"llvm.{name}num", [real], shape)
                return builder.call(function, arguments, fastmath=["nnan", "nsz"])
            return emit_binary(context, builder, name, kind, *arguments)

        return kind(kind, kind), emit

    return combine


@functools.cache
def nan_remover(name: str) -> Function:
    """Make `clean(term, neutral)`: the neutral value of combiner `name` in place of a NaN."""

    @intrinsic
    def clean(typing: TypingContext, kind: types.Type, _: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            if name in _ORDER and isinstance(kind, types.Float):
                # LLVM would move a select out past the fold, and then not vectorise it.
                term, neutral = (Value(builder, each, str(kind)) for each in arguments)
                return term.call(f"{name}num", neutral).ir
            return builder.select(emit_is_nan(builder, kind, arguments[0]), *arguments[::-1])

        return kind(kind, kind), emit

    return clean


@functools.cache
def ranker(extreme: str, last: bool) -> Function:
    """Make `wins(new, old)` for an arg reduction; with `last`, a tie goes to `new`."""

    @intrinsic
    def wins(typing: TypingContext, kind: types.Type, _: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            if last:
                return builder.not_(emit_beats(builder, extreme, kind, *reversed(arguments)))
            return emit_beats(builder, extreme, kind, *arguments)

        return types.boolean(kind, kind), emit

    return wins


@intrinsic
def is_nan(typing: TypingContext, kind: types.Type) -> Intrinsic:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        return emit_is_nan(builder, kind, arguments[0])

    return types.boolean(kind), emit


@intrinsic
def select(
    typing: TypingContext, condition: types.Type, chosen: types.Type, otherwise: types.Type
) -> Intrinsic:
    """`chosen if condition else otherwise` with no branch, in the type of `otherwise`."""
    kind = types.unliteral(otherwise)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: tuple[ir.Value, ...],
    ) -> ir.Value:
        if not isinstance(kind, types.BaseTuple):
            return builder.select(*values)
        # Field by field, or LLVM would not vectorise it.
        pairs = zip(*(cgutils.unpack_tuple(builder, v, len(kind)) for v in values[1:]), strict=True)
        return context.make_tuple(builder, kind, [builder.select(values[0], *p) for p in pairs])

    return kind(types.boolean, kind, kind), emit


def _by_parts(emit_part: Function) -> Function:
    """An intrinsic of two real or complex numbers, from its meaning for real ones."""

    @intrinsic
    def function(typing: TypingContext, kind: types.Type, _: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            pairs = zip(*(parts(builder, kind, value) for value in arguments), strict=True)
            return from_parts(builder, [emit_part(builder, *pair) for pair in pairs])

        return kind(kind, kind), emit

    return function


def _emit_rounding_error(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """What `a + b` loses to rounding, exactly (Knuth's two-sum)."""
    total = builder.fadd(a, b)
    b_kept = builder.fsub(total, a)
    a_kept = builder.fsub(total, b_kept)
    return builder.fadd(builder.fsub(a, a_kept), builder.fsub(b, b_kept))


rounding_error = _by_parts(_emit_rounding_error)


@_by_parts
def corrected(builder: ir.IRBuilder, total: ir.Value, error: ir.Value) -> ir.Value:
    """`total + error`, unless an infinite total has left NaN as its error."""
    usable = builder.fcmp_ordered("ord", error, error)
    return builder.select(usable, builder.fadd(total, error), total)


@intrinsic
def divided(typing: TypingContext, kind: types.Type, count: types.Type) -> Intrinsic:
    """A real or complex number over an integer, in the number's own type."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        arguments: Sequence[ir.Value],
    ) -> ir.Value:
        numbers = parts(builder, kind, arguments[0])
        divisor = builder.sitofp(arguments[1], numbers[0].type)
        return from_parts(builder, [builder.fdiv(number, divisor) for number in numbers])

    return kind(kind, types.intp), emit


def _index_extreme(order: str) -> Function:
    @intrinsic
    def extreme(typing: TypingContext, a: types.Type, b: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            pair: tuple[ir.Value, ...],
        ) -> ir.Value:
            return builder.select(builder.icmp_signed(order, *pair), *pair)

        return types.int64(types.int64, types.int64), emit

    return extreme


# For two int64s. Numba compiles a function of its own for each use of `min` and `max`.
lesser, greater = _index_extreme("<"), _index_extreme(">")
