"""A module's own statements in blocks, each of which can run as a function with global variables.

A block's statements stay in the module, in case the function cannot take their place:

    if HOOK.applies(globals(), locals()):
        HOOK.function()
    else:
        statements
"""

import ast
import copy
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType

from .flattening import PREFIX
from .source import MODULE, Source, compiled_alone, defined, unwarned
from .syntax import FRAME_GETTERS, FRAME_READERS
from .templates import expression, parsed

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom
_REACH_THE_ENVIRONMENT = "environ environb putenv importlib __import__ runpy exec".split()
_LOOPS = ast.For, ast.While, ast.ListComp
_OPERATIONS = ast.Call, ast.BinOp, ast.AugAssign
_ONLY_IN_MODULES = ast.AnnAssign, ast.Await, ast.AsyncFor, ast.AsyncWith

# It takes a block's statements, and gives a literal that stands for its hook.
NewHook = Callable[[list[ast.stmt]], str]


def _in_this_scope(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    is_inside = not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    for child in ast.iter_child_nodes(node) if is_inside else ():
        yield from _in_this_scope(child)


def _can_move(statement: ast.stmt) -> bool:
    """Whether it means the same in a function."""
    for node in _in_this_scope(statement):
        is_seen = getattr(node, "id", "") in FRAME_READERS or (
            getattr(node, "attr", getattr(node, "id", "")) in FRAME_GETTERS
        )
        is_star = isinstance(node, ast.alias) and node.name == "*"
        if is_seen or is_star or isinstance(node, _ONLY_IN_MODULES):
            return False
    return not isinstance(statement, _DEFINITIONS) and unwarned(statement) is not None


def loops(statements: Iterable[ast.stmt]) -> bool:
    every = (node for each in statements for node in _in_this_scope(each))
    return any(isinstance(node, _LOOPS) for node in every)


def _computes(statements: list[ast.stmt]) -> bool:
    every = (node for each in statements for node in _in_this_scope(each))
    return loops(statements) or any(isinstance(node, _OPERATIONS) for node in every)


def may_import_numpy_first(module: ast.AST) -> bool:
    """Whether topi may import it ahead of this program, for the sake of the program's loops.

    Not if that might yet set `OMP_NUM_THREADS` or its kin, itself or through another module.
    """
    every = list(ast.walk(module))
    names = {getattr(x, "attr", getattr(x, "id", getattr(x, "name", ""))) for x in every}
    imported = {alias.name for x in every if isinstance(x, ast.Import) for alias in x.names}
    imported |= {"" if x.level else x.module or "" for x in every if isinstance(x, ast.ImportFrom)}
    packages = {each.partition(".")[0] for each in imported} - {"numpy"}
    is_alone = packages <= sys.stdlib_module_names and names.isdisjoint(_REACH_THE_ENVIRONMENT)
    return is_alone and any(isinstance(x, _LOOPS) for x in every)


def _test(hook: str) -> str:
    return f"{hook}.applies({hook}.globals(), {hook}.locals())"


def with_blocks(statements: list[ast.stmt], new_hook: NewHook) -> list[ast.stmt]:
    own: list[ast.stmt] = []
    for can_move, group in itertools.groupby(statements, _can_move):
        block = list(group)
        while block and isinstance(getattr(block[0], "value", None), ast.Constant):
            own.append(block.pop(0))  # It may be the docstring.
        if not can_move:
            own += (_with_inner_blocks(each, new_hook) for each in block)
        elif _computes(block):
            hook = new_hook(block)
            text = f"""if {_test(hook)}:
                try: {hook}.function()
                except: {hook}.hide_frame(); raise\nelse: {PREFIX}plain"""
            own += parsed(text, block[0], plain=block)
        else:
            own += block
    return own


def _with_inner_blocks(node: ast.stmt, new_hook: NewHook) -> ast.stmt:
    """As under `if __name__ == "__main__":`. A `try` would catch what has lost its frame."""
    if not isinstance(node, ast.If | ast.With):
        return node
    own = copy.copy(node)
    for name in ("body", "orelse") if isinstance(node, ast.If) else ("body",):
        setattr(own, name, with_blocks(getattr(node, name), new_hook))
    return own


def as_block(value: ast.expr, new_hook: NewHook) -> ast.expr:
    """For an expression that stands alone, as a cell's last does."""
    statement = ast.copy_location(ast.Return(value), value)
    if not (_can_move(statement) and _computes([statement])):
        return value
    hook = new_hook([statement])
    return expression(f"{hook}.function() if {_test(hook)} else {PREFIX}plain", value, plain=value)


def function_of(
    statements: list[ast.stmt], module: CodeType, imported: tuple[str, ...], arrays: Iterable[str]
) -> tuple[CodeType, Source]:
    """The names that it binds are declared global, and so are the `arrays` that it reads."""
    body = [unwarned(each) or each for each in statements]

    def compiled(declared: list[str]) -> tuple[CodeType, Source]:
        declaration = ast.copy_location(ast.Global(declared) if declared else ast.Pass(), body[0])
        node = ast.copy_location(defined(MODULE, (), [declaration, *body]), body[0])
        node.end_lineno, node.end_col_offset = body[-1].end_lineno, body[-1].end_col_offset
        source = Source(node, (), imported)
        return compiled_alone(source, module), source

    code, _ = compiled([])
    read = {x.id for each in body for x in ast.walk(each) if isinstance(x, ast.Name)}
    own = {*code.co_varnames, *code.co_cellvars, *read.intersection(arrays)}
    return compiled(sorted(name for name in own if name.isidentifier()))
