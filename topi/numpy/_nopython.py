"""`topi.numpy` inside a user's `@njit` function.

A call that Numba can compile for NumPy's own function compiles just so. Any other is offered to
topi. Nothing is registered against NumPy's functions.
"""

import sys
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import lower_getattr_generic
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox

from .._nopython import faces
from .._nopython.sites import binds
from .._runtime.compiler import Function
from ._ufuncs import Ufunc

# By public name: the handle that has topi's binder, since the face itself has `FaceType`.
_additions: dict[str, Any] = {}

_MISMATCHES = (TypingError, TypeError, ValueError, AssertionError, NotImplementedError)


def _lowerable_signature(context: Any, function: Any, args: Any, kws: Any) -> Signature:
    """Numba 0.61 types calls of `sum` that it cannot compile, such as any with `keepdims`."""
    signature = context.resolve_function_type(function, args, kws)
    if signature is None:
        raise TypingError("no implementation matches")
    if kws and signature.pysig:
        signature.pysig.bind(*args, **dict(kws))
    cpu_target.target_context.get_function(function, signature)
    return signature


def _identity(signature: Signature) -> tuple[tuple[types.Type, ...], tuple[str, ...]]:
    return signature.args, signature.pysig and tuple(signature.pysig.parameters)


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

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Signature:
        failure = None
        for candidate in (getattr(np, self.function, None), _additions.get(self.function)):
            if candidate is not None:
                try:
                    kind = context.resolve_value_type(candidate)
                    signature = _lowerable_signature(context, kind, args, kws)
                except _MISMATCHES as error:
                    failure = error
                    continue
                self._keys[_identity(signature)] = kind.get_impl_key(signature)
                return signature
        raise TypingError(f"{self.name} cannot be compiled for these arguments: {failure}")

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Signature) -> Function:
        return self._keys[_identity(signature)]


register_model(FaceType)(models.OpaqueModel)
unbox(FaceType)(lambda kind, value, c: NativeValue(c.context.get_dummy_value()))
lower_getattr_generic(FaceType)(lambda context, *_: context.get_dummy_value())


@infer_getattr
class _UfuncAttributes(AttributeTemplate):
    key = FaceType

    def resolve_at(self, kind: FaceType) -> Any:
        return FaceType(f"{kind.function}.at") if f"{kind.function}.at" in _additions else None


def _adds(name: str, function: Any, handle: Any, binder: Any) -> None:
    _additions[name] = handle
    binds(function, handle, f"topi.numpy.{name}")(binder)


for _name, _function in list(vars(sys.modules[__package__]).items()):
    if type(_function) is Ufunc:
        _function._numba_type_ = FaceType(_name)
        _function.at._numba_type_ = FaceType(f"{_name}.at")
        _adds(f"{_name}.at", _function.at, *faces.at(_function.at, _function.combiner))
    elif hasattr(_function, "_plan"):
        _function._numba_type_ = FaceType(_name)
        if _name in faces.ADDITIONS:
            _adds(_name, _function, *faces.ADDITIONS[_name](_function))
