"""A function's syntax tree, trusted only if it compiles to the code that is running."""

import __future__

import ast
import copy
import functools
import linecache
import re
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, EllipsisType, NoneType
from typing import Any, NamedTuple, TypeVar

from ..._graph import ownership
from ..._graph.wrapper import Wrapper

Result = TypeVar("Result")

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda


class Source(NamedTuple):
    node: Any  # A `def` or a `lambda`.
    around: tuple[Any, ...]  # The scopes that it lies in, outermost first.
    imported: tuple[str, ...] = ()  # Python compiles calls on these names differently.

    @property
    def draws_a_warning(self) -> bool:
        return any(map(_draws_a_warning, ast.walk(self.node)))

    @property
    def body(self) -> list[ast.stmt]:
        own = self.node.body
        return own if type(own) is list else [ast.copy_location(ast.Return(own), own)]


class Followed(Wrapper):
    """A function that is followed whoever's it is, since the user has decorated it."""


def by_code(work_out: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Remember a result while a function's code lives. Equal code may be from another file."""
    known: dict[int, Result] = {}

    def remembered(function: Any) -> Result:
        if (key := id(function.__code__)) not in known:
            known.setdefault(key, work_out(function))
            weakref.finalize(function.__code__, known.pop, key, None).atexit = False
        return known[key]

    return remembered


def is_own(function: Any, caller_globals: dict[str, Any]) -> bool:
    """Whether it is the user's, or of its caller's package."""
    return ownership.is_own(function.__globals__, function.__code__.co_filename, caller_globals)


# Python has warned of these once already, and would again. Its filters cannot be changed for a
# moment without harm to other threads, so it is not shown them.
_ESCAPE, _HIDDEN = re.compile(r"\\(.)", re.DOTALL), "\x1a"
_VALID_ESCAPES = "\n\\'\"abfnrtv01234567xNuU"
_LITERALS = ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.JoinedStr


def _parsed(text: str) -> ast.AST:
    """With no warning of an invalid escape. Its backslash is hidden by a character as wide."""
    hidden = _ESCAPE.sub(lambda x: x[0] if x[1] in _VALID_ESCAPES else _HIDDEN + x[1], text)
    flags = ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    tree = compile(hidden, "", "exec", flags, dont_inherit=True)
    for node in ast.walk(tree) if hidden != text else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = node.value.replace(_HIDDEN, "\\")
        elif isinstance(node, ast.Constant) and isinstance(node.value, bytes):
            node.value = node.value.replace(_HIDDEN.encode(), b"\\")
    return tree


def _is_literal(node: ast.AST) -> bool:
    """Other than a singleton, which `is` may compare with."""
    if isinstance(node, ast.Constant):
        return not isinstance(node.value, bool | NoneType | EllipsisType)
    return isinstance(node, _LITERALS) or (
        isinstance(node, ast.UnaryOp) and _is_literal(node.operand)
    )


def _draws_a_warning(node: ast.AST) -> bool:
    """`x is 1`, `assert (x, y)`, or a call of a literal."""
    if isinstance(node, ast.Compare) and {ast.Is, ast.IsNot}.intersection(map(type, node.ops)):
        return any(map(_is_literal, (node.left, *node.comparators)))
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Tuple)
    return isinstance(node, ast.Call) and isinstance(node.func, _LITERALS)


@functools.lru_cache(maxsize=16)
def _functions_in(text: str) -> list[Source]:
    found, imported = [], []
    waiting: list[tuple[Any, ...]] = [(_parsed(text), ())]
    while waiting:
        node, around = waiting.pop()
        if type(node) in (ast.FunctionDef, ast.Lambda):
            found.append((node, around))
        elif type(node) is ast.alias and node.name != "*" and not around:
            imported.append(node.asname or node.name.partition(".")[0])
        inside = (*around, node) if type(node) in _SCOPES else around
        waiting += [(child, inside) for child in ast.iter_child_nodes(node)]
    return [Source(*each, tuple(imported)) for each in found]


def defined(name: str, parameters: Any, body: list[Any]) -> Any:
    node: Any = ast.parse(f"def _({', '.join(parameters)}): pass").body[0]
    node.name, node.body = name, body
    return node


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def compiled_like(code: CodeType, source: Source, hidden: tuple[str, ...] = ()) -> CodeType:
    """Its scopes are kept, emptied, since names depend on them. `hidden` adds free variables."""
    node: Any = ast.Expr(source.node) if type(source.node) is ast.Lambda else source.node
    for scope in reversed(source.around):
        if type(scope) is ast.ClassDef:
            scope = copy.copy(scope)
            scope.body, scope.bases, scope.keywords, scope.decorator_list = [node], [], [], []
            node = scope
        else:
            node = defined(getattr(scope, "name", "<lambda>"), code.co_freevars, [node])
    if hidden:
        node = defined("_", hidden, [ast.Global([node.name]), node])
    imports = [ast.Import([ast.alias(name)]) for name in source.imported]
    module = ast.fix_missing_locations(ast.Module([*imports, node], []))
    flags = code.co_flags & __future__.annotations.compiler_flag
    codes = _codes_in(compile(module, code.co_filename, "exec", flags, dont_inherit=True))
    return next(each for each in codes if _place(each) == _place(code))


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _matches(source: Source, code: CodeType) -> bool:
    first = (getattr(source.node, "decorator_list", None) or [source.node])[0]
    if (getattr(source.node, "name", "<lambda>"), first.lineno) != _place(code):
        return False
    if source.draws_a_warning:  # It cannot be checked, and is not used.
        return True
    # A notebook compiles each statement alone, without its cell's imports.
    forms = (compiled_like(code, each) for each in (source, source._replace(imported=())))
    return any(form.replace(co_flags=code.co_flags) == code for form in forms)


@by_code
def claimed_source(function: Any) -> Source | None:
    code = function.__code__
    for _ in range(2):  # The lines may be cached from before a reload.
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        try:
            return next(each for each in _functions_in(text) if _matches(each, code))
        except (StopIteration, SyntaxError, ValueError, RecursionError):
            linecache.checkcache(code.co_filename)
    return None


@by_code
def source_of(function: Any) -> Source | None:
    """None too if Python would warn of its syntax."""
    source = claimed_source(function)
    return None if source is None or source.draws_a_warning else source
