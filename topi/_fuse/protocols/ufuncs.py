"""Python's operators, NumPy's ufuncs, and topi's elementwise operators."""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..._compiler.frontend.functions.operators import UFUNCS
from ..._compiler.frontend.functions.ufuncs import OWN_POWERS
from ..._compiler.guards.objects import NUMBER_TYPES
from ..._ops.map.functions import ElementFunction
from ..errors import refuse
from ..proxy import Proxy, elementwise, lifted, number_form, quick_operators, recorded
from ..steps import Classed
from ..tape import Tape
from .functions import called
from .writes import assign_result, assign_where, delivered, methods

_REDUCERS = {np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min}


def _exponent_form(number: object) -> Hashable:
    """Some exponents change the dtype, and a negative one is an error for integers."""
    if number in OWN_POWERS or (isinstance(number, np.integer) and number < 0):
        return Classed(type(number), number)
    return number_form(number)


def _applied(tape: Tape, function: Hashable, *operands: object) -> Proxy:
    if function in (np.power, operator.pow):
        return elementwise(tape, function, *operands, form_of=_exponent_form)
    if function is np.divmod:
        parts = (elementwise(tape, each, *operands) for each in (np.floor_divide, np.remainder))
        return tuple(parts)  # type: ignore[return-value]
    return elementwise(tape, function, *operands)


def _augmented(forward: Callable[[Proxy, object], Proxy]) -> Callable[[Proxy, object], Proxy]:
    def update(x: Proxy, other: object) -> Proxy:
        return forward(x, other) if x._outline.is_scalar else assign_result(x, forward(x, other))

    return update


def _define_operator(name: str, ufunc: np.ufunc) -> None:
    function = vars(operator)[f"__{name}__"]
    if ufunc.nin == 1:
        methods(**{f"__{name}__": lambda x: elementwise(x._tape, function, x)})
        return
    forward, reflected = quick_operators(function)
    if ufunc is np.power:
        forward = lambda x, exponent: _applied(x._tape, function, x, exponent)  # noqa: E731
    methods(**{f"__{name}__": forward})
    if hasattr(operator, f"__i{name}__"):
        methods(**{f"__r{name}__": reflected, f"__i{name}__": _augmented(forward)})


for _name, _ufunc in UFUNCS.items():
    _define_operator(_name, _ufunc)


def _converted(
    tape: Tape, ufunc: np.ufunc, inputs: Sequence[object], options: dict[str, object]
) -> list[object]:
    """To the dtypes of the loop that NumPy picks. It also checks the casts."""
    given = [x if type(x) in NUMBER_TYPES else lifted(tape, x) for x in inputs]
    kinds = [
        type(x) if type(x) in (int, float, complex) else np.result_type(getattr(x, "dtype", bool))
        for x in given
    ]
    loop = options.get("signature") or (*[None] * ufunc.nin, *[options.get("dtype")] * ufunc.nout)
    dtypes = ufunc.resolve_dtypes(
        (*kinds, *[None] * ufunc.nout),
        signature=loop,  # type: ignore[arg-type]
        casting=options.get("casting", "same_kind"),  # type: ignore[arg-type]
    )
    return [
        x.astype(own, copy=False) if type(x) is Proxy else np.asarray(x, own)[()]
        for x, own in zip(given, dtypes, strict=False)
    ]


def _with_options(
    tape: Tape,
    ufunc: np.ufunc,
    inputs: Sequence[object],
    out: Sequence[object] | None = None,
    where: object = True,
    order: str = "K",
    **options: object,
) -> Proxy | tuple[Proxy, ...]:
    if options.keys() - {"subok"}:
        inputs = _converted(tape, ufunc, inputs, options)
    found, casting = _applied(tape, ufunc, *inputs), str(options.get("casting", "same_kind"))
    results = list(found) if type(found) is tuple else [found]
    for k, target in enumerate(out or [None] * ufunc.nout):
        if target is None:
            results[k] = results[k] if order == "K" else results[k].copy(order)
        elif where is True:
            results[k] = assign_result(target, results[k], casting)
        else:
            np.copyto(np.empty(0, target.dtype), np.empty(0, results[k].dtype), casting)  # type: ignore[attr-defined, arg-type]
            results[k] = assign_where(target, where, results[k])
    return tuple(results) if ufunc.nout > 1 else results[0]


@functools.cache
def _method_of(ufunc: np.ufunc, method: str) -> Callable[..., object]:
    """One object, so that steps with it are equal."""
    own = functools.partial(getattr(ufunc, method))
    vars(own)["name"] = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
    return own


def _array_ufunc(
    x: Proxy, ufunc: np.ufunc, method: str, *inputs: object, **options: object
) -> object:
    tape = x._tape
    if method == "__call__" and not ufunc.signature:
        if options:
            return _with_options(tape, ufunc, inputs, **options)  # type: ignore[arg-type]
        return _applied(tape, ufunc, *inputs)
    if method == "outer":
        a, b = (recorded(tape, np.asarray, (lifted(tape, each),)) for each in inputs)
        return ufunc(a[(..., *[None] * b.ndim)], b, **options)  # type: ignore[index, call-overload]
    if method == "at":
        refuse(f"`{ufunc.__name__}.at`", "Use `topi.scatter_add` or `topi.index_put`")
    if "out" in options:
        (options["out"],) = options["out"]  # type: ignore[misc]
    if method == "reduce" and ufunc in _REDUCERS and np.ndim(inputs[0]):  # type: ignore[arg-type]
        return _REDUCERS[ufunc](*inputs, **{"axis": 0, **options})  # type: ignore[operator]
    return called(tape, _method_of(ufunc, method), inputs, options)


def _by_operator(
    x: Proxy, function: ElementFunction, *operands: object, out: object = None
) -> Proxy:
    return delivered(
        elementwise(
            x._tape,
            function,
            *operands,
            form_of=_exponent_form if function.name == "power" else number_form,
        ),
        out,
    )


methods(
    __array_ufunc__=_array_ufunc,
    __divmod__=lambda x, other: np.divmod(x, other),
    __rdivmod__=lambda x, other: np.divmod(other, x),
    __matmul__=lambda x, other: np.matmul(x, other),
    __rmatmul__=lambda x, other: np.matmul(other, x),
    __imatmul__=_augmented(np.matmul),  # type: ignore[arg-type]
    recorded=_by_operator,
)
