"""The hook of a loop, which lets its instrumented copy take turns for as long as that pays."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import perf_counter

from .reviews import HOOK_SECONDS, Account, Hook, Reviewed

_REST_SECONDS = 0.05  # After which a loop that went plain is tried again, when it next starts.
_FIRST_BATCH, _LONGEST_BATCH = 4, 256

second = dict[object, object]().get  # It returns its second argument, with no frame of Python's.


_first: Callable[..., Iterator[object]] = itertools.islice


class LoopWatch(Reviewed):
    """Its uses are turns. They come in batches, so that most need no Python of ours."""

    def __init__(self, inside: Sequence[Hook]) -> None:
        super().__init__()
        self._inside, self._rest = inside, _REST_SECONDS
        self._rests_until = 0.0 if inside else float("inf")

    def add_to(self, account: Account) -> None:
        account.spent += self.uses * len(self._inside) * HOOK_SECONDS

    def _add_all_to(self, account: Account) -> None:
        for hook in (self, *self._inside):
            hook.add_to(account)

    def _batches(self) -> Iterator[int]:
        batch = _FIRST_BATCH
        while True:
            if self.uses > self.review_at and not self.pays(self._add_all_to):
                self._rests_until, self._rest = perf_counter() + self._rest, 2 * self._rest
                return
            self.uses += batch // 2  # The loop may end within the batch.
            yield batch
            self.uses += batch // 2
            batch = min(2 * batch, _LONGEST_BATCH)

    def _permits(self) -> Iterator[bool]:
        return itertools.chain.from_iterable(
            map(itertools.repeat, itertools.repeat(True), self._batches())
        )

    def turns(self) -> Callable[[], bool]:
        """For `while`: it is called before each turn."""
        if perf_counter() < self._rests_until:
            return bool
        return functools.partial(next, self._permits(), False)

    def split(self, iterable: Iterable[object]) -> tuple[Iterable[object], Iterable[object]]:
        """For `for`: the instrumented copy's items, and the rest. No frame of ours fetches one."""
        if perf_counter() < self._rests_until:
            return (), iterable
        if type(iterable) not in (range, list, tuple):
            items: Iterator[object] = itertools.chain(iterable)  # Once it has ended, it stays so.
            return map(second, self._permits(), items), items
        items = iter(iterable)
        batches = map(second, iter(items.__length_hint__, 0), self._batches())  # type: ignore[attr-defined]
        slices: Iterator[Iterator[object]] = map(_first, itertools.repeat(items), batches)
        return itertools.chain.from_iterable(slices), items
