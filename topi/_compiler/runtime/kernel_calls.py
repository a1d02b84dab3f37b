"""A kernel's words for one launch, and what each tile changes in them."""

from collections.abc import Callable
from typing import NamedTuple

from ..codegen import kernels
from ..guards import numpy_behaviour
from ..guards.sizes import Integer, Sizes, hint
from ..ir.loops import Launch, Nest, Place
from ..ir.nodes import Node

_WHOLE_RUN = 1 << 60

# The scratch that a plan may take beyond that of the call it was made for, as sizes change.
_SCRATCH_GROWTH, _ANY_SCRATCH = 4, 1 << 20


class KernelWord(NamedTuple):
    """For a tile it is `value + first_row * per_first + rows * per_row + tile * per_tile`.

    It may count from the start of scratch.
    """

    value: Integer
    per_first: Integer = 0
    per_row: Integer = 0
    per_tile: Integer = 0
    is_in_scratch: bool = False

    @property
    def varies(self) -> bool:
        changes = self.per_first, self.per_row, self.per_tile
        return self.is_in_scratch or not all(isinstance(x, int) and x == 0 for x in changes)


def words_of(
    nest: Nest, launch: Launch, address_of: Callable[[Place], Integer]
) -> list[KernelWord]:
    """In the order that `codegen/kernels.py` reads them."""
    kernel, split = nest.kernel, nest.split
    words = [KernelWord(loop.extent) for loop in nest.loops]
    if split is not None:
        words[split] = KernelWord(0, per_row=nest.scale)
    for k, stepping in enumerate(kernel.writes + kernel.reads):
        place, strides = nest.source.places[k], [loop.strides[k] for loop in nest.loops]
        if place.memory in launch.tile_local:
            words.append(KernelWord(address_of(place), is_in_scratch=True))
        elif (parts := nest.source.parts) and place.memory is nest.source.writes[0].memory:
            words.append(KernelWord(address_of(place), per_tile=parts.leap))
        else:
            words.append(
                KernelWord(address_of(place), 0 if split is None else strides[split] * nest.scale)
            )
        words += map(KernelWord, strides if stepping != "constant" else ())
    words += (KernelWord(address_of(table)) for table in nest.source.tables)
    for call in kernel.expression.calls:
        name, operands, result, *_ = kernel.expression.steps[call].operation
        loop = numpy_behaviour.inner_loop(name, (*operands, result))
        assert loop
        words += map(KernelWord, (loop.function, loop.context, loop.auxiliary))
    if (fold := kernel.fold) and fold.is_pairwise:
        longest = numpy_behaviour.longest_pairwise_run(fold.operation.result)
        words += (
            KernelWord(min(longest or _WHOLE_RUN, _WHOLE_RUN)),
            KernelWord(0, per_first=int(fold.is_split)),
        )
    return words


def _whole_lines(size: int) -> int:
    return size + -size % 64


class ScratchLayout:
    """A thread's scratch has a kernel's words, then its buffers, and then the tile-local values."""

    def __init__(self, launch: Launch, sizes: Sizes) -> None:
        words = max(len(words_of(nest, launch, lambda _: 0)) for nest in launch.nests)
        buffers = max(kernels.compiled(nest.kernel).scratch_bytes for nest in launch.nests)
        self.buffers = _whole_lines(8 * words)
        self.size: Integer = self.buffers + _whole_lines(buffers)
        self.offsets: dict[Node, Integer] = {}
        tallest = 2 * launch.tile_rows - 1
        rows = min(tallest, launch.rows) if isinstance(launch.rows, int) else tallest
        for memory, row_bytes in launch.tile_local.items():
            self.offsets[memory], size = self.size, rows * row_bytes
            self.size += _whole_lines(size) if isinstance(size, int) else size
        sizes.assume_at_most(self.size, max(_SCRATCH_GROWTH * hint(self.size), _ANY_SCRATCH))
