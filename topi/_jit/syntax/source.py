"""A function's syntax tree, trusted only if it compiles to the code that is running."""

import __future__

import ast
import copy
import functools
import linecache
import os
import sysconfig
import warnings
import weakref
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple, TypeVar

from ..._graph.wrapper import Wrapper

Result = TypeVar("Result")

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda
_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))


class Source(NamedTuple):
    node: Any  # A `def` or a `lambda`.
    around: tuple[Any, ...]  # The scopes that it lies in, outermost first.
    imported: tuple[str, ...] = ()  # Python compiles calls on these names differently.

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


def _package(scope: dict[str, Any]) -> str:
    return str(scope.get("__name__")).partition(".")[0]


@functools.cache
def _is_installed(filename: str) -> bool:
    return filename.startswith(_LIBRARIES) or "-packages" + os.sep in filename


def is_own(function: Any, caller_globals: dict[str, Any]) -> bool:
    """Whether it is the user's, or of its caller's package."""
    if function.__globals__ is caller_globals:
        return True
    package = _package(function.__globals__)
    is_library = package == "topi" or _is_installed(function.__code__.co_filename)
    return package == _package(caller_globals) or not is_library


def _quietly_compiled(source: Any, filename: str, flags: int) -> Any:
    with warnings.catch_warnings():  # The user has seen them once.
        warnings.simplefilter("ignore")
        return compile(source, filename, "exec", flags, dont_inherit=True)


@functools.lru_cache(maxsize=16)
def _functions_in(text: str) -> list[Source]:
    found, imported = [], []
    flags = ast.PyCF_ONLY_AST | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    waiting: list[tuple[Any, ...]] = [(_quietly_compiled(text, "", flags), ())]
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
    codes = _codes_in(_quietly_compiled(module, code.co_filename, flags))
    return next(each for each in codes if _place(each) == _place(code))


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _matches(source: Source, code: CodeType) -> bool:
    first = (getattr(source.node, "decorator_list", None) or [source.node])[0]
    if (getattr(source.node, "name", "<lambda>"), first.lineno) != _place(code):
        return False
    # A notebook compiles each statement alone, without its cell's imports.
    forms = (compiled_like(code, each) for each in (source, source._replace(imported=())))
    return any(form.replace(co_flags=code.co_flags) == code for form in forms)


@by_code
def source_of(function: Any) -> Source | None:
    code = function.__code__
    for _ in range(2):  # The lines may be cached from before a reload.
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        try:
            return next(each for each in _functions_in(text) if _matches(each, code))
        except (StopIteration, SyntaxError, ValueError, RecursionError):
            linecache.checkcache(code.co_filename)
    return None
