"""What becomes of another library's labels at each step, and which steps they rule out."""

import operator

import numpy as np

from .._ops.map.functions import WHERE, ElementFunction
from .aggregations import Aggregate
from .errors import refuse
from .labels import ArrayLabels, aligned
from .steps import Constant, Outline, Step, arguments_of, leaves

_ARRAY = np.ndarray
_KEEPING = {np.copy, _ARRAY.copy, _ARRAY.astype, np.real, np.imag, np.round, np.nan_to_num}
_PERMUTING = {np.transpose, _ARRAY.transpose, np.swapaxes, _ARRAY.swapaxes, np.moveaxis}
_RESHAPING = {np.reshape, np.ravel, np.squeeze, _ARRAY.reshape, _ARRAY.ravel, _ARRAY.squeeze}


def _outlines(step: Step) -> list[Outline]:
    return [form for form in leaves(step[1:]) if type(form) is Outline]


def require_callable(step: Step, name: str) -> None:
    """For a function that Python runs between passes. topi's operators read any array plainly."""
    for labels in (each.labels for each in _outlines(step) if each.labels):
        if labels.library != "torch" and not hasattr(step[0], "_plan"):
            labels.refuse(f"`{name}`")


def _require_no_matrix_algebra(step: Step, outlines: list[Outline]) -> None:
    is_product = step[0] is operator.mul and sum(bool(each.shape) for each in outlines) == 2
    has_matrix = any(each.labels and each.labels.library == "matrix" for each in outlines)
    if has_matrix and (is_product or step[0] is operator.pow):
        advice = "Pass `numpy.asarray` of it, and use `@` for a product"
        refuse(f"`{'*' if is_product else '**'}` of a matrix", advice)


def labels_after(step: Step, result: Outline) -> ArrayLabels | None:
    function, outlines = step[0], _outlines(step)
    if not any(each.labels for each in outlines):
        return None
    x, labels = outlines[0], outlines[0].labels
    args, kwargs = arguments_of(step, lambda form: form.value if type(form) is Constant else form)
    if function is operator.getitem:
        items = args[1] if type(args[1]) is tuple else (args[1],)
        if len(outlines) == 1 and labels:
            return labels.indexed(items if ... in items else (*items, ...), x.shape)
        return (
            labels.refuse("A subscript by an array")
            if labels and labels.library != "torch"
            else None
        )
    is_operator = getattr(function, "__module__", "") == "_operator"
    if is_operator or isinstance(function, np.ufunc | ElementFunction):
        if getattr(function, "signature", None):
            return require_callable(step, function.__name__)  # type: ignore[attr-defined, func-returns-value]
        _require_no_matrix_algebra(step, outlines)
        return None if function is WHERE else aligned([each.labels for each in outlines])
    if labels and isinstance(function, Aggregate):
        return labels.reduced(function.axes, len(x.shape), function.keepdims)
    if labels and function in _PERMUTING:
        marked = np.ndarray((0,) * len(x.shape), bool, b"\0", 0, tuple(range(len(x.shape))))
        return labels.transposed(function(marked, *args[1:], **kwargs).strides)  # type: ignore[operator]
    if labels and function is np.flip:  # As if along every axis, which can only refuse more.
        return labels.indexed((*[slice(None, None, -1)] * len(x.shape), ...), x.shape)
    if labels and labels.library == "matrix" and function in _RESHAPING:
        labels.refuse(f"`{function.__name__}`")
    return labels if function in _KEEPING else None
