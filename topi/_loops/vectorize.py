"""An expression of two arrays as a `@vectorize` ufunc."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.typing import Context as TypingContext
from numba.extending import intrinsic

from .._lang.hints import Intrinsic
from .._lang.maths.expression import MapExpression
from .._lang.maths.numba_types import value_type
from .._runtime.compile_lock import compiling
from .._runtime.compiler import named


@functools.cache
def vectorized(expression: MapExpression) -> Callable[..., Any]:
    signature = value_type(*expression.elements)(*map(value_type, expression.arrays))

    @intrinsic
    def evaluate(typing: TypingContext, a: types.Type, b: types.Type) -> Intrinsic:
        return signature, lambda _, builder, __, v: expression.emit(builder, v.__getitem__)[0]

    def apply(a: Any, b: Any) -> Any:
        return evaluate(a, b)

    with compiling():
        return numba.vectorize([signature])(named(apply, expression))
