"""What an expression's syntax alone says of it. Only a guess: guards decide at run time."""

import ast
import copy
import functools
from collections.abc import Callable
from typing import TypeVar

AnyTree = TypeVar("AnyTree", bound=ast.AST)

# Python evaluates all their operands, once and from left to right.
_OPEN = ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Attribute, ast.Subscript
_OPEN_BUT_OPAQUE = ast.Yield, ast.Dict
GROUPING = ast.Tuple, ast.List, ast.Slice, ast.keyword

# They can see a frame's variables, so none may be added or left out.
FRAME_READERS = frozenset("locals vars dir eval exec breakpoint get_ipython".split())
FRAME_GETTERS = frozenset("set_trace _getframe currentframe".split())

_BUILTINS = frozenset(
    "abs all any bool enumerate float int isinstance len list max min print range reversed round "
    "slice sorted str sum super tuple zip".split()
)


@functools.cache
def _fused_names() -> frozenset[str]:
    """Of the functions that may have a meaning. `np.abs` is named "absolute".

    `array` is mostly given numbers, and then is best in a statement of its own.
    """
    from .functions import MEANINGS  # Only now, since it loads NumPy.

    names = frozenset(getattr(function, "__name__", "") for function in MEANINGS)
    return names - {"array"} | {"conj", "mod", "true_divide"}


def operands(node: ast.AST) -> list[ast.expr | ast.keyword]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [each or ast.Starred(node) for pair in pairs for each in pair]
    return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr | ast.keyword)]


def rebuilt(node: AnyTree, change: Callable[..., ast.AST]) -> AnyTree:
    """A copy with each child changed. Trees are shared, so none is edited."""
    own = copy.copy(node)
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            setattr(own, name, [change(x) if isinstance(x, ast.AST) else x for x in value])
        elif isinstance(value, ast.AST):
            setattr(own, name, change(value))
    return own


def is_literal(node: ast.AST) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def is_open(node: ast.AST) -> bool:
    """Whether its operands can move into statements before it, with the same meaning."""
    unpacks = any(
        isinstance(x, ast.Starred) or getattr(x, "arg", "") is None for x in operands(node)
    )
    is_chain = len(getattr(node, "ops", "")) > 1
    return isinstance(node, _OPEN + _OPEN_BUT_OPAQUE + GROUPING) and not unpacks and not is_chain


def _root_name(callee: ast.expr) -> str:
    while isinstance(callee, ast.Attribute):
        callee = callee.value
    return getattr(callee, "id", "")


def is_builtin(callee: ast.expr) -> bool:
    """Or from `math`."""
    return callee.id in _BUILTINS if isinstance(callee, ast.Name) else _root_name(callee) == "math"


def is_numpy(callee: ast.expr) -> bool:
    return _root_name(callee) in ("np", "numpy")


def last_name(callee: ast.expr) -> str:
    return getattr(callee, "attr", getattr(callee, "id", ""))


def is_opaque(node: ast.AST) -> bool:
    """Whether it is unlikely to fuse with what is around it."""
    if (
        isinstance(node, ast.Attribute)
        and node.attr in ("sum", "mean")
        and isinstance(node.value, ast.Subscript)
    ):
        # NumPy has to add what a mask selects, so the selection gets a statement of its own.
        return isinstance(node.value.slice, ast.Name | ast.Compare | ast.BinOp)
    if isinstance(node, ast.Call) and is_open(node):
        name = last_name(node.func)
        return name not in _fused_names() or (is_builtin(node.func) and name != "abs")
    if isinstance(getattr(node, "op", None), ast.MatMult) or isinstance(node, _OPEN_BUT_OPAQUE):
        return True
    return not (is_open(node) or isinstance(node, ast.Name | ast.Constant))


def holds_opaque(node: ast.AST) -> bool:
    return is_opaque(node) or any(map(holds_opaque, operands(node)))


def operations(node: ast.AST, is_index: bool = False) -> int:
    """About how many passes NumPy would make. A call counts double, since it may be costly."""
    if isinstance(node, ast.Subscript):
        return operations(node.value) + operations(node.slice, True)
    if is_literal(node) or isinstance(node, ast.Slice):
        return 0
    if isinstance(node, ast.IfExp):
        return max(operations(node.body), operations(node.orelse))
    if is_opaque(node):  # A helper may be inlined.
        return 2 * (
            isinstance(node, ast.Call)
            and is_open(node)
            and not is_builtin(node.func)
            and not is_numpy(node.func)
        )
    own = {ast.Call: 2, ast.Compare: 1, ast.UnaryOp: 1, ast.BinOp: not is_index}.get(type(node), 0)
    return own + sum(operations(each, is_index) for each in operands(node))
