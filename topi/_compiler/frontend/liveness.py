"""The names that may still be read after each statement. A stretch stores no others."""

import ast
import functools
from typing import Any, NamedTuple

from .flattening import SIMPLE

Names = frozenset[str]


@functools.lru_cache(maxsize=1024)
def reads(*nodes: Any) -> Names:
    every = [each for node in nodes for each in ast.walk(node)]
    updated = {each.target for each in every if type(each) is ast.AugAssign}
    names = (each for each in every if isinstance(each, ast.Name))
    return frozenset(each.id for each in names if type(each.ctx) is ast.Load or each in updated)


def binds(statement: Any) -> list[str]:
    """In the order that they are bound."""

    def names(target: Any) -> list[str]:
        parts = [name for each in getattr(target, "elts", ()) for name in names(each)]
        return [target.id] if type(target) is ast.Name else parts

    targets = statement.targets if type(statement) is ast.Assign else []
    targets = [statement.target] if type(statement) in (ast.AugAssign, ast.For) else targets
    return [name for target in targets for name in names(target)]


class _Exits(NamedTuple):
    """What is live where each kind of jump lands."""

    raised: Names
    broken: Names = frozenset()
    continued: Names = frozenset()


class Liveness:
    """`shared` names are seen by other functions, and so always live."""

    def __init__(self, body: list[ast.stmt], shared: Names) -> None:
        self.after: dict[ast.stmt, Names] = {}
        self._block(body, shared, _Exits(shared))

    def _block(self, statements: list[ast.stmt], live: Names, exits: _Exits) -> Names:
        for statement in reversed(statements):
            self.after[statement] = live = live | exits.raised
            live = self._before(statement, live, exits)
        return live | exits.raised

    def _before(self, node: Any, live: Names, exits: _Exits) -> Names:
        kind = type(node)
        if kind in SIMPLE:
            return live.difference(binds(node)) | reads(node)
        if kind in (ast.Return, ast.Raise):
            return reads(node)
        if kind is ast.If:
            branches = (self._block(each, live, exits) for each in (node.body, node.orelse))
            return reads(node.test).union(*branches)
        if kind in (ast.For, ast.While):
            head = reads(*([node.iter, node.target] if kind is ast.For else [node.test]))
            head |= self._block(node.orelse, live, exits)
            for _ in range(2):  # The second round knows what the next iteration reads.
                head |= self._block(node.body, head, _Exits(exits.raised, live, head))
            return head
        anywhere = live | exits.broken | exits.continued
        if kind not in (ast.Try, ast.With):
            return anywhere | reads(node)
        # Any statement inside may be the last before a handler, or before what follows.
        caught = [*node.handlers, *node.finalbody] if kind is ast.Try else node.items
        inside = exits._replace(raised=exits.raised | anywhere | reads(*caught))
        for name in ("finalbody", "orelse", "body"):
            live = self._block(getattr(node, name, []), live, inside)
        return live
