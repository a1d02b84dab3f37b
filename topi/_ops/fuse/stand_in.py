"""What a fused function gets in place of an array."""

import math
import operator
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ... import reference
from ..._args.arrays import as_source
from ..._args.axes import as_flag, reduced_axes
from ..._args.dtypes import as_dtype, is_computed
from ..._lang.reductions.aggregations import AGGREGATIONS, Aggregation
from ..map import functions
from ..map.functions import COMPARISONS, POWER, Function, of_ufunc
from ..map.graph import Given, Node
from ..map.planning import Deferred
from ..reduce.planning import as_axis, require_terms, result_shape
from ..reduce.statistics import plan_variance
from .trace import NUMBER_TYPES, Called, Reduced, Trace

_new = object.__new__
_BASIC = frozenset([slice, int, type(None), type(...)])

# The function could change a captured array after using it, so one this small is copied.
_COPIED_SIZE = 4096

_OUTSIDE = "Do that outside, and pass the result in, or split the function in two around it"


def refuse(operation: str, advice: str = _OUTSIDE) -> NoReturn:
    raise TypeError(f"{operation} cannot be fused. {advice}")


def _is_basic(item: Any) -> bool:
    return type(item) in _BASIC or isinstance(item, np.integer)


def _refusing(operation: str, advice: str = _OUTSIDE) -> Any:
    return lambda *_, **__: refuse(operation, advice)


def _binary(ufunc: np.ufunc) -> tuple[Any, Any, Any]:
    """An operator's method, and its reflected and augmented forms."""
    function = of_ufunc(ufunc)
    numbers = (float,) if function in COMPARISONS else (float, int)

    # `recorded`, spelled out for the commonest steps.
    def forward(self: "StandIn", other: Any) -> "StandIn":
        trace, kind = self._trace, type(other)
        if kind is StandIn and other._trace is trace:
            state = trace.state.following.get((function, self._node, other._node))
        elif kind in numbers and (state := trace.state.following.get((function, self._node, kind))):
            trace.numbers.append(other)
        else:
            state = None
        if state is None:
            return self.recorded(function, self, other)
        result = _new(StandIn)
        trace.state, result._trace, result._node = state, trace, state.node
        return result

    def reflected(self: "StandIn", other: Any) -> "StandIn":
        trace, kind = self._trace, type(other)
        if kind not in numbers or not (
            state := trace.state.following.get((function, kind, self._node))
        ):
            return self.recorded(function, other, self)
        trace.numbers.append(other)
        result = _new(StandIn)
        trace.state, result._trace, result._node = state, trace, state.node
        return result

    return forward, reflected, lambda self, other: self._updated(forward(self, other))


def _unary(function: Function) -> Any:
    return lambda self: self.recorded(function, self)


def _reduction(name: str) -> Any:
    def reduce(
        self: "StandIn",
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = False,
        **others: Any,
    ) -> Any:
        for option in others:
            refuse(f"`{name}` with `{option}=`")
        return self.reduced(AGGREGATIONS[name], axis, keepdims, dtype, out)

    def select(
        self: "StandIn", axis: Any = None, out: Any = None, keepdims: Any = False, **others: Any
    ) -> Any:
        return reduce(self, axis, None, out, keepdims, **others)

    return reduce if name in ("sum", "prod", "mean") else select


def _variance(name: str) -> Any:
    def variance(
        self: "StandIn",
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
        **others: Any,
    ) -> Any:
        for option in others:
            refuse(f"`{name}` with `{option}=`")
        return plan_variance(name == "std", self, axis, keepdims, ddof, dtype, False, out)[1]()

    return variance


class StandIn(Deferred):
    """It records what is done to it. `_array` is set if it is an argument, or a view of one."""

    __slots__ = ("_array", "_node", "_trace")
    _array: np.ndarray
    _node: Node
    _trace: Trace

    shape = property(lambda self: self._node.shape)
    dtype = property(lambda self: self._node.dtype)
    ndim = property(lambda self: len(self._node.shape))
    size = property(lambda self: math.prod(self._node.shape))
    itemsize = property(lambda self: self.dtype.itemsize)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<stand-in for an array of shape {self.shape} and dtype {self.dtype}>"

    def _as(self, node: Node) -> "StandIn":
        result = _new(StandIn)
        result._trace, result._node = self._trace, node
        return result

    def _node_of(self, value: Any) -> Node:
        if type(value) is StandIn:
            if value._trace is not self._trace:
                refuse("A value from another call of a fused function", "Pass it as an argument")
            return value._node
        array = as_source(value, "an operand")
        if array.size <= _COPIED_SIZE:
            return self._trace.given(array.copy())
        return self._trace.given(array)

    def recorded(self, function: Function, *arguments: Any, out: Any = None) -> "StandIn":
        if function in COMPARISONS:
            arguments = tuple(map(functions.comparable, arguments, arguments[::-1]))
        trace = self._trace
        key: list[Any] = [function]
        for each in arguments:
            if type(each) is StandIn and each._trace is trace:
                key.append(each._node)
            elif type(each) in NUMBER_TYPES:
                trace.numbers.append(each)
                key.append(type(each))
            else:
                key.append(self._node_of(each))
        state = trace.state.following.get(step := tuple(key))
        if state is None:
            try:
                state = trace.state.after_function(step)
            except Exception:  # The function may catch it and go on.
                del trace.numbers[trace.state.numbers :]
                raise
        trace.state, result = state, _new(StandIn)
        result._trace, result._node = trace, state.node
        if function is POWER and result.dtype.kind == "i" and type(arguments[1]) in NUMBER_TYPES:
            np.power(1, arguments[1])  # It refuses a negative exponent.
        return result if out is None else _written(out, result)

    def _updated(self, value: "StandIn") -> "StandIn":
        is_scalar = not self.shape and not hasattr(self, "_array")  # NumPy's scalars are immutable.
        return value if is_scalar else _written(self, value)

    def reduced(
        self, aggregation: Aggregation, axis: Any, keepdims: Any, dtype: Any = None, out: Any = None
    ) -> "StandIn":
        options = aggregation, as_axis(axis), as_flag(keepdims, "keepdims"), as_dtype(dtype)
        result = self._as(
            self._trace.made((self._node, *options), lambda: _reduced(self._node, *options))
        )
        return result if out is None else _written(out, result)

    def _view(
        self, operation: str, view: Callable[[np.ndarray], np.ndarray], spelled: Any
    ) -> "StandIn":
        if hasattr(self, "_array"):
            return stand_in(self._trace, view(self._array))
        node = self._node
        if not isinstance(node, Reduced | Called):
            refuse(
                f"{operation} of a temporary",
                "Apply it to the arguments, use `keepdims=True`, or split the function there",
            )
        shape = view(np.broadcast_to(0, node.shape)).shape
        viewed = self._trace.made(
            (node, operation, repr(spelled)), lambda: Called(shape, node.dtype, (node,), view)
        )
        self._trace.viewed += node, viewed
        return self._as(viewed)

    def __getitem__(self, subscript: Any) -> "StandIn":
        items = subscript if type(subscript) is tuple else (subscript,)
        if not (_BASIC.issuperset(map(type, items)) or all(map(_is_basic, items))):
            refuse("Indexing by an array or a mask", f"For a mask, use `where`. {_OUTSIDE}")
        items = items if ... in items else (*items, ...)  # So that it is never a scalar.
        try:
            return stand_in(self._trace, self._array[items])
        except AttributeError:
            return self._view("A subscript", operator.itemgetter(items), items)

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def transpose(self, *axes: Any) -> "StandIn":
        return self._view("A transpose", operator.methodcaller("transpose", *axes), axes)

    def astype(self, dtype: Any, *, copy: bool = True) -> "StandIn":
        if np.dtype(dtype) == self.dtype:
            return self.copy() if copy else self
        return self.recorded(functions.casting(np.dtype(dtype)), self)

    def copy(self) -> "StandIn":
        return self.recorded(functions.COPY, self)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> "StandIn":
        function, arguments = functions.clipping(self, min, max)
        return self.recorded(function, *arguments, out=out)

    def round(self, decimals: int = 0) -> "StandIn":
        return refuse("`round` with decimals") if decimals else self.recorded(functions.ROUND, self)

    def __pow__(self, exponent: Any) -> "StandIn":
        short = functions.short_power(exponent)
        if short and (self.dtype.kind in "fc" or (type(exponent) is int and exponent > 0)):
            return self.recorded(short, self)
        return self.recorded(POWER, self, exponent)

    def __ipow__(self, exponent: Any) -> "StandIn":
        return self._updated(self**exponent)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    T = property(transpose)
    real = property(
        lambda self: self.recorded(functions.REAL, self) if self.dtype.kind == "c" else self
    )
    imag = property(_unary(functions.IMAG))
    conj = conjugate = _unary(of_ufunc(np.conjugate))
    __neg__, __pos__, __abs__, __invert__ = (
        _unary(of_ufunc(u)) for u in (np.negative, np.positive, np.absolute, np.invert)
    )
    __add__, __radd__, __iadd__ = _binary(np.add)
    __sub__, __rsub__, __isub__ = _binary(np.subtract)
    __mul__, __rmul__, __imul__ = _binary(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _binary(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(np.remainder)
    __and__, __rand__, __iand__ = _binary(np.bitwise_and)
    __or__, __ror__, __ior__ = _binary(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _binary(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _binary(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _binary(np.right_shift)
    __rpow__ = _binary(np.power)[1]
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = (
        _binary(u)[0]
        for u in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
    )
    sum, prod, mean, min, max, any, all, argmin, argmax = map(
        _reduction, "sum prod mean min max any all argmin argmax".split()
    )
    var, std = map(_variance, ("var", "std"))

    __bool__ = _refusing(
        "Branching on an array (`if`, `and`, `or`, `not`, or Python's `min` and `max`)",
        "Use `where`, `&`, `|`, `~`, `minimum` and `maximum`",
    )
    __float__ = __int__ = __complex__ = __index__ = __round__ = _refusing(
        "Using an array as a Python number",
        "Use NumPy's functions in place of `math`'s, or pass a number in",
    )
    __matmul__ = __rmatmul__ = __imatmul__ = _refusing("`@`")
    __setitem__ = _refusing(
        "Assigning to a subscript", "Use `where`, or return the values and pass `out=`"
    )
    __contains__ = _refusing("`in`", "Use `(x == value).any()`")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        refuse(
            _operator_called()
            or "Turning a value into an array, as by `asarray` or by using it as an index,"
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not (options or ufunc.signature) and ufunc.nout == 1:
            return self.recorded(of_ufunc(ufunc), *inputs)
        return _unusual_ufunc(self, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, _: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if function is np.where and len(args) == 3:
            return self.recorded(functions.WHERE, *args)
        if function is np.clip:
            return _clipped(self, *args, **kwargs)
        if function in _METHODS:
            data = args[0] if args else kwargs.pop("a")
            member = getattr(data, _METHODS[function])
            return member(*args[1:], **kwargs) if callable(member) else member
        return refuse(f"`{function.__module__}.{name}`")


def _refusing_attribute(name: str) -> property:
    return property(_refusing(f"`.{name}`"))


for _name in dir(np.ndarray):
    if not _name.startswith("_") and not hasattr(StandIn, _name):
        setattr(StandIn, _name, _refusing_attribute(_name))

_METHODS = {
    getattr(np, name): {"amin": "min", "amax": "max", "around": "round"}.get(name, name)
    for name in (
        "sum prod mean min max amin amax any all argmin argmax var std "
        "transpose astype copy round around real imag shape ndim"
    ).split()
}


def stand_in(trace: Trace, array: np.ndarray) -> StandIn:
    result = _new(StandIn)
    state = trace.state.following.get((array.shape, array.strides, array.dtype))
    if state:  # `given`, spelled out.
        trace.state, result._node = state, state.node
        trace.arrays.append(array)
    else:
        result._node = trace.given(array)
    result._trace, result._array = trace, array
    return result


def _written(target: Any, value: StandIn) -> StandIn:
    """Give a temporary a new value, as `+=` or `out=` does."""
    if (
        type(target) is not StandIn
        or isinstance(target._node, Given)
        or target._node in value._trace.viewed
    ):
        refuse(
            "Writing to an argument, a captured array or a view",
            "Return the new values, and pass `out=` to the fused function",
        )
    if value.shape != target.shape:
        if np.broadcast_shapes(value.shape, target.shape) != target.shape:
            raise ValueError(f"a result of shape {value.shape} does not fit shape {target.shape}")
        value = value.recorded(functions.WHERE, True, value, target.astype(value.dtype))
    if not np.can_cast(value.dtype, target.dtype, "same_kind"):
        raise TypeError(f"a result of dtype {value.dtype} cannot be written to {target.dtype}")
    target._node = value.astype(target.dtype, copy=False)._node
    return target


def _clipped(
    self: StandIn,
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> StandIn:
    bounds = min if a_min is None else a_min, max if a_max is None else a_max
    function, arguments = functions.clipping(a, *bounds)
    return self.recorded(function, *arguments, out=out)


def _unusual_ufunc(self: StandIn, ufunc: np.ufunc, method: str, inputs: Any, options: Any) -> Any:
    name = f"`{ufunc.__name__}`" if method == "__call__" else f"`{ufunc.__name__}.{method}`"
    if ufunc is np.divmod and method == "__call__" and not options:
        return divmod(
            self._as(self._node_of(inputs[0])) if isinstance(inputs[0], np.ndarray) else inputs[0],
            inputs[1],
        )
    if method != "__call__" or ufunc.signature:
        refuse("`@`" if ufunc is np.matmul else name)
    if ufunc.nout > 1 and not options:
        return tuple(
            self.recorded(functions.one_result(ufunc, k), *inputs) for k in range(ufunc.nout)
        )
    for option in options.keys() - ({"out"} if ufunc.nout == 1 else set()):
        refuse(f"{name} with `{option}=`", "Use `where` or `astype`")
    return self.recorded(of_ufunc(ufunc), *inputs, out=options["out"][0])


def _reduced(node: Node, aggregation: Aggregation, axis: Any, keepdims: bool, dtype: Any) -> Node:
    axes = reduced_axes(axis, len(node.shape))
    require_terms(aggregation, node.shape, axes)
    shape = result_shape(node.shape, axes, keepdims)
    terms = aggregation.term_dtype(node.dtype, dtype) if is_computed(node.dtype) else None
    if terms is not None:
        return Reduced(
            shape, aggregation.result_dtype(terms), (node,), aggregation, axes, keepdims, terms
        )
    options = {**aggregation.options, **({} if dtype is None else {"dtype": dtype})}

    def plain(data: np.ndarray) -> np.ndarray:
        return getattr(reference, aggregation.name)(data, axes, keepdims, **options)

    return Called(shape, plain(np.ones((1,) * len(node.shape), node.dtype)).dtype, (node,), plain)


def _operator_called() -> str | None:
    """The name of the operator of topi that the user's code called, if it did."""
    package, name = Path(__file__).parents[2], None
    for frame in reversed(traceback.extract_stack()):
        if package not in Path(frame.filename).parents:
            break
        name = name if frame.name in ("run", "function") or frame.name[0] in "_<" else frame.name
    return name and f"`{name}`"
