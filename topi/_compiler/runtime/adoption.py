"""Functions that get their instrumented code in place, since no call site of topi's leads to them.

Whoever holds such a function then calls the new code. It gets its own back if that does not pay.
Whatever must see its own code, such as a pickler or Numba, is given that.
"""

import collections
import gc
import sys
import time
import types
import weakref
from typing import TYPE_CHECKING

from ..._runtime import imports
from ..frontend.ownership import may_gain
from ..frontend.source import has_loop, original_code
from . import budget

if TYPE_CHECKING:
    from .functions import Profile

# A function is adopted once samples have found it running for this long.
DUE_SECONDS = 0.015

_UNPAID_SECONDS = 0.5  # With no credit, after this long.

_NAME = "_topi_own_code"


class _OwnCode:
    """An adopted function keeps this among its attributes, which a pickle by value takes along."""

    def __init__(self, function: types.FunctionType) -> None:
        self.code, self._function = function.__code__, weakref.ref(function)

    def __reduce__(self) -> tuple[object, ...]:
        function = self._function()
        return (setattr, (function, "__code__", self.code)) if function else (type(None), ())


def adopt(function: types.FunctionType, profile: "Profile") -> None:
    if not profile.is_plain and original_code(function.__code__) is function.__code__:
        vars(function)[_NAME], profile.users[function] = _OwnCode(function), None
        function.__code__ = profile.code


def release(function: types.FunctionType, plain: types.CodeType) -> None:
    """One that `jit` returned gets the `plain` copy, by which the samples know it."""
    own = vars(function).get(_NAME)
    is_adopted = isinstance(own, _OwnCode) and own.code is original_code(plain)
    function.__code__ = vars(function).pop(_NAME).code if is_adopted else plain


class Adopter:
    """`profiles` are those of the functions that it has looked at."""

    def __init__(self, is_exact: bool) -> None:
        self._is_exact = is_exact
        self.profiles: dict[Profile, None] = {}
        self._seconds: dict[int, float] = collections.defaultdict(float)
        self._attempts: dict[int, int] = collections.defaultdict(int)
        self._due: list[types.CodeType] = []

    def notice(self, frames: list[types.FrameType], seconds: float) -> None:
        """The innermost comes first, and has the time. So has its caller, if that has a loop."""
        if "numpy" not in sys.modules:  # The compiler needs it, and the program may yet set it up.
            return
        own = (each for each in frames if _is_function(each.f_code) and may_gain(each))
        for k, frame in zip(range(2), own, strict=False):
            if original_code(code := frame.f_code) is not code:
                return
            if k and not has_loop(code):
                return
            self._seconds[id(code)] += seconds
            least = DUE_SECONDS if budget.has_credit(0) else _UNPAID_SECONDS
            # New closures have the old code again, so that it may come up more than once.
            if self._seconds[id(code)] >= least * 4 ** self._attempts[id(code)]:
                self._attempts[id(code)] += 1
                self._due.append(code)

    def adopt(self) -> None:
        due, self._due = self._due, []
        if not due:
            return
        with budget.waiting(time.thread_time):
            from .functions import PROFILES  # Only now, since it loads NumPy.

            functions = [x for x in gc.get_referrers(*due) if type(x) is types.FunctionType]
            for each in functions:
                if type(each.__globals__) is dict and any(each.__code__ is code for code in due):
                    self.profiles[profile := PROFILES[self._is_exact](each)] = None
                    adopt(each, profile)


def _is_function(code: types.CodeType) -> bool:
    return code.co_name == "<lambda>" or not code.co_name.startswith("<")


def _show_own_code(bytecode: types.ModuleType) -> None:
    """Numba compiles a function from its bytecode."""
    find = bytecode.get_code_object
    vars(bytecode)["get_code_object"] = lambda x: (code := find(x)) and original_code(code)


imports.when_imported("numba.core.bytecode", _show_own_code)
