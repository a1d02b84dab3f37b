"""A region's launches and conditions, written as the commands that `native/interpreter.py` runs."""

import ctypes
from collections.abc import Sequence

import numpy as np

from ..codegen import kernels
from ..guards.objects import Known
from ..guards.sizes import Integer, hint
from ..ir.layout import dense_strides
from ..ir.loops import Launch, Nest, Place
from ..ir.nodes import Graph, Node, Number, base_of, writes_input
from .kernel_calls import ScratchLayout, words_of
from .native import interpreter
from .native.records import HEAD, Command
from .registers import Assembler

_SMALL_WORDS = 8  # A value that fits in so many registers lives there, and is not allocated.


def _dtype_code(dtype: np.dtype) -> int:
    """The word that holds its kind, its byte order and its number."""
    return ctypes.c_int64.from_address(id(dtype) + HEAD + 8 * interpreter.DTYPE_CODE).value


def _as_words(number: object) -> list[int]:
    raw = np.array(number).tobytes()
    return np.frombuffer(raw + bytes(-len(raw) % 8), np.int64).tolist()


def _is_small(memory: Node) -> bool:
    return isinstance(memory.size, int) and memory.size * memory.dtype.itemsize <= 8 * _SMALL_WORDS


class CommandWriter(Assembler):
    """`arguments` are what the guard function must pass, and `nests` what diagnoses refer to."""

    def __init__(self, graph: Graph, launches: Sequence[Launch]) -> None:
        super().__init__(graph.sizes)
        self.arguments: list[Known] = []
        self.nests: list[Nest] = []
        self._addresses: dict[Node | Known, Integer] = {}
        stored = [memory for launch in launches for memory in launch.allocated]
        arrays = dict.fromkeys([*graph.results, *(x for x in stored if not _is_small(x))])
        # The interpreter finds these registers by their being first.
        self.objects = {memory: self.new(0) for memory in arrays}
        self.dtypes = [memory.dtype for memory in arrays]  # The commands have their addresses.

        self._read_arrays(graph)
        self._read_numbers(graph, launches)
        layouts = [ScratchLayout(launch, graph.sizes) for launch in launches]
        for condition in graph.sizes.conditions.values():
            self.check(condition)
        self.emit(Command.CHECKED, self.holding(sum(launch.work for launch in launches)))

        for memory in graph.results:
            if memory not in stored:  # As from `empty_like`.
                self._allocate(memory)
        for launch, layout in zip(launches, layouts, strict=True):
            self._launch(launch, layout)
        self.emit(Command.RETURN, *(self.objects[result] for result in graph.results))

    def _argument(self, known: Known) -> int:
        self.arguments.append(known)
        return len(self.arguments) - 1

    def _read_arrays(self, graph: Graph) -> None:
        written = {base_of(node.arguments[0]) for node in graph.nodes if writes_input(node)}
        for node in graph.inputs:
            address, is_foreign, shape, strides = node.symbols
            first = len(self.registers)
            for symbol in (address, is_foreign, *shape, *strides):
                self.bind(symbol, self.new(0))
            flags = interpreter.ALIGNED | interpreter.WRITABLE * (node in written)
            expected = _dtype_code(node.dtype), len(shape), flags
            self.emit(Command.ARRAY, self._argument(node.known), first, *expected)
            self._addresses[node] = address

    def _read_numbers(self, graph: Graph, launches: Sequence[Launch]) -> None:
        for known, symbol in graph.integers:
            self.bind(symbol, register := self.new(0, 0))  # The second is for a flag of overflow.
            self.emit(Command.INTEGER, self._argument(known), register)
        reads = (
            place for launch in launches for nest in launch.nests for place in nest.source.reads
        )
        for memory, _ in reads:
            source = memory.source if isinstance(memory, Number) else None
            if isinstance(source, Known) and source not in self._addresses:
                register = self.new(*(words := _as_words(source.value)))
                self._addresses[source] = self.address_of(register)
                if not source.is_constant:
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
        if not isinstance(memory, Number):
            return self._addresses[memory]
        if isinstance(memory.source, Known):
            return self._addresses[memory.source]
        if isinstance(memory.source, np.generic):
            return self.address_of(self.new(*_as_words(memory.source)))
        return self.address_of(self.holding(memory.source))

    def _call(self, nest: Nest, launch: Launch, layout: ScratchLayout) -> list[int]:
        """As `native/records.py` lays out a `Call`."""

        def address_of(place: Place) -> Integer:
            is_local = place.memory in layout.offsets
            start = layout.offsets[place.memory] if is_local else self._start_of(place.memory)
            return start + place.access.offset

        words = words_of(nest, launch, address_of)
        patches = [
            (k, self.holding(word.per_first), self.holding(word.per_row), word.is_in_scratch)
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
        for memory in launch.allocated:
            self._allocate(memory)
        calls = [word for nest in launch.nests for word in self._call(nest, launch, layout)]
        rows, work, scratch = map(self.holding, (launch.rows, launch.work, layout.size))
        self.emit(Command.LAUNCH, rows, launch.tile_rows, work, scratch, launch.is_final, *calls)
        for memory in launch.freed:
            if memory in self.objects:
                self.emit(Command.FREE, self.objects[memory])
