"""Python's objects, as a kernel reads them through their addresses."""

from typing import Any

from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from ..maths.elements import I64


class _Borrowed(types.Type):
    """A tuple that the caller keeps alive. A kernel has only its address."""

    bitwidth = 64


python_tuple = _Borrowed("python_tuple")
register_model(_Borrowed)(models.IntegerModel)
unbox(_Borrowed)(lambda _, value, c: NativeValue(c.builder.ptrtoint(value, I64)))


@intrinsic
def id_of(typing: Any, values: Any) -> Any:
    return types.intp(python_tuple), lambda _, __, ___, arguments: arguments[0]


@intrinsic
def word_at(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], I64.as_pointer()))

    return types.intp(types.intp), emit
