"""What happens when a Numba newer than topi has moved something that topi leans on."""

import contextlib
import inspect
import re
import warnings
from collections.abc import Iterator

import numba

TESTED = "0.61 to 0.68"

_PACKAGES = ("numba", "llvmlite")
_BAD_CALL = re.compile(r"\(\) (got an unexpected|got multiple|missing \d|takes .* positional)")


def _is_a_move(error: Exception) -> bool:
    """Whether a module, a name or a parameter is gone. Other errors are not Numba's doing."""
    if isinstance(error, AttributeError):
        owner = error.obj
        kinds = inspect.getmro(owner if inspect.isclass(owner) else type(owner))
        homes = [owner.__name__] if inspect.ismodule(owner) else [k.__module__ for k in kinds]
        return any(home.startswith(_PACKAGES) for home in homes)
    if isinstance(error, ImportError):
        return (error.name or "").startswith(_PACKAGES)
    return isinstance(error, TypeError) and bool(_BAD_CALL.search(str(error)))


def complaint(feature: str, error: BaseException) -> str:
    return (
        f"{feature} does not work with Numba {numba.__version__} ({error!r}). "
        f"This topi is tested with Numba {TESTED}; install one of those, or a newer topi"
    )


@contextlib.contextmanager
def needed_for(feature: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not _is_a_move(error):
            raise
        raise RuntimeError(complaint(feature, error)) from error


@contextlib.contextmanager
def optional(feature: str) -> Iterator[None]:
    """Warn, and go on after the block."""
    try:
        yield
    except Exception as error:
        if not _is_a_move(error):
            raise
        warnings.warn(complaint(feature, error), RuntimeWarning, stacklevel=1)
