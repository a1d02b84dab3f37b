"""A kernel's expression over one block of its innermost loop, a whole vector at a time.

The vector loop only ever sees operands that are contiguous or uniform. A strided one passes through
a buffer in scratch. NumPy's inner loops also work on such buffers, so they cut the expression into
*segments*: each is a vector loop that computes what the next calls need.

    2 * exp(x + 1)  is  segment 0: buffer0 = x + 1
                        call:      buffer1 = exp(buffer0)
                        segment 1: out = 2 * buffer1
"""

import collections
from collections.abc import Callable, Sequence
from typing import NamedTuple

from llvmlite import ir

from ..._lang.maths import control
from ..._lang.maths.elements import I32, I64
from ..._lang.maths.values import Value
from ..._runtime import engine
from ..ir.loops import Expression, KernelSpec
from . import operations
from .memory import (
    ADDRESS,
    advanced,
    copy_elements,
    gather,
    load,
    load_everywhere,
    load_spaced,
    positions,
    size_of,
    store,
    store_raw,
    store_spaced,
    word,
)

# All of a block's buffers stay in the nearest cache, unless that would make calls too short.
_BUFFERS_BYTES, _LEAST_BLOCK, _MOST_BLOCK = 20 << 10, 128, 1024

_GAP_BYTES = 64  # Between buffers. Some of NumPy's loops take arrays that touch to overlap.
_CALL_BYTES = 128  # At the start of scratch, for the arguments of a call.


class Operands(NamedTuple):
    """Addresses, or steps, for a kernel's writes and its reads."""

    writes: Sequence[ir.Value]
    reads: Sequence[ir.Value]


class Segments:
    """Where each step is computed, and which steps and operands need a buffer."""

    def __init__(self, kernel: KernelSpec) -> None:
        self._steps = steps = kernel.expression.steps
        depths: list[int] = []
        for step in steps:
            depths.append(
                max((depths[k] for k in step.inputs), default=0) + (step.operation.method == "loop")
            )
        self.calls = [
            [k for k in kernel.expression.calls if depths[k] == n + 1]
            for n in range(max(depths) + 1)
        ]
        self.computed: list[list[int]] = []
        self.buffered = set(kernel.expression.calls)
        home: dict[int, int] = {}
        for number, calls in enumerate(self.calls):
            wanted = [k for call in calls for k in steps[call].inputs]
            self.buffered.update(k for k in wanted if steps[k].operation.name != "read")
            waiting = wanted or list(kernel.expression.results)
            while waiting:
                if (
                    steps[k := waiting.pop()].operation.name == "read"
                    or k in kernel.expression.calls
                ):
                    continue
                if k not in home:
                    waiting += steps[k].inputs
                if home.setdefault(k, number) != number:
                    self.buffered.add(k)
            self.computed.append(sorted(k for k in home if home[k] == number))


class Scratch:
    """The places of a kernel's buffers, by step or by ("read", k) or ("write", k)."""

    def __init__(self, kernel: KernelSpec) -> None:
        expression, self.segments = kernel.expression, Segments(kernel)
        elements: dict[object, str] = {
            k: expression.steps[k].operation.result for k in self.segments.buffered
        }
        called = {k for call in expression.calls for k in expression.steps[call].inputs}
        for k, stepping in enumerate(kernel.reads):
            if expression.steps[expression.step_of_read(k)].reads_positions:
                continue
            # NumPy's loop is given an array where NumPy would give it one, even if it is uniform.
            if stepping == "strided" or (
                stepping != "contiguous" and expression.step_of_read(k) in called
            ):
                elements["read", k] = expression.read_dtypes[k].name
        for k, stepping in enumerate(kernel.writes):
            if kernel.fold.is_pairwise if kernel.fold else stepping == "strided":
                elements["write", k] = expression.steps[expression.results[k]].operation.result
        row = sum(map(size_of, elements.values()))
        self.block = min(max(_BUFFERS_BYTES // max(row, 1) // 64 * 64, _LEAST_BLOCK), _MOST_BLOCK)
        self.offsets: dict[object, int] = {}
        self.size = _CALL_BYTES if elements else 0
        for key, element in elements.items():
            self.offsets[key] = self.size
            self.size += (self.block + 64) * size_of(element) + _GAP_BYTES


def _steps_to_specialise(expression: Expression) -> set[int]:
    """Those whose flags LLVM could lose, by seeing that a reader needs only some lanes, or none."""
    leads_to_warning: list[bool] = []
    pinned: set[int] = set()
    for step in expression.steps:
        operation, inputs = step.operation, [k for k in step.inputs if leads_to_warning[k]]
        drops = (
            operation.name in ("where", "real", "imag", "copysign") or operation.result == "bool"
        )
        pinned.update(inputs if drops else ())
        is_inline = operation.method == "inline"
        leads_to_warning.append(is_inline and (operation.can_warn or bool(inputs and not drops)))
    return pinned


class BlockEmitter:
    def __init__(
        self,
        builder: ir.IRBuilder,
        kernel: KernelSpec,
        scratch: ir.Value,
        tables: Sequence[ir.Value],
        loops: Sequence[Sequence[Value]],
    ) -> None:
        """`loops` has the function, context and auxiliary data of each call."""
        self._builder, self._kernel, self._steps = builder, kernel, kernel.expression.steps
        self._scratch, self._tables = scratch, tables
        self._loops = dict(zip(kernel.expression.calls, loops, strict=True))
        self.layout = Scratch(kernel)
        self._status = control.variable(builder, I64(0))
        self._reported: dict[int, ir.Value] = {}  # By flags, the lanes that have reported them.
        self._pinned = _steps_to_specialise(kernel.expression)
        self._read_steps: Sequence[ir.Value] = ()
        self.is_first: Value | None = None  # Of an accumulation's turns.
        # In place of a store. It is told how many lanes repeat the vector before.
        self.take_terms: Callable[[Value, Value], None] | None = None

    def buffer(self, key: object) -> ir.Value:
        return advanced(self._builder, self._scratch, self.layout.offsets[key])

    def _note(self, flags: ir.Value) -> None:
        self._builder.store(
            self._builder.or_(self._builder.load(self._status), flags), self._status
        )

    def _report(self, lanes: Value, flags: int) -> None:
        builder = self._builder
        if flags not in self._reported:
            with builder.goto_entry_block():
                self._reported[flags] = builder.alloca(lanes.ir.type)
                builder.store(lanes.ir.type(None), self._reported[flags])
        builder.store(
            builder.or_(builder.load(self._reported[flags]), lanes.ir), self._reported[flags]
        )

    def status(self) -> ir.Value:
        """The flags that are not left in the CPU's own register."""
        for flags, slot in self._reported.items():
            is_never = Value(self._builder, self._builder.load(slot), "bool").is_never()
            self._note(self._builder.select(is_never, I64(0), I64(flags)))
        return self._builder.load(self._status)

    def _call(self, call: int, sources: dict[int, ir.Value], length: Value) -> None:
        builder, (operation, arguments) = self._builder, self._steps[call]
        take_flags = control.declared(
            builder.module, engine.imported("PyUFunc_getfperr"), ir.FunctionType(I32, [])
        )
        self._note(builder.zext(builder.call(take_flags, []), I64))  # Some loops clear them.
        addresses = [*(sources[k] for k in arguments), sources[call]]
        steps = [
            size_of(element) * (k not in operation.scalars)
            for k, element in enumerate((*operation.operands, operation.result))
        ]
        for k, value in enumerate([*addresses, *map(I64, steps), length.ir]):
            store_raw(builder, value, advanced(builder, self._scratch, 8 * k))
        function, context, auxiliary = (each.ir for each in self._loops[call])
        signature = ir.FunctionType(I32, [I64, ADDRESS, ADDRESS, ADDRESS, I64])
        lists = (advanced(builder, self._scratch, 8 * len(steps) * k) for k in (0, 2, 1))
        builder.call(
            builder.inttoptr(function, signature.as_pointer()), [context, *lists, auxiliary]
        )

    def _segment(
        self,
        number: int,
        sources: dict[int, ir.Value],
        uniform: dict[int, Value],
        targets: Sequence[ir.Value],
        length: Value,
    ) -> None:
        builder, kernel, lanes = self._builder, self._kernel, self._kernel.lanes
        segments, last = self.layout.segments, length - lanes
        results = kernel.expression.results * (number == len(segments.calls) - 1)
        if not (results or segments.computed[number]):
            return

        def place(address: ir.Value, k: int, i: Value, stride: int = 1) -> ir.Value:
            return advanced(
                builder, address, i * (stride * size_of(self._steps[k].operation.result))
            )

        def loaded(k: int, i: Value) -> Value:
            if self._steps[k].reads_positions:
                step = word(builder, self._read_steps[self._steps[k].arguments[0]])
                return positions(i.of(builder.ptrtoint(sources[k], I64)) + i * step, step, lanes)
            (name, _, element, *_), arguments = self._steps[k]
            if name == "read" and isinstance(stride := kernel.reads[arguments[0]], int):
                return load_spaced(builder, place(sources[k], k, i, stride), element, lanes, stride)
            return load(builder, place(sources[k], k, i), element, lanes)

        # The last vector overlaps the one before, so what it overwrites is read before the loop.
        overwritten = map(kernel.expression.step_of_read, kernel.overwritten * bool(results))
        read_early = {k: loaded(k, last) for k in overwritten if k not in uniform}
        with control.counting(builder, I64(0), length.ir, lanes) as index:
            i = length.of(index).at_most(last)
            values = collections.ChainMap[int, Value]({}, uniform)

            def value(k: int) -> Value:
                if k not in values:
                    values[k] = loaded(k, i)
                    if k in read_early:
                        values[k] = (length.of(index) > last).pick(read_early[k], values[k])
                    if self.is_first and k == len(self._steps) - 2:
                        start = operations.identity(builder, self._steps[-1].operation, lanes)
                        values[k] = self.is_first.pick(start, values[k])
                return values[k]

            for k in segments.computed[number]:
                operation, arguments = self._steps[k]
                if operation.name == "lookup":
                    values[k] = gather(
                        self._tables[arguments[0]], value(arguments[1]), operation.result
                    )
                else:
                    values[k] = operations.emit(
                        operation, list(map(value, arguments)), self._report
                    )
                if k in self._pinned:
                    operations.pin(values[k])
                if k in segments.buffered:
                    store(values[k], place(sources[k], k, i), operation.result)
            written = zip(results, targets, kernel.writes, list(map(value, results)), strict=False)
            for k, target, stride, result in written:
                element = self._steps[k].operation.result
                if self.take_terms:
                    self.take_terms(result, i.of(index) - i)
                elif isinstance(stride, int):
                    store_spaced(result, place(target, k, i, stride), element, stride)
                else:
                    store(result, place(target, k, i), element)

    def constants(self, reads: Sequence[ir.Value], stepping: str) -> dict[int, Value]:
        """By step, the vectors of the reads that have this stepping."""
        builder, kernel, vectors = self._builder, self._kernel, {}
        for read in (k for k, each in enumerate(kernel.reads) if each == stepping):
            step = self._steps[k := kernel.expression.step_of_read(read)]
            if step.reads_positions:
                address = word(builder, builder.ptrtoint(reads[read], I64))
                vectors[k] = positions(address, address.like(0), kernel.lanes)
            else:
                vectors[k] = load_everywhere(
                    builder, reads[read], step.operation.result, kernel.lanes
                )
        return vectors

    def emit(
        self, starts: Operands, steps: Operands, uniform: dict[int, Value], length: Value
    ) -> None:
        """`length` is at least a vector. With buffers, it is less than a block and a vector."""
        builder, expression, offsets = self._builder, self._kernel.expression, self.layout.offsets
        sources = {k: self.buffer(k) for k in self.layout.segments.buffered}
        self._read_steps = steps.reads
        for k, dtype in enumerate(expression.read_dtypes):
            step = expression.step_of_read(k)
            sources[step] = starts.reads[k]
            uses = (
                (self._steps[call], place)
                for call in expression.calls
                for place, x in enumerate(self._steps[call].inputs)
                if x == step
            )
            is_array = self._kernel.reads[k] == "strided" or any(
                place not in call.operation.scalars for call, place in uses
            )
            if ("read", k) in offsets and is_array:
                sources[step] = self.buffer(("read", k))
                copy_elements(
                    length,
                    dtype.itemsize,
                    sources[step],
                    word(builder, dtype.itemsize),
                    starts.reads[k],
                    word(builder, steps.reads[k]),
                )
        targets = [
            self.buffer(("write", k)) if ("write", k) in offsets else start
            for k, start in enumerate(starts.writes)
        ]
        for number, calls in enumerate(self.layout.segments.calls):
            self._segment(number, sources, uniform, targets, length)
            for call in calls:
                self._call(call, sources, length)
        for k, result in enumerate(expression.results):
            if ("write", k) in offsets and not self._kernel.fold:
                size = size_of(self._steps[result].operation.result)
                copy_elements(
                    length,
                    size,
                    starts.writes[k],
                    word(builder, steps.writes[k]),
                    targets[k],
                    word(builder, size),
                )
