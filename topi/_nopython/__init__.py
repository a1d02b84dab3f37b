"""topi's operators inside a user's `@njit` function. Importing this registers them with Numba."""

from . import indexed, reductions, slices, unique  # noqa: F401
