"""What happens when a Numba newer than topi has moved something that topi leans on."""

import contextlib
import warnings
from collections.abc import Iterator

import numba

TESTED = "0.61 to 0.68"

# How the loss of a module, a name or a parameter shows.
MOVED = (ImportError, AttributeError, TypeError)


def complaint(feature: str, error: BaseException) -> str:
    return (
        f"{feature} does not work with Numba {numba.__version__} ({error!r}). "
        f"This topi is tested with Numba {TESTED}; install one of those, or a newer topi"
    )


@contextlib.contextmanager
def needed_for(feature: str) -> Iterator[None]:
    try:
        yield
    except MOVED as error:
        raise RuntimeError(complaint(feature, error)) from error


@contextlib.contextmanager
def optional(feature: str) -> Iterator[None]:
    """Warn, and go on after the block."""
    try:
        yield
    except MOVED as error:
        warnings.warn(complaint(feature, error), RuntimeWarning, stacklevel=1)
