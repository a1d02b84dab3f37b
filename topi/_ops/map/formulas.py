"""Maps of a few steps that other operators are made of."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._args.arrays import as_operand
from ..._args.axes import common_shape
from ..._args.folding import Described, describe
from ..._args.hints import Out
from ..._lang.maths.expression import ExpressionBuilder
from ..._runtime.calls import Call, bound
from ..._runtime.dispatch import Route, memoised
from ..results import deliver, workspace
from .rules import plan_map

# Adds steps on those that read the arrays, of the given elements, and returns the results.
Formula = Callable[..., Sequence[int]]


@memoised
def _plan(formula: Formula, *arrays: Described) -> tuple[Route, Any]:
    builder, elements = ExpressionBuilder(), [each.dtype.name for each in arrays]
    expression = builder.expression(formula(builder, elements, *map(builder.array, elements)))
    shape = common_shape([each.shape for each in arrays])
    return plan_map(expression, shape, arrays), shape


def _less(builder: ExpressionBuilder, elements: list[str], a: int, b: int) -> int:
    common = np.result_type(*elements[:2]).name
    return builder.step("less", "bool", builder.cast(a, common), builder.cast(b, common))


def _where_less(builder: ExpressionBuilder, elements: list[str], *arrays: int) -> list[int]:
    return [builder.step("where", elements[2], _less(builder, elements, *arrays[:2]), *arrays[2:])]


def plan_where_less(
    a: np.ndarray, b: np.ndarray, chosen: np.ndarray, otherwise: np.ndarray, out: Out
) -> Call[np.ndarray]:
    """`where(a < b, chosen, otherwise)`. The last two have one dtype."""
    arrays = a, b, as_operand(chosen, "data"), as_operand(otherwise, "data")
    route, shape = _plan(_where_less, *map(describe, arrays))
    if out is None:
        return route, bound(lambda own: route.run(own)[0], arrays)
    apart = [each for each in arrays if not (each is out and each.flags.c_contiguous)]
    target = workspace(out, shape, route.dtype, *apart)
    return route, lambda: deliver(route.run(arrays, (target,))[0], out)


def _mirrored(builder: ExpressionBuilder, elements: list[str], *arrays: int) -> list[int]:
    own = np.result_type(*elements).name
    place, length = (builder.cast(each, own) for each in arrays)
    opposite = builder.step("add", own, length, builder.step("invert", own, place))
    return [builder.step("where", own, _less(builder, elements, *arrays), opposite, place)]


def mirrored(places: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each place below its length, counted from that length's other end."""
    return _plan(_mirrored, describe(places), describe(lengths))[0].run((places, lengths))[0]


def _divided(builder: ExpressionBuilder, elements: list[str], number: int, by: int) -> list[int]:
    quotient = builder.step("floor_divide", own := elements[0], number, by)
    whole = builder.step("multiply", own, quotient, by)
    return [quotient, builder.step("subtract", own, number, whole)]


def _divided_narrow(builder: ExpressionBuilder, elements: list[str], *arrays: int) -> list[int]:
    """Floats are exact here. `floor_divide` also minds signs and zeros, which costs a fifth."""
    number, by = (builder.cast(each, "int32") for each in arrays)
    ratio = builder.step("divide", "float64", *(builder.cast(x, "float64") for x in (number, by)))
    quotient = builder.cast(ratio, "int32")
    rest = builder.step(
        "subtract", "int32", number, builder.step("multiply", "int32", quotient, by)
    )
    return [builder.cast(each, elements[0]) for each in (quotient, rest)]


def divide_into(
    outs: tuple[np.ndarray, np.ndarray], numbers: np.ndarray, by: int, end: int
) -> None:
    """Quotients and remainders of `numbers` from 0 below `end`, into C-ordered arrays.

    One of those may be `numbers`.
    """
    arrays = as_operand(numbers, "indices"), np.array(by, numbers.dtype)
    formula = _divided_narrow if 0 < by <= end < 2**31 else _divided
    _plan(formula, *map(describe, arrays))[0].run(arrays, outs)
