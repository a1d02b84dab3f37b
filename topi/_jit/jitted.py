"""`jit`, and the report of what it did."""

import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .syntax.source import Followed
from .visits import Rewritten, Visit, rewritten_for


class Jitted(Followed):
    """A function under `topi.jit`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._met: dict[Rewritten, None] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_function"), name)

    @property
    def __call__(self) -> Any:  # type: ignore[override]
        """Python calls what this gives, so no frame of topi's lies under the function's."""
        function: Any = self._function
        if type(function) is not types.FunctionType:
            return Visit(None, {}, None, self._met).follow(function, is_chosen=True)
        if (own := rewritten_for(function)) not in self._met:
            self._met[own] = None
            if not own.has_source:
                warnings.warn(f"{own.place} runs as written: {own.reason}", RuntimeWarning, 2)
        if own.code is None or type(function.__globals__) is not dict:
            return function
        return Visit(own, function.__globals__, None, self._met).bound(function)

    def report(self) -> str:
        """Each stretch of array code that has run, by file and line: what was fused, or why not."""
        lines = [line for own in list(self._met) for line in _lines(own)]
        return "\n".join(lines) or f"{self.__qualname__} has not run"


def _lines(own: Rewritten) -> Iterator[str]:
    yield own.place + f": as written, since {own.reason}" * bool(own.reason)
    verdicts: dict[int, tuple[int, int, str]] = {}
    for site in own.sites:
        (count, text), window = site.verdict, site.window
        nodes = [each.node for each in window.statements[: count or window.lead]]
        first, last = min(n.lineno for n in nodes), max(n.end_lineno for n in nodes)
        rank = 1 + bool(count)
        if text and rank > verdicts.get(first, (0,))[0]:
            verdicts[first] = rank, last, text
    for first, (_, last, text) in sorted(verdicts.items()):
        yield f"  {own.filename}:{first}{f'-{last}' * (last > first)}: {text}"


def jit(function: Any) -> Any:
    """Speed up any function's NumPy code, and that of the helpers it calls. It does what it did.

    Stretches of array arithmetic run as fused passes, and calls that `topi.numpy`
    accelerates run on topi's kernels. The result's `report()` says what was fused.
    """
    if type(function) in (staticmethod, classmethod):
        return type(function)(jit(function.__func__))
    if not callable(function):
        raise TypeError(f"jit takes a function, not {function!r}")
    return function if isinstance(function, Jitted | type) else Jitted(function)
