"""Statements, run on traced values. A helper that only computes is inlined."""

import ast
import inspect
import operator
import types
from collections.abc import Collection, Iterator, Sequence

from ..errors import unsupported
from ..guards.objects import Known, has_plain_lookup, is_plain_class, member_of
from ..ir.nodes import Location
from . import classes, semantics
from .effects import Bound, Virtual
from .flattening import Spent, with_calls_placed
from .ownership import is_followed, original_of
from .semantics import Arguments, ArrayMethod, Callee, Keywords
from .source import lines_of, original_code, source_of
from .trace import Trace, Traced, Tracer, is_array

_MOST_DEPTH = 8
NOT_PLAIN = (
    inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
)


class _Returned(Exception):
    pass


def _unmangled(name: str) -> str:
    """Inside a class, Python gives such a name another."""
    return unsupported(f"`{name}`") if name.startswith("__") and not name.endswith("__") else name


class Evaluator:
    """Of one function's statements. Its `variables` are the names that are not global."""

    def __init__(
        self,
        trace: Trace,
        scope: Known,
        names: dict[str, Traced],
        variables: Collection[str],
        filename: str,
        depth: int = 0,
    ) -> None:
        self._trace, self._objects, self._depth = trace, trace.objects, depth
        self._globals, self._names, self._variables = scope, names, variables

        self._file = Location(filename, 0, str(scope.value.get("__name__", "<string>")))

    def _at(self, node: ast.expr | ast.stmt) -> Trace:
        """The trace, for an operation whose warnings belong to that line."""
        self._trace.location = self._file._replace(line=node.lineno)
        return self._trace

    def run(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                own = self._value(value)
                for target in targets:
                    self._assign(target, own)
            case ast.AugAssign(ast.Name() as target, op, value):
                operands = self._value(target), self._value(value)
                self._assign(target, self._operated(node, op, operands, in_place=True))
            case ast.AugAssign(ast.Attribute(base, name) as target, op, value):
                owner = self._value(base)
                operands = self._attribute(target, owner, _unmangled(name)), self._value(value)
                classes.assign(self._trace, owner, name, self._operated(node, op, operands, True))
            case ast.AugAssign(ast.Subscript(base, index) as target, op, value):
                place = self._value(base), self._value(index)
                operands = semantics.subscript(self._at(target), *place), self._value(value)
                own = self._operated(node, op, operands, in_place=True)
                semantics.meant(self._at(target), operator.setitem, (*place, own), {})
            case ast.For(target, items, body, []):
                for item in self._items(items):
                    self._assign(target, item)
                    for statement in body:
                        self.run(statement)
            case ast.Global():
                pass
            case ast.Expr(value):
                self._value(value)
            case ast.If(test, body, orelse):
                for statement in body if self._truth(test) else orelse:
                    self.run(statement)
            case ast.Return(value):
                raise _Returned(self._value(value))
            case ast.Assert(test) if self._truth(test):
                pass
            case _ if not isinstance(node, ast.Pass):
                unsupported(f"a helper's `{ast.unparse(node).split()[0]}`")

    def _assign(self, target: ast.expr, value: Traced) -> None:
        match target:
            case ast.Name(name) if self._depth and name not in self._variables:
                self._trace.effects.write(self._globals, _unmangled(name), value)
            case ast.Name(name):
                self._names[_unmangled(name)] = value
            case ast.Attribute(base, name):
                classes.assign(self._trace, self._value(base), _unmangled(name), value)
            case ast.Tuple(parts) | ast.List(parts):
                values = self._objects.opened(value)
                if not isinstance(values, tuple | list) or isinstance(values, ArrayMethod | Bound):
                    unsupported("unpacking")
                for part, own in zip(parts, values, strict=True):
                    self._assign(part, own)
            case ast.Subscript(base, index):
                arguments = self._value(base), self._value(index), value
                semantics.meant(self._at(target), operator.setitem, arguments, {})
            case _:
                unsupported("a target with `*`")

    def _items(self, node: ast.expr) -> Sequence[Traced]:
        """Of a short loop, which is unrolled."""
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
            callee = self._value(node.func)
            if isinstance(callee, Known) and (callee.value is range or callee.value is zip):
                if self._objects.same(callee) is range:
                    return semantics.counted(self._trace, *map(self._value, node.args))
                return list(zip(*map(self._items, node.args), strict=False))
        return semantics.sequence(self._trace, self._value(node))

    def _listed(self, element: ast.expr, clause: ast.comprehension) -> list[Traced]:
        own = [x.id for x in ast.walk(clause.target) if isinstance(x, ast.Name)]
        names, variables = dict(self._names), (*self._variables, *own)
        inner = Evaluator(
            self._trace, self._globals, names, variables, self._file.filename, self._depth
        )
        made = []
        for item in self._items(clause.iter):
            inner._assign(clause.target, item)
            if all(map(inner._truth, clause.ifs)):
                made.append(inner._value(element))
        return made

    def _spread(self, nodes: Sequence[ast.expr]) -> Iterator[Traced]:
        for each in nodes:
            yield from (
                self._items(each.value) if isinstance(each, ast.Starred) else [self._value(each)]
            )

    def _operated(
        self, node: ast.expr | ast.stmt, op: ast.AST, operands: Arguments, in_place: bool = False
    ) -> Traced:
        if not (call := classes.operator_call(self._trace, op, operands, in_place)):
            return semantics.operated(self._at(node), op, operands, in_place)
        result = self._callee(call[0])(call[1], {})
        is_refusal = isinstance(result, Known) and self._objects.kind(result) is type(
            NotImplemented
        )
        return unsupported("an operator that gives `NotImplemented`") if is_refusal else result

    def _truth(self, node: ast.expr) -> bool:
        return self._objects.truth(self._value(node))

    def _value(self, node: ast.expr | None) -> Traced:
        match node:
            case None | ast.Constant():
                return self._objects.constant(node and node.value)
            case ast.Name(name):
                return self._named(_unmangled(name), isinstance(node, Spent))
            case ast.Attribute(ast.Call(ast.Name("super") as function, [], []), name) if (
                self._depth
            ):
                start, callee, owner = (
                    self._names["__class__"],
                    self._value(function),
                    next(iter(self._variables)),
                )
                if (
                    not (isinstance(start, Known) and isinstance(callee, Known))
                    or self._objects.same(callee) is not super
                ):
                    unsupported("this `super`")
                return classes.inherited(self._trace, start, self._names[owner], _unmangled(name))
            case ast.ListComp(element, [clause]) if self._depth:
                return self._listed(element, clause)
            case ast.Attribute(base, name):
                return self._attribute(node, self._value(base), _unmangled(name))
            case ast.Subscript(base, index):
                x, key = self._value(base), self._value(index)
                if own := classes.method(self._trace, x, "__getitem__"):
                    return self._callee(own)([key], {})
                return semantics.subscript(self._at(node), x, key)
            case ast.Slice(lower, upper, step):
                return slice(*map(self._value, (lower, upper, step)))
            case ast.Tuple(parts) | ast.List(parts):
                return (tuple if isinstance(node, ast.Tuple) else list)(self._spread(parts))
            case ast.UnaryOp(ast.Not(), operand):
                return self._objects.constant(not self._truth(operand))
            case ast.UnaryOp(op, operand):
                return self._operated(node, op, [self._value(operand)])
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                is_none = self._trace.is_none(self._value(left))
                return self._objects.constant(is_none == isinstance(op, ast.Is))
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [right]):
                is_member = semantics.is_member(self._trace, *map(self._value, (left, right)))
                return self._objects.constant(is_member == isinstance(op, ast.In))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._operated(node, op, [self._value(left), self._value(right)])
            case ast.BoolOp(op, [*earlier, last]):
                for x in map(self._value, earlier):
                    if self._objects.truth(x) == isinstance(op, ast.Or):
                        return x
                return self._value(last)
            case ast.IfExp(test, body, orelse):
                return self._value(body if self._truth(test) else orelse)
            case ast.Call(function, args, keywords):
                callee, given = self._callee(self._value(function)), list(self._spread(args))
                named = {
                    _unmangled(k.arg or unsupported("`**`")): self._value(k.value) for k in keywords
                }
                self._at(node)
                return callee(given, named)
        unsupported(f"`{ast.unparse(node)[:40]}`")

    def _named(self, name: str, is_spent: bool) -> Traced:
        if name not in self._names and name not in self._variables:
            written = self._trace.effects.read(self._globals, name)
            return (
                self._objects.global_name(self._globals, name)
                if written is None
                else classes.held(written)
            )
        value = self._names[name]
        if isinstance(value, Tracer) or (is_spent and is_array(value)):
            self._trace.array(value).is_unnamed = is_spent
        return value

    def _attribute(self, node: ast.expr, x: Traced, name: str) -> Traced:
        objects = self._objects
        if isinstance(x, Virtual):
            return classes.attribute(self._trace, x, name, self._callee)
        if isinstance(x, Known) and isinstance(member := member_of(type(x.value), name), property):
            kind = objects.kind(x)
            if has_plain_lookup(kind):
                objects.same(objects.field(objects.constant(kind), name))
                return self._callee(objects.constant(member.fget))([x], {})
        return classes.held(semantics.attribute(self._at(node), x, name))

    def _callee(self, callee: Traced) -> Callee:
        if isinstance(callee, ArrayMethod):
            return semantics.library_callee(self._trace, callee)
        if isinstance(callee, Bound):
            inner = self._callee(callee.function)
            return lambda args, kwargs: inner([callee.owner, *args], kwargs)
        if original_of(getattr(callee, "value", None)) is None and (
            own := classes.method(self._trace, callee, "__call__")
        ):
            return self._callee(own)
        if not isinstance(callee, Known):
            unsupported("a call of an array")
        if issubclass(type(callee.value), type) and is_plain_class(callee.value):
            return classes.constructor(self._trace, self._objects.same(callee), self._callee)
        objects, function = self._objects, callee.value
        is_function = objects.kind(callee) is types.FunctionType
        if type(function) is types.MethodType:
            call = self._callee(objects.field(callee, "__func__"))
            return lambda args, kwargs: call([objects.field(callee, "__self__"), *args], kwargs)
        if isinstance(plain := original_of(function), types.FunctionType):  # It is under `jit`.
            original = objects.field(callee, "__wrapped__")
            objects.same(callee)
            return self._inlined(callee if is_function else original, original, plain)
        if is_function and is_followed(function, self._globals.value):
            return self._inlined(callee, callee, function)
        return semantics.library_callee(self._trace, callee)

    def _inlined(self, callee: Known, original: Known, function: types.FunctionType) -> Callee:
        """The code is the `original`'s, since `jit` swaps that of a function that it returns."""
        objects, code, source = self._objects, original_code(function.__code__), source_of(function)
        if not source or code.co_flags & NOT_PLAIN or self._depth >= _MOST_DEPTH:
            unsupported(f"a call of `{code.co_name}`")
        if code in self._trace.inlining and not self._trace.graph.nodes:
            unsupported(f"`{code.co_name}`, which calls itself")  # On numbers, it may never end.
        objects.same_code(original, original_code)

        def call(args: Arguments, kwargs: Keywords) -> Traced:
            names = self._bound(callee, code, args, kwargs)
            for k, name in enumerate(code.co_freevars):
                cell = objects.item(objects.field(callee, "__closure__"), objects.constant(k))
                names[name] = objects.field(cell, "cell_contents")
            if objects.kind(scope := objects.field(callee, "__globals__")) is not dict:
                unsupported(f"a call of `{code.co_name}`")  # Looking a name up there may run code.
            variables, depth = code.co_varnames + code.co_cellvars, self._depth + 1
            helper = Evaluator(self._trace, scope, names, variables, code.co_filename, depth)
            self._trace.inlining.append(code)
            self._trace.helpers.add((code.co_filename, lines_of(code)))
            try:
                for statement in source.body:
                    helper.run(with_calls_placed(statement))
            except _Returned as returned:
                if isinstance(result := returned.args[0], Tracer):
                    result.is_unnamed = True  # The helper's own names are gone.
                return result
            finally:
                self._trace.inlining.pop()
            return objects.constant(None)

        return call

    def _bound(
        self, callee: Known, code: types.CodeType, args: Arguments, kwargs: Keywords
    ) -> dict[str, Traced]:
        objects = self._objects
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        by_name = parameters[max(len(args), code.co_posonlyargcount) :]
        if len(args) > code.co_argcount or kwargs.keys() - by_name:
            unsupported("a call with the wrong arguments")
        names = dict(zip(parameters, args, strict=False), **kwargs)
        for k, name in enumerate(parameters):
            if name not in names:
                place = k - code.co_argcount
                kept, key = ("__defaults__", place) if place < 0 else ("__kwdefaults__", name)
                names[name] = objects.item(objects.field(callee, kept), objects.constant(key))
        return names
