"""A loop's hook, which says whether each batch of turns is compiled, instrumented or plain."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter

from ..frontend.entrances import Pattern
from . import budget
from .cursors import Cursor, PlainCursor, Source, iterator_at, source_of
from .entry_points import EntryPoint
from .heads import LARGE_ARRAYS, Head
from .reviews import HOOK_SECONDS, Account, Hook, Reviewed
from .trials import TimeTiling

_REST_SECONDS = 0.05  # After which a loop that went plain is tried again, when it next starts.
_START_SECONDS = 6e-6  # That it takes to begin a loop that is watched.

_LARGE_TURN_SECONDS = 1e-5  # No turn on large arrays takes less.


# Instrumented turns come in batches of up to so many. Plain ones grow until they take this long.
LONGEST_BATCH, _PLAIN_BATCH_SECONDS = 256, 1e-3

second = dict[object, object]().get  # It returns its second argument, with no frame of Python's.

_ENDLESS = itertools.repeat(None)


def _next_batch(items: Iterator[object], count: int, ended: list[bool]) -> Iterator[object]:
    """`ended` gets an item if there are not so many."""
    ending: Iterator[None] = filter(None, map(ended.append, (True,)))
    return itertools.islice(itertools.chain(items, ending), count)


class LoopWatch(Reviewed):
    """Its uses are turns."""

    opened = itertools.islice  # It asks for the iterator, so that the user's frame meets any error.

    def __init__(
        self, inside: Sequence[Hook], head: Head, pattern: Pattern, is_while: bool
    ) -> None:
        super().__init__()
        self._inside, self.head, self._pattern, self._is_while = inside, head, pattern, is_while
        self._rest, self._rests_until = _REST_SECONDS, 0.0 if inside else float("inf")
        head.resumed = self._resumed
        entries = (each for each in inside if isinstance(each, EntryPoint))
        self.time_steps = [each for each in entries if each.window.is_in_time_loop]
        self.tiling = TimeTiling()

    def add_to(self, account: Account) -> None:
        self._add_costs_to(account)
        self.head.add_to(account)

    def _add_costs_to(self, account: Account) -> None:
        account.spent += (
            self.uses * len(self._inside) * HOOK_SECONDS + self.head.starts * _START_SECONDS
        )

    def _add_inside_to(self, account: Account) -> None:
        self._add_costs_to(account)
        for hook in self._inside:
            hook.add_to(account)

    def start(self, iterable: Iterable[object], *parts: object) -> Cursor | PlainCursor:
        """`parts` are those of the pattern. A `while` has no iterable."""
        source = None
        if self.head.is_open:
            source = () if self._is_while else source_of(self._pattern, iter(parts or [iterable]))
            if source is None and not self.head.remark:
                self.head.remark = f"as written: it goes through this `{type(iterable).__name__}`"
        if source is None and perf_counter() < self._rests_until:
            return PlainCursor(() if self._is_while else iterable)
        self.head.starts += 1
        items = _ENDLESS if self._is_while else iterable
        cursor = Cursor(self._chunks, None if source else items, source)  # That has an iterator.
        cursor.is_counted = self._is_while or type(iterable) is range
        return cursor

    def _resumed(self, source: Source, taken: int, is_inside: bool | None) -> Cursor:
        """In its body, at its head, or with None in its `else`."""
        if is_inside is None:
            return Cursor(lambda _: (), ())
        cursor = (
            Cursor(self._chunks, _ENDLESS, ())
            if self._is_while
            else Cursor(self._chunks, None, source, taken)
        )
        cursor.is_resuming, cursor.is_counted = is_inside, self._is_while or source[0] == "count"
        return cursor

    def _is_resting(self) -> bool:
        """Whether the hooks in its body have failed to pay."""
        if self.uses > self.review_at and not self.pays(self._add_inside_to):
            self._rests_until, self._rest = perf_counter() + self._rest, 2 * self._rest
        return perf_counter() < self._rests_until

    def _items(self, cursor: Cursor) -> Iterator[object]:
        if cursor.iterable is None:
            cursor.iterable = (
                _ENDLESS if self._is_while else iterator_at(cursor.source or (), cursor.taken)
            )

        return cursor.iterable  # type: ignore[return-value]

    def _can_tile(self) -> bool:
        if not (self.tiling.is_wanted and any(x.queueable_plan for x in self.time_steps)):
            return False
        from .wavefronts import seconds_to_compile  # Only now, since it loads LLVM.

        return not (cost := seconds_to_compile()) or budget.allows(cost, self.head.seconds)

    def _tiled_chunks(self, cursor: Cursor, ended: list[bool]) -> Iterator[Iterable[object]]:
        from .queues import Queue

        cursor.queue, cursor.is_plain = Queue(self.tiling), False
        while not ended and self._can_tile():
            yield _next_batch(self._items(cursor), LONGEST_BATCH, ended)
            cursor.taken += LONGEST_BATCH
        cursor.queue.flush()
        cursor.queue = None

    def _chunks(self, cursor: Cursor) -> Iterator[Iterable[object]]:
        head, batch, ended, asking = self.head, 1, list[bool](), (cursor,)
        is_on_large_arrays = False  # Compiled, each turn would only exit to a region.
        if cursor.is_resuming:
            yield asking
            cursor.is_resuming = False
        while not ended:
            if self.time_steps and cursor.is_counted and self._can_tile():
                yield from self._tiled_chunks(cursor, ended)
                continue
            is_offered = cursor.source is not None and head.is_open and not is_on_large_arrays
            is_sample = is_offered and head.trial.wants_python
            if is_offered and not is_sample:
                cursor.is_plain = cursor.has_advanced = False
                yield asking
                if cursor.has_advanced:
                    batch = 1
                    continue
            cursor.is_plain, items = is_sample or self._is_resting(), self._items(cursor)
            if cursor.is_plain and not is_offered:
                cursor.batch = items
                yield () if self._is_while else asking
                return
            cursor.batch, started = _next_batch(items, batch, ended), budget.running_time()
            self.uses += 0 if cursor.is_plain else (batch + 1) // 2  # The loop may end within it.
            yield asking if cursor.is_plain else cursor.batch
            self.uses += 0 if cursor.is_plain else batch // 2
            seconds = budget.running_time() - started
            if not is_sample:
                head.seconds += seconds
            elif not ended:
                head.trial.record_python(batch, seconds)
            cursor.taken += batch
            is_slow = seconds > _LARGE_TURN_SECONDS * batch
            is_on_large_arrays = is_slow and any(x.is_large for x in self.time_steps)
            if is_on_large_arrays and not head.verdict:
                head.verdict = f"as written: {LARGE_ARRAYS}"
            is_short = seconds < _PLAIN_BATCH_SECONDS and (cursor.is_plain or batch < LONGEST_BATCH)
            batch *= 1 + (is_short or (not is_offered and batch < LONGEST_BATCH))
            batch = batch if cursor.is_plain else min(batch, LONGEST_BATCH)
