"""Loops over single elements, as procedures of basic blocks that compute on scalars.

A `Scalar` has Python's operators, and each use of one adds an instruction to the current block.
Python's own integers and bools may stand in for scalars, so what is constant folds by itself:

    code.check((0 <= index) & (index < n))     # Otherwise the procedure returns `code.exit`.
    value = code.load("float64", address, index * 8)
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

# Memory of one region is never that of another. What is "fixed" does not change during a run.
Region = Literal["data", "frame", "fixed"]


def _binary(name: str, gives_bool: bool = False) -> tuple[Callable[..., "Scalar"], ...]:
    def forward(self: "Scalar", other: "Word") -> "Scalar":
        element = "bool" if gives_bool else self.element
        return self.code.emit(name, element, self, self.code.scalar(other, self.element))

    return forward, lambda self, other: forward(self.code.scalar(other, self.element), self)


class Scalar:
    """Its `element` is the name of a real dtype. Addresses are int64."""

    __slots__ = ("code", "constant", "element", "number")

    def __init__(self, code: "Code", element: str, constant: float | None = None) -> None:
        self.code, self.element, self.constant = code, element, constant
        self.number = code.count = code.count + 1

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")  # As in C, and so is `%`.
    __mod__, __rmod__ = _binary("remainder")
    __and__, __rand__ = _binary("and")
    __or__, __ror__ = _binary("or")
    __xor__, __rxor__ = _binary("xor")
    __lshift__, __rlshift__ = _binary("left_shift")
    __rshift__, __rrshift__ = _binary("right_shift")
    __lt__, __gt__ = _binary("less", True)
    __le__, __ge__ = _binary("less_equal", True)
    equals, _ = _binary("equal", True)

    def __bool__(self) -> bool:
        raise TypeError("only the compiled code knows a scalar's truth")

    def __neg__(self) -> "Scalar":
        return self.apply("negative") if self.is_float else 0 - self

    @property
    def is_float(self) -> bool:
        return self.element[0] == "f"

    def apply(self, name: str, *others: "Word") -> "Scalar":
        """An operation that keeps the element, such as "sqrt"."""
        given = (self.code.scalar(each, self.element) for each in others)
        return self.code.emit(name, self.element, self, *given)

    def to(self, element: str) -> "Scalar":
        """As C converts. A float must fit the integer."""
        if element == self.element:
            return self
        return (
            self.equals(0) ^ True if element == "bool" else self.code.emit("convert", element, self)
        )

    def view(self, element: str) -> "Scalar":
        return self.code.emit("view", element, self)


Word = Scalar | int


def negated(truth: Word) -> Word:
    return truth ^ True if isinstance(truth, Scalar) else not truth


def equal(a: Word, b: Word) -> Word:
    if isinstance(a, Scalar):
        return a.equals(b)
    return b.equals(a) if isinstance(b, Scalar) else a == b


class Instruction(NamedTuple):
    result: Scalar | None
    operation: str
    operands: tuple[Scalar, ...]
    detail: str  # A region of memory, the name of a procedure, or "pure" for a call.


@dataclasses.dataclass(eq=False)
class BasicBlock:
    """It ends by going to its one target, by choosing one of two, or with none by returning."""

    number: int
    operand: Scalar  # What it returns, or chooses by.
    targets: tuple["BasicBlock", ...] = ()
    is_check: bool = False  # Whether the second target is rarely taken.
    instructions: list[Instruction] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(eq=False)
class Procedure:
    name: str
    parameters: list[Scalar]
    blocks: list[BasicBlock] = dataclasses.field(default_factory=list)
    is_cold: bool = False  # Whether it is not worth optimising.
    is_inlined: bool = True


class Local(NamedTuple):
    """A variable of one procedure."""

    address: Scalar
    element: str

    def get(self) -> Scalar:
        return self.address.code.emit("get", self.element, self.address)

    def set(self, value: Word | float) -> None:
        code = self.address.code
        code.emit("set", None, self.address, code.scalar(value, self.element))


class Code:
    """It builds one procedure. `exit` is what that returns wherever it cannot go on."""

    def __init__(self, name: str, elements: Sequence[str]) -> None:
        self.count, self.exit = 0, 0
        self.procedure = Procedure(name, [Scalar(self, element) for element in elements])
        self._exits: dict[int, BasicBlock] = {}
        self._variables = self.new_block()
        self.block, self.is_reachable = self._variables, True
        self.go_on_in(self.jump(self.new_block()))
        self.on_check: Callable[[], None] = lambda: None

    def scalar(self, word: Word | float, element: str = "int64") -> Scalar:
        return word if isinstance(word, Scalar) else Scalar(self, element, word)

    def emit(
        self, operation: str, element: str | None, *operands: Scalar, detail: str = ""
    ) -> Scalar:
        """With no element, it has no result."""
        result = Scalar(self, element or "")
        self.block.instructions.append(
            Instruction(result if element else None, operation, operands, detail)
        )
        return result

    def pick(self, truth: Word, chosen: Word, otherwise: Word, element: str = "int64") -> Word:
        if not isinstance(truth, Scalar):
            return chosen if truth else otherwise
        element = next((x.element for x in (chosen, otherwise) if isinstance(x, Scalar)), element)
        return self.emit(
            "pick", element, truth, *(self.scalar(x, element) for x in (chosen, otherwise))
        )

    # Memory.

    def load(self, element: str, base: Word, offset: Word = 0, region: Region = "data") -> Scalar:
        return self.emit("load", element, self.scalar(base), self.scalar(offset), detail=region)

    def store(self, value: Word, base: Word, offset: Word = 0, region: Region = "data") -> None:
        self.emit("store", None, *map(self.scalar, (base, offset, value)), detail=region)

    def _on_stack(self, operation: str, detail: str) -> Scalar:
        address = Scalar(self, "int64")
        self._variables.instructions.append(Instruction(address, operation, (), detail))
        return address

    def local(self, element: str, initial: Word | float | None = None) -> Local:
        local = Local(self._on_stack("local", element), element)
        if initial is not None:
            local.set(initial)
        return local

    def scratch(self, words: int) -> Scalar:
        """The address of so many words on the stack."""
        return self._on_stack("scratch", str(words))

    def listed(self, *words: Word) -> Scalar:
        """The address of a copy of them on the stack, a word for each."""
        address = self.scratch(len(words))
        for k, word in enumerate(words):
            self.store(word, address, 8 * k)
        return address

    # Control.

    def new_block(self) -> BasicBlock:
        """Until it is given another end, it exits."""
        self.procedure.blocks.append(
            block := BasicBlock(len(self.procedure.blocks), self.scalar(self.exit))
        )
        return block

    def go_on_in(self, block: BasicBlock) -> None:
        self.block, self.is_reachable = block, True

    def end(self, operand: Word, *targets: BasicBlock) -> None:
        """What is emitted next is unreachable, until `go_on_in`."""
        self.block.operand, self.block.targets = (
            self.scalar(operand, "bool" if targets else "int64"),
            targets,
        )
        self.block, self.is_reachable = BasicBlock(-1, self.scalar(0)), False

    def jump(self, target: BasicBlock) -> BasicBlock:
        self.end(True, target)
        return target

    def leave(self) -> None:
        if self.is_reachable:
            self.on_check()
        self.end(self.exit)

    def check(self, truth: Word) -> None:
        """Exit unless it holds."""
        if not isinstance(truth, Scalar) and truth:
            return
        self.on_check()
        if self.exit not in self._exits:
            self._exits[self.exit] = self.new_block()
        self.block.is_check = True
        self.end(truth, following := self.new_block(), self._exits[self.exit])
        self.go_on_in(following)

    def branch(self, truth: Word) -> tuple[BasicBlock, BasicBlock]:
        self.end(truth, yes := self.new_block(), no := self.new_block())
        return yes, no

    @contextlib.contextmanager
    def unless(self, truth: Word, is_rare: bool = False) -> Iterator[None]:
        self.block.is_check = is_rare
        after, inside = self.branch(truth)
        self.go_on_in(inside)
        yield
        self.go_on_in(self.jump(after))

    def when(self, truth: Word) -> contextlib.AbstractContextManager[None]:
        return self.unless(negated(truth))

    @contextlib.contextmanager
    def counting(self, count: Word) -> Iterator[Word]:
        """A loop over `range(count)`."""
        if not isinstance(count, Scalar) and count == 1:
            yield 0
            return
        index = self.local("int64", 0)
        self.go_on_in(head := self.jump(self.new_block()))
        inside, after = self.branch((turn := index.get()) < count)
        self.go_on_in(inside)
        yield turn
        index.set(turn + 1)
        self.jump(head)
        self.go_on_in(after)
