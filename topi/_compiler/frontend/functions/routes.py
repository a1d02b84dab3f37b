"""Where NumPy's own result depends on more than its operands' values.

An inner loop has several routes, which round differently, and picks one by its operands' strides
and addresses. An operator may also reuse a temporary for its result. These checks refuse a call
unless a kernel is sure to go the way that NumPy would.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.objects import Known
from ...guards.sizes import hint
from ...ir.layout import common_shape, is_one_run
from ...ir.loops import place_of
from ...ir.nodes import Map, Node, Number, Operation
from ...ir.overlap import spans_overlap
from ..trace import Trace, Tracer

SPECIAL_EXPONENTS = -1, 0, 0.5, 1, 2  # NumPy has other routes for these.

# From this size, an operator writes its result into an operand that nothing else refers to.
_ELIDED_BYTES = 256 * 1024

_WIDEST_STEP = 1 << 26  # Bytes. NumPy's vector code does not take far wider steps.


def calls_float_loop(node: Node) -> bool:
    return isinstance(node, Map) and node.operation.method == "loop" and node.dtype.kind in "fc"


def number_in(node: Node) -> Known | None:
    """The number of Python's that it is, or is a copy of."""
    if isinstance(node, Map) and node.operation.name == "copy" and not node.shape:
        (node,) = node.arguments
    return node.source if isinstance(node, Number) and isinstance(node.source, Known) else None


def _require_usual_steps(node: Node) -> None:
    steps = sorted((stride for stride in node.strides if stride), key=hint)
    if steps and not (all(step > 0 for step in steps) and steps[0] < _WIDEST_STEP):
        unsupported("a function of a reversed array")


def _require_known_strides(nodes: Sequence[Node], dtypes: Sequence[np.dtype]) -> None:
    """For a loop that treats an operand with no stride otherwise. NumPy's buffers give it one."""
    shape = common_shape([node.shape for node in nodes])
    has_scalar = not all(node.shape for node in nodes)
    may_lose_scalar = has_scalar and not numpy_behaviour.buffers_keep_scalars()
    for node, dtype in zip(nodes, dtypes, strict=False):
        repeats = any(n != 1 and not step for n, step in zip(node.shape, node.strides, strict=True))
        if not shape or (node.shape and (node.shape != shape or repeats)):
            unsupported("a power or a clip with a broadcast operand")
        is_buffered = node.dtype != dtype or not is_one_run(
            node.shape, node.strides, range(len(node.shape))
        )
        if node.shape and is_buffered and may_lose_scalar:
            unsupported("a power or a clip of an uneven array with this NumPy")


def require_natural_exponent(trace: Trace, node: Node) -> None:
    """A power of integers raises at a negative one."""
    if not ((exponent := number_in(node)) and exponent.value >= 0):
        unsupported("a power of integers by an array")
    trace.objects.require(f"{exponent.source} >= 0")


def require_known_route(
    trace: Trace, operation: Operation, nodes: Sequence[Node], dtypes: Sequence[np.dtype]
) -> None:
    """`nodes` are the operands before their casts to the loop's `dtypes`."""
    is_power, exponent = operation.name == "power", number_in(nodes[-1])
    if dtypes[0].kind not in "fc":
        return
    for node in nodes:
        _require_usual_steps(node)
    if (shape := common_shape([node.shape for node in nodes])) and all(n == 1 for n in shape):
        unsupported("a function of one element")  # NumPy may give its loop no strides.
    if is_power:
        is_uniform = exponent is not None and not trace.objects.is_among(
            exponent, SPECIAL_EXPONENTS
        )
    else:
        loop = numpy_behaviour.inner_loop(operation.name, (*operation.operands, operation.result))
        is_uniform = loop is not None and loop.is_uniform
    if not is_uniform:
        _require_known_strides(nodes, dtypes)


def require_plain_out(target: Node, result: Node, operands: Iterable[Node]) -> None:
    if calls_float_loop(result):
        _require_usual_steps(target)
        overlaps = [spans_overlap(place_of(each), place_of(target)) for each in operands]
        if "mixed" in overlaps or target.shape != result.shape or target.dtype != result.dtype:
            unsupported("a function whose `out` overlaps its operand, or differs from its result")


def _is_fully_complex(node: Node) -> bool:
    if (number := number_in(node)) and number.is_constant:
        return bool(number.value.real and number.value.imag)
    is_cast = isinstance(node, Map) and node.operation.name == "cast"
    return (node.arguments[0] if is_cast else node).dtype.kind == "c"


def _is_large(result: Node) -> bool:
    return result.size * result.dtype.itemsize >= _ELIDED_BYTES


def require_no_swap(product: Node) -> None:
    """Fused multiply-adds make a product of two complex numbers depend on their order."""
    is_ordered = calls_float_loop(product) and all(map(_is_fully_complex, product.arguments))
    if is_ordered and _is_large(product):
        unsupported("a complex product whose operands NumPy may swap")


def require_no_elision(ufunc: np.ufunc, result: Node, operands: Sequence[Tracer | None]) -> None:
    """A result that takes over an operand's memory has its layout, and puts that operand first.

    Whether that happens depends on counts of references, which a trace cannot know.
    """
    for place, x in enumerate(operands):
        is_temporary = x is not None and x.is_unnamed and not x.window
        if x and is_temporary and x.dtype == result.dtype and x.shape == result.shape:
            if x.node.strides != result.strides and _is_large(result):
                unsupported(
                    "arithmetic on arrays of different layouts, one of which NumPy may reuse"
                )
            if ufunc is np.multiply and place == 1:
                require_no_swap(result)
