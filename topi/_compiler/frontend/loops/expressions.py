"""Expressions. Calls, and the loops inside an expression, are in the class that builds on this."""

import ast
import functools
import operator
import types
from collections.abc import Callable, Hashable, Sequence

from ...errors import unsupported
from ...guards.objects import has_plain_lookup, member_of
from ...ir.flow import Word, negated
from ..source import source_of
from ..syntax import is_builtin, is_literal, is_numpy
from . import (
    containers,
    instances,
    kinds,
    library,
    methods,
    numbers,
    operators,
    places,
    rows,
    sequences,
    subscripts,
)
from .arrays import Slice
from .boxing import from_known
from .kinds import Static
from .rows import Operand
from .unit import Context, Scope
from .values import Names, Typed, by_cases, first_of, is_none, parts, record

# fmt: off
OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor",
    ast.LShift: "lshift", ast.RShift: "rshift", ast.MatMult: "matmul",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert",
}
# fmt: on

_COLLECTED: dict[type, type] = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}


class Evaluated(ast.expr):
    """It stands for an expression that has been evaluated already."""

    def __init__(self, result: Typed, at: ast.expr | ast.stmt) -> None:
        super().__init__(lineno=at.lineno, col_offset=at.col_offset)
        self.result = result


def is_one_of(x: Typed, functions: Sequence[object]) -> bool:
    """By identity, since comparing the user's object could run their code."""
    return isinstance(x.kind, Static) and any(x.kind.known.value is each for each in functions)


def plain_name(name: str) -> str:
    """Inside a class, Python gives such a name another."""
    return unsupported(f"`{name}`") if name.startswith("__") and not name.endswith("__") else name


def may_have_effects(*nodes: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for node in nodes for each in ast.walk(node))


def _only_reads(function: object) -> bool:
    def may_change(node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return not (is_numpy(node.func) or is_builtin(node.func))
        is_store = isinstance(getattr(node, "ctx", None), ast.Store) and not isinstance(
            node, ast.Name | ast.Tuple
        )
        return is_store or isinstance(node, ast.AugAssign | ast.Global | ast.Nonlocal)

    source = source_of(function) if isinstance(function, types.FunctionType) else None
    return source is not None and not any(map(may_change, ast.walk(source.node)))


def _literal(node: ast.expr) -> object:
    """The number that Python has worked out beforehand, as of `2**31 - 1`. Otherwise None."""
    match node:
        case ast.Constant(int() | float() | complex() as number):
            return number
        case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
            given = [_literal(operand)]
        case ast.BinOp(left, op, right):
            given = [_literal(left), _literal(right)]
        case _:
            return None
    is_vast = isinstance(op, ast.Pow | ast.LShift) and not (
        isinstance(given[1], int | float) and given[1] < 2000
    )
    if None in given or is_vast:
        return None
    try:
        return getattr(operator, OPERATORS[type(op)])(*given)
    except (ArithmeticError, TypeError, ValueError):
        return None


class Expressions:
    def __init__(self, scope: Scope, context: Context, names: Names) -> None:
        self.scope, self.code, self.context, self.names = scope, scope.code, context, names
        self.place = 0, 0  # The line and column of the latest call.

    def call(self, node: ast.Call) -> Operand:
        raise NotImplementedError

    def call_function(self, callee: Typed, args: list[Typed], kwargs: Names) -> Typed:
        raise NotImplementedError

    def collected(self, container: type, node: ast.expr) -> Typed:
        raise NotImplementedError

    def closure(self, node: ast.Lambda) -> Typed:
        raise NotImplementedError

    def generator_expression(self, node: ast.GeneratorExp) -> Typed:
        raise NotImplementedError

    def origin(self, line: int, column: int) -> Hashable:
        """Of the containers that are made there."""
        return f"{self.context.filename}:{line}:{column}"

    def identified(self, x: Typed) -> object:
        """The object itself, which is then guarded."""
        assert isinstance(x.kind, Static)
        return self.scope.objects.same(x.kind.known)

    def constant(self, value: object) -> Typed:
        return from_known(self.scope, self.scope.objects.constant(value))

    def value(self, node: ast.expr) -> Typed:
        return rows.as_value(self.scope, self.operand(node))

    def operands(self, *nodes: ast.expr) -> list[Operand]:
        """An array is stored if a later one of them might change what it is computed from."""
        found = []
        for k, node in enumerate(nodes):
            x = self.operand(node)
            is_at_risk = isinstance(x, rows.Elements) and may_have_effects(*nodes[k + 1 :])
            found.append(rows.as_value(self.scope, x) if is_at_risk else x)
        return found

    def truth(self, node: ast.expr) -> Word:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return negated(self.truth(operand))
            case ast.BoolOp(op, [first, *others]) if others:
                rest = ast.BoolOp(op, others) if others[1:] else others[0]
                later = lambda: Typed(kinds.BOOL, (self.truth(rest),))  # noqa: E731
                return self._either(
                    self.truth(first),
                    isinstance(op, ast.Or),
                    Typed(kinds.BOOL, (isinstance(op, ast.Or),)),
                    later,
                ).words[0]
        return library.truth(self.scope, self.value(node))

    def _either(
        self, truth: Word, ends_if: bool, first: Typed, later: Callable[[], Typed]
    ) -> Typed:
        ends = truth if ends_if else negated(truth)
        return first_of(self.code, [(lambda: ends, lambda: first), (lambda: True, later)])

    def named(self, name: str) -> Typed:
        context, scope = self.context, self.scope
        if (x := self.names.get(plain_name(name))) is not None:
            is_unsure = any(
                isinstance(each, kinds.Unbound) for each in kinds.alternatives_of(x.kind)
            )
            return by_cases(self.code, lambda own: own, x) if is_unsure else x
        if name in context.fixed:
            return from_known(scope, context.fixed[name])
        if name in context.cells:
            return places.read(scope, context.cells[name], "cell_contents")
        if name in context.variables:
            unsupported("a variable that has no value")
        return places.read(scope, context.globals, name)

    def _property(self, owner: Typed, member: property, name: str) -> Typed:
        if not _only_reads(member.fget):  # An array that is not stored yet may depend on it.
            unsupported(f"the property `{name}`, which may change something")
        return self.call_function(self.constant(member.fget), [owner], {})

    def attribute(self, x: Typed, name: str) -> Typed:
        scope, objects = self.scope, self.scope.objects

        def of(own: Typed) -> Typed:
            if isinstance(own.kind, kinds.Instance):
                found = instances.member(scope, own, name)
                if found and isinstance(found.value, property):
                    return self._property(own, found.value, name)
                return instances.read(scope, own, name)
            if not isinstance(own.kind, Static):
                return methods.attribute(scope, own, name)
            kind = objects.kind(owner := own.kind.known)
            if isinstance(member := member_of(kind, name), property) and has_plain_lookup(kind):
                objects.same(objects.field(objects.constant(kind), name))
                return self._property(own, member, name)
            if kind is dict:
                unsupported(f"`.{name}` of a `dict`")
            return places.read(scope, owner, name)

        return by_cases(self.code, of, x)

    def _bound(self, x: Typed | None) -> Word | None:
        return None if x is None or is_none(x) else numbers.as_bound(self.scope, x)

    def subscript(self, node: ast.expr) -> subscripts.Subscript:
        items: list[Operand | Slice] = []
        for each in node.elts if isinstance(node, ast.Tuple) else [node]:
            if not isinstance(each, ast.Slice):
                x = self.operand(each)
                if isinstance(x, Typed) and isinstance(x.kind, kinds.Span):
                    start, stop = map(self._bound, parts(Typed(x.kind.ends, x.words)))
                    items.append(Slice(start, stop, 1))
                else:
                    items.append(x)
                continue
            start, stop, step = (
                self._bound(self.value(x) if x else None)
                for x in (each.lower, each.upper, each.step)
            )
            if not (step is None or (isinstance(step, int) and 0 < abs(step) < 1 << 20)):
                unsupported("a slice whose step is not constant")
            items.append(Slice(start, stop, step or 1))
        if isinstance(node, ast.Tuple) and len(items) < 2:
            unsupported("this subscript")
        return items

    def item(self, x: Typed, subscript: subscripts.Subscript) -> Operand:
        def of(own: Typed) -> Operand:
            if not containers.is_dict(own):
                return subscripts.read(self.scope, subscript, own)
            key = subscripts.as_key(self.scope, subscript)
            return containers.read(self.scope, own, key, lambda f: self.call_function(f, [], {}))

        if not isinstance(x.kind, kinds.Union):
            return of(x)
        return by_cases(self.code, lambda own: rows.as_value(self.scope, of(own)), x)

    def _compared(self, left: Operand, ops: list[ast.cmpop], rest: list[ast.expr]) -> Operand:
        scope, op = self.scope, ops[0]
        left = rows.as_value(scope, left) if may_have_effects(rest[0]) or ops[1:] else left
        if isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn):
            is_identity = isinstance(op, ast.Is | ast.IsNot)
            is_hashable = isinstance(left, Typed) and all(
                isinstance(x, kinds.Numeric | kinds.Character)
                for x in kinds.alternatives_of(left.kind)
            )
            is_display = isinstance(rest[0], ast.List) or (
                isinstance(rest[0], ast.Set) and is_hashable and all(map(is_literal, rest[0].elts))
            )
            right: Operand = self.value(
                ast.Tuple(rest[0].elts) if is_display and not is_identity else rest[0]  # type: ignore[attr-defined]
            )
            test = operators.is_same if is_identity else operators.is_among
            result: Operand = test(scope, rows.as_value(scope, left), right)  # type: ignore[arg-type]
            if isinstance(op, ast.IsNot | ast.NotIn):
                result = Typed(kinds.BOOL, (negated(result.words[0]),))  # type: ignore[union-attr]
        else:
            right = self.value(rest[0]) if ops[1:] else self.operand(rest[0])
            result = operators.binary(scope, OPERATORS[type(op)], left, right)
        if not ops[1:]:
            return result
        first = rows.as_value(scope, result)
        later = lambda: rows.as_value(scope, self._compared(right, ops[1:], rest[1:]))  # noqa: E731
        return self._either(library.truth(scope, first), False, first, later)

    def _spread(self, node: ast.expr, items: list[ast.expr]) -> Typed:
        """A display with `*`, whose length may be another each time."""
        scope = self.scope
        made = sequences.new_list(scope, self.origin(*self.place))
        extend = functools.partial(sequences.extended, scope, made, is_effect=False)
        for each in items:
            if isinstance(each, ast.Starred):
                by_cases(self.code, extend, self.value(each.value))
            else:
                sequences.append(scope, made, self.value(each), is_effect=False)
        return sequences.as_tuple(scope, made) if isinstance(node, ast.Tuple) else made

    def _display(self, container: type, node: ast.expr, items: Sequence[ast.expr]) -> Typed:
        every = list(map(self.value, items))
        made = containers.new(self.scope, container, self.origin(node.lineno, node.col_offset))
        for each in every:
            containers.add_to_new(self.scope, made, each)
        return made

    def operand(self, node: ast.expr) -> Operand:
        """It may be an array that is not stored, or a float that is not settled."""
        scope = self.scope
        if (number := _literal(node)) is not None:
            return self.constant(number)
        match node:
            case ast.Constant(value):
                return self.constant(value)
            case ast.Name(name):
                return self.named(name)
            case ast.Attribute(base, name):
                return self.attribute(self.value(base), plain_name(name))
            case ast.Subscript(base, index):
                return self.item(self.value(base), self.subscript(index))
            case ast.Tuple(items) | ast.List(items) if any(
                isinstance(x, ast.Starred) for x in items
            ):
                return self._spread(node, items)
            case ast.Tuple(items):
                return record(map(self.value, items))
            case ast.List(items):
                return self._display(list, node, items)
            case ast.Set(items):
                if items[1:] and not any(isinstance(x, ast.Name) for x in ast.walk(node)):
                    # Python copies a constant set, whose order may be another.
                    unsupported("this set")
                return self._display(set, node, items)
            case ast.Dict(keys, values) if all(keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return self._display(dict, node, [ast.Tuple(list(pair)) for pair in pairs])
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                return self.collected(_COLLECTED[type(node)], node)
            case ast.GeneratorExp():
                return self.generator_expression(node)
            case ast.Lambda():
                return self.closure(node)
            case Evaluated(result=result):
                return result
            case ast.UnaryOp(ast.Not(), _):
                return Typed(kinds.BOOL, (self.truth(node),))
            case ast.UnaryOp(op, operand):
                return operators.unary(scope, OPERATORS[type(op)], self.operand(operand))
            case ast.BinOp(left, op, right):
                return operators.binary(scope, OPERATORS[type(op)], *self.operands(left, right))
            case ast.Compare(left, ops, rest):
                return self._compared(self.operand(left), ops, rest)
            case ast.BoolOp(op, [first, *others]):
                x, later = self.value(first), ast.BoolOp(op, others) if others[1:] else others[0]
                return self._either(
                    library.truth(scope, x), isinstance(op, ast.Or), x, lambda: self.value(later)
                )
            case ast.IfExp(test, body, orelse):
                truth = self.truth(test)
                return first_of(
                    self.code,
                    [
                        (lambda: truth, lambda: self.value(body)),
                        (lambda: True, lambda: self.value(orelse)),
                    ],
                )
            case ast.Call():
                return self.call(node)
        unsupported(f"`{ast.unparse(node)[:40]}`")
