"""The decorator.

Where it can, it returns a real function whose code is instrumented, so that a call costs nothing
extra, and costs what it did once that code is swapped back. Pickle finds a function by its name, so
a function that still holds its own name gets a small callable object instead.
"""

from __future__ import annotations

import functools
import types
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec, Protocol, TypeVar, overload

from ..._runtime.wrapper import Wrapper, named_like
from ..frontend.ownership import original_of

if TYPE_CHECKING:
    from .functions import CallSite, Profile

# A function, its code at the time, and its copy with a profile's code. Making the copy would show
# in a brief call, so it is kept. That call unpacks this, which is quickest from a plain tuple.
_Copy = tuple[types.FunctionType, types.CodeType, types.FunctionType, "Profile"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result", covariant=True)


class Jitted(Protocol[Parameters, Result]):
    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result: ...

    def report(self, *, full: bool = False) -> str: ...


def _root_site(is_exact: bool) -> CallSite:
    from .functions import CallSite  # Only now, so that importing topi stays quick.

    return CallSite(is_exact, {})


class _Report:
    """A jitted function's `report`, which is also how one is recognised."""

    def __init__(self, plain: Callable[..., object], is_exact: bool) -> None:
        self.plain, self.is_exact, self.site = plain, is_exact, _root_site(is_exact)
        self.jitted: Callable[[], object] = lambda: None

    def __call__(self, *, full: bool = False) -> str:
        """Where the time has gone, by file and line: what was compiled, or why not.

        Parameters
        ----------
        full : bool
            If true, every place is listed. Otherwise only those that matter most are.
        """
        from .report import report_of

        profiles, name = (
            self.site.profiles,
            getattr(self.plain, "__qualname__", type(self.plain).__name__),
        )
        return report_of(name, profiles, [x.timeline for x in profiles if x.timeline], full)

    def __reduce__(self) -> tuple[object, ...]:
        return _instrument, (self.jitted(), self.plain, self.is_exact)


def _instrument(jitted: types.FunctionType, plain: types.FunctionType, is_exact: bool) -> _Report:
    """This also runs when a function arrives by value in another process, without its hooks."""
    report = _Report(plain, is_exact)
    report.jitted, jitted.__code__ = weakref.ref(jitted), plain.__code__
    report.site.twin_of(plain, True)
    for profile in report.site.profiles:
        profile.users[jitted], jitted.__code__ = None, profile.code
    return report


class JittedCallable(Wrapper):
    def __init__(self, plain: Callable[..., object], is_exact: bool) -> None:
        super().__init__(plain, is_exact)
        self.report = _Report(plain, is_exact)
        self._last_copy: _Copy | None = None

    @property
    def __call__(self) -> object:  # type: ignore[override]
        """Python calls what this gives, so no frame of topi's lies under the function's."""
        if known := self._last_copy:
            function, code, twin, profile = known
            if (
                function.__code__ is code
                and twin.__code__ is profile.code
                and function.__defaults__ is twin.__defaults__
                and function.__kwdefaults__ is twin.__kwdefaults__
            ):
                return twin
        plain, site = self._function, self.report.site
        made = site.twin_of(plain, True)
        if type(plain) is types.FunctionType and type(made) is types.FunctionType:
            callee = site.callees.get(id(plain.__code__))
            if callee and callee.profile:
                self._last_copy = plain, callee.code, made, callee.profile
        return made

    def __get__(self, instance: object, owner: type | None = None) -> object:
        is_function = isinstance(self._function, types.FunctionType)  # Nothing else binds.
        return super().__get__(instance if is_function else None)

    def __getattr__(self, name: str) -> object:
        return getattr(vars(self).get("_function"), name)


def _jitted(function: Callable[..., object], is_exact: bool) -> object:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_jitted(function.__func__, is_exact))  # type: ignore[arg-type]
    if not callable(function):
        raise TypeError(f"jit takes a function, not {function!r}")
    if isinstance(function, type):
        return function
    if (plain := original_of(function)) is not None:
        return function if function.report.is_exact == is_exact else _jitted(plain, is_exact)  # type: ignore[attr-defined]
    if not isinstance(function, types.FunctionType) or named_like(function) is function:
        return JittedCallable(function, is_exact)
    jitted = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    functools.update_wrapper(jitted, function).__kwdefaults__ = function.__kwdefaults__  # type: ignore[attr-defined]
    vars(jitted)["report"] = _instrument(jitted, function, is_exact)
    return jitted


@overload
def jit(
    function: Callable[Parameters, Result], *, exact: bool = True
) -> Jitted[Parameters, Result]: ...
@overload
def jit(
    *, exact: bool = True
) -> Callable[[Callable[Parameters, Result]], Jitted[Parameters, Result]]: ...
def jit(function: Callable[..., object] | None = None, *, exact: bool = True) -> object:
    """Speed up a function's NumPy code, and that of the helpers it calls, with the same results.

    Parameters
    ----------
    function : callable
        Any function or method. It needs no change.
    exact : bool
        If true, every result has the bits that the plain function gives. If false, topi may also
        use its own maths and its own order of summation, which are within a few ulp.

    Returns
    -------
    callable
        It is called as `function` is. Its ``report()`` says where the time went, and why.

    Raises
    ------
    TypeError
        If `function` is not callable.

    Examples
    --------
    >>> @topi.jit
    ... def energy(m, v):
    ...     return (0.5 * m * v**2).sum()
    >>> float(energy(np.ones(4), np.arange(4.0)))
    7.0
    """
    if function is None:
        return functools.partial(_jitted, is_exact=bool(exact))
    return _jitted(function, bool(exact))
