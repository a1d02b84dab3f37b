"""topi's operators inside a user's `@njit` function. Importing this registers them with Numba."""

from . import broadcast, indexed, reductions, slices, unique  # noqa: F401
