"""The broadcast operators as `@vectorize` kernels over flat arrays of one dtype."""

import functools
from collections.abc import Callable
from typing import Any

import numba

from .._lang.elements import value_type
from .._lang.scalars import combiner
from .._runtime.compile_lock import compiling
from .._runtime.compiler import named


@functools.cache
def vectorized(name: str, element: str) -> Callable[..., Any]:
    """Compile combiner `name` as a ufunc with a single loop."""
    combine, kind = combiner(name), value_type(element)

    def apply(a: Any, b: Any) -> Any:
        return combine(a, b)

    with compiling():
        return numba.vectorize([kind(kind, kind)])(named(apply, name, element))
