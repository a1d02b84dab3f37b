"""The part of `fuse`'s vocabulary that gives NumPy's own types, errors and warnings."""

import ast
import math
import operator
from typing import Any

import numpy as np

from ..._graph.vocabulary.table import FUNCTIONS as _RECORDED
from ..._ops.contract.conv import conv, conv1d, conv2d
from ..._ops.contract.correlate import correlate
from ..._ops.map.operators import leaky_relu, relu

# The `nan` reductions warn of what they find, and a broadcast is read-only.
FUNCTIONS = {f for f in _RECORDED if not f.__name__.startswith("nan") or f is np.nan_to_num}
FUNCTIONS.remove(np.broadcast_to)

# topi's own. A map that follows a convolution runs inside it.
LAYERS: tuple[Any, ...] = conv, conv1d, conv2d, correlate, relu, leaky_relu

METHODS = frozenset(
    "all any argmax argmin astype clip conj conjugate copy fill flatten max mean min prod ravel "
    "reshape round squeeze std sum swapaxes take transpose var".split()
)
UFUNC_METHODS = "outer", "reduce"

# What they record does not depend on the values of their numbers.
TAKE_ANY_NUMBER = np.where, np.clip

# Pure functions of numbers.
OF_NUMBERS = {abs, min, max, float, int, round, pow, np.float32, np.float64}
OF_NUMBERS |= {each for each in vars(math).values() if type(each) is type(math.sqrt)}

NAMES = frozenset(
    [
        *METHODS,
        *UFUNC_METHODS,
        "abs",
        "asarray",
        *(function.__name__ for function in (*FUNCTIONS, *LAYERS)),
    ]
) | {name for name, each in vars(np).items() if type(each) is np.ufunc and not each.signature}


def _for_root(x: Any) -> Any:
    """A power takes -0.0 and -inf as positive, where a square root does not."""
    return np.where(x == -np.inf, np.inf, x + 0.0)


# Common exponents, in a few steps that stay within 4 ulp and overflow only where the power does.
SHORT_POWERS: dict[Any, Any] = {
    4: lambda x: np.square(np.square(x)),
    -2: lambda x: np.square(1 / x),
    1.5: lambda x: (own := _for_root(x)) * np.sqrt(own),
    -0.5: lambda x: 1 / np.sqrt(_for_root(x)),
    -1.5: lambda x: 1 / (own := _for_root(x)) / np.sqrt(own),
}

# Each operator's sign, its function, and the method of a right operand.
OPERATORS: dict[Any, tuple[str, Any, str]] = {
    ast.Add: ("+", operator.add, "__radd__"),
    ast.Sub: ("-", operator.sub, "__rsub__"),
    ast.Mult: ("*", operator.mul, "__rmul__"),
    ast.Div: ("/", operator.truediv, "__rtruediv__"),
    ast.FloorDiv: ("//", operator.floordiv, "__rfloordiv__"),
    ast.Mod: ("%", operator.mod, "__rmod__"),
    ast.Pow: ("**", operator.pow, "__rpow__"),
    ast.BitAnd: ("&", operator.and_, "__rand__"),
    ast.BitOr: ("|", operator.or_, "__ror__"),
    ast.BitXor: ("^", operator.xor, "__rxor__"),
    ast.LShift: ("<<", operator.lshift, "__rlshift__"),
    ast.RShift: (">>", operator.rshift, "__rrshift__"),
    ast.Lt: ("<", operator.lt, "__gt__"),
    ast.LtE: ("<=", operator.le, "__ge__"),
    ast.Gt: (">", operator.gt, "__lt__"),
    ast.GtE: (">=", operator.ge, "__le__"),
    ast.Eq: ("==", operator.eq, "__eq__"),
    ast.NotEq: ("!=", operator.ne, "__ne__"),
    ast.USub: ("-", operator.neg, ""),
    ast.UAdd: ("+", operator.pos, ""),
    ast.Invert: ("~", operator.invert, ""),
}
