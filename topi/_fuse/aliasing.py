"""The programs of one graph: one for each way that its arrays overlap those that it writes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._loops.replay import relate
from .._ops.repeats import signature_test
from .access import Access
from .errors import PastLimit
from .itinerary import Itinerary
from .nodes import Input, Node, in_turn
from .replay import Home, Program
from .tape import Trace, written_inputs

_RELATIONS = "apart", "aligned", "mixed"
_MIXED = _RELATIONS.index("mixed")


class Signature:
    """All that a program assumes of a tuple of values, which one kernel checks.

    That is an array's dtype, shape and strides, whether it is writable, and how it overlaps those
    that are `written`; a float's bits; and any other value's identity.
    """

    def __init__(self, values: tuple[Any, ...], written: set[int]) -> None:
        # An identity is only as good as its object's life.
        self._kept = [each for each in values if type(each) is not np.ndarray]
        if not (fits := signature_test(values, written)):
            raise PastLimit("it takes too many arrays and numbers")
        self.fits = fits


class Binding(NamedTuple):
    """A program that runs on values themselves, followed by `constants`, and needs no views."""

    program: Program
    constants: list[np.ndarray]
    written: set[int]
    is_tangled: bool  # Whether a written array partly overlaps another.


def _relations(arrays: Sequence[np.ndarray], spans: np.ndarray, targets: np.ndarray) -> np.ndarray:
    table, slots = np.empty((len(targets), len(arrays)), np.uint8), tuple(arrays)
    if len(targets):
        relate().call(table, slots, spans, len(arrays), targets, len(targets))
    return table


class Programs:
    def __init__(self, effects: tuple[Node, ...], results: Sequence[Node], arrays: int) -> None:
        self._graph, self.runs = (effects, results), 0
        self._known: dict[Any, Program] = {}
        self._targets = np.unique([each.place for each in written_inputs(effects)]).astype(np.int64)
        self._spans = np.zeros((arrays, 2), np.int64)
        for node in in_turn([*effects, *results]):
            if type(node) is Input:
                self._spans[node.place] = node.access.span

    def _itinerary(self, table: np.ndarray) -> Itinerary:
        rows = dict(zip(self._targets.tolist(), table.tolist(), strict=True))

        def relation(a: Node, b: Node) -> str:
            if a is b or type(a) is not Input or type(b) is not Input:
                return _RELATIONS[a is b]
            one, other = (a.place, b.place) if a.place in rows else (b.place, a.place)
            return _RELATIONS[one in rows and rows[one][other]]

        return Itinerary(*self._graph, relation)

    def program(self, arrays: list[np.ndarray]) -> Program:
        """It runs on a trace's `arrays`."""
        if known := self._known.get(b""):  # It writes none of them.
            return known
        table = _relations(arrays, self._spans, self._targets)
        if (key := table.tobytes()) not in self._known:
            homes = list(map(Home, range(len(arrays))))
            self._known[key] = Program(self._itinerary(table), homes, len(arrays))
        return self._known[key]

    def bound(self, trace: Trace, slots: Mapping[int, int], count: int) -> Binding:
        """`slots` says where some of a trace's arrays are among `count` values.

        The others are views of those, or else constants.
        """
        roots: list[int] = []
        for place in range(len(trace.arrays)):
            roots.append(roots[trace.parents[place]] if place in trace.parents else place)
        constants = [root for root in dict.fromkeys(roots) if root not in slots]
        slots = {**slots, **{root: count + k for k, root in enumerate(constants)}}
        addresses = [array.ctypes.data for array in trace.arrays]
        homes = [Home(slots[root], addresses[k] - addresses[root]) for k, root in enumerate(roots)]
        wholes = [trace.arrays[root] for root in roots]
        spans = np.array([Access(0, x.shape, x.strides, x.dtype).span for x in wholes], np.int64)
        # A signature does not say how far apart two overlapping arrays start.
        tangled = _relations(wholes, spans, self._targets) == _MIXED
        table = np.where(tangled, _MIXED, _relations(trace.arrays, self._spans, self._targets))
        pairs = zip(homes, trace.arrays, strict=True)
        views = [Access(home.offset, x.shape, x.strides, x.dtype) for home, x in pairs]
        for row, place in np.argwhere((table == _MIXED) & ~tangled):  # Columns only interleave.
            if roots[target := self._targets[row]] == roots[place]:
                table[row, place] *= views[target].meets(views[place])
        if (key := (table.tobytes(), count, *homes)) not in self._known:
            plain = self._known.get(key[0])
            itinerary = plain.itinerary if plain else self._itinerary(table)
            self._known[key] = Program(itinerary, homes, count + len(constants))
        written = {homes[place].slot for place in self._targets}
        return Binding(
            self._known[key], [trace.arrays[k] for k in constants], written, tangled.any()
        )
