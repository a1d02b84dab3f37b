"""Python's operators. They are ufuncs, but for `**`, scalars, and the reuse of temporaries."""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.objects import is_number
from ...ir.nodes import Map
from ..trace import Trace, Traced, is_array
from . import routes
from .selections import Selection
from .table import MEANINGS, means
from .ufuncs import Elements, apply, kind_of, power, write_out

Function = Callable[..., object]

# fmt: off
UFUNCS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "pow": np.power,
    "floordiv": np.floor_divide, "mod": np.remainder, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
    "neg": np.negative, "pos": np.positive, "invert": np.invert, "abs": np.absolute,
}
# fmt: on

_SAME_ON_FLOAT_SCALARS = np.add, np.subtract, np.multiply, np.divide, np.negative, np.absolute


def _raised(trace: Trace, function: Function, base: Traced, exponent: Traced) -> Elements:
    """`**` sends some exponents to other ufuncs, and which ones depends on NumPy's version."""
    is_of_array = is_array(base) and not trace.array(base).is_scalar
    if trace.has_own_maths and not (is_of_array and kind_of(trace, base) == np.dtype(bool)):
        is_root = is_number(exponent) and trace.objects.is_among(exponent, (0.5,))
        if is_root and not is_of_array:  # A scalar takes no square root for it.
            return apply(trace, np.power, base, exponent)
        return power(trace, base, exponent)
    if is_array(exponent) and not trace.array(exponent).shape:
        known = routes.number_in(trace.array(exponent).node)
        if not known or trace.objects.is_among(known, routes.SPECIAL_EXPONENTS):
            unsupported("an exponent that the region computes")
    if is_number(exponent) and trace.objects.is_among(exponent, routes.SPECIAL_EXPONENTS):
        dtype, number = np.dtype(kind_of(trace, base)), trace.objects.fixed(exponent)
        ufunc, (converted, *_) = numpy_behaviour.dispatched(function, dtype, number)
        if ufunc not in MEANINGS or np.asarray(converted).dtype != dtype:
            unsupported("this power")
        if ufunc is not np.power:
            return apply(trace, ufunc, base)
    return power(trace, base, exponent)


def _as_scalar(trace: Trace, ufunc: np.ufunc, node: Map, operands: Sequence[Traced]) -> None:
    """Scalars have their own arithmetic, which warns of integers' overflow and has its own `**`."""
    dtypes = [np.dtype(kind_of(trace, x)) for x in operands]
    is_same = node.dtype == bool or (node.dtype.kind == "f" and ufunc in _SAME_ON_FLOAT_SCALARS)
    if not is_same or any(dtype.kind == "c" or dtype == np.float16 for dtype in dtypes):
        unsupported(f"`{ufunc.__name__}` of scalars that the region computes")
    node.location = node.location._replace(operation=f"scalar {ufunc.__name__}")


def _define(ufunc: np.ufunc, plain: Function, in_place: Function | None) -> None:
    def result_of(trace: Trace, function: Function, operands: Sequence[Traced]) -> Elements:
        if ufunc is np.power:
            return _raised(trace, function, *operands)
        return apply(trace, ufunc, *operands)

    @means(plain, takes_selections=True)
    def operated(trace: Trace, *operands: Traced) -> Traced:
        result = result_of(trace, plain, operands)
        if trace.has_own_maths:
            return result
        if isinstance(result, Selection):
            if ufunc is np.multiply and isinstance(operands[1], Selection):
                routes.require_no_swap(result.whole)
        elif isinstance(result.node, Map) and not result.shape:
            _as_scalar(trace, ufunc, result.node, operands)
        else:
            arrays = [trace.array(x) if is_array(x) else None for x in operands]
            routes.require_no_elision(ufunc, result.node, arrays)
        return result

    def updated(trace: Trace, x: Traced, other: Traced) -> Traced:
        is_mutable = isinstance(x, Selection) or (is_array(x) and not trace.array(x).is_scalar)
        if not (is_mutable and in_place):
            return operated(trace, x, other)
        return write_out(trace, x, result_of(trace, in_place, (x, other)), (x, other))

    if in_place:
        means(in_place, takes_selections=True)(updated)


for _name, _ufunc in UFUNCS.items():
    _define(_ufunc, vars(operator)[f"__{_name}__"], vars(operator).get(f"__i{_name}__"))
MEANINGS[abs] = MEANINGS[operator.abs]
