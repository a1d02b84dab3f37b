"""The calls that `topi.numpy` adds to compiled code.

Each maker takes the face's function, and returns a handle with the parameters that compiled code
may pass, and the binder.
"""

import functools
import itertools
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError

from .._lang.reductions.aggregations import AGGREGATIONS
from .._ops.reduce import reduce
from .._runtime.compiler import Function
from .arguments import MOVABLE, NUMBERS, array_type, dtype_of, literal, require_writable
from .indexed import cast, coordinates_type, plain_scatter, require_integer, updates_dtype
from .plain import indexed
from .plain import unique as plain_unique
from .plain.addressing import broadcast_along_axis, by_coordinates, by_slices
from .reductions import reduction
from .sites import Binder, Binding, Plain
from .unique import WORDS, outputs

Addition = tuple[Any, Binder]


def _reduction_binder(function: Function) -> Binder:
    aggregation = AGGREGATIONS[
        {"amin": "min", "amax": "max"}.get(function.__name__, function.__name__)
    ]

    def python(a: Any, axis: Any, out: Any, keepdims: Any, dtype: Any = None) -> Any:
        return reduce(aggregation, a, axis, keepdims, out, dtype)[1]()

    def bind(a: Any, axis: Any, out: Any, keepdims: Any, dtype: Any = None) -> Binding:
        binding = reduction(aggregation, "a", a, axis, keepdims, dtype, scalars=out is None)
        return Binding(binding.result, binding.plain if out is None else None, python)

    return bind


def _accumulation(function: Function) -> Addition:
    return lambda a, axis=None, dtype=None, out=None, keepdims=False: None, _reduction_binder(
        function
    )


def _selection(function: Function) -> Addition:
    return lambda a, axis=None, out=None, keepdims=False: None, _reduction_binder(function)


def at(function: Any, combiner: str) -> Addition:
    def bind(a: types.Array, indices: types.Type, b: types.Type) -> Binding:
        require_writable(a, "a")
        dtype, own = updates_dtype(a, b, combiner), coordinates_type(indices)
        if dtype.kind == "b" and combiner == "sub":
            raise TypingError("booleans cannot be subtracted")
        if dtype.kind in "fc" or combiner in ("min", "max"):  # NumPy casts after it combines.
            dtype = np.promote_types(dtype, dtype_of(b, "b", NUMBERS))

        def python(a: Any, indices: Any, b: Any) -> None:
            function(a, indices, cast(b, dtype))

        if own is None:
            return Binding(types.none, None, python)
        rule = by_coordinates if isinstance(indices, types.BaseTuple) else by_slices
        make, updates = plain_scatter(rule, a, own, b, dtype, combiner, "raise")
        operands = [("a", a), ("indices", own), ("b", updates), (0, types.intp)]
        sized = ("b", "indices") if isinstance(own, types.Array) else ("b",)
        return Binding(
            types.none,
            Plain(lambda: indexed.scatter_in_place(make(), own), operands, sized),
            python,
        )

    return lambda a, indices, b: None, bind


def _put_along_axis(function: Function) -> Addition:
    def bind(arr: Any, indices: Any, values: Any, axis: Any) -> Binding:
        require_writable(arr, "arr")
        require_integer(axis, "axis")
        dtype, own = dtype_of(arr, "arr", MOVABLE), coordinates_type(array_type(indices, "indices"))
        if own.ndim != arr.ndim:
            raise TypingError("indices must have arr's rank")

        def python(arr: Any, indices: Any, values: Any, axis: int) -> None:
            function(arr, np.asarray(indices), cast(values, dtype), axis)

        make, updates = plain_scatter(
            broadcast_along_axis, arr, own, values, dtype, "update", "raise"
        )
        operands = [("arr", arr), ("indices", own), ("values", updates), ("axis", types.intp)]
        plan = Plain(lambda: indexed.scatter_in_place(make(), own), operands, ("indices", "values"))
        return Binding(types.none, plan, python)

    return lambda arr, indices, values, axis: None, bind


def _unique(function: Function) -> Addition:
    def handle(
        ar: Any,
        return_index: Any = False,
        return_inverse: Any = False,
        return_counts: Any = False,
        axis: Any = None,
    ) -> None: ...

    def bind(ar: Any, axis: Any, **flags: Any) -> Binding:
        (values, inverse, simple), data = outputs(ar, axis), array_type(ar, "ar")
        wanted = [bool(literal(flag, name)) for name, flag in flags.items()]
        extras = list(itertools.compress((WORDS, inverse, WORDS), wanted))
        result = types.BaseTuple.from_types([values, *extras]) if extras else values
        make = functools.partial(plain_unique.numpy_unique, data, *wanted)
        plan = Plain(make, [("ar", data)], ("ar",), plain_unique.PLAIN_UNIQUE_SIZE)
        return Binding(result, plan if simple else None)

    return handle, bind


ADDITIONS = {
    **dict.fromkeys(("sum", "prod", "mean"), _accumulation),
    **dict.fromkeys(("min", "max", "amin", "amax", "all", "any", "argmin", "argmax"), _selection),
    "put_along_axis": _put_along_axis,
    "unique": _unique,
}
