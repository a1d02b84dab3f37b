"""A function's code with an entry point before each statement that may begin a region.

The user's statements all stay, on their own lines. Each has a *position*, and is skipped only if a
region or a compiled loop has run it. In outline, `y = a * b + c` at position 3 becomes

    if skipped <= 3 and ENTRY.run:
        done, skipped, values, timer = ENTRY.run(globals(), a, b, c)
    if done <= 3:
        y = a * b + c
    elif values:
        y, values = values
    if timer:
        timer = timer(4)

Each call goes through `SITE.follow`, which may give the callee's instrumented twin. `entrances.py`
has the form of a loop. The capitalised *hooks* are objects of the runtime's. They are constants of
the new code, so that it can take the place of the old in a function.
"""

import ast
import copy
import inspect
import itertools
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple, Protocol, TypeVar

from . import time_loops
from .entrances import (
    Pattern,
    comprehension_entrance,
    cursor_name,
    declarations_in,
    function_entrance,
    function_start,
    loop_entrance,
    undeclared,
    watched_comprehension,
    watched_loop,
    with_parts_named,
)
from .flattening import PREFIX, SIMPLE, Flattener, Spent, with_calls_placed
from .liveness import Liveness, Names, binds, reads
from .loops.records import EnclosingFunction, Entrance, StatementPositions
from .source import MODULE, Source, compiled_like, defined
from .syntax import AnyTree, is_builtin, is_numpy, last_name, operations, rebuilt
from .templates import DONE, OWN_SCOPES, SKIPPED, TIMER, VALUES, Constants, expression, parsed

MOST_STATEMENTS = 256  # Of a region, once flattened.

_NEVER_FUSED = *OWN_SCOPES, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Starred, ast.MatMult

_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp

# Methods of numexpr and pandas, which look names up in their caller's frame.
_FORMULA_READERS = frozenset(["eval", "evaluate", "query"])


class Statement(NamedTuple):
    node: ast.stmt
    binds: list[str]
    live: Names  # After it.


class StatementWindow(NamedTuple):
    """The statements that a region may take, from position `first`."""

    statements: list[Statement]
    first: int
    lead: int  # A region is worth nothing unless it takes this many.
    parameters: list[str]
    variables: Names  # Other names are global.
    globals: Names  # The variables that are declared so.
    filename: str
    is_in_time_loop: bool = False


Hook = TypeVar("Hook")


class Hooks(Protocol[Hook]):
    """It makes the objects that instrumented code calls."""

    def entry_points(self, windows: Sequence[StatementWindow]) -> Sequence[Hook]:
        """For one block of simple statements."""

    def call_site(self) -> Hook: ...

    def head(self, entrance: Entrance, end: int, last: int, is_inner: bool) -> Hook:
        """Its body ends before position `end`, and its `else` at `last`."""

    def function_head(self, entrance: Entrance) -> Hook: ...

    def comprehension_watch(self, entrance: Entrance, pattern: Pattern, is_inner: bool) -> Hook: ...

    def loop_watch(
        self, inside: Sequence[Hook], head: Hook, pattern: Pattern, is_while: bool
    ) -> Hook:
        """`inside` are the hooks of the loop's body."""

    def follows_numpy(self, name: str) -> bool: ...


def _can_fuse(node: ast.stmt) -> bool:
    return isinstance(node, SIMPLE) and not any(
        isinstance(part, _NEVER_FUSED) for part in ast.walk(node)
    )


def _computes(node: ast.stmt) -> bool:
    assert isinstance(node, SIMPLE)
    return isinstance(node, ast.AugAssign) or any(
        map(operations, (node.value, *getattr(node, "targets", ())))
    )


class _Instrumenter:
    def __init__(self, code: CodeType, source: Source, hooks: Hooks) -> None:
        self._hooks, self._filename, self._is_in_comprehension = hooks, code.co_filename, False
        self.constants = Constants()
        self.constant = self.constants.literal_for
        flattener = Flattener()
        self.body = flattener.block(placed := list(map(with_calls_placed, source.body)))
        self._originals = flattener.originals
        every = [node for statement in self.body for node in ast.walk(statement)]
        declarations = (x for each in self.body for x in declarations_in(each))
        self._globals = frozenset(
            name for x in declarations if isinstance(x, ast.Global) for name in x.names
        )
        self._shared = self._globals.union(code.co_cellvars, code.co_freevars)
        self._variables = self._shared.union(
            code.co_varnames, (node.id for node in every if isinstance(node, Spent))
        )
        watched = code.co_varnames if _FORMULA_READERS.intersection(code.co_names) else ()
        self._live = Liveness(self.body, self._shared.union(watched)).after
        closed = frozenset([*code.co_cellvars, *code.co_freevars])
        own = self._globals if code.co_name == MODULE else frozenset()
        variables = closed.union(code.co_varnames, own)
        self.function = EnclosingFunction(
            code.co_filename, variables, closed, StatementPositions({}, {}), {}, own
        )
        stars = bool(code.co_flags & inspect.CO_VARARGS) + bool(
            code.co_flags & inspect.CO_VARKEYWORDS
        )
        given = (
            code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars] + code.co_freevars
        )
        self.entrance = function_entrance(code.co_name, placed, self.function, frozenset(given))
        self.function.entrances[0], self._position = self.entrance, 0

    def _as_written(self, node: AnyTree, is_claimed: str = "False") -> AnyTree:
        """No call is followed while a region claims the statement, since that would inline it."""
        if isinstance(node, Spent):
            return expression(f"({node.id}, {node.id} := None)[0]", node)  # type: ignore[return-value]
        if isinstance(node, ast.ListComp) and not self._is_in_comprehension:
            return self._comprehension(node)  # type: ignore[return-value]
        if isinstance(node, _COMPREHENSIONS):
            return self._with_calls_followed(node)  # type: ignore[return-value]
        if isinstance(node, OWN_SCOPES):
            return node
        own = rebuilt(node, lambda part: self._as_written(part, is_claimed))
        if (
            isinstance(node, ast.Call)
            and isinstance(own, ast.Call)
            and self._is_followed(node.func)
        ):
            follow = expression(
                f"{self.constant(self._hooks.call_site())}.follow({is_claimed})", node.func
            )
            assert isinstance(follow, ast.Call)
            follow.args, own.func = [*follow.args, own.func], follow
        return own

    def _with_calls_followed(self, node: ast.expr) -> ast.expr:
        was_inside, self._is_in_comprehension = self._is_in_comprehension, True
        own = rebuilt(node, self._as_written)
        self._is_in_comprehension = was_inside
        return own

    def _comprehension(self, node: ast.ListComp) -> ast.expr:
        """It is as written, but for its calls, once its head has closed."""
        first = self._as_written(node.generators[0].iter)
        number, parts = len(self.constants), list[str]()
        names = (f"{PREFIX}piece{number}_{k}" for k in itertools.count())
        iterable, pattern = with_parts_named(first, names, parts)
        entrance = comprehension_entrance(node, self.function)
        hook = self._hooks.comprehension_watch(entrance, pattern, self.entrance.node is not None)
        watch, begun = self.constant(hook), f"{PREFIX}begun{number}"
        own = self._with_calls_followed(node)
        assert isinstance(own, ast.ListComp)
        return watched_comprehension(
            own, iterable, entrance, watch, "".join(f", {x}" for x in parts), begun
        )

    def _is_followed(self, callee: ast.expr) -> bool:
        return (
            self._hooks.follows_numpy(last_name(callee))
            if is_numpy(callee)
            else not is_builtin(callee)
        )

    def _take_position(self, node: ast.stmt) -> int:
        self._position += 1
        self.function.positions.statements.setdefault(self._originals[node], self._position)
        return self._position

    def block(self, statements: list[ast.stmt], cursor: str = "") -> list[ast.stmt]:
        """The body of a time loop comes with the name of its `cursor`."""
        own: list[ast.stmt] = []
        for can_fuse, group in itertools.groupby(statements, _can_fuse):
            run = list(group)
            if can_fuse:
                own += self._with_entry_points(run, cursor)
            else:
                own += (self._other(each, cursor) for each in run)
        return own

    def _other(self, node: ast.stmt, cursor: str) -> ast.stmt:
        """It is skipped if all of it is done."""
        position = self._take_position(node)
        if isinstance(node, ast.For) or (isinstance(node, ast.While) and not node.orelse):
            own = self._loop(node)
        elif isinstance(node, ast.If | ast.While | ast.With | ast.Try):
            own = [self._compound(node, position)]
        else:
            own = [self._as_written(node)]
        if cursor:
            own = time_loops.with_barriers(own[0], node, cursor)
        return parsed(f"if {DONE} <= {self._position}: {PREFIX}own", node, own=own)[0]

    def _compound(self, node: ast.If | ast.While | ast.With | ast.Try, position: int) -> ast.stmt:
        names = [name for name in ("body", "orelse", "finalbody") if hasattr(node, name)]
        own = copy.copy(node)
        vars(own).update({name: [] for name in names})
        own = self._as_written(own)
        own.body, last = self.block(node.body), self._position
        vars(own).update({name: self.block(getattr(node, name)) for name in names[1:]})
        if isinstance(own, ast.If):
            test = f"({PREFIX}test if {DONE} <= {position} else {DONE} <= {last})"
            own.test = expression(test, own.test, test=own.test)
        if isinstance(own, ast.While):
            own.body[:0] = parsed(f"{DONE} = {SKIPPED} = 0", own)
        held = sorted({each.id for each in ast.walk(node) if isinstance(each, Spent)})
        for handler in getattr(own, "handlers", ()) if held else ():  # As Python drops its stack.
            handler.body[:0] = parsed(" = ".join([*held, "None"]), handler)
        return own

    def _loop(self, node: ast.For | ast.While) -> list[ast.stmt]:
        own, original, around = copy.copy(node), self._originals[node], self.entrance
        assert isinstance(original, ast.For | ast.While)
        self._position = self.function.positions.heads[original] = position = self._position + 1
        self.entrance = self.function.entrances[position] = loop_entrance(
            original, position, around
        )
        parts, pattern = list[str](), None
        if isinstance(own, ast.For):
            names = (f"{PREFIX}part{position}_{k}" for k in itertools.count())
            own.iter, pattern = with_parts_named(self._as_written(own.iter), names, parts)
        before = len(self.constants)
        is_time_loop = time_loops.may_step_a_grid(node) and all(
            _can_fuse(each) or isinstance(each, ast.If) for each in node.body
        )
        own.body = self.block(node.body, cursor_name(position) * is_time_loop)
        end = self._position + 1
        inside, entrance, self.entrance = (
            list(self.constants.values())[before:],
            self.entrance,
            around,
        )
        own.orelse = self.block(node.orelse)
        head = self._hooks.head(entrance, end, self._position, around.node is not None)
        watch = self.constant(
            self._hooks.loop_watch(inside, head, pattern, isinstance(own, ast.While))
        )
        return watched_loop(own, original, entrance, watch, "".join(f", {x}" for x in parts))

    def _starts(self, run: list[ast.stmt]) -> dict[int, int]:
        """Each entry point's place and lead. One also stands before a statement's first loads."""
        starts, loads = dict[int, int](), 0
        for k, node in enumerate(run):
            if self._originals[node] is not self._originals[run[loads]]:
                loads = k
            if _computes(node):
                starts |= {loads: k + 1 - loads, k: 1}
                loads = min(k + 1, len(run) - 1)
        return dict(sorted(starts.items()))

    def _window(
        self, statements: list[Statement], first: int, lead: int, cursor: str
    ) -> StatementWindow:
        own, needed, bound = [], set[str](), set[str]()
        for statement in statements[:MOST_STATEMENTS]:
            own.append(statement)
            needed |= reads(statement.node) - bound
            bound.update(statement.binds)
            if not self.function.shared.isdisjoint(statement.binds):  # A closure may read it.
                break
        return StatementWindow(
            own,
            first,
            lead,
            sorted(needed & self._variables),
            self._variables,
            self._globals,
            self._filename,
            bool(cursor),
        )

    def _entering(self, window: StatementWindow, entry: str, cursor: str) -> list[ast.stmt]:
        """A variable that the window reads may be unbound, which only its statement may report."""
        arguments = ", ".join([f"{entry}.globals()", *window.parameters])
        queued = f"if {cursor}.queue: {VALUES}_run = {cursor}.queue.way_into({entry})"
        text = f"""if {SKIPPED} <= {window.first} and ({VALUES}_run := {entry}.run):
            {queued * bool(cursor)}
            try: {DONE}, {SKIPPED}, {VALUES}, {TIMER} = {VALUES}_run({arguments})
            except {entry}.Unbound: {entry}.reraise_unless_unbound()"""
        return parsed(text, window.statements[0].node)

    def _with_entry_points(self, run: list[ast.stmt], cursor: str) -> Iterator[ast.stmt]:
        starts, statements = self._starts(run), [Statement(x, binds(x), self._live[x]) for x in run]
        positions = list(map(self._take_position, run))
        windows = {
            k: self._window(statements[k:], positions[k], lead, cursor)
            for k, lead in starts.items()
        }
        hooks = self._hooks.entry_points(list(windows.values()))
        entries, first = (
            dict(zip(windows, map(self.constant, hooks), strict=True)),
            min(starts, default=len(run)),
        )
        yield from parsed(f"{TIMER} = 0", run[0]) if starts else ()
        for k, (node, position) in enumerate(zip(run, positions, strict=True)):
            yield from self._entering(windows[k], entries[k], cursor) if k in starts else ()
            barrier = time_loops.barrier(node, cursor) if cursor else []
            text = "\n ".join([f"if {DONE} <= {position}:", *barrier, f"{PREFIX}own"])
            if k >= first:
                spent = [f"{each.id} = None" for each in ast.walk(node) if isinstance(each, Spent)]
                bound = "; ".join(f"{name}, {VALUES} = {VALUES}" for name in binds(node))
                text += (
                    f"\nelse:\n {'; '.join(spent) or 'pass'}"
                    + f"\n if {VALUES}: {bound}" * bool(bound)
                )
                text += f"\nif {TIMER}: {TIMER} = {TIMER}({position + 1})"
            yield from parsed(text, node, own=[self._as_written(node, f"{SKIPPED} > {position}")])


def instrumented(code: CodeType, source: Source, hooks: Hooks, counter: object) -> CodeType:
    """Each call adds to `counter.uses`, and calls its `review` once that passes `review_at`."""
    instrumenter, original = _Instrumenter(code, source, hooks), source.node
    own = instrumenter.constant(counter)
    counting = parsed(
        f"{own}.uses += 1\nif {own}.uses > {own}.review_at: {own}.review()", source.body[0]
    )
    counting += parsed(f"{DONE} = {SKIPPED} = 0", source.body[0])
    start = function_start(
        instrumenter.entrance,
        instrumenter.constant(hooks.function_head(instrumenter.entrance)),
    )
    has_docstring = isinstance(original, ast.FunctionDef) and ast.get_docstring(original)
    # A name must be declared before its first use, and `start` may have one.
    declarations = [x for each in source.body for x in declarations_in(each)]
    statements = instrumenter.block(instrumenter.body)
    body = [
        *source.body[: bool(has_docstring)],
        *declarations,
        *counting,
        *start * (code.co_name != MODULE),
        *(map(undeclared, statements) if declarations else statements),
    ]
    node = ast.copy_location(defined(code.co_name, (), body), original)
    vars(node).update(
        {name: getattr(original, name, []) for name in ("decorator_list", "type_params")}
    )
    node.args = copy.copy(original.args)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    return instrumenter.constants.put_into(compiled_like(code, source._replace(node=node)))
