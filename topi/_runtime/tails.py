"""A map that a convolution runs in place on each piece of its result, while that is in cache.

The graph compiler offers it around the call. A call that takes it says so by asking for it.
"""

import contextvars
from collections.abc import Callable

import numpy as np

# From the result to a kernel's address, a count, and that many words. The last two are its range.
offered = contextvars.ContextVar[Callable[[np.ndarray], np.ndarray] | None](
    "topi_tail", default=None
)

NONE = np.zeros(1, np.int64)


def taken(result: np.ndarray) -> np.ndarray:
    tail = offered.get()
    return tail(result) if tail else NONE
