"""Operators, ufuncs, and NumPy's other elementwise functions."""

import functools
from typing import Any

import numpy as np

from ..._ops.map import functions
from ..._ops.map.functions import POWER, WHERE, Function, of_ufunc
from ..errors import refuse
from ..nodes import kept_order
from ..proxy import NUMBER_TYPES, StandIn, is_scalar, lifted, mapped, quick_operators, trace_of
from .calls import called
from .table import methods, records
from .views import as_array, copy, perhaps_view, reshaped
from .writes import assign_result, assign_where, delivered


def _is_matrix(x: Any) -> bool:
    labels = type(x) is StandIn and x._node.labels
    return labels.library == "matrix" if labels else type(x) is np.matrix


def _refuse_matrix(operation: str) -> None:
    refuse(f"`{operation}` of a matrix", "Pass `numpy.asarray` of it, and use `@` for a product")


def _product(a: Any, b: Any) -> Any:
    # Its key is not `multiply`'s, so that a call of that ufunc cannot let this one pass unseen.
    if (_is_matrix(a) or _is_matrix(b)) and np.ndim(a) and np.ndim(b):
        _refuse_matrix("*")
    return mapped(trace_of(a, b), _TIMES, a, b)


_TIMES = Function(**vars(of_ufunc(np.multiply)))


def power(a: Any, b: Any) -> Any:
    """NumPy has quicker loops for a few exponents, whose answers differ at the edges."""
    trace, exponent = trace_of(a, b), b.item() if type(b) in (np.float32, np.float64) else b
    if short := functions.short_power(exponent):
        dtype = np.result_type(a.dtype, b)
        if dtype.kind == "f" or (dtype.kind in "iu" and type(b) is int and b > 0):
            return mapped(trace, short, astype(a, dtype, copy=False))
    return mapped(trace, POWER, a, b)


def _raised(x: StandIn, exponent: Any) -> Any:
    if x._node.labels and _is_matrix(x):
        _refuse_matrix("**")
    short, kind = functions.short_power(exponent), x._node.dtype.kind
    if short and x._node.shape and kind in "fc":
        return mapped(x._trace, short, x)
    if is_scalar(x) and type(exponent) is float and exponent == 0.5:
        return mapped(x._trace, POWER, x, exponent)  # A scalar takes no square root for it.
    if type(exponent) is int and exponent == 2 and kind == "b" and not is_scalar(x):
        return mapped(x._trace, of_ufunc(np.square), x)
    return power(x, exponent)


def _augmented(forward: Any) -> Any:
    def update(x: StandIn, other: Any) -> Any:
        return forward(x, other) if is_scalar(x) else assign_result(x, forward(x, other))

    return update


def _define_operator(name: str, ufunc: np.ufunc, compares: bool = False) -> None:
    function = _TIMES if ufunc is np.multiply else of_ufunc(ufunc)
    slow = _product if ufunc is np.multiply else lambda a, b: mapped(trace_of(a, b), function, a, b)
    forward, reflected = quick_operators(function, slow)
    methods(**{f"__{name}__": forward})
    if not compares:
        methods(**{f"__r{name}__": reflected, f"__i{name}__": _augmented(forward)})


def _unary(ufunc: np.ufunc) -> Any:
    function = of_ufunc(ufunc)
    return lambda x: mapped(x._trace, function, x)


# fmt: off
for _name, _ufunc in {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift,
}.items():
    _define_operator(_name, _ufunc)
for _name, _ufunc in {
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
}.items():
    _define_operator(_name, _ufunc, compares=True)
# fmt: on


@records(np.astype)
def astype(
    x: Any,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    **_: Any,
) -> Any:
    if casting != "unsafe":
        np.empty(0, x.dtype).astype(dtype, casting=casting)
    same = np.dtype(dtype) == x.dtype
    result = x if same else mapped(x._trace, functions.casting(np.dtype(dtype)), x)
    if order != "K" and same and not copy:
        result = perhaps_view(result.copy(order), x)
    elif order != "K" or (same and copy):
        result = result.copy(order)
    elif not same and not kept_order(x._node):
        result = result.copy("A")  # NumPy lays out the cast of a broadcast in its own way.
    return result if is_scalar(x) else as_array(result)


def _results(trace: Any, ufunc: np.ufunc, inputs: Any) -> list[Any]:
    if ufunc is np.power:
        return [power(*inputs) if StandIn in map(type, inputs) else mapped(trace, POWER, *inputs)]
    if ufunc is np.divmod:
        return [mapped(trace, of_ufunc(each), *inputs) for each in (np.floor_divide, np.remainder)]
    if ufunc.nout == 1:
        return [mapped(trace, of_ufunc(ufunc), *inputs)]
    return [mapped(trace, functions.one_result(ufunc, k), *inputs) for k in range(ufunc.nout)]


def _with_options(
    trace: Any, ufunc: np.ufunc, inputs: Any, out: Any = None, where: Any = True, **options: Any
) -> Any:
    casting, order = options.get("casting", "same_kind"), options.pop("order", "K")
    if options.keys() - {"subok"}:  # NumPy picks the loop, and checks the casts.
        inputs = [x if type(x) in NUMBER_TYPES else lifted(trace, x) for x in inputs]
        kinds = [
            type(x)
            if type(x) in (int, float, complex)
            else np.result_type(getattr(x, "dtype", bool))
            for x in inputs
        ]
        dtype = options.get("dtype")
        loop = options.get("signature") or (*[None] * ufunc.nin, *[dtype] * ufunc.nout)
        dtypes = ufunc.resolve_dtypes(
            (*kinds, *[None] * ufunc.nout), signature=loop, casting=casting
        )
        inputs = [
            astype(x, own, copy=False) if type(x) is StandIn else np.asarray(x, own)[()]
            for x, own in zip(inputs, dtypes, strict=False)
        ]
    results = _results(trace, ufunc, inputs)
    for k, target in enumerate(out or [None] * ufunc.nout):
        if target is None:
            results[k] = results[k] if order == "K" else results[k].copy(order)
        elif where is True:
            results[k] = assign_result(target, results[k], casting)
        else:
            np.copyto(np.empty(0, target.dtype), np.empty(0, results[k].dtype), casting)
            results[k] = assign_where(target, where, results[k])
    return tuple(results) if ufunc.nout > 1 else results[0]


def _outer(trace: Any, ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    a, b = lifted(trace, a), lifted(trace, b)
    return ufunc(reshaped(a, (*a.shape, *[1] * b.ndim)), reshaped(b, b.shape), **options)


_REDUCERS = {np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min}


def _array_ufunc(x: StandIn, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    trace = x._trace
    if method == "__call__" and not ufunc.signature:
        if options or ufunc.nout > 1 or ufunc is np.power:
            return _with_options(trace, ufunc, inputs, **options)
        return mapped(trace, of_ufunc(ufunc), *inputs)
    if method == "outer":
        return _outer(trace, ufunc, *inputs, **options)
    name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
    if method == "at":
        refuse(f"`{name}`", "Use `topi.scatter_add` or `topi.index_put`")
    if "out" in options:
        (options["out"],) = options["out"]
    if method == "reduce" and ufunc in _REDUCERS and inputs[0].ndim:
        return _REDUCERS[ufunc](*inputs, **{"axis": 0, **options})  # type: ignore[operator]
    return called(trace, _method_of(ufunc, method), inputs, options, name)


@functools.cache
def _method_of(ufunc: np.ufunc, method: str) -> Any:
    return lambda *args, **kwargs: getattr(ufunc, method)(*args, **kwargs)


def _wrapped(number: Any, other: Any) -> Any:
    """`where` wraps a Python integer round, where a ufunc would refuse it."""
    dtype = getattr(other, "dtype", None)
    if type(number) is int and dtype is not None and dtype.kind in "iu":
        wrapped = np.where(True, number, np.empty((), dtype))[()]
        return number if int(wrapped) == number else wrapped
    return number


@records(np.where)
def where(condition: Any, *sides: Any) -> Any:
    if len(sides) != 2:
        refuse("`where` with one argument, whose result's shape depends on its values,")
    trace = trace_of(condition, *sides)
    return as_array(mapped(trace, WHERE, condition, *map(_wrapped, sides, sides[::-1])))


@records(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    trace, every = trace_of(*condlist, *choicelist, default), [*choicelist, default]
    every = [x if type(x) in NUMBER_TYPES else lifted(trace, x) for x in every]
    conditions = [lifted(trace, each) for each in condlist]
    examples = [np.empty(0, x.dtype) if type(x) is StandIn else x for x in (*conditions, *every)]
    dtype = np.select(
        examples[: len(conditions)], examples[len(conditions) : -1], examples[-1]
    ).dtype
    *choices, result = (
        astype(x, dtype, copy=False) if type(x) is StandIn else np.asarray(x).astype(dtype)[()]
        for x in every
    )
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = mapped(trace, WHERE, condition, choice, result)
    return copy(result, "C")


@records(np.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
    **options: Any,
) -> Any:
    if options:
        return NotImplemented
    bounds = min if a_min is None else a_min, max if a_max is None else a_max
    function, arguments = functions.clipping(a, *bounds)
    result = mapped(trace_of(a, *bounds, out), function, *arguments)
    return result if out is None else assign_result(out, result)


@records(np.round, np.around)
def round_(a: Any, decimals: int = 0, out: Any = None) -> Any:
    if decimals or type(a) is not StandIn:
        return called(trace_of(a, out), np.round, (a, decimals), {"out": out})
    return delivered(mapped(a._trace, functions.ROUND, a), out)


@records(np.nan_to_num)
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if x.dtype.kind not in "fc":
        return x.copy() if copy else x
    result = np.copy(x) if copy or is_scalar(x) else x
    limits = np.finfo(x.dtype)
    for part in (result.real, result.imag) if x.dtype.kind == "c" else (result,):
        found = np.isnan(part), part == np.inf, part == -np.inf
        values = (
            nan,
            limits.max if posinf is None else posinf,
            limits.min if neginf is None else neginf,
        )
        for mask, value in zip(found, values, strict=True):
            assign_where(part, mask, value)
    return result if result.shape else result[()]


def _conjugate(x: Any) -> Any:
    return np.conjugate(x) if x.dtype.kind in "cO" else x


methods(
    __array_ufunc__=_array_ufunc,
    __neg__=_unary(np.negative),
    __pos__=_unary(np.positive),
    __abs__=_unary(np.absolute),
    __invert__=_unary(np.invert),
    __pow__=_raised,
    __ipow__=_augmented(_raised),
    __rpow__=lambda x, base: mapped(x._trace, POWER, base, x),
    __divmod__=lambda x, other: np.divmod(x, other),
    __rdivmod__=lambda x, other: np.divmod(other, x),
    __matmul__=lambda x, other: np.matmul(x, other),
    __rmatmul__=lambda x, other: np.matmul(other, x),
    __imatmul__=_augmented(np.matmul),
    astype=astype,
    clip=lambda x, min=None, max=None, *args, **options: np.clip(x, min, max, *args, **options),
    round=round_,
    conj=_conjugate,
    conjugate=_conjugate,
    recorded=lambda x, function, *arguments, out=None: delivered(
        mapped(x._trace, function, *arguments), out
    ),
)
