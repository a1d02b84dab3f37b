"""What NumPy's error state and Python's warning filters ask of a floating-point error.

Loops only note that one has happened. That is enough while it leads to a warning, which can come
after the region. If it would raise, or call the user, it has to come between the right statements.
"""

import functools
import re
import sys
import warnings
from collections.abc import Callable

import numpy as np

# NumPy's own flags, then whether a noted error must stop the region before it writes.
DIVIDE, OVERFLOW, UNDERFLOW, INVALID, STRICT = 1, 2, 4, 8, 16
_FLAGS = {"divide": DIVIDE, "over": OVERFLOW, "under": UNDERFLOW, "invalid": INVALID}

USUAL_BUFFER_SIZE = 8192  # NumPy's order of summation can depend on it.

# NumPy's state by a private name, which is quick to read. Without that, each state looks new.
_state = getattr(sys.modules.get("numpy._core.umath"), "_extobj_contextvar", None)
_current_state = getattr(_state, "get", object)

_Filter = tuple[str, re.Pattern[str] | None, type, object, int]  # As `filterwarnings` has them.

# From Python 3.14, filters may belong to a context.
_current_filters: Callable[[], list[_Filter]] = getattr(
    warnings, "_get_filters", functools.partial(vars(warnings).__getitem__, "filters")
)


# A state, the filters, and what they ask for. Every run reads it, so it is a plain tuple.
_last: tuple[object, list[_Filter], int | None] = None, [], None


@functools.lru_cache(maxsize=64)
def _matches_one_of_numpys(pattern: re.Pattern[str] | str) -> bool:
    names = [each.__name__ for each in vars(np).values() if type(each) is np.ufunc]
    places = "cast", "reduce", "clip", *names, *(f"scalar {name}" for name in names)
    kinds = "divide by zero", "overflow", "invalid value"
    return any(re.match(pattern, f"{kind} encountered in {at}") for kind in kinds for at in places)


def _may_raise(filters: list[_Filter]) -> bool:
    for action, message, category, module, line in filters:
        if issubclass(RuntimeWarning, category):
            if action == "error" and (not message or _matches_one_of_numpys(message)):
                return True
            if not (message or module or line):  # It takes every such warning.
                return False
    return warnings.defaultaction == "error"  # type: ignore[attr-defined]


def _look() -> int | None:
    actions = dict(np.geterr())
    if actions["under"] != "ignore" or np.getbufsize() != USUAL_BUFFER_SIZE:
        return None
    flags = sum(flag for name, flag in _FLAGS.items() if actions[name] != "ignore")
    only_warns = {"ignore", "warn"}.issuperset(actions.values())
    return flags | STRICT * bool(flags and (not only_warns or _may_raise(_current_filters())))


def watched_errors() -> int | None:
    """The flags that the user wants to hear of, perhaps with `STRICT`. None if no plan may run."""
    global _last
    state, filters, watched = _last
    if _current_state() is not state or _current_filters() != filters:
        _last = _current_state(), list(_current_filters()), (watched := _look())
    return watched


_raising = np.errstate(all="raise", under="ignore")(_current_state)()


def raise_errors() -> object:
    """Until `restore_errors` of the result. A guard function must raise where NumPy would warn."""
    if _state is not None:
        return _state.set(_raising)
    return np.seterr(all="raise", under="ignore")


def restore_errors(token: object) -> None:
    if _state is not None:
        _state.reset(token)
    else:
        np.seterr(**token)  # type: ignore[arg-type]
