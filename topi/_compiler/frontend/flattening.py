"""Statements that mean the same, with array arithmetic and other calls in statements apart.

`y = f(a * b + c) * d` becomes `t = f; u = a * b + c; v = t(u); y = v * d`. Whatever Python would
evaluate before a part that moves out moves out first, so the order stays.
"""

import ast
import copy
import itertools
import sys
from typing import Any

from .forms import (
    GROUPING,
    holds_opaque,
    is_literal,
    is_opaque,
    is_open,
    operands,
    operations,
    rebuilt,
)

PREFIX = "_topi_"
SIMPLE = ast.Assign, ast.AugAssign, ast.Expr
_COMPOUND = ast.If, ast.For, ast.While, ast.With, ast.Try


class Spent(ast.Name):
    """The last use of a temporary. It lets go, so that NumPy can reuse or free the memory."""


def _kept(node: Any) -> Any:
    """The same expression, for a use that is not the last."""
    if type(node) is Spent:
        return ast.copy_location(ast.Name(node.id, ast.Load()), node)
    return rebuilt(node, _kept)


def _as(node: Any, context: ast.expr_context) -> Any:
    own = copy.copy(node)
    own.ctx = context
    return own


def with_calls_placed(node: Any) -> Any:
    """Python puts a method's call on the line of its name, but only while it has that form."""
    own = rebuilt(node, with_calls_placed)
    if type(node) is ast.Call and type(node.func) is ast.Attribute and is_open(node):
        is_placed = sys.version_info >= (3, 11) or not own.keywords
        if is_placed and own.func.end_lineno != own.lineno:
            own.lineno = own.func.end_lineno
            own.col_offset = max(own.func.end_col_offset - len(own.func.attr), 0)
    return own


class Flattener:
    def __init__(self) -> None:
        self._count, self._made = itertools.count(), list[ast.stmt]()
        self.originals: dict[ast.stmt, Any] = {}  # For each new statement, the one that it is from.

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        outer, own = self._made, []
        for statement in statements:
            self._made = []
            last = self._statement(statement)
            own += [*self._made, last]
            self.originals |= dict.fromkeys([*self._made, last], statement)
        self._made = outer
        return own

    def _named(self, node: Any) -> Any:
        name = f"{PREFIX}{next(self._count)}"
        target = ast.copy_location(ast.Name(name, ast.Store()), node)
        self._made.append(ast.copy_location(ast.Assign([target], node), node))
        return ast.copy_location(Spent(name, ast.Load()), node)

    def _moved(self, node: Any) -> Any:
        if is_literal(node) or type(node) is Spent or not isinstance(node, ast.expr | ast.keyword):
            return node
        if type(node) in GROUPING and is_open(node):
            return rebuilt(node, lambda part: self._moved(self._flat(part)))
        return self._named(node)

    def _flat(self, node: Any) -> Any:
        """With nothing opaque below its root, and no arithmetic below an opaque root."""
        if not is_open(node):
            return node
        parts = operands(node)
        apart = [is_opaque(p) or (is_opaque(node) and operations(p) > 1) for p in parts]
        changed = [k for k, part in enumerate(parts) if apart[k] or holds_opaque(part)]
        new = {}
        for k, part in enumerate(parts[: changed[-1] + 1] if changed else ()):
            new[part] = self._flat(part)
            if k < changed[-1] or apart[k]:
                new[part] = self._moved(new[part])
        return rebuilt(node, lambda part: new.get(part, part))

    def _value(self, node: Any) -> Any:
        """For a statement that cannot be part of a stretch."""
        node = self._flat(node)
        return self._named(node) if operations(node) else node

    def _test(self, node: Any) -> Any:
        """`if a and b` becomes `t = False; if a: t = b; if t`, which asks for each truth once."""
        if type(node) is not ast.BoolOp or not any(operations(x) > 1 for x in node.values):
            return self._value(node)
        *first, last = node.values
        is_or = type(node.op) is ast.Or
        result = self._named(ast.copy_location(ast.Constant(is_or), node))
        decided = ast.copy_location(ast.Assign([_as(_kept(result), ast.Store())], last), last)
        sides: Any = [[decided], [ast.copy_location(ast.Pass(), node)]][:: -1 if is_or else 1]
        earlier = ast.copy_location(ast.BoolOp(node.op, first), node) if first[1:] else first[0]
        choice = self.block([ast.copy_location(ast.If(earlier, *sides), node)])
        self._made += choice
        return result

    def _statement(self, node: Any) -> ast.stmt:
        if type(node) is ast.AnnAssign and node.value and type(node.target) is ast.Name:
            node = ast.copy_location(ast.Assign([node.target], node.value), node)
        kind, own = type(node), copy.copy(node)
        if kind is ast.AugAssign:
            return self._augmented(own)
        if kind is ast.Expr or (kind is ast.Assign and type(node.targets[0]) is ast.Name):
            own.value = self._flat(node.value)
        elif kind in (ast.Assign, ast.Return) and node.value:
            own.value = self._value(node.value)
        elif kind is ast.If:
            own.test = self._test(node.test)
        elif kind is ast.While and not node.orelse:
            ends = ast.If(node.test, [ast.Pass()], [ast.Break()])
            for each in (ends, *ends.body, *ends.orelse):
                ast.copy_location(each, node.test)
            own.test, own.body = ast.copy_location(ast.Constant(True), node), [ends, *node.body]
        for name in ("body", "orelse", "finalbody") if kind in _COMPOUND else ():
            if hasattr(own, name):
                setattr(own, name, self.block(getattr(own, name)))
        return own

    def _augmented(self, node: Any) -> ast.stmt:
        """`a[i] += x` reads `a[i]` before it evaluates `x`."""
        target = node.target
        is_name = type(target) is ast.Name
        is_plain = is_name or (type(target) is ast.Subscript and operations(node.value) < 2)
        if is_plain and not holds_opaque(node.value):
            return node
        if not is_name:
            target = rebuilt(target, lambda part: self._moved(self._flat(part)))
        read = self._named(_as(_kept(target), ast.Load()))
        node.value, node.target = self._flat(node.value), _as(_kept(read), ast.Store())
        node.value = self._moved(node.value) if is_opaque(node.value) else node.value
        self._made.append(node)
        return ast.copy_location(ast.Assign([target], read), node)
