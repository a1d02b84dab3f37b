"""What an expression's syntax alone says of it. Only a guess: guards decide at run time."""

import ast
import copy
from collections.abc import Callable
from typing import Any

from ..evaluation.vocabulary import NAMES

# Python evaluates all their operands, once and from left to right.
_OPEN = ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Attribute, ast.Subscript
_OPEN_BUT_OPAQUE = ast.Yield, ast.Dict
GROUPING = ast.Tuple, ast.List, ast.Slice, ast.keyword


_BUILTINS = frozenset(
    "abs all any bool enumerate float int isinstance len list max min print range reversed round "
    "slice sorted str sum super tuple zip".split()
)


def operands(node: ast.AST) -> list[Any]:
    if type(node) is ast.Dict:
        pairs = zip(node.keys, node.values, strict=True)
        return [each or ast.Starred(node) for pair in pairs for each in pair]
    return [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr | ast.keyword)]


def rebuilt(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with each child changed. Trees are shared, so none is edited."""
    own = copy.copy(node)
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            setattr(own, name, [change(x) if isinstance(x, ast.AST) else x for x in value])
        elif isinstance(value, ast.AST):
            setattr(own, name, change(value))
    return own


def is_literal(node: Any) -> bool:
    return type(node.operand if type(node) is ast.UnaryOp else node) is ast.Constant


def is_open(node: Any) -> bool:
    parts = operands(node)
    unpacks = any(type(p) is ast.Starred or getattr(p, "arg", "") is None for p in parts)
    return (
        type(node) in _OPEN + _OPEN_BUT_OPAQUE + GROUPING
        and not unpacks
        and len(getattr(node, "ops", "")) < 2
    )


def root_name(callee: Any) -> str:
    while type(callee) is ast.Attribute:
        callee = callee.value
    return getattr(callee, "id", "")


def is_builtin(callee: Any) -> bool:
    """Or from `math`."""
    is_name = type(callee) is ast.Name
    return callee.id in _BUILTINS if is_name else root_name(callee) == "math"


def is_numpy(callee: Any) -> bool:
    return root_name(callee) in ("np", "numpy")


def last_name(callee: Any) -> str:
    return getattr(callee, "attr", getattr(callee, "id", ""))


def is_opaque(node: Any) -> bool:
    """Whether it is unlikely to fuse with what is around it."""
    if type(node) is ast.Call and is_open(node):
        is_abs = last_name(node.func) == "abs"
        return last_name(node.func) not in NAMES or (is_builtin(node.func) and not is_abs)
    if type(getattr(node, "op", None)) is ast.MatMult or type(node) in _OPEN_BUT_OPAQUE:
        return True
    return not (is_open(node) or type(node) in (ast.Name, ast.Constant))


def holds_opaque(node: Any) -> bool:
    return is_opaque(node) or any(map(holds_opaque, operands(node)))


def operations(node: Any, is_index: bool = False) -> int:
    """About how many passes NumPy would make. A call counts double, since it may be costly."""
    if type(node) is ast.Subscript:
        return operations(node.value) + operations(node.slice, True)
    if is_literal(node) or type(node) is ast.Slice:
        return 0
    if type(node) is ast.IfExp:
        return max(operations(node.body), operations(node.orelse))
    if is_opaque(node):  # A helper may be inlined.
        is_call = type(node) is ast.Call and is_open(node)
        return 2 * (is_call and not is_builtin(node.func) and not is_numpy(node.func))
    own = {ast.Call: 2, ast.Compare: 1, ast.UnaryOp: 1, ast.BinOp: not is_index}.get(type(node), 0)
    return own + sum(operations(each, is_index) for each in operands(node))
