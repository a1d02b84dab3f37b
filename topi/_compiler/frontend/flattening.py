"""Statements that mean the same, with array arithmetic and other calls in statements apart.

`y = f(a * b + c) * d` becomes `t = f; u = a * b + c; v = t(u); y = v * d`. Whatever Python would
evaluate before a part that moves out moves out first, so the order stays.
"""

import ast
import copy
import itertools
import sys

from .syntax import (
    GROUPING,
    AnyTree,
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


def _kept(node: AnyTree) -> AnyTree:
    """The same expression, for a use that is not the last."""
    if isinstance(node, Spent):
        return ast.copy_location(ast.Name(node.id, ast.Load()), node)  # type: ignore[return-value]
    return rebuilt(node, _kept)


def _as(node: AnyTree, context: ast.expr_context) -> AnyTree:
    own = copy.copy(node)
    vars(own)["ctx"] = context
    return own


def with_calls_placed(node: AnyTree) -> AnyTree:
    """Python puts a method's call on the line of its name, but only while it has that form."""
    own = rebuilt(node, with_calls_placed)
    if isinstance(own, ast.Call) and isinstance(method := own.func, ast.Attribute) and is_open(own):
        is_placed = sys.version_info >= (3, 11) or not own.keywords
        if is_placed and method.end_lineno and method.end_lineno != own.lineno:
            own.lineno = method.end_lineno
            own.col_offset = max((method.end_col_offset or 0) - len(method.attr), 0)
    return own


class Flattener:
    def __init__(self) -> None:
        self._count, self._made = itertools.count(), list[ast.stmt]()
        self.originals: dict[ast.stmt, ast.stmt] = {}  # For each new one, the one that it is from.

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        outer, own = self._made, []
        for statement in statements:
            self._made = []
            last = self._statement(statement)
            own += [*self._made, last]
            self.originals |= dict.fromkeys([*self._made, last], statement)
        self._made = outer
        return own

    def _named(self, node: ast.expr) -> Spent:
        name = f"{PREFIX}{next(self._count)}"
        target = ast.copy_location(ast.Name(name, ast.Store()), node)
        self._made.append(ast.copy_location(ast.Assign([target], node), node))
        return ast.copy_location(Spent(name, ast.Load()), node)

    def _moved(self, node: ast.AST) -> ast.AST:
        """Into a statement of its own, or part by part if it only groups its parts."""
        if isinstance(node, GROUPING) and is_open(node):
            return rebuilt(node, lambda part: self._moved(self._flat(part)))
        is_value = isinstance(node, ast.expr) and not (is_literal(node) or isinstance(node, Spent))
        return self._named(node) if is_value and isinstance(node, ast.expr) else node

    def _flat(self, node: AnyTree) -> AnyTree:
        """With nothing opaque below its root, and no arithmetic below an opaque root."""
        if not is_open(node):
            return node
        parts = operands(node)
        apart = [is_opaque(p) or (is_opaque(node) and operations(p) > 1) for p in parts]
        changed = [k for k, part in enumerate(parts) if apart[k] or holds_opaque(part)]
        new: dict[ast.AST, ast.AST] = {}
        for k, part in enumerate(parts[: changed[-1] + 1] if changed else ()):
            new[part] = self._flat(part)
            if k < changed[-1] or apart[k]:
                new[part] = self._moved(new[part])
        return rebuilt(node, lambda part: new.get(part) or part)

    def _value(self, node: ast.expr) -> ast.expr:
        """For a statement that cannot be part of a region."""
        node = self._flat(node)
        return self._named(node) if operations(node) else node

    def _test(self, node: ast.expr) -> ast.expr:
        """`if a and b` becomes `t = False; if a: t = b; if t`, which asks for each truth once."""
        if not isinstance(node, ast.BoolOp) or not any(operations(x) > 1 for x in node.values):
            return self._value(node)
        *first, last = node.values
        is_or = isinstance(node.op, ast.Or)
        result = self._named(ast.copy_location(ast.Constant(is_or), node))
        decided: ast.stmt = ast.copy_location(
            ast.Assign([_as(_kept(result), ast.Store())], last), last
        )
        undecided: ast.stmt = ast.copy_location(ast.Pass(), node)
        body, orelse = (undecided, decided) if is_or else (decided, undecided)
        earlier = ast.copy_location(ast.BoolOp(node.op, first), node) if first[1:] else first[0]
        choice = self.block([ast.copy_location(ast.If(earlier, [body], [orelse]), node)])
        self._made += choice
        return result

    def _statement(self, node: ast.stmt) -> ast.stmt:
        if isinstance(node, ast.AnnAssign) and node.value and isinstance(node.target, ast.Name):
            node = ast.copy_location(ast.Assign([node.target], node.value), node)
        own = copy.copy(node)
        match own:
            case ast.AugAssign():
                return self._augmented(own)
            case ast.Expr() | ast.Assign([ast.Name(), *_]):
                own.value = self._flat(own.value)
            case ast.Assign() | ast.Return() if own.value:
                own.value = self._value(own.value)
            case ast.If():
                own.test = self._test(own.test)
            case ast.While(test, body, []):
                ends = ast.If(test, [ast.Pass()], [ast.Break()])
                for each in (ends, *ends.body, *ends.orelse):
                    ast.copy_location(each, test)
                own.test, own.body = ast.copy_location(ast.Constant(True), node), [ends, *body]
        for name in ("body", "orelse", "finalbody") if isinstance(own, _COMPOUND) else ():
            if hasattr(own, name):
                setattr(own, name, self.block(getattr(own, name)))
        return own

    def _augmented(self, node: ast.AugAssign) -> ast.stmt:
        """`a[i] += x` reads `a[i]` before it evaluates `x`."""
        target = node.target
        is_name = isinstance(target, ast.Name)
        is_plain = is_name or (isinstance(target, ast.Subscript) and operations(node.value) < 2)
        if is_plain and not holds_opaque(node.value):
            return node
        if not is_name:
            target = rebuilt(target, lambda part: self._moved(self._flat(part)))
        read = self._named(_as(_kept(target), ast.Load()))
        node.value, node.target = self._flat(node.value), _as(_kept(read), ast.Store())
        if is_opaque(node.value):
            node.value = self._named(node.value)
        self._made.append(node)
        return ast.copy_location(ast.Assign([target], read), node)
