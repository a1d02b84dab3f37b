"""The broadcast operators as `@vectorize` kernels over flat arrays of one dtype."""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from .._runtime.compiler import Kernel
from ._elements import value_type
from ._scalars import combiner


def _scalar_operator(name: str, element: str) -> Any:
    combine = combiner(name)

    def apply(a: Any, b: Any) -> Any:
        return combine(a, b)

    return apply, (value_type(element),) * 2


@functools.cache
def vectorized(name: str, element: str) -> Callable[..., Any]:
    """Compile combiner `name` as a ufunc with a single loop."""
    scalar = Kernel(_scalar_operator, (name, element)).named_loop("ufunc")
    kind = value_type(element)
    with global_compiler_lock:
        return numba.vectorize([kind(kind, kind)])(scalar)
