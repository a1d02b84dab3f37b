"""Ufuncs, Python's operators on arrays, and NumPy's other elementwise functions."""

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards import numpy_behaviour
from ...guards.objects import Known, is_number
from ...guards.sizes import hint
from ...ir.layout import common_shape, copy_order, dense_strides, is_one_run, iteration_order
from ...ir.loops import place_of
from ...ir.nodes import Map, Node, Number, Operation
from ...ir.overlap import spans_overlap
from ..trace import Trace, Traced, Tracer, is_array, new_array
from .operations import cast, computed, copied, mapped, operation_for, selected
from .selections import Selection, shared_mask
from .table import MEANINGS, means
from .views import with_new_axes
from .writes import assign

_WEAK = int, float, complex  # Python's numbers take their dtype from the arrays beside them.
_COMPARISONS = np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal

# NumPy has other routes for these exponents, and under `exact=False` topi has for the second lot.
_SPECIAL_EXPONENTS, SHORT_EXPONENTS = (-1, 0, 0.5, 1, 2), (3, 4, -2, 1.5, -0.5, -1.5)

# From this size, an operator writes its result into an operand that nothing else refers to.
_ELIDED_BYTES = 256 * 1024

_WIDEST_STEP = 1 << 26  # Bytes. NumPy's vector loops take another path at far wider steps.

Value = Tracer | Selection


def _kind(trace: Trace, x: Traced) -> np.dtype | type:
    if isinstance(x, Known) and is_number(x):
        return kind if (kind := trace.objects.kind(x)) in _WEAK else np.dtype(kind)
    return x.whole.dtype if isinstance(x, Selection) else trace.array(x).dtype


def _unconverted(trace: Trace, x: Traced, dtype: np.dtype) -> Node:
    if isinstance(x, Known) and is_number(x):
        return trace.number(x, dtype)
    return x.whole if isinstance(x, Selection) else trace.array(x).node


def _loop_dtypes(ufunc: np.ufunc, kinds: list[np.dtype | type]) -> tuple[np.dtype, ...]:
    integers = [kind for kind in kinds if isinstance(kind, np.dtype) and kind.kind in "iu"]
    if ufunc in _COMPARISONS and integers and any(kind is int for kind in kinds):
        return integers[0], integers[0], np.dtype(bool)  # An integer that does not fit is a miss.
    return ufunc.resolve_dtypes((*kinds, None))


def _require_usual_steps(nodes: Sequence[Node]) -> None:
    """At others NumPy's loops leave their vector code, for code that rounds otherwise."""
    for node in nodes:
        steps = sorted((stride for stride in node.strides if stride), key=hint)
        if steps and not (all(step > 0 for step in steps) and steps[0] < _WIDEST_STEP):
            unsupported("a function of a reversed array")


def _require_unbuffered(nodes: Sequence[Node], dtypes: Sequence[np.dtype]) -> None:
    """For a loop that treats an operand with no stride otherwise. NumPy's buffers give it one."""
    arrays = [(node, dtype) for node, dtype in zip(nodes, dtypes, strict=False) if node.shape]
    shape = common_shape([node.shape for node in nodes])
    is_sure = any(n != 1 for n in shape)
    for node, dtype in arrays:
        moves = [bool(stride) or n == 1 for n, stride in zip(node.shape, node.strides, strict=True)]
        is_direct = node.dtype == dtype and is_one_run(shape, node.strides, range(len(node.shape)))
        is_sure &= node.shape == shape and all(moves)
        is_sure &= is_direct or len(arrays) == len(nodes) or numpy_behaviour.buffers_keep_scalars()
    if not is_sure:
        unsupported("a power or a clip with a broadcast operand")


def _require_known_route(
    trace: Trace, operation: Operation, nodes: Sequence[Node], dtypes: Sequence[np.dtype]
) -> None:
    """A loop of NumPy's has several routes. A kernel must send it down the one that NumPy would."""
    if dtypes[0].kind in "fc":
        _require_usual_steps(nodes)
        if (shape := common_shape([node.shape for node in nodes])) and all(n == 1 for n in shape):
            unsupported("a function of one element")  # NumPy may give its loop no strides.

        loop = numpy_behaviour.inner_loop(operation.name, (*operation.operands, operation.result))
        assert loop
        exponent = getattr(nodes[-1], "source", None)
        if operation.name == "power" and isinstance(exponent, Known):
            is_uniform = not _is_among(trace, exponent, _SPECIAL_EXPONENTS)
        else:
            is_uniform = loop.is_uniform and operation.name != "power"
        if not is_uniform:
            _require_unbuffered(nodes, dtypes)
    elif operation.name == "power" and dtypes[0].kind == "i":  # The loop raises at a negative one.
        exponent = getattr(nodes[1], "source", None)
        if not (isinstance(exponent, Known) and exponent.value >= 0):
            unsupported("a power of integers by an array")
        trace.objects.require(f"{exponent.source} >= 0")


def _is_among(trace: Trace, x: Known, numbers: tuple[float, ...]) -> bool:
    is_among = x.value in numbers
    if not x.is_constant:
        trace.objects.require(f"{x.source} {'in' if is_among else 'not in'} {numbers}")
    return is_among


def _harmless(trace: Trace, node: Node, mask: Node | None, name: str) -> Node:
    """Outside the mask, a value on which the operation has nothing to warn of."""
    if mask is None or (name in ("power", "clip") and not node.shape):
        return node
    return selected(trace, mask, node, trace.constant(name != "arctanh", node.dtype))


def apply(
    trace: Trace, ufunc: np.ufunc, *operands: Traced, operation: Operation | None = None
) -> Value:
    mask = shared_mask(trace, operands)
    dtypes = _loop_dtypes(ufunc, [_kind(trace, x) for x in operands])
    operation = operation or operation_for(ufunc.__name__, dtypes, trace.is_exact)
    given = [_unconverted(trace, x, dtype) for x, dtype in zip(operands, dtypes, strict=False)]
    if operation.method == "loop":
        _require_known_route(trace, operation, given, dtypes)
    nodes = [cast(trace, node, dtype) for node, dtype in zip(given, dtypes, strict=False)]
    if operation.can_warn:
        nodes = [_harmless(trace, node, mask, operation.name) for node in nodes]
    if operation.method == "loop" and any(node.shape for node in nodes):
        operation = operation._replace(scalars=tuple(k for k, x in enumerate(nodes) if not x.shape))
    result = _laid_out(mapped(trace, operation, *nodes, dtype=dtypes[-1]), given)
    return new_array(result) if mask is None else Selection(result, mask)


def _laid_out(result: Map, operands: Sequence[Node]) -> Map:
    """By the operands as NumPy sees them, which is before their casts."""
    order = iteration_order(len(result.shape), [each.strides for each in operands])
    result.strides = dense_strides(result.shape, result.dtype.itemsize, order)
    return result


def _calls_float_loop(node: Node) -> bool:
    return isinstance(node, Map) and node.operation.method == "loop" and node.dtype.kind in "fc"


def _into(trace: Trace, out: Traced, result: Value, operands: Sequence[Traced]) -> Traced:
    """As a ufunc's `out` takes its result."""
    if isinstance(result, Selection):
        if not isinstance(out, Selection) or out.is_viewed or out.whole.dtype != result.whole.dtype:
            unsupported("an update of a selection by a mask")
        shared_mask(trace, [out, result])
        if _calls_float_loop(result.whole):  # The mask may select just one element.
            unsupported("this update of a selection by a mask")
        out.whole, out.source = cast(trace, result.whole, out.whole.dtype), None
        return out
    target, node = trace.array(out), result.node
    if not np.can_cast(node.dtype, target.dtype, "same_kind") or result.ndim > target.ndim:
        raise TypeError("the result does not fit `out`")
    if _calls_float_loop(node):
        _require_usual_steps([target.node])
        places = (place_of(trace.array(x).node) for x in operands if is_array(x))
        is_mixed = any(spans_overlap(each, place_of(target.node)) == "mixed" for each in places)
        if is_mixed or target.shape != result.shape or target.dtype != node.dtype:
            unsupported("a function whose `out` overlaps its operand, or differs from its result")
    assign(trace, target, node)
    return out


def _ufunc_meaning(ufunc: np.ufunc) -> Callable[..., Traced]:
    def meaning(trace: Trace, *operands: Traced, out: Traced = None) -> Traced:
        takes_third = ufunc not in (np.maximum, np.minimum)  # For these, NumPy warns of it.
        if len(operands) == ufunc.nin + 1 and out is None and takes_third:
            *operands, out = operands  # type: ignore[assignment]
        if len(operands) != ufunc.nin or not any(
            is_array(x) or isinstance(x, Selection) for x in operands
        ):
            unsupported(f"this call of `{ufunc.__name__}`")
        result = _power(trace, *operands) if ufunc is np.power else apply(trace, ufunc, *operands)
        return result if trace.is_none(out) else _into(trace, out, result, operands)

    return meaning


for _ufunc in vars(np).values():
    if type(_ufunc) is np.ufunc and _ufunc.nout == 1 and not _ufunc.signature:
        means(_ufunc, takes_selections=True)(_ufunc_meaning(_ufunc))


def _power(trace: Trace, base: Traced, exponent: Traced) -> Value:
    if not trace.is_exact and isinstance(exponent, Known) and type(exponent.value) in (int, float):
        dtype = _loop_dtypes(np.power, [_kind(trace, base), _kind(trace, exponent)])[0]
        if dtype in (np.float32, np.float64) and _is_among(trace, exponent, SHORT_EXPONENTS):
            name, element = f"power {float(trace.objects.fixed(exponent))}", dtype.name  # type: ignore[arg-type]
            operation = Operation(name, (element, element), element, "approximate", can_warn=True)
            return apply(trace, np.power, base, exponent, operation=operation)
    return apply(trace, np.power, base, exponent)


def _raised(trace: Trace, base: Traced, exponent: Traced, function: Callable[..., object]) -> Value:
    """`**` sends some exponents to other ufuncs, and which ones depends on NumPy's version."""
    if is_array(exponent) and not trace.array(exponent).shape:
        unsupported("an exponent that the region computes")
    is_known = isinstance(exponent, Known) and is_number(exponent) and trace.objects.kind(exponent)
    if is_known and isinstance(exponent, Known) and _is_among(trace, exponent, _SPECIAL_EXPONENTS):
        dtype = np.dtype(_kind(trace, base))
        ufunc, (converted, *_) = numpy_behaviour.dispatched(
            function, dtype, trace.objects.fixed(exponent)
        )
        if ufunc not in MEANINGS or np.asarray(converted).dtype != dtype:
            unsupported("this power")
        if ufunc is not np.power:
            return apply(trace, ufunc, base)
    return _power(trace, base, exponent)


def _require_like_ufunc(ufunc: np.ufunc, dtype: np.dtype, kinds: Sequence[np.dtype | type]) -> None:
    """Scalars have their own arithmetic, which warns of integers' overflow and has its own `**`."""
    is_real = all(np.dtype(kind).kind != "c" and kind != np.float16 for kind in kinds)
    is_plain = dtype.kind == "b" or ufunc in (
        np.add,
        np.subtract,
        np.multiply,
        np.divide,
        np.negative,
        np.absolute,
    )
    if not (is_real and is_plain and dtype.kind in "bf"):
        unsupported(f"`{ufunc.__name__}` of scalars that the region computes")


def _require_no_elision(ufunc: np.ufunc, result: Node, operands: Sequence[Tracer | None]) -> None:
    """A result that takes over an operand's memory has its layout, and puts that operand first.

    Whether that happens depends on counts of references, which a trace cannot know.
    """
    is_whole = [
        bool(x and not x.window and x.is_unnamed and x.shape == result.shape) for x in operands
    ]
    taken = [
        x
        for x, whole in zip(operands, is_whole, strict=True)
        if x and whole and x.dtype == result.dtype
    ]
    if any(x.node.strides != result.strides for x in taken) and _is_elided(result):
        unsupported("arithmetic on arrays of different layouts, one of which NumPy may reuse")
    if ufunc is np.multiply and operands[-1] in taken:
        _require_no_swap(result)


def _require_no_swap(product: Node) -> None:
    """Fused multiply-adds make a product of two complex numbers depend on their order."""
    is_exact = isinstance(product, Map) and product.operation.method == "loop"
    if is_exact and all(map(_is_fully_complex, product.arguments)) and _is_elided(product):
        unsupported("a complex product whose operands NumPy may swap")


def _is_elided(result: Node) -> bool:
    return result.size * result.dtype.itemsize >= _ELIDED_BYTES


def _is_fully_complex(node: Node) -> bool:
    if isinstance(node, Number) and isinstance(node.source, Known) and node.source.is_constant:
        return bool(node.source.value.real and node.source.value.imag)
    is_widened = (
        isinstance(node, Map)
        and node.operation.name == "cast"
        and node.arguments[0].dtype.kind != "c"
    )
    return node.dtype.kind == "c" and not is_widened


def _define_operator(
    ufunc: np.ufunc, function: Callable[..., object], in_place: object = None
) -> None:
    def result_of(
        trace: Trace, operands: Sequence[Traced], function: Callable[..., object]
    ) -> Value:
        if ufunc is np.power:
            base, exponent = operands
            return _raised(trace, base, exponent, function)
        return apply(trace, ufunc, *operands)

    @means(function, takes_selections=True)
    def operated(trace: Trace, *operands: Traced) -> Traced:
        result = result_of(trace, operands, function)
        node = result.whole if isinstance(result, Selection) else result.node
        if not node.shape:
            _require_like_ufunc(ufunc, node.dtype, [_kind(trace, x) for x in operands])
            if isinstance(node, Map):
                node.location = node.location._replace(operation=f"scalar {ufunc.__name__}")
        if isinstance(result, Tracer):
            _require_no_elision(
                ufunc, node, [trace.array(x) if is_array(x) else None for x in operands]
            )
        elif ufunc is np.multiply and node.dtype.kind == "c" and isinstance(operands[1], Selection):
            _require_no_swap(node)
        return result

    def updated(trace: Trace, x: Traced, other: Traced) -> Traced:
        if not (isinstance(x, Selection) or (is_array(x) and not trace.array(x).is_scalar)):
            return operated(trace, x, other)
        return _into(trace, x, result_of(trace, (x, other), in_place), (x, other))  # type: ignore[arg-type]

    if in_place:
        means(in_place, takes_selections=True)(updated)


# fmt: off
for _name, _ufunc in {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "pow": np.power,
    "floordiv": np.floor_divide, "mod": np.remainder, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
    "neg": np.negative, "pos": np.positive, "invert": np.invert, "abs": np.absolute,
}.items():
    _define_operator(_ufunc, vars(operator)[f"__{_name}__"], vars(operator).get(f"__i{_name}__"))
# fmt: on
MEANINGS[abs] = MEANINGS[operator.abs]


def outer(ufunc: np.ufunc, trace: Trace, a: Traced, b: Traced) -> Traced:
    """`ufunc.outer`."""
    left, right = trace.array(a), trace.array(b)
    return apply(trace, ufunc, with_new_axes(left, range(left.ndim, left.ndim + right.ndim)), right)


@means(np.where)
def where(trace: Trace, condition: Traced, x: Traced, y: Traced, /) -> Tracer:
    kinds = [_kind(trace, x), _kind(trace, y)]
    dtype = np.result_type(*(kind(0) if isinstance(kind, type) else kind for kind in kinds))
    given = [trace.array(condition).node, *(_unconverted(trace, each, dtype) for each in (x, y))]
    nodes = map(functools.partial(cast, trace), given, (np.dtype(bool), dtype, dtype))
    result = _laid_out(selected(trace, *nodes), given)
    return new_array(result) if result.shape else unsupported("`where` of scalars")


@means(np.clip, np.ndarray.clip)
def clip(trace: Trace, a: Traced, low: Traced, high: Traced, /) -> Traced:
    x = trace.array(a)
    if trace.is_none(low) or trace.is_none(high):
        return (
            apply(trace, np.minimum, x, high)
            if trace.is_none(low)
            else apply(trace, np.maximum, x, low)
        )
    if x.dtype.kind in "iub" and not all(
        is_number(each) and _kind(trace, each) is int for each in (low, high)
    ):
        unsupported(
            "a clip of integers by other numbers"
        )  # NumPy drops some bounds by their values.
    return apply(trace, numpy_behaviour.ufunc_named("clip"), x, low, high)


@means(np.ndarray.astype, np.astype)
def astype(trace: Trace, a: Traced, dtype: Traced, /, *, copy: Traced = True) -> Traced:
    x, own = trace.array(a), np.dtype(trace.option(dtype))  # type: ignore[call-overload]
    if not x.shape or (own == x.dtype and own.type is not x.dtype.type):
        unsupported("this use of `astype`")
    if not trace.option(copy) and own == x.dtype:
        return a
    strides = dense_strides(x.shape, own.itemsize, copy_order(x.node.strides))
    return new_array(copied(trace, cast(trace, x.node, own), x.shape, strides))


@means(np.round, np.around, np.ndarray.round)
def round_(trace: Trace, a: Traced) -> Tracer:
    x = trace.array(a)
    if x.dtype.kind != "f" or not x.shape:
        unsupported("`round` of what is no array of floats")
    return new_array(computed(trace, "rint", x.node))


@means(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(trace: Trace, a: Traced) -> Traced:
    return (
        apply(trace, np.conjugate, a) if trace.array(a).dtype.kind == "c" else unsupported("`conj`")
    )
