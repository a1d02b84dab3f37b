"""One elementwise function of a caller's arrays."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._args.arrays import unbroadcast
from ..._args.axes import common_shape
from ..._args.axis_order import is_c_order, iteration_order
from ..._args.folding import Described, Shape, broadcast_strides, c_ordered, c_strides, describe
from ..._args.hints import Integers, Out
from ..._args.promotion import WEAK, as_operands
from ..._lang.maths.expression import ExpressionBuilder, MapExpression
from ..._runtime.calls import Call, bound, uncompiled
from ..._runtime.dispatch import Route, memoised
from ..results import deliver, elementwise_target
from .functions import COMPARISONS, POWER, Dtypes, ElementFunction, comparable
from .rules import Arrays, plan_map


class Deferred:
    """An array that does not exist yet. Operators that can, ask it to record them."""

    __slots__ = ()

    def recorded(self, function: ElementFunction, *arguments: object, out: Out = None) -> Any:
        raise NotImplementedError

    def reduced(
        self,
        aggregation: Any,
        axis: Integers | None,
        keepdims: bool,
        dtype: DTypeLike | None = None,
        out: Out = None,
    ) -> Any:
        raise NotImplementedError


def already(result: Any) -> Call[Any]:
    return uncompiled(result, lambda: result)


class _Planned(NamedTuple):
    route: Route | None
    new_result: Callable[[Arrays], np.ndarray] | None
    given: Dtypes  # Of the arrays, which the Python numbers become too.
    expression: MapExpression | None
    shape: Shape
    arrays: tuple[Described, ...]


def _in_their_order(
    expression: MapExpression, shape: Shape, arrays: tuple[Described, ...]
) -> tuple[Route, Callable[[Arrays], np.ndarray]]:
    """The result lies as its operands do, since to transpose costs more than most maps."""
    strides = [broadcast_strides(x.shape, x.strides, len(shape)) for x in arrays]
    order = iteration_order(len(shape), strides)
    if is_c_order(order) or 0 in shape:
        run = (route := plan_map(expression, shape, arrays)).run
        return route, lambda operands: run(operands)[0]
    sorted_steps = c_strides([shape[axis] for axis in order])
    steps = tuple(sorted_steps[order.index(axis)] for axis in range(len(shape)))
    route = plan_map(expression, shape, arrays, (steps,))
    in_bytes = tuple(step * route.dtype.itemsize for step in steps)

    def new_result(operands: Arrays) -> np.ndarray:
        return route.run(operands, (np.ndarray(shape, route.dtype, strides=in_bytes),))[0]

    return route, new_result


@memoised
def _plan(
    function: ElementFunction, *operands: tuple[tuple[int, ...], tuple[int, ...], np.dtype] | str
) -> _Planned | None:
    """Each operand is described, or is the name of a Python number's type.

    None if one must be converted first.
    """
    if not all(isinstance(x, str) or Described(*x).is_operand for x in operands):
        return None
    dtypes = function.dtypes(tuple(x if isinstance(x, str) else x[2:] for x in operands))
    arrays = tuple(
        c_ordered((), dtype) if isinstance(x, str) else Described(*x)
        for x, dtype in zip(operands, dtypes, strict=False)
    )
    shape, given = common_shape([x.shape for x in arrays]), tuple(x.dtype for x in arrays)
    if not function.is_compiled(given, dtypes):
        return _Planned(None, None, given, None, shape, arrays)
    builder = ExpressionBuilder()
    reads = [builder.array(dtype.name) for dtype in given]
    inputs = map(builder.cast, reads, (dtype.name for dtype in dtypes))
    expression = builder.expression([builder.step(function.name, dtypes[-1].name, *inputs)])
    return _Planned(*_in_their_order(expression, shape, arrays), given, expression, shape, arrays)


def require_natural_exponent(base: np.ndarray, exponent: np.ndarray, result: np.dtype) -> None:
    if result.kind == "i" and base.size and exponent.size:
        least = unbroadcast(exponent).min()
        if least < 0:
            raise ValueError(f"the exponent holds {least}; integers take no negative power")


def elementwise(
    function: ElementFunction, values: Any, names: tuple[str, ...], out: Any
) -> Call[Any]:
    key: list[Any] = [function]
    numbers = False
    for x in values:
        if type(x) is np.ndarray:
            key.append((x.shape, x.strides, x.dtype))
        elif type(x) in WEAK:
            key.append(type(x).__name__)
            numbers = True
        else:
            return _converting(function, values, names, out)
    planned = _plan(*key)
    if planned is None:
        return _converting(function, values, names, out)
    route, arrays = planned[0], values
    if route is None or planned.new_result is None:
        return _on_reference(function, values, out)
    if numbers:
        try:
            arrays = tuple(map(np.asarray, values, planned.given))
        except OverflowError as error:
            return _beyond_dtype(function, values, names, out, error)
    if function is POWER:
        require_natural_exponent(arrays[0], arrays[1], route.dtype)
    if out is None:
        new_result = planned.new_result
        if function is POWER and route.dtype.kind == "i":  # A repeat would skip the check above.
            return route, lambda: new_result(arrays)
        return route, bound(new_result, arrays)
    target = elementwise_target(out, planned.shape, route.dtype, *arrays)
    route = plan_map(planned.expression, planned.shape, planned.arrays, (describe(target).steps,))
    return route, lambda: deliver(route.run(arrays, (target,))[0], out)


def _converting(
    function: ElementFunction, values: Any, names: tuple[str, ...], out: Any
) -> Call[Any]:
    for x in values:
        if isinstance(x, Deferred):
            return already(x.recorded(function, *values, out=out))
    return elementwise(function, tuple(as_operands(values, names[: len(values)])), names, out)


def _beyond_dtype(
    function: ElementFunction, values: Any, names: tuple[str, ...], out: Out, error: OverflowError
) -> Call[Any]:
    if function not in COMPARISONS:
        raise ValueError(f"a Python number does not fit: {error}") from None
    replaced = tuple(map(comparable, values, values[::-1]))
    if all(map(operator.is_, replaced, values)):
        return _on_reference(function, values, out)
    return elementwise(function, replaced, names, out)


def _on_reference(function: ElementFunction, values: Any, out: Any) -> Call[Any]:
    def run() -> Any:
        try:
            return deliver(np.asarray(function.plain(*values)), out)
        except OverflowError as error:
            raise ValueError(f"a Python number does not fit: {error}") from None
        except AttributeError as error:  # NumPy asks an object for a method of the ufunc's name.
            raise TypeError(f"{function.name} does not take these objects: {error}") from None

    return uncompiled(next((x for x in values if type(x) is np.ndarray), np.empty(())), run)
