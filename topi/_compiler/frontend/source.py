"""A function's syntax tree, trusted only if it compiles to the code that is running."""

import __future__

import ast
import contextlib
import copy
import dis
import functools
import linecache
import re
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, EllipsisType, FunctionType, NoneType
from typing import NamedTuple, TypeVar

from ..._runtime.parsing import parse

Result = TypeVar("Result")
AnyTree = TypeVar("AnyTree", bound=ast.AST)

MODULE = "<module>"

_LOOP_CODES = {dis.opmap[name] for name in ("FOR_ITER", "JUMP_BACKWARD") if name in dis.opmap}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}

_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda


class Source(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    around: tuple[ast.AST, ...]  # The scopes that it lies in, outermost first.
    imported: tuple[str, ...] = ()  # Python compiles calls on these names differently.

    @property
    def draws_a_warning(self) -> bool:
        return any(map(_draws_a_warning, ast.walk(self.node)))

    @property
    def body(self) -> list[ast.stmt]:
        own = self.node.body
        return own if isinstance(own, list) else [ast.copy_location(ast.Return(own), own)]


# By the id of code that topi has made: the code that it stands for.
_originals: dict[int, weakref.ref[CodeType]] = {}


def stands_for(code: CodeType, original: CodeType) -> None:
    _originals[id(code)] = weakref.ref(original)
    weakref.finalize(code, _originals.pop, id(code), None).atexit = False


def original_code(code: CodeType) -> CodeType:
    return ((reference := _originals.get(id(code))) and reference()) or code


def has_loop(code: CodeType) -> bool:
    """Or a list comprehension."""
    inner = (each.co_name for each in code.co_consts if isinstance(each, CodeType))
    return not _LOOP_CODES.isdisjoint(code.co_code[::2]) or "<listcomp>" in inner


def with_code(function: FunctionType, code: CodeType) -> FunctionType:
    twin = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin


def by_code(work_out: Callable[[FunctionType], Result]) -> Callable[[FunctionType], Result]:
    """Remember a result while a function's own code lives. Equal code may be from another file."""
    known: dict[int, Result] = {}

    def remembered(function: FunctionType) -> Result:
        if (key := id(code := original_code(function.__code__))) not in known:
            known.setdefault(key, work_out(with_code(function, code)))
            weakref.finalize(code, known.pop, key, None).atexit = False
        return known[key]

    return remembered


# Python has warned of these once already, and would again. Its filters cannot be changed for a
# moment without harm to other threads, so it is not shown them.
_ESCAPE, _HIDDEN = re.compile(r"\\(.)", re.DOTALL), "\x1a"
_VALID_ESCAPES = "\n\\'\"abfnrtv01234567xNuU"
_LITERALS = ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict, ast.JoinedStr


@functools.lru_cache(maxsize=16)
def _parsed(text: str) -> ast.Module:
    """With no warning of an invalid escape. Its backslash is hidden by a character as wide."""
    hidden = _ESCAPE.sub(lambda x: x[0] if x[1] in _VALID_ESCAPES else _HIDDEN + x[1], text)
    tree = parse(hidden, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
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


class _Unwarned(ast.NodeTransformer):
    """`x is 1` in a form that Python compiles to the same, with no warning."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        def hidden(x: ast.expr) -> ast.expr:
            value = getattr(x, "value", None) if isinstance(x, ast.Constant) else None
            is_shared = (type(value) is int and value <= 256) or (
                type(value) is str and value.isascii() and value.isidentifier()
            )  # So that the copy of the code has the very same object.
            same = ast.IfExp(ast.Constant(True), x, ast.Constant(None))
            return ast.fix_missing_locations(ast.copy_location(same, x)) if is_shared else x

        if _draws_a_warning(node):
            node.left, node.comparators = hidden(node.left), list(map(hidden, node.comparators))
        return self.generic_visit(node)


def unwarned(node: AnyTree) -> AnyTree | None:
    """The same, in a form of which Python does not warn, if there is one."""
    if not any(map(_draws_a_warning, ast.walk(node))):
        return node
    own = _Unwarned().visit(copy.deepcopy(node))
    return None if any(map(_draws_a_warning, ast.walk(own))) else own


def _instructions(code: CodeType) -> list[object]:
    own = (each for each in dis.get_instructions(code) if each.opname != "NOP")
    return [
        (
            x.opname.replace("_BORROW", ""),  # Python 3.14 borrows only within a straight run.
            _instructions(x.argval)
            if isinstance(x.argval, CodeType)
            else repr(x.argval) * (x.opcode not in _JUMPS),
        )
        for x in own
        if x.opname != "EXTENDED_ARG"
    ]


def imported_by(statements: list[ast.stmt]) -> Iterator[str]:
    for node in statements:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (
                each.asname or each.name.partition(".")[0]
                for each in node.names
                if each.name != "*"
            )
        elif not isinstance(node, _SCOPES):
            for name in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from imported_by(getattr(node, name, []))


def _functions_at(text: str, line: int) -> Iterator[Source]:
    """Only the statements that span the line are searched, since a module may be long."""
    module = _parsed(text)
    imported = tuple(imported_by(module.body))
    waiting: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(module, ())]
    while waiting:
        node, around = waiting.pop()
        if isinstance(node, ast.stmt):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            if not first <= line <= (node.end_lineno or line):
                continue
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            yield Source(node, around, imported)
        inside = (*around, node) if isinstance(node, _SCOPES) else around
        waiting += [(child, inside) for child in ast.iter_child_nodes(node)]


def defined(name: str, parameters: Iterable[str], body: list[ast.stmt]) -> ast.FunctionDef:
    (node,) = parse(f"def _({', '.join(parameters)}): pass").body
    assert isinstance(node, ast.FunctionDef)
    node.name, node.body = name, body
    return node


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def compiled_like(code: CodeType, source: Source) -> CodeType:
    """Its scopes are kept, emptied, since names depend on them."""
    node: ast.stmt = ast.Expr(source.node) if isinstance(source.node, ast.Lambda) else source.node
    for scope in reversed(source.around):
        if isinstance(scope, ast.ClassDef):
            scope = copy.copy(scope)
            scope.body, scope.bases, scope.keywords, scope.decorator_list = [node], [], [], []
            node = scope
        else:
            node = defined(getattr(scope, "name", "<lambda>"), code.co_freevars, [node])
            node.lineno = node.end_lineno = code.co_firstlineno + 1  # It is not to be taken for it.
    codes = _codes_in(_compiled(node, source.imported, code))
    found = next(each for each in codes if _place(each) == _place(code))
    return _with_top_level_names(found) if code.co_name == MODULE else found


def compiled_alone(source: Source, module: CodeType) -> CodeType:
    """A function that is to stand for some of that module's statements."""
    assert isinstance(source.node, ast.FunctionDef)
    return _with_top_level_names(next(_codes_in(_compiled(source.node, source.imported, module))))


def _compiled(node: ast.stmt, imported: Iterable[str], like: CodeType) -> CodeType:
    imports = [ast.Import([ast.alias(name)]) for name in imported]
    module = ast.fix_missing_locations(ast.Module([*imports, node], []))
    flags = like.co_flags & __future__.annotations.compiler_flag
    return compile(module, like.co_filename, "exec", flags, dont_inherit=True)


def _with_top_level_names(code: CodeType) -> CodeType:
    """What is defined in it is not to be named as a function's own."""

    def renamed(x: object) -> object:
        if isinstance(x, CodeType):
            return _with_top_level_names(x)
        return x.removeprefix(f"{MODULE}.<locals>.") if type(x) is str else x

    names = {"co_qualname": renamed(code.co_qualname)} if sys.version_info >= (3, 11) else {}
    return code.replace(co_consts=tuple(map(renamed, code.co_consts)), **names)  # type: ignore[arg-type]


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _matches(source: Source, code: CodeType) -> bool:
    first = (getattr(source.node, "decorator_list", None) or [source.node])[0]
    if (getattr(source.node, "name", "<lambda>"), first.lineno) != _place(code):
        return False
    if source.draws_a_warning:  # `source_of` checks it.
        return True
    # A notebook compiles each statement alone, without its cell's imports.
    forms = (compiled_like(code, each) for each in (source, source._replace(imported=())))
    alike = (form for form in forms if form.co_varnames == code.co_varnames)
    return any(form.replace(co_flags=code.co_flags) == code for form in alike)


# From Python 3.13.4, the prompt keeps its lines apart from those of files.
_lines_at_prompt: Callable[[CodeType], list[str]] = getattr(
    linecache, "_getlines_from_code", lambda _: []
)


def _texts(function: FunctionType) -> Iterator[str]:
    """Those in which the function may have been defined."""
    code, scope = function.__code__, function.__globals__
    yield "".join(linecache.getlines(code.co_filename, scope) or _lines_at_prompt(code))
    linecache.checkcache(code.co_filename)  # The lines may have been from before a reload.
    yield "".join(linecache.getlines(code.co_filename, scope))
    # IPython keeps the body of a `%%time` cell only as an argument in its list of inputs.
    for cell in reversed(scope.get("_ih", ())) if code.co_filename.startswith("<") else ():
        if cell.startswith("get_ipython().run_cell_magic("):
            yield ast.literal_eval(cell[cell.index("(", cell.index("run_cell_magic")) :])[-1]


@by_code
def claimed_source(function: FunctionType) -> Source | None:
    code = function.__code__
    for text in _texts(function):
        with contextlib.suppress(StopIteration, SyntaxError, ValueError, RecursionError):
            return next(
                each for each in _functions_at(text, code.co_firstlineno) if _matches(each, code)
            )
    return None


@by_code
def source_of(function: FunctionType) -> Source | None:
    """None too if Python would warn of its syntax."""
    source, code = claimed_source(function), function.__code__
    if source is None or not source.draws_a_warning:
        return source
    if (node := unwarned(source.node)) is None:
        return None
    source = source._replace(node=node)
    forms = (compiled_like(code, each) for each in (source, source._replace(imported=())))
    return source if any(_instructions(x) == _instructions(code) for x in forms) else None


def lines_of(code: CodeType) -> range:
    last = max((line or 0 for _, _, line in code.co_lines()), default=0)
    return range(code.co_firstlineno, max(last, code.co_firstlineno) + 1)
