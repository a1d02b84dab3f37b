"""What a reduction adds up: one array's element, or a function of several arrays' elements."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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
from ..maths.expression import ExpressionBuilder, MapExpression
from ..maths.numba_types import convert, value_type
from ..memory.buffer import Buffer, load

# A reduction's iterators visit the result, then a running position, then the operands.
FIRST_OPERAND = 2

Operands = tuple[Buffer, ...]


class Term(NamedTuple):
    """Load `operands`, cast them to `arguments`, apply `function`, cast to each of `casts`."""

    operands: tuple[str, ...]
    arguments: tuple[str, ...]
    function: Any  # None, an `MapExpression` or a `UserFunction`.
    casts: tuple[str, ...]
    captured: int = 0  # This many operands, at the end, are the same for every term.


def plain_term(element: str, cast: str) -> Term:
    return Term((element,), (element,), None, (cast,))


def expression_term(expression: MapExpression, cast: str) -> Term:
    return Term(expression.arrays, expression.arrays, expression, (cast,))


def operation_term(
    name: str, operands: Iterable[str], arguments: Iterable[str], result: str
) -> Term:
    """One operation, on `operands` that are cast to its `arguments`."""
    builder = ExpressionBuilder()
    inputs = map(builder.cast, map(builder.array, operands), arguments)
    return expression_term(builder.expression([builder.step(name, result, *inputs)]), result)


@functools.cache
def term_reader(term: Term, accumulator: str) -> Function:
    """Make `read(operands, offsets)`, which gives the term in the accumulator's type."""

    @intrinsic
    def read(typing: TypingContext, operands: types.Type, offsets: types.Type) -> Intrinsic:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            arguments: Sequence[ir.Value],
        ) -> ir.Value:
            buffers = cgutils.unpack_tuple(builder, arguments[0], len(operands))
            places = cgutils.unpack_tuple(builder, arguments[1])
            places[len(places) - term.captured :] = [I64(0)] * term.captured

            def read_operand(k: int) -> ir.Value:
                at, own = places[FIRST_OPERAND + k], term.operands[k]
                value = load(context, builder, operands[k], buffers[k], at)
                if term.arguments[k] == own:
                    return value
                return convert(context, builder, term.arguments[k], value, value_type(own))

            values, element = map(read_operand, range(len(operands))), term.arguments[0]
            if isinstance(term.function, MapExpression):
                (value,) = term.function.emit(builder, read_operand)
                (element,) = term.function.elements
            elif term.function is None:
                (value,) = values
            else:
                value = term.function.emit(context, builder, list(values))
                element = term.function.result
            for wanted in term.casts:
                if wanted != element:
                    value = convert(context, builder, wanted, value, value_type(element))
                    element = wanted
            return context.cast(builder, value, value_type(element), value_type(accumulator))

        return value_type(accumulator)(operands, offsets), emit

    return read
