"""A function's code with a site before each statement that may begin a stretch.

The user's statements stay, at their own positions. Each is skipped only if a site has run it.
"""

import ast
import copy
import itertools
from collections.abc import Container
from types import CodeType
from typing import Any, NamedTuple

from .flattening import PREFIX, SIMPLE, Flattener, Spent, with_calls_placed
from .forms import is_builtin, is_numpy, last_name, operations, rebuilt
from .liveness import Liveness, Names, binds, reads
from .source import Source, compiled_like, defined

VISIT = f"{PREFIX}visit"
MOST_STATEMENTS = 256  # Of a stretch, once flattened.

_OWN_SCOPES = ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_OWN_SCOPES += ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp  # type: ignore[assignment]


# Methods of numexpr and pandas, which look names up in their caller's frame.
_FORMULA_READERS = frozenset(["eval", "evaluate", "query"])


class Statement(NamedTuple):
    node: Any
    binds: list[str]
    live: Names


class Window(NamedTuple):
    """The statements that a stretch may take, from place `first` of their block."""

    statements: list[Statement]
    first: int
    lead: int  # The stretch is worth nothing unless it takes this many.
    parameters: list[str]
    variables: Names  # Other names are global.


def _parsed(text: str, at: Any) -> Any:
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, at)
        vars(node).update(end_lineno=at.lineno, end_col_offset=at.col_offset)
    return module.body


def _undeclared(node: Any) -> Any:
    """For a second copy, since a name is declared before its first use."""
    if type(node) in (ast.Global, ast.Nonlocal):
        return ast.copy_location(ast.Pass(), node)
    return node if type(node) in _OWN_SCOPES else rebuilt(node, _undeclared)


def _can_fuse(node: Any) -> bool:
    is_store = any(type(each) is ast.Attribute for each in getattr(node, "targets", ()))
    never = (*_OWN_SCOPES, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Starred, ast.MatMult)
    parts = ast.walk(node)
    return type(node) in SIMPLE and not is_store and not any(type(p) in never for p in parts)


def _computes(node: Any) -> bool:
    parts = node.value, *getattr(node, "targets", ())
    return type(node) is ast.AugAssign or any(map(operations, parts))


class Rewriter:
    """`accelerated` holds the names of NumPy's functions that are worth following."""

    def __init__(self, code: CodeType, source: Source, accelerated: Container[str]) -> None:
        self.windows: list[Window] = []
        self._accelerated, self._loops = accelerated, itertools.count()
        flattener = Flattener()
        body, self._originals = (
            flattener.block(list(map(with_calls_placed, source.body))),
            flattener.originals,
        )
        every = [node for statement in body for node in ast.walk(statement)]
        declared = (name for node in every if type(node) is ast.Global for name in node.names)
        self._shared = frozenset([*code.co_cellvars, *code.co_freevars, *declared])
        temporaries = (node.id for node in every if type(node) is Spent)
        self._variables = self._shared.union(code.co_varnames, temporaries)
        watched = code.co_varnames if _FORMULA_READERS.intersection(code.co_names) else ()
        self._live = Liveness(body, self._shared.union(watched)).after
        node = ast.copy_location(defined(code.co_name, (), []), source.node)
        node.decorator_list = getattr(source.node, "decorator_list", [])
        node.args, node.body = copy.copy(source.node.args), self._block(body)
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        self.code = compiled_like(code, source._replace(node=node), (VISIT,))

    def _written(self, node: Any, is_skipped: str = "") -> Any:
        """As it runs when no site takes it. No call is followed if the condition holds."""
        if type(node) is Spent:
            return _parsed(f"({node.id}, {node.id} := None)[0]", node)[0].value
        if type(node) in _OWN_SCOPES:
            return node
        own = rebuilt(node, lambda part: self._written(part, is_skipped))
        if type(node) is ast.Call and self._is_followed(node.func):
            follow = _parsed(f"{VISIT}.follow({is_skipped})", node.func)[0].value
            follow.args, own.func = [own.func, *follow.args], follow
        return own

    def _is_followed(self, callee: Any) -> bool:
        if is_numpy(callee):
            return last_name(callee) in self._accelerated
        return not is_builtin(callee)

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        own: list[ast.stmt] = []
        for can_fuse, run in itertools.groupby(statements, _can_fuse):
            if can_fuse:
                own += self._with_sites(list(run))
            else:
                own += [each for statement in run for each in self._other(statement)]
        return own

    def _other(self, node: Any) -> list[ast.stmt]:
        if type(node) not in (ast.If, ast.For, ast.While, ast.With, ast.Try):
            return [self._written(node)]
        names = [name for name in ("body", "orelse", "finalbody") if hasattr(node, name)]
        own = copy.copy(node)
        vars(own).update({name: [] for name in names})
        own = self._written(own)
        vars(own).update({name: self._block(getattr(node, name)) for name in names})
        held = sorted({each.id for each in ast.walk(node) if type(each) is Spent})
        for handler in getattr(own, "handlers", ()) if held else ():  # As Python drops its stack.
            handler.body[:0] = _parsed(" = ".join([*held, "None"]), handler)
        if type(node) is ast.For or (type(node) is ast.While and not node.orelse):
            return self._watched(own, self._originals[node])
        return [own]

    def _watched(self, loop: Any, original: Any) -> list[ast.stmt]:
        """A loop that meets no arrays goes on in a copy of itself with no sites, at full speed."""
        name, rest = f"{PREFIX}loop{next(self._loops)}", _undeclared(original)
        loop.orelse = [rest]
        if type(loop) is ast.While:
            start, test = _parsed(f"{name} = {VISIT}.watch()\n{name}()", loop)
            loop.test = test.value
            return [start, loop]
        text = f"{name} = {VISIT}.iterate()\ntry: {name}[0]; {name}[1]\nfinally: {name} = None"
        start, released = _parsed(text, loop)
        start.value.args = [loop.iter]
        loop.iter, rest.iter = (each.value for each in released.body)
        released.body = [loop]
        return [start, released]

    def _starts(self, run: list[Any]) -> dict[int, int]:
        """Each site's place and lead. One also stands before a statement's first loads."""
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
        return Window(own, first, lead, sorted(needed & self._variables), self._variables)

    def _with_sites(self, run: list[Any]) -> list[ast.stmt]:
        done, skipped, values = (PREFIX + name for name in ("done", "skipped", "values"))
        starts, statements = self._starts(run), [Statement(n, binds(n), self._live[n]) for n in run]
        own = list(map(self._written, run[: min(starts, default=len(run))]))
        own += _parsed(f"{done} = {skipped} = 0", run[0]) if starts else []
        for k, node in list(enumerate(run))[min(starts, default=len(run)) :]:
            if k in starts:
                window = self._window(statements, k, starts[k])
                site = f"{VISIT}[{len(self.windows)}]({', '.join(window.parameters)})"
                self.windows.append(window)
                text = f"try: {done}, {skipped}, {values} = {site}\n except {VISIT}.Unbound: pass"
                own += _parsed(f"if {skipped} <= {k}:\n {text}", node)
            taken = [f"{each.id} = None" for each in ast.walk(node) if type(each) is Spent]
            taken += [f"{name} = {values}.pop()" for name in binds(node)]
            (choice,) = _parsed(f"if {done} <= {k}: pass\nelse: {'; '.join(taken) or 'pass'}", node)
            choice.body = [self._written(node, f"{skipped} > {k}")]
            own.append(choice)
        return own
