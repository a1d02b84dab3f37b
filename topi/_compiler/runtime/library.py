"""Calls of NumPy that `topi.numpy` has better algorithms for, such as `unique`.

Its kernels are Numba's, which takes seconds to load and compile. So a call goes to them only once
it has cost about that much, only with arguments for which the result is NumPy's, and only for as
long as it wins its trial.
"""

import functools
import operator
import sys
import types
from collections.abc import Callable
from time import perf_counter

import numpy as np

from ..guards.float_errors import STRICT, watched_errors
from . import budget
from .reviews import Account
from .trials import Trial

# What a call must have cost before Numba is loaded for it. `exact=False` asks for speed.
DUE_SECONDS = {True: 1.0, False: 0.02}

LEAST_SIZE = 1 << 13  # Elements. On fewer, `topi.numpy` would hand the call back.

Function = Callable[..., object]


def _of_integers(first: np.ndarray, *_: object, **__: object) -> bool:
    """Equal integers are the same bits, whichever of them is taken, and their sums are exact."""
    return first.dtype.kind in "biu"


def _always(*_: object, **__: object) -> bool:
    return True


def _unweighted(*args: object, weights: object = None, **_: object) -> bool:
    return weights is None and len(args) < 5


# By name, whether a call's result is sure to be NumPy's.
_EXACT: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(
        "unique sort cumsum".split(),
        lambda *args, dtype=None, **_: _of_integers(*args) and dtype is None and len(args) < 3,
    ),
    **dict.fromkeys("argsort argwhere digitize flatnonzero isin nonzero repeat".split(), _always),
    "bincount": lambda x, weights=None, *_, **__: weights is None,
    "histogram": _unweighted,
    "histogram2d": _unweighted,
    "add.at": _of_integers,
}

# These differ only in the order of a sum.
_INEXACT = (
    "bincount histogram histogram2d add.at convolve correlate percentile quantile median".split()
)

_BY_ID = {id(getattr(np, name)): name for name in (*_EXACT, *_INEXACT) if "." not in name}
_METHODS = "argsort", "cumsum", "nonzero", "repeat"


def is_accelerated(name: str) -> bool:
    return name == "at" or name in _BY_ID.values()


def name_of(callee: object) -> str | None:
    if isinstance(callee, types.BuiltinMethodType):
        if type(callee.__self__) is np.ndarray and callee.__name__ in _METHODS:
            return callee.__name__
        if callee.__self__ is np.add and callee.__name__ == "at":
            return "add.at"
    return _BY_ID.get(id(callee))


def _argsort(
    face: Function, original: Function, a: np.ndarray, *args: object, **kwargs: object
) -> object:
    """NumPy's unstable sort has its own order of ties. Without ties there is only one order."""
    if kwargs.get("stable") or kwargs.get("kind") in ("stable", "mergesort"):
        return face(a, *args, **kwargs)
    if a.ndim == 1 and a.dtype.kind in "iuf":
        ordered = a[order := face(a, *args, **kwargs)]  # type: ignore[call-overload]
        if (ordered[1:] > ordered[:-1]).all():
            return order
    return original(a, *args, **kwargs)


def _accelerated(name: str) -> Function:
    from ... import numpy as face

    function = operator.attrgetter(name)(face)
    return functools.partial(_argsort, function, np.argsort) if name == "argsort" else function


def _forwarded(function: Function, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
    return function(*args, **kwargs)


def _from_line_of(frame: types.FrameType) -> Function:
    """`_forwarded`, in a frame that passes for that one, since a warning names NumPy's caller."""
    code = _forwarded.__code__.replace(
        co_filename=frame.f_code.co_filename, co_firstlineno=frame.f_lineno - 1
    )
    return types.FunctionType(code, frame.f_globals)


class LibraryCall:
    """The state of one call site."""

    def __init__(self, is_exact: bool) -> None:
        self._is_exact, self._spent, self._last_large = is_exact, 0.0, -1.0
        self._trial = Trial()
        self._is_kept: bool | None = None

    def add_to(self, account: Account) -> None:
        # Large arrays make each call so slow that a hook cannot show beside it.
        account.is_deciding |= self._is_kept is not False and self._last_large >= account.since

    def standing_in(self, name: str, callee: Function) -> Function:
        if self._is_kept is False or (self._is_exact and name not in _EXACT):
            return callee
        owner = getattr(callee, "__self__", None)
        return functools.partial(
            self._call, name, callee, (owner,) if type(owner) is np.ndarray else ()
        )

    def _call(
        self,
        name: str,
        callee: Function,
        owner: tuple[object, ...],
        /,
        *args: object,
        **kwargs: object,
    ) -> object:
        every, forward = (*owner, *args), _from_line_of(sys._getframe(1))
        size = max((x.size for x in every[:2] if type(x) is np.ndarray), default=0)
        if size < LEAST_SIZE or type(every[0]) is not np.ndarray or "out" in kwargs:
            return forward(callee, args, kwargs)
        is_same = (name in _INEXACT and not self._is_exact) or _EXACT[name](*every[:5], **kwargs)
        if not is_same or (watched_errors() or 0) & STRICT:
            return forward(callee, args, kwargs)
        self._last_large = perf_counter()
        is_due = self._spent >= DUE_SECONDS[self._is_exact]
        is_new = is_due and (self._is_kept or self._trial.wants_new)
        if is_new and not self._is_kept and self._spent < float("inf"):  # It may compile, untimed.
            self._spent = float("inf")
            with budget.waiting():
                return _accelerated(name)(*every, **kwargs)
        result = _accelerated(name)(*every, **kwargs) if is_new else forward(callee, args, kwargs)
        self._spent += (seconds := perf_counter() - self._last_large)
        if is_due and self._is_kept is None:
            self._trial.record(bool(is_new), seconds, 50 * size)
            self._is_kept = self._trial.verdict()
        return result
