"""The names that may still be read after each statement. A region stores no others."""

import ast
import functools
from typing import NamedTuple

from .flattening import SIMPLE

Names = frozenset[str]


@functools.lru_cache(maxsize=1024)
def reads(*nodes: ast.AST) -> Names:
    every = [each for node in nodes for each in ast.walk(node)]
    updated = {each.target for each in every if isinstance(each, ast.AugAssign)}
    names = (each for each in every if isinstance(each, ast.Name))
    return frozenset(each.id for each in names if type(each.ctx) is ast.Load or each in updated)


def binds(statement: ast.stmt) -> list[str]:
    """In the order that they are bound."""

    def names(target: ast.expr) -> list[str]:
        parts = [name for each in getattr(target, "elts", ()) for name in names(each)]
        return [target.id] if type(target) is ast.Name else parts

    if isinstance(statement, ast.AugAssign | ast.For):
        return names(statement.target)
    return [name for target in getattr(statement, "targets", ()) for name in names(target)]


class _Exits(NamedTuple):
    """What is live where each kind of jump lands."""

    raised: Names
    broken: Names = frozenset()
    continued: Names = frozenset()


class Liveness:
    """`shared` names are seen by other functions, and so always live."""

    def __init__(self, body: list[ast.stmt], shared: Names) -> None:
        self.after: dict[ast.stmt, Names] = {}
        self.heads: dict[ast.stmt, Names] = {}  # At the start of a loop's turn.
        self.before = self._block(body, shared, _Exits(shared))

    def _block(self, statements: list[ast.stmt], live: Names, exits: _Exits) -> Names:
        for statement in reversed(statements):
            self.after[statement] = live = live | exits.raised
            live = self._before(statement, live, exits)
        return live | exits.raised

    def _before(self, node: ast.stmt, live: Names, exits: _Exits) -> Names:
        if isinstance(node, SIMPLE):
            return live.difference(binds(node)) | reads(node)
        if isinstance(node, ast.Break | ast.Continue):
            return exits.broken if isinstance(node, ast.Break) else exits.continued
        if isinstance(node, ast.Return | ast.Raise):
            return reads(node)
        if isinstance(node, ast.If):
            branches = (self._block(each, live, exits) for each in (node.body, node.orelse))
            return reads(node.test).union(*branches)
        if isinstance(node, ast.For | ast.While):
            head = reads(node.target if isinstance(node, ast.For) else node.test)
            head |= self._block(node.orelse, live, exits)
            for _ in range(2):  # The second round knows what the next iteration reads.
                inside = self._block(node.body, head, _Exits(exits.raised, live, head))
                head |= inside.difference(binds(node)) | exits.raised
            self.heads[node] = head
            return head | reads(node.iter) if isinstance(node, ast.For) else head
        anywhere = live | exits.broken | exits.continued
        if not isinstance(node, ast.Try | ast.With):
            return anywhere | reads(node)
        # Any statement inside may be the last before a handler, or before what follows.
        caught = [*node.handlers, *node.finalbody] if isinstance(node, ast.Try) else [*node.items]
        within = exits._replace(raised=exits.raised | anywhere | reads(*caught))
        for name in ("finalbody", "orelse", "body"):
            live = self._block(getattr(node, name, []), live, within)
        return live
