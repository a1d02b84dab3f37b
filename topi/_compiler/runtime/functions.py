"""A function's instrumented code, the calls that it follows, and its return to its own code."""

import dis
import functools
import inspect
import types
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._runtime.signals import signals_put_off
from ..frontend.entrances import Pattern
from ..frontend.instrument import Window, instrumented
from ..frontend.loops.records import Entrance
from ..frontend.ownership import is_own, original_of
from ..frontend.source import by_code, claimed_source, source_of
from ..guards.objects import member_of
from . import budget, library
from .comprehensions import ComprehensionWatch
from .entry_points import EntryPoint
from .heads import FunctionHead, Head
from .loops import LoopWatch, second
from .reviews import FOLLOW_SECONDS, HOOK_SECONDS, Account, Hook, Reviewed

_MOST_WAITING_CALLS = 64  # A callee is then instrumented, whatever the budget says.

# They can see a frame's variables, so none may be added or left out.
_FRAME_READERS = frozenset("locals vars dir eval exec breakpoint get_ipython".split())
_FRAME_GETTERS = frozenset("set_trace _getframe currentframe".split())
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE

_LOOP_CODES = bytes(
    code for name, code in dis.opmap.items() if name in ("FOR_ITER", "JUMP_BACKWARD")
)


_bound: Callable[[object, object], object] = types.MethodType  # type: ignore[assignment]


def with_code(function: types.FunctionType, code: types.CodeType) -> types.FunctionType:
    twin = types.FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin


class Callee(NamedTuple):
    code: types.CodeType  # Kept alive, since its id is a key.
    profile: "Profile | None"  # None if it is not followed.


class CallSite(Reviewed):
    """`follow(is_claimed, callee)` gives what to call in the callee's place."""

    def __init__(self, is_exact: bool, caller: dict[str, object]) -> None:
        super().__init__()
        self._is_exact, self._caller = is_exact, caller
        self.follow: Callable[[bool, object], object] = self._followed
        self.callees: dict[int, Callee] = {}
        self._library_call: library.LibraryCall | None = None
        self._is_waiting = False  # For the budget to allow for instrumenting a callee.

    def add_to(self, account: Account) -> None:
        account.spent += self.uses * FOLLOW_SECONDS
        if self.follow is not second:
            account.is_deciding |= self._is_waiting
            for hook in [
                self._library_call,
                *(each.profile for each in list(self.callees.values())),
            ]:
                if hook:
                    hook.add_to(account)

    def _followed(self, is_claimed: bool, callee: object) -> object:
        if is_claimed:
            return callee
        self.uses += 1
        if self.uses > self.review_at and not self.pays(self.add_to):
            self.follow = second
        return self.twin_of(callee)

    def twin_of(self, callee: object, is_chosen: bool = False) -> object:
        """A function that `is_chosen` is followed whoever's it is."""
        if type(callee) is types.FunctionType:
            _, profile = self.callees.get(id(callee.__code__)) or self._first_call(
                callee, is_chosen
            )
            return (
                callee if profile is None or profile.is_plain else with_code(callee, profile.code)
            )
        if type(callee) is types.MethodType:
            function = self.twin_of(callee.__func__, is_chosen)
            return callee if function is callee.__func__ else _bound(function, callee.__self__)
        if name := library.name_of(callee):
            self._library_call = self._library_call or library.LibraryCall(self._is_exact)
            return self._library_call.standing_in(name, callee)  # type: ignore[arg-type]
        call = member_of(type(callee), "__call__")
        if type(call) is types.FunctionType and (own := self.twin_of(call, is_chosen)) is not call:
            return _bound(own, callee)
        return callee

    def _first_call(self, function: types.FunctionType, is_chosen: bool) -> Callee:
        code, scope, profile = function.__code__, function.__globals__, None
        is_followed = type(scope) is dict and (
            is_chosen or is_own(scope, code.co_filename, self._caller)
        )
        if is_followed and original_of(function) is None:
            # A function with a loop may be called only once, and take all of the time.
            is_due = (
                is_chosen
                or self.uses >= _MOST_WAITING_CALLS
                or any(op in _LOOP_CODES for op in code.co_code[::2])
            )
            self._is_waiting = not (is_due or budget.has_credit(0))
            if self._is_waiting:
                return Callee(code, None)
            with signals_put_off(), budget.waiting():  # It takes some errors for a bad source.
                profile = _PROFILES[self._is_exact](function)
        return self.callees.setdefault(id(code), Callee(code, profile))


def _frame_readers(code: types.CodeType) -> frozenset[str]:
    if (_FRAME_READERS | _FRAME_GETTERS).isdisjoint(code.co_names):
        return frozenset()
    named = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    return _FRAME_READERS.intersection(named) | _FRAME_GETTERS.intersection(code.co_names)


class Profile(Reviewed):
    """All that is known of one piece of code. `code` is what should run in its place by now."""

    def __init__(self, is_exact: bool, function: types.FunctionType) -> None:
        super().__init__()
        own = function.__code__
        self._is_exact, self._scope = is_exact, {"__name__": function.__globals__.get("__name__")}
        self.place = f"{function.__qualname__} ({own.co_filename}:{own.co_firstlineno})"
        self.entries: list[EntryPoint] = []
        self.sites: list[CallSite] = []
        self.heads: dict[int, Head] = {}
        self.loops: list[LoopWatch] = []
        self.users = weakref.WeakKeyDictionary[types.FunctionType, None]()  # They get it back.
        # The original is the key of a weak table, so this keeps a copy.
        self.code = self._plain = own.replace()
        self.reason = self._instrument(function)  # Why it runs as written, if it always has.
        self.is_plain = self.code is self._plain

    def _instrument(self, function: types.FunctionType) -> str:
        own = function.__code__
        if own.co_flags & _ASYNC:
            return "it is asynchronous"
        if readers := _frame_readers(own):
            return f"`{min(readers)}` may read its variables"
        if not claimed_source(function):
            return "its source is missing, or has changed"
        if not (source := source_of(function)):
            return "Python warns of its syntax"
        try:
            code = instrumented(own, source, self, self)
        except (SyntaxError, RecursionError):
            return "it is nested too deeply"
        if code.co_freevars == own.co_freevars and (self.entries or self.sites or self.loops):
            self.code = code
        return ""

    def entry_points(self, windows: Sequence[Window]) -> list[EntryPoint]:
        block: list[EntryPoint] = []
        block += [EntryPoint(window, self._is_exact, block) for window in windows]
        self.entries += block
        return block

    def call_site(self) -> CallSite:
        self.sites.append(CallSite(self._is_exact, self._scope))
        return self.sites[-1]

    def head(self, entrance: Entrance, end: int, last: int, is_inner: bool) -> Head:
        self.heads[entrance.position] = Head(entrance, end, last, self.heads, is_inner)
        return self.heads[entrance.position]

    def function_head(self, entrance: Entrance) -> Head:
        return self.heads.setdefault(0, FunctionHead(entrance, self.heads))

    def comprehension_watch(
        self, entrance: Entrance, pattern: Pattern, is_inner: bool
    ) -> LoopWatch:
        heads: dict[int, Head] = {}
        last = max(entrance.function.positions.statements.values())
        head = heads[entrance.position] = Head(entrance, last + 1, last, heads, is_inner)
        self.loops.append(ComprehensionWatch(head, pattern))
        return self.loops[-1]

    def loop_watch(
        self, inside: Sequence[Hook], head: Head, pattern: Pattern, is_while: bool
    ) -> LoopWatch:
        self.loops.append(LoopWatch(inside, head, pattern, is_while))
        return self.loops[-1]

    follows_numpy = staticmethod(library.is_accelerated)

    def add_to(self, account: Account) -> None:
        if self not in account.seen and not self.is_plain:
            account.seen.add(self)
            hooks: list[Hook] = [*self.entries, *self.sites, *self.loops, self.heads[0]]
            account.spent += self.uses * len(hooks) * HOOK_SECONDS
            for hook in hooks:
                hook.add_to(account)

    def review(self) -> None:
        if not self.pays(self.add_to) and not self.is_plain:
            own, self.code, self.is_plain = self.code, self._plain, True
            for function in (user() for user in self.users.keyrefs()):
                if (
                    function and function.__code__ is own
                ):  # A reloader may have given it newer code.
                    function.__code__ = self._plain


_PROFILES = {is_exact: by_code(functools.partial(Profile, is_exact)) for is_exact in (False, True)}
