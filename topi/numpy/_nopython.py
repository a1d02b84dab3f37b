"""`topi.numpy` inside a user's `@njit` function.

A call that Numba can compile for NumPy's own function compiles just so. Any other is offered to
topi. Nothing is registered against NumPy's functions.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import lower_getattr_generic
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox

from .._nopython.arguments import array_type, as_coordinates, is_none, literal
from .._nopython.entry import implements
from .._nopython.indexed import by_unbatched_coordinates, in_place, index_element
from .._nopython.reductions import reduction
from .._nopython.serial.arrays import (
    Array,
    normal_axis,
    require_array,
    require_writable,
    tuple_maker,
)
from .._nopython.serial.indexed import along_axis, by_slices
from .._nopython.unique import all_outputs
from .._runtime.compiler import helper, named
from . import _indexing, _reductions, _ufuncs, _unique

# By public name: a stand-in that carries topi's overload, since the face itself has `FaceType`.
_additions: dict[str, Any] = {}

_MISMATCHES = (TypingError, TypeError, ValueError, AssertionError, NotImplementedError)


def _lowerable_signature(context: Any, function: Any, args: Any, kws: Any) -> Any:
    """Numba 0.61 types calls of `sum` that it cannot compile, such as any with `keepdims`."""
    signature = context.resolve_function_type(function, args, kws)
    if signature is None:
        raise TypingError("no implementation matches")
    if kws and signature.pysig:
        signature.pysig.bind(*args, **dict(kws))
    cpu_target.target_context.get_function(function, signature)
    return signature


class FaceType(types.Callable, types.Opaque):
    def __init__(self, function: str) -> None:
        self.function = function
        self._keys: dict[Any, Any] = {}
        super().__init__(f"topi.numpy.{function}")

    @property
    def key(self) -> str:
        return self.function

    def __reduce__(self) -> Any:
        return FaceType, (self.function,)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        failure = None
        for candidate in (getattr(np, self.function, None), _additions.get(self.function)):
            if candidate is not None:
                try:
                    kind = context.resolve_value_type(candidate)
                    signature = _lowerable_signature(context, kind, args, kws)
                except _MISMATCHES as error:
                    failure = error
                    continue
                self._keys[signature.args] = kind.get_impl_key(signature)
                return signature
        raise TypingError(f"{self.name} cannot be compiled for these arguments: {failure}")

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return self._keys[signature.args]


register_model(FaceType)(models.OpaqueModel)
unbox(FaceType)(lambda kind, value, c: NativeValue(c.context.get_dummy_value()))
lower_getattr_generic(FaceType)(lambda context, *_: context.get_dummy_value())


@infer_getattr
class _UfuncAttributes(AttributeTemplate):
    key = FaceType

    def resolve_at(self, kind: FaceType) -> Any:
        return FaceType(f"{kind.function}.at") if f"{kind.function}.at" in _additions else None


def _adds(name: str) -> Any:
    def stand_in() -> None: ...

    stand_in.__name__ = stand_in.__qualname__ = f"numpy_{name}".replace(".", "_")
    _additions[name] = stand_in
    return implements(stand_in)


def _require_no_out(out: Any) -> None:
    if not is_none(out):
        raise TypingError("in compiled code, reductions take no out")


def _add_accumulation(name: str) -> None:
    @_adds(name)
    def specialise(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        _require_no_out(out)
        run = reduction(name, a, axis, keepdims, dtype, scalars=True)
        return lambda a, axis=None, dtype=None, out=None, keepdims=False: run(a, axis)


def _add_selection(name: str) -> None:
    @_adds(name)
    def specialise(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        _require_no_out(out)
        run = reduction(
            {"amin": "min", "amax": "max"}.get(name, name), a, axis, keepdims, scalars=True
        )
        return lambda a, axis=None, out=None, keepdims=False: run(a, axis)


def _add_at(name: str, combiner: str) -> None:
    @_adds(f"{name}.at")
    def specialise(a: Any, indices: Any, b: Any) -> Any:
        if require_array(a, "a", "biufc").kind == "b" and combiner == "sub":
            raise TypingError("booleans cannot be subtracted")
        require_writable(a, "a")
        stacks = isinstance(indices, types.BaseTuple)
        rule, index = (
            (by_unbatched_coordinates, "int64") if stacks else (by_slices, index_element(indices))
        )
        apply = in_place(rule, a, index, b, combiner, "raise", promotes=True)
        return lambda a, indices, b: apply(
            a, None, as_coordinates(indices) if stacks else indices, b, 0
        )


@_adds("put_along_axis")
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> Any:
    require_array(arr, "arr", "biufcmM")
    require_writable(arr, "arr")
    if is_none(axis) or array_type(indices, "indices").ndim != arr.ndim:
        raise TypingError("in compiled code, axis is an integer and indices has arr's rank")
    given = array_type(values, "values").copy(dtype=arr.dtype)
    apply = in_place(along_axis, arr, index_element(indices), given, "update", "raise")
    as_shape = tuple_maker(arr.ndim)

    def run(arr: Array, indices: Any, values: Any, axis: int) -> None:
        own, shape, along = np.asarray(indices), np.array(arr.shape), normal_axis(axis, arr.ndim)
        shape[along] = own.shape[along]
        spread = np.broadcast_to(own, as_shape(shape))
        apply(arr, None, spread, np.asarray(values).astype(arr.dtype), along)

    return run


def _choose_outputs(find: Any, *wanted: bool) -> Any:
    with_firsts, with_inverse, with_counts = wanted
    alone = not any(wanted)

    def outputs(ar: Array) -> Any:
        values, firsts, inverse, counts = find(ar, True)
        if alone:
            return values
        first = (values, firsts) if with_firsts else (values,)
        second = (*first, inverse) if with_inverse else first
        return (*second, counts) if with_counts else second

    return helper(named(outputs, find.__name__, wanted))


@_adds("unique")
def _unique_outputs(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
) -> Any:
    flags = {
        "return_index": return_index,
        "return_inverse": return_inverse,
        "return_counts": return_counts,
    }
    run = _choose_outputs(all_outputs(ar, axis), *(bool(literal(v, k)) for k, v in flags.items()))
    return lambda ar, return_index=False, return_inverse=False, return_counts=False, axis=None: run(
        ar
    )


for _name in ("sum", "prod", "mean"):
    _add_accumulation(_name)
for _name in ("min", "max", "amin", "amax", "all", "any", "argmin", "argmax"):
    _add_selection(_name)

for _module in (_indexing, _reductions, _ufuncs, _unique):
    for _name, _function in vars(_module).items():
        if _name in np.__all__ and (callable(_function) and _function is not getattr(np, _name)):
            _function._numba_type_ = FaceType(_name)
            if type(_function) is _ufuncs.Ufunc:
                _add_at(_name, _function.combiner)
                _function.at._numba_type_ = FaceType(f"{_name}.at")
