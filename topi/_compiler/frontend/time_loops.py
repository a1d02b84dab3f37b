"""A loop whose regions may be put off for some turns, and the barriers that keep that unseen.

Its cursor may have a queue of runs that have bound their variables and computed nothing yet. So
before any statement runs as written, a *barrier* has the queue computed. Only a statement on
plain numbers, such as `t += dt` or `if step % 100 == 0`, leaves it waiting.
"""

import ast

from .syntax import is_builtin, last_name
from .templates import parsed

_ON_NUMBERS = (
    *(ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context),
)


def may_step_a_grid(loop: ast.For | ast.While) -> bool:
    """Whether it counts its turns, and takes slices or calls a helper in each."""
    is_counted = isinstance(loop, ast.While) or (
        isinstance(loop.target, ast.Name)
        and isinstance(loop.iter, ast.Call)
        and last_name(loop.iter.func) == "range"
    )
    always = (x for each in loop.body if not isinstance(each, ast.If) for x in ast.walk(each))
    return is_counted and any(
        isinstance(x, ast.Slice) or (isinstance(x, ast.Call) and not is_builtin(x.func))
        for x in always
    )


def _only_renames(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return all(isinstance(each, ast.Name) for each in (*targets, *values))
        case ast.Assign([ast.Name()], ast.Name()):
            return True
    return False


def _flush(cursor: str) -> str:
    return f"if {cursor}.queue: {cursor}.queue.flush()"


def barrier(node: ast.stmt, cursor: str) -> list[str]:
    """The lines that go before a simple statement, or before the test of an `if`."""
    if _only_renames(node):
        return []
    parts = [node.test] if isinstance(node, ast.If) else ast.iter_child_nodes(node)
    every = [x for part in parts for x in ast.walk(part)]
    if not all(isinstance(x, _ON_NUMBERS) for x in every):
        return [_flush(cursor)]
    is_read = isinstance(node, ast.AugAssign)
    names = (x for x in every if isinstance(x, ast.Name))
    read = dict.fromkeys(x.id for x in names if is_read or isinstance(x.ctx, ast.Load))
    return [
        f"if {cursor}.queue:",
        f" try: {cursor}.queue.flush_unless_numbers({', '.join(read)})",
        f" except {cursor}.queue.Unbound: {cursor}.queue.flush_if_unbound()",
    ]


def with_barriers(own: ast.stmt, original: ast.stmt, cursor: str) -> list[ast.stmt]:
    """`own` is an instrumented `if`. Each branch that does anything begins with a flush."""
    for name in ("body", "orelse"):
        if not all(isinstance(each, ast.Pass) for each in getattr(original, name)):
            getattr(own, name)[:0] = parsed(_flush(cursor), original)
    return [*parsed("\n".join(barrier(original, cursor)), original), own]
