"""A region's launches and conditions, written as the commands that `native/interpreter.py` runs."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._runtime.c_api import HEAD
from ..codegen import kernels
from ..guards.objects import Known, is_plain_dtype
from ..guards.sizes import Integer, hint
from ..ir.layout import dense_strides
from ..ir.loops import Launch, Nest, Place
from ..ir.nodes import Call, Graph, Input, Node, Number, Positions, base_of, writes_input
from .footprints import footprints_of
from .kernel_calls import ScratchLayout, words_of
from .native import interpreter
from .native.records import Command
from .python_calls import PythonCall
from .registers import Assembler

_SMALL_WORDS = 8  # A value that fits in so many registers lives there, and is not allocated.


def _dtype_code(dtype: np.dtype) -> int:
    """The word that holds its kind, its byte order and its number."""
    return ctypes.c_int64.from_address(id(dtype) + HEAD + 8 * interpreter.DTYPE_CODE).value


@np.errstate(over="ignore")
def _as_words(number: object, dtype: np.dtype) -> list[int]:
    raw = np.array(number, dtype).tobytes()
    return np.frombuffer(raw + bytes(-len(raw) % 8), np.int64).tolist()


def _is_small(memory: Node) -> bool:
    return isinstance(memory.size, int) and memory.size * memory.dtype.itemsize <= 8 * _SMALL_WORDS


class StageRegisters(NamedTuple):
    """A launch's place among the words of the commands, and the registers with its facts."""

    place: int
    rows: int
    tile_rows: int
    work: int
    scratch_bytes: int


class SpanRegisters(NamedTuple):
    """Those with the facts of a footprint."""

    stage: int
    low: int
    high: int
    leap: int
    is_write: int


class CommandWriter(Assembler):
    """`arguments` are what the guard function must pass, and `nests` what diagnoses refer to."""

    def __init__(
        self, graph: Graph, launches: Sequence[Launch], is_queueable: bool = False
    ) -> None:
        super().__init__(graph.sizes)
        self.stages: list[StageRegisters] = []
        self.spans: list[SpanRegisters] = []
        self._footprints = {each: footprints_of(each) for each in launches if is_queueable}
        self.arguments: list[Known] = []
        self.nests: list[Nest] = []
        self._addresses: dict[Node | tuple[Known, np.dtype], Integer] = {}
        self._borrowed: dict[Known, int] = {}
        stored = [memory for launch in launches for memory in launch.allocated]
        heirs = {heir: old for launch in launches for heir, old in launch.heirs.items()}
        calls = [launch.call for launch in launches if launch.call]
        seen = [base_of(each) for call in calls for each in (call, *call.arguments)]
        made = (node for node in seen if not isinstance(node, Input | Number))
        large = (memory for memory in stored if not _is_small(memory))
        arrays = dict.fromkeys([*graph.results, *made, *heirs.values(), *large])
        # The interpreter finds these registers by their being first.
        self.objects = {memory: self.new(0) for memory in arrays}
        self.object_count = len(arrays)
        self.kept: list[object] = [each.dtype for each in arrays]  # Commands have their addresses.

        self._read_arrays(graph)
        for node in seen:
            if isinstance(node, Input | Number):
                self._borrow(node)
        self._read_numbers(graph, launches)
        layouts = {each: ScratchLayout(each, graph.sizes) for each in launches if each.nests}
        for condition in graph.sizes.conditions.values():
            self.check(condition)
        self.emit(Command.CHECKED, self.holding(sum(launch.work for launch in launches)))

        for memory in graph.results:
            if memory not in (*stored, *heirs, *calls):  # As from `empty_like`.
                self._allocate(memory)
        for launch in launches:
            for memory in launch.allocated:
                self._allocate(memory)
            for heir, old in launch.heirs.items():
                self.objects[heir], self._addresses[heir] = self.objects[old], self._addresses[old]
            self._call_python(launch.call) if launch.call else self._launch(launch, layouts[launch])
            for memory in launch.freed:
                if memory in self.objects:
                    self.emit(Command.FREE, self.objects[memory])
        self.emit(Command.RETURN, *(self.objects[result] for result in graph.results))

    def _argument(self, known: Known) -> int:
        self.arguments.append(known)
        return len(self.arguments) - 1

    def _read_arrays(self, graph: Graph) -> None:
        written = {base_of(node.arguments[0]) for node in graph.nodes if writes_input(node)}
        written = {
            node.within[0] if isinstance(node, Input) and node.within else node for node in written
        }
        for node in graph.inputs:
            address, is_foreign, shape, strides = node.symbols
            first = len(self.registers)
            for symbol in (address, is_foreign, *shape, *strides):
                self.bind(symbol, self.new(0))
            # Only NumPy's loops need alignment, and kernels never touch any other dtype.
            seen = node.known.value.flags.num
            tested = seen & interpreter.ALIGNED
            tested |= (interpreter.WRITABLE | interpreter.WARNS_ON_WRITE) * (node in written)
            code = _dtype_code(node.dtype) if is_plain_dtype(node.dtype) else 0
            expected = code, len(shape), tested, (seen | interpreter.WRITABLE) & tested
            self.emit(Command.ARRAY, self._argument(node.known), first, *expected)

    def _borrow(self, node: Input | Number) -> None:
        """A call of Python needs the object itself."""
        known = node.known if isinstance(node, Input) else node.source
        assert isinstance(known, Known)
        if known not in self._borrowed:
            self._borrowed[known] = self.new(0)
            self.emit(Command.OBJECT, self._argument(known), self._borrowed[known])

    def _read_numbers(self, graph: Graph, launches: Sequence[Launch]) -> None:
        for known, symbol in graph.integers:
            self.bind(symbol, register := self.new(0, 0))  # The second is for a flag of overflow.
            self.emit(Command.INTEGER, self._argument(known), register)
        reads = (
            place for launch in launches for nest in launch.nests for place in nest.source.reads
        )
        for memory, _ in reads:
            source = memory.source if isinstance(memory, Number) else None
            if not isinstance(source, Known) or (source, memory.dtype) in self._addresses:
                continue
            register = self.new(*(words := _as_words(source.value, memory.dtype)))
            self._addresses[source, memory.dtype] = self.address_of(register)
            if not source.is_constant and (type(source.value), memory.dtype) == (float, np.float32):
                self.emit(Command.FLOAT32, self._argument(source), register)
            elif not source.is_constant:
                self.emit(Command.NUMBER, self._argument(source), register, len(words))

    def _allocate(self, memory: Node) -> None:
        if memory not in self.objects:
            self._addresses[memory] = self.address_of(self.new(*[0] * _SMALL_WORDS))
            return
        self._addresses[memory] = self.symbol_in(address := self.new(0), "array")
        itemsize, shape = memory.dtype.itemsize, tuple(map(hint, memory.shape))
        is_c = tuple(map(hint, memory.strides)) == dense_strides(shape, itemsize)
        strides = (
            () if is_c else (stride if hint(stride) else itemsize for stride in memory.strides)
        )
        sizes = map(self.holding, (*memory.shape, *strides))
        kind = id(memory.dtype), len(shape), not is_c
        self.emit(Command.ALLOCATE, self.objects[memory], address, *kind, *sizes)

    def _start_of(self, memory: Node) -> Integer:
        if isinstance(memory, Input | Positions):
            return memory.symbols.address if isinstance(memory, Input) else 0
        if not isinstance(memory, Number):
            return self._addresses[memory]
        if isinstance(memory.source, Known):
            return self._addresses[memory.source, memory.dtype]
        if isinstance(memory.source, np.generic):
            return self.address_of(self.new(*_as_words(memory.source, memory.dtype)))
        return self.address_of(self.holding(memory.source))

    def _call(self, nest: Nest, launch: Launch, layout: ScratchLayout) -> list[int]:
        """As `native/records.py` lays out a `Call`."""

        def address_of(place: Place) -> Integer:
            is_local = place.memory in layout.offsets
            start = layout.offsets[place.memory] if is_local else self._start_of(place.memory)
            return start + place.access.offset

        words = words_of(nest, launch, address_of)
        patches = [
            (k, *map(self.holding, word[1:4]), word.is_in_scratch)
            for k, word in enumerate(words)
            if word.varies
        ]
        call = [kernels.compiled(nest.kernel).address, len(self.nests), layout.buffers]
        call += nest.kernel.can_warn, len(words), len(patches)
        call += (self.holding(word.value) for word in words)
        call += (field for patch in patches for field in patch)
        self.nests.append(nest)
        return [1 + len(call), *call]

    def _launch(self, launch: Launch, layout: ScratchLayout) -> None:
        calls = [word for nest in launch.nests for word in self._call(nest, launch, layout)]
        rows, work, scratch = map(self.holding, (launch.rows, launch.work, layout.size))
        if launch in self._footprints:
            for memory, low, high, leap, is_write in self._footprints[launch]:
                start = self._start_of(memory)
                sizes = len(self.stages), start + low, start + high, leap, int(is_write)
                self.spans.append(SpanRegisters(*map(self.holding, sizes)))
            place, height = sum(map(len, self.commands)), self.holding(launch.tile_rows)
            self.stages.append(StageRegisters(place, rows, height, work, scratch))
        self.emit(Command.LAUNCH, rows, launch.tile_rows, work, scratch, launch.is_final, *calls)

    def _call_python(self, call: Call) -> None:
        def register_of(memory: Node) -> int:
            known = memory.known if isinstance(memory, Input) else getattr(memory, "source", None)
            return self.objects[memory] if known is None else self._borrowed[known]

        self.kept.append(function := PythonCall(call).run)
        self._addresses[call] = self.symbol_in(address := self.new(0), "array")
        given = (register_of(base_of(each)) for each in call.arguments)
        self.emit(Command.CALL, self.objects[call], address, id(function), *given)
