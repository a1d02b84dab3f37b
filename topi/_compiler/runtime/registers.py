"""A plan's registers and its list of commands, with the commands that compute sizes."""

from collections.abc import Hashable

from ..guards.sizes import Apart, Condition, Integer, Monomial, Size, Sizes
from .native.records import Command

_CHECKS = {"== 0": Command.EQUAL, "!= 0": Command.UNEQUAL, ">= 0": Command.AT_MOST}


class Assembler:
    """Each register is written once, so a value that has one is never computed again."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self.registers: list[int] = [0]  # Their values when a run starts.
        self.commands: list[list[int]] = []
        self._holders: dict[Hashable, int] = {}
        self._start = self.symbol_in(0, "registers")

    def emit(self, code: Command, *operands: int) -> None:
        self.commands.append([code, 2 + len(operands), *operands])

    def new(self, *values: int) -> int:
        """The first of some neighbouring registers."""
        self.registers += values
        return len(self.registers) - len(values)

    def address_of(self, register: int) -> Integer:
        return self._start + 8 * register

    def bind(self, symbol: Size, register: int) -> None:
        """A command will put that symbol's value there."""
        self._holders[symbol.key] = register

    def symbol_in(self, register: int, name: str) -> Size:
        self.bind(symbol := self._sizes.symbol(name, 0), register)
        return symbol

    def _computed(self, code: Command, *operands: int) -> int:
        if (key := (code, *operands)) not in self._holders:
            self._holders[key] = self.new(0)
            self.emit(code, self._holders[key], *operands)
        return self._holders[key]

    def _product(self, monomial: Monomial) -> int:
        if len(monomial) > 1:
            factors = self._product(monomial[:1]), self._product(monomial[1:])
            return self._computed(Command.MULTIPLY_ADD, *factors, self.holding(0))
        if quotient_of := self._sizes.symbols[monomial[0]].quotient_of:
            return self._computed(Command.DIVIDE, *map(self.holding, quotient_of))
        return self._holders[((monomial, 1),)]

    def holding(self, size: Integer) -> int:
        """A register that has this value from here on."""
        if not isinstance(size, Size):
            if size not in self._holders:
                self._holders[size] = self.new(size)
            return self._holders[size]
        if size.key in self._holders:
            return self._holders[size.key]
        total = self.holding(size.terms.get((), 0))
        for monomial, factor in size.key:
            if monomial:
                factors = self._product(monomial), self.holding(factor)
                total = self._computed(Command.MULTIPLY_ADD, *factors, total)
        return total

    def check(self, condition: Condition | Apart) -> None:
        if isinstance(condition, Apart):
            self.emit(Command.APART, *map(self.holding, condition))
            return
        constant, code = condition.size.terms.get((), 0), _CHECKS[condition.relation]
        pairs = [self.holding(-constant), self.holding(condition.size - constant)]
        if code == Command.EQUAL == self.commands[-1][0]:  # One command compares many pairs.
            pairs += self.commands.pop()[2:]
        self.emit(code, *pairs)
