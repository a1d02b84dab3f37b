"""Generators that Python never sees. Each is a procedure that resumes it, and a state in the arena.

The state has the number of the `yield` to go on from, the item that it gave, and the variables that
were live there. A generator lasts for one statement of Python's, so none of that is ever undone.
"""

import ast
import functools
from collections.abc import Hashable

from ...errors import unsupported
from ...ir.flow import BasicBlock, Scalar, Word
from . import arrays, kinds
from .kinds import Generator
from .unit import Scope
from .values import Names, Typed, loaded, parts, record, store

YIELDED, FAILED, FINISHED = range(3)  # What the procedure returns.

_ITEM, _VARIABLES = 1, 33  # Words into the state.


class Resumptions:
    """The places at which one generator goes on. Its start is the first."""

    def __init__(self, scope: Scope, key: Hashable, state: Scalar) -> None:
        self._scope, self._key, self._state = scope, key, state
        self._dispatch, self._blocks = scope.code.block, list[BasicBlock]()

    def resumed(self, names: Names) -> Names:
        """From here on, the code runs when the generator is next asked for an item."""
        code, kind = self._scope.code, record(names.values()).kind
        sizes = self._scope.unit.state_words
        sizes[self._key] = max(sizes.get(self._key, 0), _VARIABLES + len(kinds.elements_of(kind)))
        self._blocks.append(block := code.new_block())
        code.go_on_in(block)
        return dict(
            zip(names, parts(loaded(code, kind, self._state + 8 * _VARIABLES)), strict=True)
        )

    def suspend(self, item: Typed, names: Names) -> Names:
        scope, code = self._scope, self._scope.code
        kind = scope.guesses.widen(("result", self._key), item.kind)
        if len(kinds.elements_of(kind)) > _VARIABLES - _ITEM or kinds.watched_by(kind):
            unsupported("a `yield` of this")
        scope.spend_weight()
        store(code, item, kind, self._state + 8 * _ITEM)
        _save(scope, self._state, len(self._blocks), names)
        code.end(YIELDED)
        return self.resumed(names)

    def finish(self) -> None:
        self._scope.code.store(-1, self._state, 0, "frame")
        self._scope.code.end(FINISHED)

    def connect(self) -> None:
        """Once all are known."""
        code = self._scope.code
        code.go_on_in(self._dispatch)
        number = code.load("int64", self._state, 0, "frame")
        for k, block in enumerate(self._blocks):
            code.end(number.equals(k), block, other := code.new_block())
            code.go_on_in(other)
        code.end(FINISHED)


def _save(scope: Scope, state: Word, number: int, names: Names) -> None:
    scope.code.store(number, state, 0, "frame")
    store(scope.code, every := record(names.values()), every.kind, state + 8 * _VARIABLES)


def begun(scope: Scope, key: Hashable, names: Names) -> Typed:
    """Of a procedure that is defined."""
    _save(scope, state := arrays.from_arena(scope, 8 * scope.unit.state_words[key]), 0, names)
    scope.weight += 10
    return Typed(Generator(key, kinds.watched_by(record(names.values()).kind)), (state,))


def advance(scope: Scope, x: Typed) -> Word:
    """Whether it has another item."""
    assert isinstance(x.kind, Generator)
    status = scope.enter(x.kind.key, *x.words)
    scope.code.check(status.equals(FAILED) ^ True)
    scope.weight += 4
    return status.equals(YIELDED)


def item(scope: Scope, x: Typed) -> Typed:
    assert isinstance(x.kind, Generator)
    if (kind := scope.guesses.found([("result", x.kind.key)])) is None:
        unsupported(f"a generator that {scope.unit.last_reason or 'gives nothing'}")
    return loaded(scope.code, kind, x.words[0] + 8 * _ITEM)


def _placed(new: ast.stmt, at: ast.AST) -> ast.stmt:
    return ast.fix_missing_locations(ast.copy_location(new, at))


@functools.lru_cache(maxsize=256)
def statements_of(node: ast.GeneratorExp, first: str) -> ast.stmt:
    """Its loops. `first` names what the outermost goes through."""
    body = _placed(ast.Expr(ast.Yield(node.elt)), node)
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            body = _placed(ast.If(test, [body], []), node)
        items = ast.Name(first, ast.Load()) if clause is node.generators[0] else clause.iter
        body = _placed(ast.For(clause.target, items, [body], [], None), node)
    return body
