"""The reduction of a run of terms to one value: in any order, or as NumPy adds floats.

NumPy halves a run, at a multiple of eight, until a piece has at most 128 terms. It adds such a leaf
with eight running sums, joins those as a tree, and then adds the leaf's last few terms.
"""

from collections.abc import Callable

from llvmlite import ir

from ..._lang.maths import control
from ..._lang.maths.elements import I32, I64
from ..._lang.maths.values import Value, as_complex, splat
from ..guards.numpy_behaviour import PAIRWISE_BLOCK, PAIRWISE_SUMS
from ..ir.nodes import Operation
from . import operations
from .memory import advanced, load, shuffled, size_of, word

# Takes where a piece starts in the run and its length. Gives the address of its terms, in a row.
Terms = Callable[[Value, Value], ir.Value]

_MOST_LEVELS = 64


def combined(operation: Operation, a: Value, b: Value) -> Value:
    return operations.emit(operation, [a, b], lambda *_: None)


def _lanes_of(x: Value, places: range) -> Value:
    if x.kind == "c":
        return as_complex(*(_lanes_of(part, places) for part in x.parts))
    return x.of(shuffled(x.builder, x.ir, x.ir, places))


class RunningTotal:
    """A vector of totals, kept in registers."""

    def __init__(self, builder: ir.IRBuilder, operation: Operation, lanes: int) -> None:
        self._builder, self._operation, self._lanes = builder, operation, lanes
        self._start = operations.identity(builder, operation, lanes)
        self._slot = control.variable(builder, self._start.ir)

    @property
    def value(self) -> Value:
        return self._start.of(self._builder.load(self._slot))

    def take(self, terms: Value, repeated: Value | None = None) -> None:
        """The first `repeated` lanes were taken already."""
        builder = self._builder
        if repeated and self._operation.name in ("add", "multiply"):
            slot = control.variable(builder, terms.ir)
            with builder.if_then((repeated > 0).ir, likely=False):
                numbers = ir.VectorType(I32, self._lanes)(list(range(self._lanes)))
                first = Value(
                    builder, splat(builder, repeated.to("int32").ir, self._lanes), "int32"
                )
                builder.store((first.of(numbers) < first).pick(self._start, terms).ir, slot)
            terms = terms.of(builder.load(slot))
        builder.store(combined(self._operation, self.value, terms).ir, self._slot)

    def finished(self) -> Value:
        """In one lane."""
        total, half = self.value, self._lanes
        while half := half // 2:
            halves = (_lanes_of(total, range(at, at + half)) for at in (0, half))
            total = combined(self._operation, *halves)
        return total


class PairwiseSum:
    """Its values are vectors of one lane."""

    def __init__(self, builder: ir.IRBuilder, operation: Operation, terms: Terms) -> None:
        self._builder, self._operation, self._terms = builder, operation, terms
        self._element = operation.result

    def combined(self, a: Value, b: Value) -> Value:
        return combined(self._operation, a, b)

    def identity(self, lanes: int = 1) -> Value:
        return operations.identity(self._builder, self._operation, lanes)

    def _over(self, total: Value, address: ir.Value, start: Value, stop: Value) -> Value:
        builder, slot = self._builder, control.variable(self._builder, total.ir)
        with control.counting(builder, start.ir, stop.ir, total.lanes, may_skip=True) as index:
            terms = load(
                builder,
                advanced(builder, address, start.of(index) * size_of(self._element)),
                self._element,
                total.lanes,
            )
            builder.store(self.combined(total.of(builder.load(slot)), terms).ir, slot)
        return total.of(builder.load(slot))

    def _of_leaf(self, start: Value, length: Value) -> Value:
        """Starting from 0.0 can only change a zero's sign, as NumPy's own start does."""
        address, whole = self._terms(start, length), length & -PAIRWISE_SUMS
        sums = self._over(self.identity(PAIRWISE_SUMS), address, word(self._builder, 0), whole)
        while sums.lanes > 1:
            halves = (
                shuffled(self._builder, sums.ir, sums.ir, range(k, sums.lanes, 2)) for k in range(2)
            )
            sums = self.combined(*map(sums.of, halves))
        return self._over(sums, address, whole, length)

    @staticmethod
    def first_half(length: Value) -> Value:
        return (length >> 1) & -PAIRWISE_SUMS

    def of_run(self, start: Value, length: Value) -> Value:
        """The tree is walked with a stack of second halves to come, and first halves' sums."""
        builder, blank = self._builder, self.identity()
        with builder.goto_entry_block():
            second_halves, firsts = (
                builder.alloca(kind, _MOST_LEVELS) for kind in (I64, blank.ir.type)
            )
        slots = [
            control.variable(builder, each.ir) for each in (start, length, word(builder, 0), blank)
        ]
        at_slot, length_slot, depth_slot, total_slot = slots
        descend, halve, leaf, ascend, look, join, turn, done = (
            builder.append_basic_block() for _ in range(8)
        )

        def current(slot: ir.Value) -> Value:
            return word(builder, builder.load(slot))

        builder.branch(descend)
        builder.position_at_end(descend)
        n, depth = current(length_slot), current(depth_slot)
        builder.cbranch((n > PAIRWISE_BLOCK).ir, halve, leaf)

        builder.position_at_end(halve)
        half = self.first_half(n)
        builder.store((n - half).ir, builder.gep(second_halves, [depth.ir]))
        builder.store(half.ir, length_slot)
        builder.store((depth + 1).ir, depth_slot)
        builder.branch(descend)

        builder.position_at_end(leaf)
        builder.store(self._of_leaf(at := current(at_slot), n).ir, total_slot)
        builder.store((at + n).ir, at_slot)
        builder.branch(ascend)

        builder.position_at_end(ascend)
        total, top = blank.of(builder.load(total_slot)), current(depth_slot) - 1
        builder.cbranch((top < 0).ir, done, look)

        builder.position_at_end(look)
        second, first = builder.gep(second_halves, [top.ir]), builder.gep(firsts, [top.ir])
        builder.cbranch((waiting := current(second)).equals(0).ir, join, turn)

        builder.position_at_end(join)
        builder.store(self.combined(blank.of(builder.load(first)), total).ir, total_slot)
        builder.store(top.ir, depth_slot)
        builder.branch(ascend)

        builder.position_at_end(turn)
        builder.store(total.ir, first)
        builder.store(waiting.ir, length_slot)
        builder.store(I64(0), second)
        builder.branch(descend)

        builder.position_at_end(done)
        return total
