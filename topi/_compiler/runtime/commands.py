"""A region's launches and conditions, written as the commands that `native/interpreter.py` runs."""

import ctypes
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from ..codegen import kernels
from ..guards import numpy_behaviour
from ..guards.objects import Known
from ..guards.sizes import Apart, Condition, Integer, Monomial, Size, hint
from ..ir.layout import dense_strides
from ..ir.loops import Launch, Nest, Place
from ..ir.nodes import Graph, Input, Node, Number, base_of, writes_input
from .native import interpreter
from .native.records import HEAD, Command

_REGISTER_BYTES = 64  # A value this small lives in registers, and is not allocated.
_WHOLE_RUN = 1 << 60

# The scratch that a plan may take beyond that of the call it was made for, as sizes change.
_SCRATCH_GROWTH, _ANY_SCRATCH = 4, 1 << 20


def _on_line(size: Integer) -> Integer:
    return -(-size // 64) * 64 if isinstance(size, int) else size


def _dtype_code(dtype: np.dtype) -> int:
    """The word that holds its kind, its byte order and its number."""
    return ctypes.c_int64.from_address(id(dtype) + HEAD + 8 * interpreter.DTYPE_CODE).value


class CommandWriter:
    """`arguments` are what the guard function must pass, and `nests` what diagnoses refer to."""

    def __init__(self, graph: Graph, launches: Sequence[Launch]) -> None:
        self._graph, self._sizes = graph, graph.sizes
        self.arguments: list[Known] = []
        self.nests: list[Nest] = []
        self.dtypes: list[np.dtype] = []  # The commands have their addresses.
        self.commands: list[list[int]] = []
        stored = [*graph.results, *(memory for launch in launches for memory in launch.allocated)]
        arrays = [x for x in dict.fromkeys(stored) if x in graph.results or not self._is_small(x)]
        self._objects = {memory: 1 + k for k, memory in enumerate(arrays)}
        self.registers: list[int] = [0] * (1 + len(arrays))
        self._known: dict[Hashable, int] = {}
        self._addresses: dict[Hashable, Integer] = {}
        self._base = self._symbol_in("registers", 0)
        self._read_arguments(launches)
        scratches = [self._scratch_layout(launch) for launch in launches]  # These add conditions.
        self._check_conditions()
        self._emit(Command.CHECKED, self._register(sum(launch.work for launch in launches)))
        made = {memory for launch in launches for memory in launch.allocated}
        for memory in (each for each in graph.results if each not in made):
            self._allocate(memory)
        for launch, (offsets, end) in zip(launches, scratches, strict=True):
            self._launch(launch, offsets, end)
        self._emit(Command.RETURN, *(self._objects[result] for result in graph.results))

    @property
    def object_count(self) -> int:
        return len(self._objects)

    @staticmethod
    def _is_small(memory: Node) -> bool:
        return (
            isinstance(memory.size, int) and memory.size * memory.dtype.itemsize <= _REGISTER_BYTES
        )

    def _emit(self, code: Command, *operands: int) -> None:
        self.commands.append([code, 2 + len(operands), *operands])

    def _new_registers(self, *values: int) -> int:
        self.registers += values
        return len(self.registers) - len(values)

    def _symbol_in(self, name: str, register: int) -> Size:
        self._known[(symbol := self._sizes.symbol(name, 0)).key] = register
        return symbol

    def _product(self, monomial: Monomial) -> int:
        if (key := ((monomial, 1),)) not in self._known:
            if len(monomial) > 1:
                operands = (
                    self._product(monomial[:1]),
                    self._product(monomial[1:]),
                    self._register(0),
                )
                self._known[key] = self._computed(Command.MULTIPLY_ADD, *operands)
            else:
                quotient_of = self._sizes.symbols[monomial[0]].quotient_of
                assert quotient_of
                self._known[key] = self._computed(Command.DIVIDE, *map(self._register, quotient_of))
        return self._known[key]

    def _computed(self, code: Command, *operands: int) -> int:
        if (key := (code, *operands)) not in self._known:
            self._known[key] = self._new_registers(0)
            self._emit(code, self._known[key], *operands)
        return self._known[key]

    def _register(self, size: Integer) -> int:
        """One that holds it from here on."""
        if not isinstance(size, Size):
            if size not in self._known:
                self._known[size] = self._new_registers(size)
            return self._known[size]
        if size.key in self._known:
            return self._known[size.key]
        total = self._register(size.terms.get((), 0))
        for monomial, factor in size.key:
            if monomial:
                total = self._computed(
                    Command.MULTIPLY_ADD, self._product(monomial), self._register(factor), total
                )
        return total

    def _argument(self, known: Known) -> int:
        self.arguments.append(known)
        return len(self.arguments) - 1

    def _read_arguments(self, launches: Sequence[Launch]) -> None:
        written = {base_of(node.arguments[0]) for node in self._graph.nodes if writes_input(node)}
        for node in self._graph.inputs:
            address, is_foreign, shape, strides = node.symbols
            first = self._new_registers(*[0] * (2 + 2 * len(shape)))
            self._known |= {
                x.key: k for k, x in enumerate((address, is_foreign, *shape, *strides), first)
            }
            flags = interpreter.ALIGNED | interpreter.WRITABLE * (node in written)
            self._emit(
                Command.ARRAY,
                self._argument(node.known),
                first,
                _dtype_code(node.dtype),
                len(shape),
                flags,
            )
        for known, symbol in self._graph.integers:
            self._known[symbol.key] = self._new_registers(0, 0)
            self._emit(Command.INTEGER, self._argument(known), self._known[symbol.key])
        places = (
            place for launch in launches for nest in launch.nests for place in nest.source.reads
        )
        for source in dict.fromkeys(
            getattr(place.memory, "source", None)
            for place in places
            if isinstance(getattr(place.memory, "source", None), Known)
        ):
            assert isinstance(source, Known)
            words = np.frombuffer(
                np.array(source.value).tobytes().ljust(16, b"\0"), np.int64
            ).tolist()
            self._addresses[source] = self._base + 8 * (first := self._new_registers(*words))
            if not source.is_constant:
                self._emit(
                    Command.NUMBER,
                    self._argument(source),
                    first,
                    -(-np.array(source.value).itemsize // 8),
                )

    def _check_conditions(self) -> None:
        for condition in list(self._sizes.conditions.values()):
            if isinstance(condition, Apart):
                self._emit(Command.APART, *map(self._register, condition))
            else:
                self._check(condition)

    def _check(self, condition: Condition) -> None:
        constant = condition.size.terms.get((), 0)
        pair = self._register(-constant), self._register(condition.size - constant)
        if condition.relation == "== 0" and self.commands[-1][0] == Command.EQUAL:
            self.commands[-1] += pair
            self.commands[-1][1] += 2
        else:
            codes = {"== 0": Command.EQUAL, "!= 0": Command.UNEQUAL, ">= 0": Command.AT_MOST}
            self._emit(codes[condition.relation], *pair)

    def _allocate(self, memory: Node) -> None:
        if memory not in self._objects:
            self._addresses[memory] = self._base + 8 * self._new_registers(
                *[0] * (_REGISTER_BYTES // 8)
            )
            return
        self._addresses[memory] = self._symbol_in("array", address := self._new_registers(0))
        itemsize = memory.dtype.itemsize
        self.dtypes.append(memory.dtype)
        is_c = list(map(hint, memory.strides)) == list(
            dense_strides(tuple(map(hint, memory.shape)), itemsize)
        )
        strides = (
            [] if is_c else [stride if hint(stride) else itemsize for stride in memory.strides]
        )
        facts = id(memory.dtype), len(memory.shape), not is_c
        self._emit(
            Command.ALLOCATE,
            self._objects[memory],
            address,
            *facts,
            *map(self._register, (*memory.shape, *strides)),
        )

    def _address(self, memory: Node) -> Integer:
        if isinstance(memory, Input):
            return memory.symbols.address
        if not isinstance(memory, Number):
            return self._addresses[memory]
        if isinstance(memory.source, Known):
            return self._addresses[memory.source]
        if isinstance(memory.source, np.generic):
            bits = int.from_bytes(memory.source.tobytes().ljust(8, b"\0"), "little", signed=True)
            return self._base + 8 * self._register(bits)
        return self._base + 8 * self._register(memory.source)

    def _scratch_layout(self, launch: Launch) -> tuple[dict[Hashable, Integer], Integer]:
        """A kernel's words come first, then its buffers, and then the tiles of local values."""
        words = max(len(self._words(nest, lambda _: 0)) for nest in launch.nests)
        offsets: dict[Hashable, Integer] = {"buffers": _on_line(8 * words)}
        end = offsets["buffers"] + _on_line(
            max(kernels.compiled(nest.kernel).scratch_bytes for nest in launch.nests)
        )
        tallest = 2 * launch.tile_rows - 1
        for memory, row_bytes in launch.tile_local.items():
            offsets[memory] = end
            end += _on_line(
                row_bytes * (min(tallest, launch.rows) if isinstance(launch.rows, int) else tallest)
            )
        if not end <= max(_SCRATCH_GROWTH * hint(end), _ANY_SCRATCH):
            raise AssertionError("scratch outgrows itself")  # The test is there for its condition.
        return offsets, end

    @staticmethod
    def _words(nest: Nest, address_of: Callable[[Place], Integer]) -> list[Integer]:
        """As `codegen/kernels.py` lists them."""
        kernel, source = nest.kernel, nest.source
        words = [loop.extent for loop in nest.loops]
        for k, (place, stepping) in enumerate(
            zip(source.places, kernel.writes + kernel.reads, strict=False)
        ):
            words += [
                address_of(place),
                *(loop.strides[k] for loop in nest.loops if stepping != "constant"),
            ]
        words += map(address_of, source.tables)
        for operation, _ in (kernel.expression.steps[k] for k in kernel.expression.calls):
            loop = numpy_behaviour.inner_loop(
                operation.name, (*operation.operands, operation.result)
            )
            assert loop
            words += loop.function, loop.context, loop.auxiliary
        if kernel.fold:
            longest = kernel.fold.is_pairwise and numpy_behaviour.longest_pairwise_run(
                kernel.fold.operation.result
            )
            words += min(longest or _WHOLE_RUN, _WHOLE_RUN), 0
        return words

    def _call(self, launch: Launch, nest: Nest, offsets: dict[Hashable, Integer]) -> list[int]:
        def address_of(place: Place) -> Integer:
            start = (
                offsets[place.memory] if place.memory in offsets else self._address(place.memory)
            )
            return start + place.access.offset

        kernel, words, at = nest.kernel, self._words(nest, address_of), len(nest.loops)
        patches: list[tuple[int, Integer, Integer, bool]] = []
        if nest.split is not None:
            words[nest.split] = 0
            patches.append((nest.split, 0, nest.scale, False))
            patches += [(len(words) - 1, 1, 0, False)] * bool(kernel.fold and kernel.fold.is_split)
        for k, (place, stepping) in enumerate(
            zip(nest.source.places, kernel.writes + kernel.reads, strict=False)
        ):
            if place.memory in launch.tile_local:
                patches.append((at, 0, 0, True))
            elif nest.split is not None and stepping != "constant":
                patches.append((at, nest.loops[nest.split].strides[k] * nest.scale, 0, False))
            at += 1 + len(nest.loops) * (stepping != "constant")
        self.nests.append(nest)
        call = [
            kernels.compiled(kernel).address,
            len(self.nests) - 1,
            hint(offsets["buffers"]),
            kernel.can_warn,
            len(words),
            len(patches),
        ]
        call += map(self._register, words)
        for word, per_first, per_row, is_local in patches:
            call += word, self._register(per_first), self._register(per_row), is_local
        return [1 + len(call), *call]

    def _launch(self, launch: Launch, offsets: dict[Hashable, Integer], scratch: Integer) -> None:
        for memory in launch.allocated:
            self._allocate(memory)
        calls = [word for nest in launch.nests for word in self._call(launch, nest, offsets)]
        rows, work, room = map(self._register, (launch.rows, launch.work, scratch))
        self._emit(Command.LAUNCH, rows, launch.tile_rows, work, room, launch.is_final, *calls)
        for memory in launch.freed:
            if memory in self._objects:
                self._emit(Command.FREE, self._objects[memory])
