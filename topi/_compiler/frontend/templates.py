"""Pieces of instrumented code, written as text and placed on one of the user's lines."""

import ast
from types import CodeType

from ..._runtime.parsing import parse
from .flattening import PREFIX

# Up to which position the statements are done, and up to which their entry points are skipped.
# What a region has bound, and the timer that it wants called. The cursors that a loop hands over.
DONE, SKIPPED, VALUES, TIMER, HANDED = (
    PREFIX + name for name in ("done", "skipped", "values", "timer", "handed")
)

OWN_SCOPES = (
    ast.Lambda,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)

Placed = ast.stmt | ast.expr | ast.excepthandler


class Constants(dict[str, object]):
    """Hooks, by the literals that stand for them until the code is compiled."""

    def literal_for(self, hook: object) -> str:
        self[placeholder := f"\0{PREFIX}{len(self)}"] = hook
        return repr(placeholder)

    def put_into(self, code: CodeType) -> CodeType:
        def filled(x: object) -> object:
            if isinstance(x, CodeType) and x.co_name.endswith(("comp>", "genexpr>")):
                return self.put_into(x)
            return self.get(x, x) if type(x) is str else x

        return code.replace(co_consts=tuple(map(filled, code.co_consts)))


class _Filler(ast.NodeTransformer):
    def __init__(self, holes: dict[str, ast.expr | list[ast.stmt]]) -> None:
        self._holes = holes

    def visit_Name(self, node: ast.Name) -> object:
        return self._holes.get(node.id, node)

    def visit_Expr(self, node: ast.Expr) -> object:
        own = self._holes.get(getattr(node.value, "id", ""))
        return (
            (own or ast.copy_location(ast.Pass(), node))
            if isinstance(own, list)
            else self.generic_visit(node)
        )


def parsed(text: str, at: Placed, **holes: ast.expr | list[ast.stmt]) -> list[ast.stmt]:
    """Each of `holes` takes the place of its name, as an expression or as some statements."""
    module = parse(text)
    place = {"lineno": at.lineno, "end_lineno": at.lineno}
    place |= {"col_offset": at.col_offset, "end_col_offset": at.col_offset}
    for node in ast.walk(module):
        vars(node).update(place)
    return (
        _Filler({f"{PREFIX}{name}": x for name, x in holes.items()}).visit(module)
        if holes
        else module
    ).body


def expression(text: str, at: Placed, **holes: ast.expr) -> ast.expr:
    (statement,) = parsed(text, at, **holes)
    assert isinstance(statement, ast.Expr)
    return statement.value
