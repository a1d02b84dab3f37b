"""The broadcast operators as `@vectorize` kernels over flat arrays of one dtype."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from .._runtime.compiler import named
from ._elements import value_type
from ._scalars import combiner


@functools.cache
def vectorized(name: str, element: str) -> Callable[..., Any]:
    """Compile combiner `name` as a ufunc with a single loop."""
    combine, kind = combiner(name), value_type(element)

    def apply(a: Any, b: Any) -> Any:
        return combine(a, b)

    with global_compiler_lock:
        return numba.vectorize([kind(kind, kind)])(named(apply, name, element))
