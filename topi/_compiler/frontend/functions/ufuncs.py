"""Calls of ufuncs: NumPy's promotion, the casts, and `out`."""

from collections.abc import Callable, Sequence

import numpy as np

from ...._args.axis_order import iteration_order
from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.objects import Known, is_number
from ...ir.layout import dense_strides
from ...ir.nodes import Map, Node, Operation
from ..trace import Trace, Traced, Tracer, is_array, new_array
from . import routes
from .operations import cast, mapped, operation_for, own_operation, selected
from .selections import Selection, shared_mask
from .table import means
from .views import with_new_axes
from .writes import assign

_WEAK = int, float, complex  # Python's numbers take their dtype from the arrays beside them.
_COMPARISONS = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal

_SHORT_EXPONENTS = 3, 4, -2, 1.5, -0.5, -1.5  # Under `exact=False`, these take a few operations.

# In topi's own maths, these exponents have operations of their own.
OWN_POWERS = {2: "square", 3: "cube", 0.5: "sqrt", -1: "reciprocal"}

Elements = Tracer | Selection


def kind_of(trace: Trace, x: Traced) -> np.dtype | type:
    """Its dtype, or the type of a weak number."""
    if is_number(x):
        return kind if (kind := trace.objects.kind(x)) in _WEAK else np.dtype(kind)
    return x.whole.dtype if isinstance(x, Selection) else trace.array(x).dtype


def operand_node(trace: Trace, x: Traced, dtype: np.dtype) -> Node:
    """A number is converted to the dtype, and an array is not."""
    if is_number(x):
        return trace.number(x, dtype)
    return x.whole if isinstance(x, Selection) else trace.array(x).node


def laid_out(result: Map, operands: Sequence[Node]) -> Map:
    """By the operands as NumPy sees them, which is before their casts."""
    order = iteration_order(len(result.shape), [each.strides for each in operands])
    result.strides = dense_strides(result.shape, result.dtype.itemsize, order)
    return result


def _loop_dtypes(trace: Trace, ufunc: np.ufunc, operands: Sequence[Traced]) -> tuple[np.dtype, ...]:
    kinds = [kind_of(trace, x) for x in operands]
    integers = [kind for kind in kinds if isinstance(kind, np.dtype) and kind.kind in "iu"]
    if ufunc in _COMPARISONS and integers and any(kind is int for kind in kinds):
        return integers[0], integers[0], np.dtype(bool)  # An integer that does not fit is a miss.
    return ufunc.resolve_dtypes((*kinds, None))


def _harmless(trace: Trace, node: Node, mask: Node | None, name: str) -> Node:
    """Outside the mask, a value on which the operation has nothing to warn of."""
    if mask is None or (name in ("power", "clip") and not node.shape):
        return node
    return selected(trace, mask, node, trace.constant(name != "arctanh", node.dtype))


def apply(
    trace: Trace, ufunc: np.ufunc, *operands: Traced, operation: Operation | None = None
) -> Elements:
    """`ufunc(*operands)`, on arrays, numbers and selections."""
    mask, dtypes = shared_mask(trace, operands), _loop_dtypes(trace, ufunc, operands)
    operation = operation or operation_for(trace, ufunc.__name__, dtypes)
    given = [operand_node(trace, x, dtype) for x, dtype in zip(operands, dtypes, strict=False)]
    if operation.name == "power" and dtypes[0].kind == "i":
        routes.require_natural_exponent(trace, given[1])
    if operation.method == "loop":
        routes.require_known_route(trace, operation, given, dtypes)
    nodes = [cast(trace, node, dtype) for node, dtype in zip(given, dtypes, strict=False)]
    if operation.can_warn:
        nodes = [_harmless(trace, node, mask, operation.name) for node in nodes]
    if operation.method == "loop" and any(node.shape for node in nodes):
        operation = operation._replace(scalars=tuple(k for k, x in enumerate(nodes) if not x.shape))
    result = laid_out(mapped(trace, operation, *nodes, dtype=dtypes[-1]), given)
    return new_array(result) if mask is None else Selection(result, mask)


def _own_power(trace: Trace, base: Traced, exponent: Traced) -> Elements:
    is_real = is_number(exponent) and type(exponent.value) in (int, float, np.float32, np.float64)
    if is_real and is_number(exponent) and trace.objects.is_among(exponent, tuple(OWN_POWERS)):
        dtype = _loop_dtypes(trace, np.power, (base, exponent))[0]
        name = OWN_POWERS[trace.objects.fixed(exponent)]  # type: ignore[index]
        if dtype.kind not in "iu" or name != "reciprocal":
            operation, node = own_operation(name, (dtype, dtype)), trace.array(base).node
            result = mapped(trace, operation, cast(trace, node, dtype), dtype=dtype)
            return new_array(result)
    return apply(trace, np.power, base, exponent)


def power(trace: Trace, base: Traced, exponent: Traced) -> Elements:
    if trace.has_own_maths:
        return _own_power(trace, base, exponent)
    operation = None
    if not trace.is_exact and isinstance(exponent, Known) and type(exponent.value) in (int, float):
        element = _loop_dtypes(trace, np.power, (base, exponent))[0].name
        if element in ("float32", "float64") and trace.objects.is_among(exponent, _SHORT_EXPONENTS):
            trace.objects.fixed(exponent)
            name = f"power {float(exponent.value)}"
            operation = Operation(name, (element, element), element, "approximate", can_warn=True)
    return apply(trace, np.power, base, exponent, operation=operation)


def _called_power(trace: Trace, base: Traced, exponent: Traced) -> Elements:
    is_own_root = (
        trace.has_own_maths and is_number(exponent) and trace.objects.is_among(exponent, (0.5,))
    )
    if is_own_root and not numpy_behaviour.power_takes_roots():
        return apply(trace, np.power, base, exponent)
    return power(trace, base, exponent)


def outer(ufunc: np.ufunc, trace: Trace, a: Traced, b: Traced) -> Elements:
    """`ufunc.outer`."""
    left, right = trace.array(a), trace.array(b)
    return apply(trace, ufunc, with_new_axes(left, range(left.ndim, left.ndim + right.ndim)), right)


def _update_selection(trace: Trace, out: Traced, result: Selection) -> None:
    # A loop in place has a route of its own for one element, which the mask may select.
    is_plain = (
        isinstance(out, Selection) and not out.is_viewed and out.whole.dtype == result.whole.dtype
    )
    if not (is_plain and isinstance(out, Selection)) or routes.calls_float_loop(result.whole):
        unsupported("this update of a selection by a mask")
    shared_mask(trace, [out, result])
    out.whole, out.source = cast(trace, result.whole, out.whole.dtype), None


def write_out(trace: Trace, out: Traced, result: Elements, operands: Sequence[Traced]) -> Traced:
    """As a ufunc's `out` takes its result."""
    if isinstance(result, Selection):
        _update_selection(trace, out, result)
        return out
    target = trace.array(out)
    if not np.can_cast(result.dtype, target.dtype, "same_kind") or result.ndim > target.ndim:
        raise TypeError("the result does not fit `out`")
    arrays = (trace.array(x).node for x in operands if is_array(x))
    routes.require_plain_out(target.node, result.node, arrays)
    assign(trace, target, result.node)
    return out


def _meaning_of(ufunc: np.ufunc) -> Callable[..., Traced]:
    takes_out_by_place = ufunc not in (np.maximum, np.minimum)  # For these, NumPy warns of it.

    def meaning(trace: Trace, *operands: Traced, out: Traced = None) -> Traced:
        if len(operands) == ufunc.nin + 1 and out is None and takes_out_by_place:
            operands, out = operands[:-1], operands[-1]
        if len(operands) != ufunc.nin or all(map(is_number, operands)):
            unsupported(f"this call of `{ufunc.__name__}`")
        is_power = ufunc is np.power
        result = _called_power(trace, *operands) if is_power else apply(trace, ufunc, *operands)
        return result if trace.is_none(out) else write_out(trace, out, result, operands)

    return meaning


for _ufunc in vars(np).values():
    if type(_ufunc) is np.ufunc and _ufunc.nout == 1 and not _ufunc.signature:
        means(_ufunc, takes_selections=True)(_meaning_of(_ufunc))
