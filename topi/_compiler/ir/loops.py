"""A region once it is lowered: loops over memory, grouped into launches.

A `Pass` computes an `Expression` at each position of a shape. A `Nest` is a pass with its loops
chosen. Its `KernelSpec` is the part that becomes machine code, and holds no size or number, so it
also names that code on disk. A `Launch` runs some nests together, a tile of rows at a time.
"""

import dataclasses
from typing import Literal, NamedTuple

import numpy as np

from ..guards.sizes import Integer, Shape
from .indexing import Access
from .nodes import Call, Location, Node, Operation, base_of


class Step(NamedTuple):
    """The operation "read" takes the number of a pass's read, and "lookup" a table's and a step.

    A read of `Positions` has the operand "address", since that is all it needs.
    """

    operation: Operation
    arguments: tuple[int, ...]  # Earlier steps, for any other operation.

    @property
    def reads_positions(self) -> bool:
        return self.operation.operands == ("address",)

    @property
    def inputs(self) -> tuple[int, ...]:
        """The steps that it depends on."""
        return self.arguments[self.operation.name in ("read", "lookup") :]


class Expression(NamedTuple):
    steps: tuple[Step, ...]
    results: tuple[int, ...]  # A step for each write.

    @property
    def read_dtypes(self) -> list[np.dtype]:
        return [np.dtype(op.result) for op, _ in self.steps if op.name == "read"]

    def step_of_read(self, read: int) -> int:
        return [k for k, step in enumerate(self.steps) if step.operation.name == "read"][read]

    @property
    def can_warn(self) -> bool:
        return any(step.operation.can_warn for step in self.steps)

    @property
    def can_exit(self) -> bool:
        return any(step.operation.can_exit for step in self.steps)

    @property
    def calls(self) -> list[int]:
        """The steps that call a loop of NumPy's."""
        return [k for k, step in enumerate(self.steps) if step.operation.method == "loop"]


class Place(NamedTuple):
    """A strided view of an input, a temporary, a number or a stored value."""

    memory: Node
    access: Access


def place_of(node: Node) -> Place:
    return Place(base_of(node), node.access)


class Parts(NamedTuple):
    """A reduced axis that tiles cut. Each tile writes a result of its own, for a later pass."""

    axis: int
    tile_rows: int
    leap: Integer  # Bytes from one tile's result to the next.


class Reduction(NamedTuple):
    """How a pass reduces. Its one write has no stride along the axes that it reduces.

    A "fold" takes a run of terms along the innermost loop, in a tree if it `is_pairwise`. A "split"
    is a fold of one long run, whose parts the outermost loop takes, so that threads can share them.
    To "accumulate" is to be a map that reads its own result, with lanes across the results.
    """

    operation: Operation
    location: Location
    form: Literal["fold", "split", "accumulate"]
    is_pairwise: bool = False
    parts: Parts | None = None


@dataclasses.dataclass(eq=False)
class Pass:
    """Each of its reads and writes has the whole shape."""

    shape: Shape
    expression: Expression
    writes: tuple[Place, ...]
    reads: tuple[Place, ...]
    tables: tuple[Place, ...] = ()
    locations: tuple[tuple[Location, ...], ...] = ()  # For each step, the lines that it is from.
    reduction: Reduction | None = None
    overwritten: tuple[int, ...] = ()  # The reads that are the very elements of a write.
    joins_parts: bool = False  # Whether it finishes a reduction, and so can wait for its siblings.

    @property
    def parts(self) -> Parts | None:
        return self.reduction and self.reduction.parts

    @property
    def places(self) -> tuple[Place, ...]:
        return *self.writes, *self.reads, *self.tables


# How an operand moves in the innermost loop. A constant one moves in no loop at all. An integer is
# a small stride in elements, for which the kernel is specialised.
Stepping = Literal["constant", "uniform", "contiguous", "strided"] | int


class Fold(NamedTuple):
    """How a kernel reduces its innermost loop, and any others inside the first `kept`."""

    operation: Operation
    kept: int
    is_pairwise: bool
    is_split: bool


class KernelSpec(NamedTuple):
    expression: Expression
    depth: int  # Its number of loops.
    lanes: int  # The innermost loop has at least this many turns.
    writes: tuple[Stepping, ...]
    reads: tuple[Stepping, ...]
    tables: int
    overwritten: tuple[int, ...]
    fold: Fold | None
    # If it accumulates: the reduced loops. On their first turn, the last read is the identity.
    accumulated: tuple[int, ...] = ()

    @property
    def can_warn(self) -> bool:
        return self.expression.can_warn or bool(self.fold and self.fold.operation.can_warn)


class NestLoop(NamedTuple):
    extent: Integer
    strides: Shape  # Of each write, and then of each read.


@dataclasses.dataclass(eq=False)
class Nest:
    """A row of its launch is `scale` turns of loop `split`. With no such loop, there is one row."""

    source: Pass
    kernel: KernelSpec
    loops: list[NestLoop]
    split: int | None
    scale: Integer
    # The kernel's last writes keep the old values of these reads, to find a warning's cause.
    saved: tuple[int, ...] = ()
    tile_rows: int | None = None  # If it must have so many.


@dataclasses.dataclass(eq=False)
class Launch:
    """The last tile also takes the rows that are left over, so no tile is shorter than the rest.

    A launch with a `call` has no nests.
    """

    nests: list[Nest]
    rows: Integer
    tile_rows: int
    work: Integer  # In bytes moved, or as many as would take the same time.
    is_final: bool = False  # Whether it, or one before it, writes what outlives the region.
    tile_local: dict[Node, Integer] = dataclasses.field(default_factory=dict)  # Bytes in a row.
    allocated: list[Node] = dataclasses.field(default_factory=list)  # Before it.
    freed: list[Node] = dataclasses.field(default_factory=list)  # After it.
    heirs: dict[Node, Node] = dataclasses.field(default_factory=dict)  # And whose memory they take.
    call: Call | None = None

    @property
    def memories(self) -> list[Node]:
        """All that it reads or writes."""
        if self.call:
            return [*map(base_of, self.call.arguments), *[self.call] * (not self.call.is_write)]
        return [place.memory for nest in self.nests for place in nest.source.places]

    @property
    def can_warn(self) -> bool:
        return any(nest.kernel.can_warn for nest in self.nests)
