"""Statements: of the loop itself, where Python can take over at any of them, and of its helpers."""

import ast
import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...errors import Unsupported, Untranslatable, unsupported
from ...ir.flow import BasicBlock, Scalar, Word, equal, negated
from ...ir.frame import HARD_WORK, Frame
from ..liveness import Liveness
from . import instances, iteration, kinds, numbers, operators, places, rows, sequences, subscripts
from .calls import Calls
from .expressions import OPERATORS, plain_name
from .generators import Resumptions
from .helpers import MOST_RESULT_WORDS
from .kinds import Record, Static
from .records import RETURNED, StatementPositions, state_names
from .rows import Operand
from .unit import Context, Scope
from .values import UNBOUND, Merge, Names, Typed, Variable, by_cases, parts, record, store

Loop = ast.For | ast.While

MOST_INSTRUCTIONS = 16_000  # LLVM takes about a second over so many.


class LoopTop(NamedTuple):
    """Where a loop's turns begin, with the variables that are live there."""

    block: BasicBlock
    variables: dict[str, Variable]
    constants: dict[str, dict[int, int]]  # Of sources: the words that are always the same.


class _Running(NamedTuple):
    node: Loop
    head: LoopTop
    after: Merge
    state: list[str]  # The names of its source and its count, and of those of the loops around it.


class Statements(Calls):
    """With `positions` it is for the function that Python is running, and else for a helper."""

    def __init__(
        self,
        scope: Scope,
        context: Context,
        names: Names,
        body: list[ast.stmt],
        positions: StatementPositions,
        out: Scalar | None = None,
    ) -> None:
        super().__init__(scope, context, names)
        (self._positions, self._heads), self._out = positions, out
        self._liveness, self._loops = Liveness(body, frozenset()), list[_Running]()
        self.heads: dict[ast.stmt, LoopTop] = {}
        self.turning: set[ast.stmt] = set()  # The loops that can finish a turn.
        self.returns = False  # Whether it is to leave a result, and not a `return`, to Python.
        self.has_returned = False
        self._has_homes = out is None
        self._resumptions = (
            Resumptions(scope, context.key, out)
            if context.is_generator and out is not None
            else None
        )

    def run_helper(
        self, scope: Scope, context: Context, names: Names, body: list[ast.stmt], out: Scalar
    ) -> None:
        helper = Statements(scope, context, names, body, StatementPositions({}, {}), out)
        if resumptions := helper._resumptions:
            helper.names = resumptions.resumed(names)
            helper.block(body)
            resumptions.finish()
            resumptions.connect()
            return
        if "recursion" in scope.guesses.facts:
            scope.code.check(
                ((depth := scope.field(Frame.DEPTH)) > 0) & (scope.spend(1) < HARD_WORK)
            )
            scope.set_field(Frame.DEPTH, depth - 1)
        helper.block(body)
        if scope.code.is_reachable:
            helper.give(helper.constant(None))

    def give(self, x: Typed) -> None:
        """The function's result."""
        scope, code, key = self.scope, self.code, self.context.key
        self.scope.spend_weight()
        self.has_returned = True
        if self._out is None:
            scope.unit.home("result", x.kind).write(scope, x)
            scope.set_field(Frame.LOGGED, 0)
            scope.set_field(Frame.SAFE_WORK, -1)
            code.end(RETURNED)
            return
        kind = scope.guesses.widen(("result", key), x.kind)
        if len(kinds.elements_of(kind)) > MOST_RESULT_WORDS:
            unsupported("so long a result")
        store(code, x, kind, self._out)
        if "recursion" in scope.guesses.facts:
            scope.set_field(Frame.DEPTH, scope.field(Frame.DEPTH) + 1)
        code.end(0)

    def _set(self, name: str, x: Typed, is_state: bool = False) -> None:
        # Lambdas and generators have copies of variables. Any that is named, or that this very
        # statement has made, may still be used, and would miss the new value.
        has_any = self.scope.unit.contexts or self.scope.unit.state_words
        named = (kinds.watched_by(x.kind) for x in self.names.values()) if has_any else ()
        if any((self.context.key, name) in each for each in (self.just_watched, *named)):
            unsupported(f"a change to `{name}`, which a lambda or a generator reads")
        if (self._positions if is_state else self._has_homes) and not self.in_comprehension:
            self.scope.unit.home(name, x.kind).write(self.scope, x)
        self.names[name] = x

    def bind(self, target: ast.expr, value: Operand) -> None:
        scope, context = self.scope, self.context
        if isinstance(target, ast.Subscript):
            base = self.value(target.value)
            subscripts.write(scope, self.subscript(target.slice), base, value)
            return
        x = rows.as_value(scope, value)
        match target:
            case ast.Name(name) if name in context.cells and not self.in_comprehension:
                if name in scope.unit.used & scope.unit.closed:
                    unsupported(f"a closure that shares `{name}` with the loop")
                places.write(scope, context.cells[name], "cell_contents", x)
            case ast.Name(name) if name in context.variables or self.in_comprehension:
                self._set(plain_name(name), x)
            case ast.Name(name):
                places.write(scope, context.globals, plain_name(name), x)
            case ast.Attribute(owner, name):
                self._write_attribute(self.value(owner), name, x)
            case ast.Tuple(targets) | ast.List(targets):
                for each, part in zip(targets, self._unpacked(x, len(targets)), strict=True):
                    self.bind(each, part)
            case _:
                unsupported("a target with `*`")

    def _write_attribute(self, owner: Typed, name: str, x: Typed) -> None:
        def write(own: Typed) -> Typed:
            if isinstance(own.kind, kinds.Instance):
                instances.write(self.scope, own, plain_name(name), x)
            elif isinstance(own.kind, Static) and type(own.kind.known.value) is not dict:
                places.write(self.scope, own.kind.known, plain_name(name), x)
            else:
                unsupported(f"a write to `.{name}`")
            return own

        by_cases(self.code, write, owner)

    def _unpacked(self, x: Typed, count: int) -> list[Typed]:
        def items(own: Typed) -> Typed:
            if not isinstance(own.kind, Record | kinds.Array | kinds.Items | kinds.Text):
                unsupported("unpacking this")
            if isinstance(own.kind, Record) and len(own.kind.parts) != count:
                unsupported("a tuple of another length")
            self.code.check(equal(sequences.length(self.scope, own), count))
            return record(sequences.item(self.scope, own, k) for k in range(count))

        return parts(by_cases(self.code, items, x))

    def _update(self, node: ast.AugAssign) -> None:
        scope, target, name = self.scope, node.target, OPERATORS[type(node.op)]
        if isinstance(target, ast.Name):
            old = self.named(target.id)
            new = operators.in_place(scope, name, old, self.operand(node.value))
            self.just_watched = kinds.Watched()
            self.bind(target, new)
        elif isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            old = self.attribute(owner, plain_name(target.attr))
            self._write_attribute(
                owner, target.attr, operators.in_place(scope, name, old, self.operand(node.value))
            )
        else:
            base, subscript = self.value(target.value), self.subscript(target.slice)
            if any(not isinstance(x, subscripts.Slice) and rows.has_elements(x) for x in subscript):
                unsupported("an update by an array")
            old = rows.as_value(scope, self.item(base, subscript))
            new = operators.in_place(scope, name, old, self.operand(node.value))
            if not (isinstance(old.kind, kinds.Array) and isinstance(base.kind, kinds.Array)):
                subscripts.write(
                    scope, subscript, base, new
                )  # A view would only be assigned to itself.

    # Control.

    def _live(self, names: Iterable[str]) -> Names:
        every = {*names, *(self._loops[-1].state if self._loops else ())}
        return {name: x for name, x in self.names.items() if name in every}

    def _begin(self, node: ast.stmt, positions: Mapping[ast.stmt, int]) -> None:
        if positions:
            self.scope.begin(positions[node])

    def _is_floor(self, loop: Loop) -> Word:
        """Whether Python has begun that loop, and so must end it."""
        return bool(self._positions) and self.scope.field(Frame.FLOOR, "fixed").equals(
            self._heads[loop]
        )

    def _go_to(self, loop: _Running) -> None:
        """The next turn."""
        if not self.code.is_reachable:
            return
        self.scope.spend_weight()
        if self._positions and loop is self._loops[0]:
            self.scope.set_field(Frame.TURNS, self.scope.field(Frame.TURNS) + 1)
        self.turning.add(loop.node)
        self.scope.unit.has_loops = True
        for name, variable in loop.head.variables.items():
            x = self.names.get(name, UNBOUND)
            if (
                self.scope.guesses.widen((self.context.key, loop.node, name), x.kind)
                == variable.kind
            ):
                variable.set(x)
        self.code.jump(loop.head.block)

    def _test(self, node: ast.expr) -> Word:
        truth = self.truth(node)
        self.scope.weight += 1
        return truth

    def _if(self, node: ast.If) -> None:
        truth, merge, before = self._test(node.test), Merge(self.code), self.names
        self.scope.commit()
        if not isinstance(truth, Scalar):
            self.block(node.body if truth else node.orelse)
            return
        for block, body in zip(self.code.branch(truth), (node.body, node.orelse), strict=True):
            self.code.go_on_in(block)
            self.names = dict(before)
            self.block(body)
            merge.arrive(self._live(self._liveness.after[node]))
        self.names = merge.finish()

    def loop(self, node: Loop, is_begun: bool = False) -> None:
        """If it `is_begun`, only Python enters it, and the names hold samples of what it brings."""
        source = self.source(node.iter) if isinstance(node, ast.For) and not is_begun else None
        is_private = source and kinds.holds(source.kind, kinds.Generator)
        if not self._positions or (node in self._heads and not is_private):
            self._loop(node, source, is_begun)
            return
        if any(
            isinstance(x, ast.Break | ast.Continue) for each in node.orelse for x in ast.walk(each)
        ):
            unsupported("this `else`")
        positions, (self._positions, self._heads) = (self._positions, self._heads), ({}, {})
        try:
            with self.scope.as_one_statement():
                self._loop(node, source, False)
        finally:
            self._positions, self._heads = positions

    def _loop(self, node: Loop, source: Typed | None, is_begun: bool) -> None:
        scope, code = self.scope, self.code
        number = self._heads[node] if self._positions else id(node)
        own: tuple[str, ...] = state_names(number) if isinstance(node, ast.For) else ()
        if source:
            self._set(own[0], source, is_state=True)
            self._set(own[1], numbers.integer(0), is_state=True)
        scope.commit()
        state = [*(self._loops[-1].state if self._loops else ()), *own]
        live = [
            *sorted(name for name in self._liveness.heads[node] if self._is_assigned(name)),
            *state,
        ]
        variables = {}
        for name in live:
            x = self.names.get(name, UNBOUND)
            is_reentered = self._positions or self._resumptions
            if is_reentered or name in self._changed_in(node) or name in own[1:]:
                variables[name] = Variable(
                    code, scope.guesses.widen((self.context.key, node, name), x.kind)
                )
                if not is_begun:
                    variables[name].set(x)
        constants = {
            name: iteration.constant_words(self.names[name])
            for name in state[::2]
            if name in variables and variables[name].kind == self.names[name].kind
        }
        head = LoopTop(code.new_block(), variables, constants)
        if self._positions:
            self.heads[node] = head
        code.leave() if is_begun else code.jump(head.block)
        code.go_on_in(head.block)
        self.names = {name: x for name, x in self.names.items() if name in live} | {
            name: x.get(constants.get(name, {})) for name, x in variables.items()
        }
        self._loops.append(running := _Running(node, head, Merge(code), state))
        try:
            self._begin(node, self._heads)
            self.just_watched = kinds.Watched()
            limit: Word = HARD_WORK
            if self._positions:
                is_outermost = not self._loops[1:] or self._is_floor(node)
                place = code.pick(is_outermost, 8 * Frame.SOFT_LIMIT, 8 * Frame.LATE_LIMIT)
                limit = code.load("int64", scope.frame, place, "frame")
            is_innermost = not any(isinstance(x, Loop) for x in [*ast.walk(node)][1:])
            is_short = own and is_innermost and iteration.is_short(self.names[own[0]])
            code.check(is_short or scope.field(Frame.WORK) < limit)
            self._turn(running, own)
        finally:
            self._loops.pop()
        self.names = running.after.finish()

    def _is_assigned(self, name: str) -> bool:
        return (
            name in self.context.variables
            and name not in self.context.fixed
            and name not in self.context.cells
        )

    @staticmethod
    def _changed_in(node: ast.stmt) -> set[str]:
        return {
            x.id
            for x in ast.walk(node)
            if isinstance(x, ast.Name) and not isinstance(x.ctx, ast.Load)
        }

    def _turn(self, running: _Running, own: tuple[str, ...]) -> None:
        scope, code, node = self.scope, self.code, running.node
        names, ended = dict(self.names), None
        with self._covering(node):
            if isinstance(node, ast.For):
                source, taken = self.names[own[0]], code.scalar(self.names[own[1]].words[0])
                goes_on = iteration.has_item(scope, source, taken)
            else:
                goes_on = self._test(node.test)
            if isinstance(goes_on, Scalar) or not goes_on:
                inside, ended = code.branch(goes_on)
                code.go_on_in(ended)
                code.check(negated(self._is_floor(node)))
                scope.commit(is_last=False)
                ended = code.block
                code.end(code.exit)
                code.go_on_in(inside)
            if isinstance(node, ast.For):
                self.bind(node.target, iteration.item(scope, source, taken))
                self._set(own[1], numbers.integer(taken + 1), is_state=True)
            scope.commit()
        self.block(node.body)
        self._go_to(running)
        if ended:
            code.go_on_in(ended)
            self.names, loops, self._loops = names, self._loops, self._loops[:-1]
            self.block(node.orelse)
            running.after.arrive(self._live(self._liveness.after[node]))
            self._loops = loops

    def _covering(self, node: ast.stmt) -> "_Covering":
        return _Covering(self.scope, self.context.filename, node)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Subscript() as target], value) if not any(
                isinstance(x, ast.Call) for x in ast.walk(target)
            ):
                self.bind(target, self.operand(value))
            case ast.Assign(targets, value):
                x = self.value(value)
                self.just_watched = kinds.watched_by(x.kind)  # The others have been used up.
                for each in targets:
                    self.bind(each, x)
            case ast.AnnAssign(ast.Name() as target, _, ast.expr() as value):
                self.bind(target, self.value(value))
            case ast.AugAssign():
                self._update(node)
            case ast.Expr(ast.Yield(value)) if self._resumptions:
                item = self.value(value) if value else self.constant(None)
                self.names = self._resumptions.suspend(item, self._live(self._liveness.after[node]))
            case ast.Expr(value):
                self.value(value)
            case ast.Delete([ast.Subscript(base, index)]):
                owner = self.value(base)
                by_cases(
                    self.code,
                    functools.partial(subscripts.delete, self.scope, self.subscript(index)),
                    owner,
                )
            case ast.Assert(test):
                self.code.check(self._test(test))
            case ast.If():
                self._if(node)
            case ast.For() | ast.While():
                self.loop(node)
            case ast.Try(body, _, orelse, []) if not self._resumptions:  # Closing one raises in it.
                self.block([*body, *orelse])  # Only Python raises, and it is then inside the `try`.
            case ast.Return(None) if self._resumptions:
                self._resumptions.finish()
            case ast.Return(value) if not self._resumptions and (
                self._out is not None or self.returns
            ):
                self.code.check(
                    not self._has_homes or self.scope.field(Frame.FLOOR, "fixed").equals(0)
                )
                self.give(self.value(value) if value else self.constant(None))
            case ast.Return():
                self.code.leave()
            case ast.Break() if self._loops:
                self.code.check(negated(self._is_floor((running := self._loops[-1]).node)))
                every = {
                    *self._liveness.after[running.node],
                    *(self._loops[-2].state if self._loops[1:] else ()),
                }
                running.after.arrive({name: x for name, x in self.names.items() if name in every})
            case ast.Continue() if self._loops:
                self._go_to(self._loops[-1])
            case _ if not isinstance(node, ast.Pass | ast.Global | ast.Nonlocal):
                unsupported(f"`{ast.unparse(node).split()[0]}`")

    def block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            if not self.code.is_reachable:
                return
            self._begin(node, self._positions)
            self.just_watched = kinds.Watched()
            if self.scope.unit.size > 2 * MOST_INSTRUCTIONS:
                raise Untranslatable("so long a loop")
            self.scope.weight += 1
            with self._covering(node):
                self._statement(node)
                self.scope.commit()


class _Covering:
    """A statement that is not covered exits, and the report says why."""

    def __init__(self, scope: Scope, filename: str, node: ast.stmt) -> None:
        self._scope, self._place, self._exit = scope, (filename, node.lineno), scope.code.exit

    def __enter__(self) -> None: ...

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Unsupported):
            return False
        if self._scope.code.exit != self._exit:  # Part of it has run, so it cannot start again.
            raise Untranslatable(str(error)) from error
        self._scope.unit.reasons.setdefault(self._place, str(error))
        self._scope.unit.last_reason = f"ends at {error}"
        self._scope.code.leave()
        return True
