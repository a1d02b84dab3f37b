"""A `KernelSpec` as an LLVM function `(words, scratch) -> flags`: its loops, around its blocks.

The words are the loops' extents; each write's and read's address, with its stride in each loop
unless it is constant; the tables' addresses; three words for each of NumPy's loops; and for a
pairwise sum, the longest run that is one tree and the number of its first part.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llvmlite import ir

from ..._lang.maths import control
from ..._lang.maths.elements import I64
from ..._lang.maths.values import Value
from ..._runtime import engine
from ..guards.numpy_behaviour import PAIRWISE_SUMS
from ..ir.loops import Fold, KernelSpec
from .blocks import BlockEmitter, Operands, Scratch
from .folds import PairwiseSum, RunningTotal
from .memory import ADDRESS, advanced, size_of, store, word


class _Emitter:
    def __init__(self, kernel: KernelSpec, function: ir.Function) -> None:
        builder = self._builder = ir.IRBuilder(function.append_basic_block())
        self._kernel, (self._words, scratch), self._taken = kernel, function.args, 0
        # Variables are made in the entry block, so it must be finished first.
        builder.branch(body := builder.append_basic_block())
        builder.position_at_end(body)
        self._extents = self._take(kernel.depth)
        self._starts: list[ir.Value] = []
        self._strides: list[list[Value] | None] = []
        for stepping in (*kernel.writes, *kernel.reads):
            self._starts += self._addresses(1)
            self._strides.append(None if stepping == "constant" else self._take(kernel.depth))
        tables = self._addresses(kernel.tables)
        loops = [self._take(3) for _ in kernel.expression.calls]
        self._blocks = BlockEmitter(builder, kernel, scratch, tables, loops)
        self._constants = self._blocks.constants(self._split(self._starts).reads, "constant")

    def _take(self, count: int) -> list[Value]:
        builder, first, self._taken = self._builder, self._taken, self._taken + count
        return [
            word(builder, builder.load(builder.gep(self._words, [I64(k)])))
            for k in range(first, self._taken)
        ]

    def _addresses(self, count: int) -> list[ir.Value]:
        return [self._builder.inttoptr(each.ir, ADDRESS) for each in self._take(count)]

    def _split(self, values: Sequence[ir.Value]) -> Operands:
        return Operands(values[: len(self._kernel.writes)], values[len(self._kernel.writes) :])

    def _moved(self, starts: Sequence[ir.Value], depth: int, turns: Value) -> list[ir.Value]:
        pairs = zip(starts, self._strides, strict=True)
        return [
            start if own is None else advanced(self._builder, start, turns * own[depth])
            for start, own in pairs
        ]

    @contextlib.contextmanager
    def _loops(
        self, starts: list[ir.Value], depths: range
    ) -> Iterator[tuple[list[ir.Value], list[Value]]]:
        """Gives the operands' addresses inside them, and their turns."""
        turns: list[Value] = []
        with contextlib.ExitStack() as loops:
            for depth in depths:
                loop = control.counting(self._builder, I64(0), self._extents[depth].ir)
                turns.append(word(self._builder, loops.enter_context(loop)))
                starts = self._moved(starts, depth, turns[-1])
            yield starts, turns

    def _block(self, starts: list[ir.Value], length: Value) -> None:
        steps = [I64(0) if own is None else own[-1].ir for own in self._strides]
        uniform = self._constants | self._blocks.constants(self._split(starts).reads, "uniform")
        self._blocks.emit(self._split(starts), self._split(steps), uniform, length)

    def _blocks_of_run(self, starts: list[ir.Value]) -> Iterator[tuple[list[ir.Value], Value]]:
        """Yields once, inside their loop. A last one shorter than a vector joins the one before."""
        run, block, lanes = self._extents[-1], self._blocks.layout.block, self._kernel.lanes
        with control.counting(self._builder, I64(0), (run - (lanes - 1)).ir, block) as index:
            left = run - run.of(index)
            yield self._moved(starts, -1, run.of(index)), (left < block + lanes).pick(left, block)

    def _map(self) -> None:
        with self._loops(self._starts, range(self._kernel.depth - 1)) as (starts, turns):
            if self._kernel.accumulated:
                first, *others = (turns[depth] for depth in self._kernel.accumulated)
                self._blocks.is_first = sum(others, first).equals(0)
            has_buffers = self._blocks.layout.size
            for block in (
                self._blocks_of_run(starts) if has_buffers else [(starts, self._extents[-1])]
            ):
                self._block(*block)

    def _free_fold(self, fold: Fold) -> None:
        """A sum starts afresh in each block, so that no chain of additions is long."""
        builder, kernel = self._builder, self._kernel
        with self._loops(self._starts, range(fold.kept)) as (starts, _):
            total = RunningTotal(builder, fold.operation, kernel.lanes)
            with self._loops(starts, range(fold.kept, kernel.depth - 1)) as (row, _):
                for block in self._blocks_of_run(row):
                    own = (
                        RunningTotal(builder, fold.operation, kernel.lanes)
                        if fold.operation.name == "add"
                        else total
                    )
                    self._blocks.take_terms = own.take
                    self._block(*block)
                    if own is not total:
                        total.take(own.value)
            store(total.finished(), starts[0], fold.operation.result)

    def _pairwise_fold(self, fold: Fold) -> None:
        builder, kernel = self._builder, self._kernel
        (longest, first_part), element, row = self._take(2), fold.operation.result, self._starts

        def terms(start: Value, length: Value) -> ir.Value:
            extra = (kernel.lanes - length).at_least(0)  # A short last piece starts early.
            self._block(self._moved(row, -1, start - extra), length + extra)
            return advanced(builder, self._blocks.buffer(("write", 0)), extra * size_of(element))

        folder = PairwiseSum(builder, fold.operation, terms)
        with self._loops(self._starts, range(fold.kept)) as (starts, turns):
            start, length = word(builder, 0), self._extents[-1]
            for level in reversed(range(PAIRWISE_SUMS.bit_length() - 1) if fold.is_split else ()):
                half, is_second = (
                    folder.first_half(length),
                    ((first_part + turns[-1]) >> level & 1).differs(0),
                )
                start, length = (
                    is_second.pick(start + half, start),
                    is_second.pick(length - half, half),
                )
            total = folder.identity()
            slot = control.variable(builder, total.ir)
            pieces, reduced = (length + longest - 1) / longest, range(fold.kept, kernel.depth - 1)
            with (
                self._loops(starts, reduced) as (row, _),
                control.counting(builder, I64(0), pieces.ir) as piece,
            ):
                done = start.of(piece) * longest
                own = folder.of_run(start + done, (length - done).at_most(longest))
                builder.store(folder.combined(total.of(builder.load(slot)), own).ir, slot)
            store(total.of(builder.load(slot)), starts[0], element)

    def emit(self) -> None:
        if fold := self._kernel.fold:
            self._pairwise_fold(fold) if fold.is_pairwise else self._free_fold(fold)
        else:
            self._map()
        self._builder.ret(self._blocks.status())


def module_of(kernel: KernelSpec, name: str = "kernel") -> ir.Module:
    module = ir.Module()
    _Emitter(
        kernel, ir.Function(module, ir.FunctionType(I64, [I64.as_pointer(), ADDRESS]), name)
    ).emit()
    return module


class CompiledKernel(NamedTuple):
    address: int
    scratch_bytes: int


def is_ready(kernel: KernelSpec) -> bool:
    return engine.is_ready(engine.name_for("pass", kernel))


def compiled(kernel: KernelSpec) -> CompiledKernel:
    name = engine.name_for("pass", kernel)
    address = engine.address_of(name, lambda name: module_of(kernel, name), ("PyUFunc_getfperr",))
    return CompiledKernel(address, Scratch(kernel).size)
