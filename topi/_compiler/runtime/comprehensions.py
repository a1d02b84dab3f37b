"""The hook of a list comprehension. Compiled code appends to its list between Python's batches."""

import contextlib
import itertools
import types
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..frontend.entrances import MADE, Pattern
from ..frontend.loops.records import Missing
from .cursors import Cursor
from .heads import Head
from .loops import LoopWatch


class Begun(NamedTuple):
    items: Iterable[object]  # Those that are left to Python.
    add: Callable[[object], None]
    made: list[object]


def _variables(reader: types.FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(reader.__code__.co_freevars, reader.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    return found


class ComprehensionWatch(LoopWatch):
    def __init__(self, head: Head, pattern: Pattern) -> None:
        super().__init__((), head, pattern, is_while=False)

    def begin(
        self, reader: types.FunctionType, iterable: Iterable[object], *parts: object
    ) -> Begun:
        """`reader` is a lambda that has captured the variables."""
        cursor, made = self.start(iterable, *parts), list[object]()
        if not isinstance(cursor, Cursor):
            self.head.is_open = bool(self.head.ways)  # It does not go through a sequence.
            return Begun(iterable, made.append, made)
        batches = self._batches(cursor, reader, made)
        return Begun(itertools.chain.from_iterable(batches), made.append, made)

    def _batches(
        self, cursor: Cursor, reader: types.FunctionType, made: list[object]
    ) -> Iterator[Iterable[object]]:
        head = self.head
        for _ in self._chunks(cursor):
            if cursor.is_plain:
                yield cursor.batch
                continue
            variables = _variables(reader) | {MADE: made}
            values = [variables.get(name, Missing.VALUE) for name in head.entrance.parameters]
            outcome = head.run(cursor, reader.__globals__, *values)
            del variables, values
            if outcome:
                position, _, (item, *_), raised = outcome
                if raised:  # By a signal's handler.
                    raise raised.pop()
                if position != head.entrance.position:
                    yield (item,)
