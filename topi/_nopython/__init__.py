"""topi's operators inside a user's `@njit` function. Importing this registers them with Numba."""

from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from . import broadcast, by_trial, indexed, reductions, slices, unique  # noqa: F401

# This may be imported while Numba types a function, after it has looked for new registrations.
if global_compiler_lock.is_locked():
    cpu_target.typing_context.refresh()
