"""A function's code with an entry point before each statement that may begin a region.

The user's statements all stay, at their own positions. Each is skipped only if a region has run it.
In outline, `y = a * b + c`, as the fourth of its block's simple statements, becomes

    if skipped <= 3 and ENTRY.run:
        done, skipped, values, timer = ENTRY.run(globals(), a, b, c)
    if done <= 3:
        y = a * b + c
    else:
        y = values.pop()
    if timer:
        timer = timer(4)

Each call goes through `SITE.follow`, which may give the callee's instrumented twin. Each loop gets
a plain copy to go on in. The capitalised *hooks* are objects of the runtime's. They are constants
of the new code, so that it can take the place of the old in a function.
"""

import ast
import copy
import itertools
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple, Protocol, TypeVar

from .flattening import PREFIX, SIMPLE, Flattener, Spent, with_calls_placed
from .liveness import Liveness, Names, binds, reads
from .source import Source, compiled_like, defined
from .syntax import AnyTree, is_builtin, is_numpy, last_name, operations, rebuilt

MOST_STATEMENTS = 256  # Of a region, once flattened.

_OWN_SCOPES = (
    ast.Lambda,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)
_NEVER_FUSED = *_OWN_SCOPES, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Starred, ast.MatMult

# Methods of numexpr and pandas, which look names up in their caller's frame.
_FORMULA_READERS = frozenset(["eval", "evaluate", "query"])

_DONE, _SKIPPED, _VALUES, _TIMER = (
    PREFIX + name for name in ("done", "skipped", "values", "timer")
)


class Statement(NamedTuple):
    node: ast.stmt
    binds: list[str]
    live: Names  # After it.


class Window(NamedTuple):
    """The statements that a region may take, from place `first` of their block."""

    statements: list[Statement]
    first: int
    lead: int  # A region is worth nothing unless it takes this many.
    parameters: list[str]
    variables: Names  # Other names are global.
    filename: str


Hook = TypeVar("Hook")


class Hooks(Protocol[Hook]):
    """It makes the objects that instrumented code calls."""

    def entry_points(self, windows: Sequence[Window]) -> Sequence[Hook]:
        """For one block of simple statements."""

    def call_site(self) -> Hook: ...

    def loop_watch(self, inside: Sequence[Hook]) -> Hook:
        """`inside` are the hooks of the loop's body."""

    def follows_numpy(self, name: str) -> bool: ...


def _parsed(text: str, at: ast.stmt | ast.expr | ast.excepthandler) -> list[ast.stmt]:
    module = ast.parse(text)
    for node in ast.walk(module):
        vars(node).update(
            lineno=at.lineno,
            end_lineno=at.lineno,
            col_offset=at.col_offset,
            end_col_offset=at.col_offset,
        )
    return module.body


def _expression(text: str, at: ast.stmt | ast.expr) -> ast.expr:
    (statement,) = _parsed(text, at)
    assert isinstance(statement, ast.Expr)
    return statement.value


def _undeclared(node: ast.AST) -> ast.AST:
    """For a second copy, since a name is declared before its first use."""
    if isinstance(node, ast.Global | ast.Nonlocal):
        return ast.copy_location(ast.Pass(), node)
    return node if isinstance(node, _OWN_SCOPES) else rebuilt(node, _undeclared)


def _can_fuse(node: ast.stmt) -> bool:
    is_store = any(isinstance(each, ast.Attribute) for each in getattr(node, "targets", ()))
    return (
        isinstance(node, SIMPLE)
        and not is_store
        and not any(isinstance(part, _NEVER_FUSED) for part in ast.walk(node))
    )


def _computes(node: ast.stmt) -> bool:
    assert isinstance(node, SIMPLE)
    return isinstance(node, ast.AugAssign) or any(
        map(operations, (node.value, *getattr(node, "targets", ())))
    )


class _Instrumenter:
    def __init__(self, code: CodeType, source: Source, hooks: Hooks) -> None:
        self._hooks, self._filename = hooks, code.co_filename
        self.constants: dict[str, object] = {}
        flattener = Flattener()
        self.body = flattener.block(list(map(with_calls_placed, source.body)))
        self._originals = flattener.originals
        every = [node for statement in self.body for node in ast.walk(statement)]
        declared = (name for node in every if isinstance(node, ast.Global) for name in node.names)
        self._shared = frozenset([*code.co_cellvars, *code.co_freevars, *declared])
        self._variables = self._shared.union(
            code.co_varnames, (node.id for node in every if isinstance(node, Spent))
        )
        watched = code.co_varnames if _FORMULA_READERS.intersection(code.co_names) else ()
        self._live = Liveness(self.body, self._shared.union(watched)).after

    def constant(self, hook: object) -> str:
        """A literal that stands for it until the code is compiled."""
        self.constants[placeholder := f"\0{PREFIX}{len(self.constants)}"] = hook
        return repr(placeholder)

    def _as_written(self, node: AnyTree, is_claimed: str = "False") -> AnyTree:
        """No call is followed while a region claims the statement, since that would inline it."""
        if isinstance(node, Spent):
            return _expression(f"({node.id}, {node.id} := None)[0]", node)  # type: ignore[return-value]
        if isinstance(node, _OWN_SCOPES):
            return node
        own = rebuilt(node, lambda part: self._as_written(part, is_claimed))
        if (
            isinstance(node, ast.Call)
            and isinstance(own, ast.Call)
            and self._is_followed(node.func)
        ):
            follow = _expression(
                f"{self.constant(self._hooks.call_site())}.follow({is_claimed})", node.func
            )
            assert isinstance(follow, ast.Call)
            follow.args, own.func = [*follow.args, own.func], follow
        return own

    def _is_followed(self, callee: ast.expr) -> bool:
        return (
            self._hooks.follows_numpy(last_name(callee))
            if is_numpy(callee)
            else not is_builtin(callee)
        )

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        own: list[ast.stmt] = []
        for can_fuse, group in itertools.groupby(statements, _can_fuse):
            run = list(group)
            own += self._with_entry_points(run) if can_fuse else sum(map(self._other, run), [])
        return own

    def _other(self, node: ast.stmt) -> list[ast.stmt]:
        if not isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
            return [self._as_written(node)]
        names = [name for name in ("body", "orelse", "finalbody") if hasattr(node, name)]
        own = copy.copy(node)
        vars(own).update({name: [] for name in names})
        own, before = self._as_written(own), len(self.constants)
        is_watched = isinstance(node, ast.For) or (isinstance(node, ast.While) and not node.orelse)
        vars(own).update(
            {name: self.block(getattr(node, name)) for name in names[: 1 if is_watched else 3]}
        )
        held = sorted({each.id for each in ast.walk(node) if isinstance(each, Spent)})
        for handler in getattr(own, "handlers", ()) if held else ():  # As Python drops its stack.
            handler.body[:0] = _parsed(" = ".join([*held, "None"]), handler)
        if not is_watched:
            return [own]
        assert isinstance(own, ast.For | ast.While)
        return self._watched(own, self._originals[node], list(self.constants.values())[before:])

    def _watched(
        self, loop: ast.For | ast.While, original: ast.stmt, inside: list[object]
    ) -> list[ast.stmt]:
        """A loop in which no hook has work goes on in a plain copy of itself, at full speed."""
        name, rest = f"{PREFIX}loop{len(self.constants)}", _undeclared(original)
        assert isinstance(rest, ast.For | ast.While)
        watch, loop.orelse = self.constant(self._hooks.loop_watch(inside)), [rest]
        if isinstance(loop, ast.While):
            loop.test = _expression(f"{name}()", loop)
            return [*_parsed(f"{name} = {watch}.turns()", loop), loop]
        start, released = _parsed(
            f"{name} = {watch}.split()\ntry: pass\nfinally: {name} = None", loop
        )
        assert isinstance(start, ast.Assign) and isinstance(start.value, ast.Call)
        assert isinstance(released, ast.Try) and isinstance(rest, ast.For)
        start.value.args = [loop.iter]
        loop.iter, rest.iter = (_expression(f"{name}[{k}]", loop) for k in range(2))
        released.body = [loop]
        return [start, released]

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

    def _window(self, statements: list[Statement], first: int, lead: int) -> Window:
        own, needed, bound = [], set[str](), set[str]()
        for statement in statements[first : first + MOST_STATEMENTS]:
            own.append(statement)
            needed |= reads(statement.node) - bound
            bound.update(statement.binds)
            if not self._shared.isdisjoint(statement.binds):  # A helper may read it.
                break
        return Window(
            own, first, lead, sorted(needed & self._variables), self._variables, self._filename
        )

    def _entering(self, window: Window, entry: str) -> list[ast.stmt]:
        """A variable that the window reads may be unbound, which only its statement may report."""
        arguments = ", ".join([f"{entry}.globals()", *window.parameters])
        text = f"""if {_SKIPPED} <= {window.first} and ({_VALUES}_run := {entry}.run):
            try: {_DONE}, {_SKIPPED}, {_VALUES}, {_TIMER} = {_VALUES}_run({arguments})
            except {entry}.Unbound: {entry}.reraise_unless_unbound()"""
        return _parsed(text, window.statements[0].node)

    def _with_entry_points(self, run: list[ast.stmt]) -> Iterator[ast.stmt]:
        starts, statements = self._starts(run), [Statement(x, binds(x), self._live[x]) for x in run]
        windows = {k: self._window(statements, k, lead) for k, lead in starts.items()}
        entries = dict(
            zip(
                windows,
                map(self.constant, self._hooks.entry_points(list(windows.values()))),
                strict=True,
            )
        )
        first = min(starts, default=len(run))
        yield from map(self._as_written, run[:first])
        yield from _parsed(f"{_DONE} = {_SKIPPED} = {_TIMER} = 0", run[0]) if starts else ()
        for k, node in list(enumerate(run))[first:]:
            yield from self._entering(windows[k], entries[k]) if k in starts else ()
            taken = [f"{each.id} = None" for each in ast.walk(node) if isinstance(each, Spent)]
            taken += [f"{name} = {_VALUES}.pop()" for name in binds(node)]
            (choice,) = _parsed(
                f"if {_DONE} <= {k}: pass\nelse: {'; '.join(taken) or 'pass'}", node
            )
            (timing,) = _parsed(f"if {_TIMER}: {_TIMER} = {_TIMER}({k + 1})", node)
            assert isinstance(choice, ast.If)
            choice.body = [self._as_written(node, f"{_SKIPPED} > {k}")]
            yield from (choice, timing)


def instrumented(code: CodeType, source: Source, hooks: Hooks, counter: object) -> CodeType:
    """Each call adds to `counter.uses`, and calls its `review` once that passes `review_at`."""
    instrumenter, original = _Instrumenter(code, source, hooks), source.node
    own = instrumenter.constant(counter)
    counting = _parsed(
        f"{own}.uses += 1\nif {own}.uses > {own}.review_at: {own}.review()", source.body[0]
    )
    docstring = (
        source.body[:1]
        if isinstance(original, ast.FunctionDef) and ast.get_docstring(original)
        else []
    )
    body = [*docstring, *counting, *instrumenter.block(instrumenter.body[len(docstring) :])]
    node = ast.copy_location(defined(code.co_name, (), body), original)
    vars(node).update(
        {name: getattr(original, name, []) for name in ("decorator_list", "type_params")}
    )
    node.args = copy.copy(original.args)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    new, hooks_by_text = compiled_like(code, source._replace(node=node)), instrumenter.constants
    constants = tuple(hooks_by_text.get(x, x) if type(x) is str else x for x in new.co_consts)
    return new.replace(co_consts=constants)
