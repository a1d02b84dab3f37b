"""How each elementwise operation gets NumPy's bits, and the nodes that apply one."""

from collections.abc import Sequence

import numpy as np

from ...._args.axis_order import iteration_order
from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.sizes import Shape
from ...ir.layout import common_shape, dense_strides
from ...ir.nodes import Map, Node, Operation
from ..trace import Trace, checked_dtype

_COMPARISONS = "equal not_equal less less_equal greater greater_equal"
_LOGIC = "logical_and logical_or logical_xor logical_not isnan isinf isfinite"
_BITS = (
    f"{_COMPARISONS} {_LOGIC} bitwise_and bitwise_or bitwise_xor invert maximum minimum absolute"
)
_INTEGERS = f"{_BITS} add subtract multiply negative positive square sign left_shift right_shift"

# By kind of operand: what IEEE 754 or two's complement fixes, so that any code gives the same bits.
_QUIET = {
    "b": f"{_BITS} add multiply".split(),
    "i": _INTEGERS.split(),
    "u": _INTEGERS.split(),
    "f": f"{_COMPARISONS} {_LOGIC} negative positive absolute fabs copysign signbit".split(),
    "c": "negative positive conjugate".split(),
}
_QUIET["f"] += "floor ceil trunc rint".split()
_CAN_WARN = {
    "f": "add subtract multiply divide sqrt square reciprocal".split(),
    "c": ["add", "subtract"],
}

# Under `exact=False`: those where topi's maths is ahead of NumPy's loop.
_APPROXIMATED = {
    "f": "exp exp2 expm1 log sin cos sinh cosh tanh hypot arctan2".split(),
    "c": "multiply square absolute".split(),
}


def own_operation(name: str, dtypes: Sequence[np.dtype]) -> Operation:
    """In topi's own maths."""
    from ...._lang.maths.operations import OPERATIONS, kind_of  # Only now, since it loads LLVM.

    *operands, result = (checked_dtype(dtype).name for dtype in dtypes)
    if name != "cast" and (name, kind_of(operands[-1])) not in OPERATIONS:
        unsupported(f"`{name}` of {operands[-1]}")
    return Operation(name, tuple(operands), result, "own")


def operation_for(trace: Trace, name: str, dtypes: Sequence[np.dtype]) -> Operation:
    """For a ufunc's loop on these operands and this result."""
    if trace.has_own_maths:
        return own_operation(name, dtypes)
    *operands, result = elements = tuple(checked_dtype(dtype).name for dtype in dtypes)
    operation, kind = Operation(name, tuple(operands), result), dtypes[0].kind
    if len(set(operands)) == 1 and operands[0] != "float16":
        is_extreme = kind == "f" and name in ("maximum", "minimum")
        if name in _QUIET[kind] or (is_extreme and numpy_behaviour.takes_second_zero(name, result)):
            return operation
        if name in _CAN_WARN.get(kind, ()):
            return operation._replace(can_warn=True)
        if not trace.is_exact and name in _APPROXIMATED.get(kind, ()):
            return operation._replace(method="approximate", can_warn=True)
    if not numpy_behaviour.inner_loop(name, elements):
        unsupported(f"`{name}` of {operands[0]} with this NumPy")
    return operation._replace(method="loop", can_warn=True)


def mapped(
    trace: Trace, operation: Operation, *arguments: Node, dtype: np.dtype | None = None
) -> Map:
    """Laid out as a ufunc's result. Equal dtypes can have different scalar types, hence `dtype`."""
    shape = common_shape([each.shape for each in arguments])
    dtype = np.dtype(operation.result) if dtype is None else dtype
    order = iteration_order(len(shape), [each.strides for each in arguments])
    strides = dense_strides(shape, dtype.itemsize, order)
    return trace.add(Map(shape, dtype, strides, arguments, operation, trace.location))


def copied(trace: Trace, node: Node, shape: Shape, strides: Shape) -> Map:
    """Its elements as they are now, broadcast to `shape`. It is free unless it is stored."""
    operation = Operation("copy", (node.dtype.name,), node.dtype.name)
    return trace.add(Map(shape, node.dtype, strides, (node,), operation, trace.location))


def snapshot(trace: Trace, node: Node) -> Map:
    """In C order."""
    return copied(trace, node, node.shape, dense_strides(node.shape, node.dtype.itemsize))


def cast(trace: Trace, node: Node, dtype: np.dtype) -> Node:
    source, kinds = node.dtype, node.dtype.kind + checked_dtype(dtype).kind
    if source.type is dtype.type:
        return node
    if trace.has_own_maths:
        return mapped(trace, own_operation("cast", (source, dtype)), node, dtype=dtype)
    is_safe = np.can_cast(source, dtype)
    if (kinds[0] == "c" and kinds[1] not in "cb") or (dtype == np.float16 and not is_safe):
        unsupported(f"a cast from {source} to {dtype}")
    # What a float that does not fit an integer becomes depends on the CPU, so NumPy must say.
    operation = Operation("cast", (source.name,), dtype.name, can_exit=kinds in ("fi", "fu"))
    can_warn = kinds in ("ff", "fc", "cc") and not is_safe
    return mapped(trace, operation._replace(can_warn=can_warn), node, dtype=dtype)


def computed(trace: Trace, name: str, *arguments: Node) -> Map:
    """A ufunc on nodes of its loop's own dtypes."""
    dtypes = getattr(np, name).resolve_dtypes((*(each.dtype for each in arguments), None))
    return mapped(trace, operation_for(trace, name, dtypes), *arguments, dtype=dtypes[-1])


def selected(trace: Trace, condition: Node, chosen: Node, otherwise: Node) -> Map:
    element = chosen.dtype.name
    operation = Operation("where", ("bool", element, element), element)
    return mapped(trace, operation, condition, chosen, otherwise, dtype=chosen.dtype)


def required(trace: Trace, condition: Node, value: Node) -> Map:
    """The value. Where the condition fails, the region gives up and NumPy runs it."""
    operation = Operation("require", ("bool", value.dtype.name), value.dtype.name, can_exit=True)
    node = mapped(trace, operation, condition, value, dtype=value.dtype)
    node.strides = value.strides
    return node
