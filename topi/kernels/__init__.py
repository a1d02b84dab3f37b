"""Compiled loops on the caller's own buffers, for Python and for `@njit` code.

Each runs on the calling thread without the GIL, takes arrays of any strides, and checks shapes
and indices before it writes anything.
"""

from ._into import scatter_add_into, scatter_into, slice_into, sum_into, take_into, unique_into

__all__ = ["scatter_add_into", "scatter_into", "slice_into", "sum_into", "take_into", "unique_into"]
