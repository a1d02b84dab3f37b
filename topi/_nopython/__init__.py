"""topi's operators inside a user's `@njit` function. Importing this registers them with Numba."""

from . import broadcast, by_trial, indexed, reductions, slices, unique  # noqa: F401
