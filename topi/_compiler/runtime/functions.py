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
from ..frontend.instrument import StatementWindow, instrumented
from ..frontend.loops.records import Entrance
from ..frontend.ownership import is_followed, original_of
from ..frontend.source import (
    Source,
    by_code,
    claimed_source,
    has_loop,
    lines_of,
    source_of,
    stands_for,
    with_code,
)
from ..frontend.syntax import FRAME_GETTERS, FRAME_READERS
from ..guards.objects import member_of
from . import adoption, budget, library, reviews, sampler
from .comprehensions import ComprehensionWatch
from .entry_points import EntryPoint
from .heads import FunctionHead, Head
from .loops import LoopWatch, second
from .reviews import FOLLOW_SECONDS, HOOK_SECONDS, Account, Hook, Reviewed

_MOST_WAITING_CALLS = 64  # A callee is then instrumented on the terms of one with a loop.

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE

_bound: Callable[[object, object], object] = types.MethodType  # type: ignore[assignment]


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
        self.put_off: dict[int, types.CodeType] = {}  # Those that have had to wait, for the report.

    def add_to(self, account: Account) -> None:
        account.spent += self.uses * FOLLOW_SECONDS
        if self.follow is not second:
            account.is_deciding |= self._is_waiting
            for hook in (self._library_call, *self.profiles):
                if hook:
                    hook.add_to(account)

    def _followed(self, is_claimed: bool, callee: object) -> object:
        if is_claimed:
            return callee
        self.uses += 1
        if self.uses > self.review_at and not self.pays(self.add_to):
            self.follow = second
        return self.twin_of(callee)

    @property
    def profiles(self) -> list["Profile"]:
        return [each.profile for each in list(self.callees.values()) if each.profile]

    def _profile_of(self, function: types.FunctionType, is_chosen: bool) -> "Profile | None":
        found = self.callees.get(id(function.__code__)) or self._first_call(function, is_chosen)
        return found.profile

    def twin_of(self, callee: object, is_chosen: bool = False) -> object:
        """A function that `is_chosen` is followed whoever's it is."""
        if type(callee) is types.FunctionType:
            profile = self._profile_of(callee, is_chosen)
            if (
                not profile
                or (profile.is_plain and not is_chosen)
                or callee.__code__ is profile.code
            ):
                return callee
            return with_code(callee, profile.code)
        if type(callee) is types.MethodType:
            function = self.twin_of(callee.__func__, is_chosen)
            return callee if function is callee.__func__ else _bound(function, callee.__self__)
        if type(callee) is functools.partial:
            inner = self.twin_of(callee.func, is_chosen)
            if inner is callee.func or not callable(inner):
                return callee
            return functools.partial(inner, *callee.args, **callee.keywords)
        if name := library.name_of(callee):
            self._library_call = self._library_call or library.LibraryCall(self._is_exact)
            return self._library_call.standing_in(name, callee)  # type: ignore[arg-type]
        # Python looks a class's `__init__` up, so that has no twin. All callers share its code.
        if self._is_exact and issubclass(type(callee), type):
            start = member_of(callee, "__init__")  # type: ignore[arg-type]
            if type(start) is types.FunctionType and (profile := self._profile_of(start, False)):
                adoption.adopt(start, profile)
        call = member_of(type(callee), "__call__")
        if type(call) is types.FunctionType and (own := self.twin_of(call, is_chosen)) is not call:
            return _bound(own, callee)
        return callee

    def _first_call(self, function: types.FunctionType, is_chosen: bool) -> Callee:
        code, profile = function.__code__, None
        is_wanted = (
            type(function.__globals__) is dict if is_chosen else is_followed(function, self._caller)
        )
        if is_wanted and original_of(function) is None:
            is_urgent = self.uses >= _MOST_WAITING_CALLS or has_loop(code)
            self._is_waiting = not (
                is_chosen or budget.has_credit(-budget.LOOP_OVERDRAFT * is_urgent)
            )
            if self._is_waiting:
                self.put_off[id(code)] = code
                return Callee(code, None)
            with signals_put_off(), budget.waiting():  # It takes some errors for a bad source.
                profile = PROFILES[self._is_exact](function)
            if is_chosen:
                profile.watch()
        return self.callees.setdefault(id(code), Callee(code, profile))


def _frame_readers(code: types.CodeType) -> frozenset[str]:
    if (FRAME_READERS | FRAME_GETTERS).isdisjoint(code.co_names):
        return frozenset()
    named = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    return FRAME_READERS.intersection(named) | FRAME_GETTERS.intersection(code.co_names)


class Profile(Reviewed):
    """All that is known of one piece of code. `code` is what should run in its place by now."""

    def __init__(
        self, is_exact: bool, function: types.FunctionType, source: Source | None = None
    ) -> None:
        """A block of top-level code comes with its `source`."""
        super().__init__()
        own, scope = function.__code__, function.__globals__
        self._is_exact = is_exact
        self._scope = {name: scope.get(name) for name in ("__name__", "__package__", "__file__")}
        self.filename, self.lines = own.co_filename, lines_of(own)
        self.timeline: sampler.Timeline | None = None  # Of a function that `jit` was given.
        self.entries: list[EntryPoint] = []
        self.sites: list[CallSite] = []
        self.heads: dict[int, Head] = {}
        self.loops: list[LoopWatch] = []
        self.users = weakref.WeakKeyDictionary[types.FunctionType, None]()  # They get it back.
        # The original is the key of a weak table, so this keeps a copy.
        self.code = self._plain = own.replace()
        self.reason = self._instrument(
            function, source
        )  # Why it runs as written, if it always has.
        self.is_plain = self.code is self._plain
        sampler.followed_files.add(own.co_filename)
        for code in (self.code, self._plain):
            stands_for(code, own)

    def watch(self) -> None:
        """Samples are to be taken while it runs."""
        if not self.timeline:
            # An adopted function has other callers too, who may want NumPy's bits.
            self.timeline = sampler.Timeline(adoption.Adopter(is_exact=True))
            self.review_at = (
                self.review_at if self.uses else 0
            )  # So that its first call wakes the sampler.
            for code in (self.code, self._plain):
                sampler.watch(code, self.timeline)
            if self.is_plain or self.uses:
                sampler.wake()

    def _instrument(self, function: types.FunctionType, source: Source | None) -> str:
        own = function.__code__
        if own.co_flags & _ASYNC:
            return "it is asynchronous"
        if readers := _frame_readers(own):
            return f"`{min(readers)}` may read its variables"
        if not (source or claimed_source(function)):
            return "its source is missing, or has changed"
        if not (source := source or source_of(function)):
            return "Python warns of its syntax"
        try:
            code = instrumented(own, source, self, self)
        except (SyntaxError, RecursionError):
            return "it is nested too deeply"
        if code.co_freevars == own.co_freevars and (self.entries or self.sites or self.loops):
            self.code = code
        return ""

    def entry_points(self, windows: Sequence[StatementWindow]) -> list[EntryPoint]:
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
        if not self.review_at:
            self.review_at = reviews.FIRST_REVIEW
            sampler.wake()
        elif not self.pays(self.add_to):
            self.go_plain()

    def go_plain(self) -> None:
        own, self.code, self.is_plain = self.code, self._plain, True
        self.release(own)

    def release(self, code: types.CodeType) -> None:
        for function in (user() for user in self.users.keyrefs()):
            if function and function.__code__ is code:  # A reloader may have given it newer code.
                adoption.release(function, self._plain)


PROFILES = {is_exact: by_code(functools.partial(Profile, is_exact)) for is_exact in (False, True)}
