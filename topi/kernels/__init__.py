"""Calls of topi's loops on the caller's own buffers, for Python and for `@njit` code.

Each runs on the calling thread without the GIL, takes arrays of any strides, and checks shapes
and indices before it writes anything.

This folder is only their public face. The loops themselves, and those of every operator, are in
`topi/_loops`, a file for each algorithm. `docs/architecture.md` follows a call there.
"""

from ._into import scatter_add_into, scatter_into, slice_into, sum_into, take_into, unique_into

__all__ = ["scatter_add_into", "scatter_into", "slice_into", "sum_into", "take_into", "unique_into"]
