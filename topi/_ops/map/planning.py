"""One elementwise function of a caller's arrays."""

from typing import Any, NamedTuple

import numpy as np

from ..._args.arrays import as_operand, unbroadcast
from ..._args.folding import Described, Shape, describe, packed
from ..._args.promotion import WEAK, as_typed
from ..._lang.expression import Expression
from ..._runtime.calls import Call, uncompiled
from ..._runtime.dispatch import Route, memoised
from ..results import deliver, elementwise_target
from . import graph
from .functions import COMPARISONS, POWER, Dtypes, Function, comparable
from .rows import plan_map


class Deferred:
    """An array that does not exist yet. Operators that can, ask it to record them."""

    __slots__ = ()

    def recorded(self, function: Function, *arguments: Any, out: Any = None) -> Any:
        raise NotImplementedError

    def reduced(
        self, aggregation: Any, axis: Any, keepdims: Any, dtype: Any = None, out: Any = None
    ) -> Any:
        raise NotImplementedError


def already(result: Any) -> Call[Any]:
    return uncompiled(result, lambda: result)


class _Planned(NamedTuple):
    route: Route | None
    dtypes: Dtypes
    expression: Expression | None
    shape: Shape
    arrays: tuple[Described, ...]


@memoised
def _plan(function: Function, *operands: Any) -> _Planned:
    """Each operand is described, or is the name of a Python number's type."""
    dtypes = function.dtypes(tuple(x if isinstance(x, str) else x[2:] for x in operands))
    arrays = tuple(
        packed((), dtype) if isinstance(x, str) else Described(*x)
        for x, dtype in zip(operands, dtypes, strict=False)
    )
    node = graph.applied(function, [graph.given(x, k) for k, x in enumerate(arrays)], dtypes)
    if not function.is_compiled([each.dtype for each in arrays], dtypes):
        return _Planned(None, dtypes, None, node.shape, arrays)
    expression = graph.lower([node]).expression
    return _Planned(
        plan_map(expression, node.shape, arrays), dtypes, expression, node.shape, arrays
    )


def require_natural_exponent(base: np.ndarray, exponent: np.ndarray, result: np.dtype) -> None:
    if result.kind == "i" and base.size and exponent.size:
        least = unbroadcast(exponent).min()
        if least < 0:
            raise ValueError(f"the exponent holds {least}; integers take no negative power")


def _as_operands(function: Function, values: Any, names: Any) -> list[Any]:
    values = [
        x if type(x) in WEAK else as_operand(x, name)
        for x, name in zip(values, names, strict=False)
    ]
    if function in COMPARISONS:
        values = [comparable(x, other) for x, other in zip(values, values[::-1], strict=True)]
    return [np.asarray(x) if isinstance(x, np.generic) else x for x in values]


def elementwise(
    function: Function, values: tuple[Any, ...], names: tuple[str, ...], out: Any
) -> Call[Any]:
    key: list[Any] = [function]
    for x in values:
        if type(x) is not np.ndarray or not (x.flags.forc and x.dtype.isnative):
            return _of_any_values(function, values, names, out)
        key.append((x.shape, x.strides, x.dtype))
    return _call(function, _plan(*key), values, values, out)


def _of_any_values(function: Function, values: Any, names: tuple[str, ...], out: Any) -> Call[Any]:
    key: list[Any] = []
    converts = False
    for x in values:
        if type(x) in WEAK and not (type(x) is int and function in COMPARISONS):
            key.append(type(x).__name__)
        elif isinstance(x, Deferred):
            return already(x.recorded(function, *values, out=out))
        elif type(x) is np.ndarray and as_operand(x, "") is x:
            key.append((x.shape, x.strides, x.dtype))
        else:
            converts = True
    if converts:
        values = _as_operands(function, values, names)
        key = [type(x).__name__ if type(x) in WEAK else describe(x) for x in values]
    planned = _plan(function, *key)
    if planned.route is None:
        return _call(function, planned, values, values, out)
    pairs = zip(values, planned.dtypes, strict=False)
    arrays = tuple([as_typed(x, dtype) if type(x) in WEAK else x for x, dtype in pairs])
    return _call(function, planned, values, arrays, out)


def _call(function: Function, planned: _Planned, values: Any, arrays: Any, out: Any) -> Call[Any]:
    route = planned[0]
    if route is None:
        shown = next((x for x in values if type(x) is np.ndarray), np.empty(()))
        return uncompiled(
            shown, lambda: deliver(np.array(function.plain(*values), copy=None, order="C"), out)
        )
    if function is POWER:
        require_natural_exponent(arrays[0], arrays[1], route.dtype)
    if out is None:
        return route, lambda: route.run(arrays)[0]
    target = elementwise_target(out, planned.shape, route.dtype, *arrays)
    if not target.flags.c_contiguous:
        route = plan_map(
            planned.expression, planned.shape, planned.arrays, (describe(target).steps,)
        )
    return route, lambda: deliver(route.run(arrays, (target,))[0], out)
