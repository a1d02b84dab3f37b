"""Statements, run on a recorder's values. Pure helpers are entered, and all else is refused."""

import ast
import functools
import inspect
import operator
import types
from collections.abc import Callable
from typing import Any

from ..._graph.stand_in import StandIn
from ..syntax.flattening import Spent
from ..syntax.source import Followed, is_own, source_of
from . import library
from .masks import Masked
from .reading import Real, has_plain_lookup, is_array, member_of, unsupported
from .recorder import Recorder
from .vocabulary import METHODS

_MOST_DEPTH = 8
_NOT_PLAIN = inspect.CO_GENERATOR | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_FACTS = "shape", "ndim", "size", "dtype"


class Method:
    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name


class _Returned(Exception):
    pass


def _unmangled(name: str) -> str:
    """Inside a class, Python gives such a name another."""
    return unsupported(f"`{name}`") if name.startswith("__") else name


class Evaluator:
    """Of one function's statements. Its `variables` are the names that are not global."""

    def __init__(
        self, recorder: Recorder, scope: Real, names: dict[str, Any], variables: Any, depth: int = 0
    ) -> None:
        self._recorder, self._reading, self._depth = recorder, recorder.reading, depth
        self._globals, self.names, self._variables = scope, names, variables
        self._given = set(names)

    def run(self, node: Any) -> None:
        match node:
            case ast.Assign([ast.Subscript()], Spent(name)) if name in self._given:
                unsupported("the end of an update")  # NumPy sees that it has nothing to copy.
            case ast.Assign(targets, value):
                own = self.value(value)
                for target in targets:
                    self._assign(target, own)
            case ast.AugAssign(ast.Name() as target, op, value):
                self._assign(target, self._updated(op, self.value(target), value))
            case ast.AugAssign(ast.Subscript(base, index), op, value):
                place = self.value(base), *self._index(index)
                own = self._updated(op, self._recorder.subscript(*place), value)
                self._recorder.assign(*place, own)
            case ast.Expr(value):
                self.value(value)
            case ast.If(test, body, orelse):
                for statement in body if self._reading.truth(self.value(test)) else orelse:
                    self.run(statement)
            case ast.Return(value):
                raise _Returned(self.value(value))
            case ast.Assert(test) if self._reading.truth(self.value(test)):
                pass
            case _ if type(node) is not ast.Pass:
                unsupported(f"a helper's `{ast.unparse(node).split()[0]}`")

    def _updated(self, op: ast.AST, x: Any, other: ast.expr) -> Any:
        return self._recorder.updated(op, x, self.value(other))

    def _assign(self, target: Any, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.names[_unmangled(name)] = value
            case ast.Tuple(parts) | ast.List(parts):
                if type(values := self._reading.opened(value)) not in (tuple, list):
                    unsupported("unpacking")
                for part, own in zip(parts, values, strict=True):
                    self._assign(part, own)
            case ast.Subscript(base, index):
                self._recorder.assign(self.value(base), *self._index(index), value)
            case _:
                unsupported("a write to an attribute")

    def _index(self, node: ast.expr) -> tuple[Any, Any]:
        """Also a key. The same syntax on the same values, with no write between, is one mask."""
        index = self.value(node)
        if isinstance(node, ast.Name):
            return index, (self._recorder.writes, _Identity(index))
        names = (self.names.get(each.id) for each in ast.walk(node) if isinstance(each, ast.Name))
        return index, (self._recorder.writes, self, ast.unparse(node), *map(_Identity, names))

    def value(self, node: Any) -> Any:
        recorder, reading = self._recorder, self._reading
        match node:
            case None | ast.Constant():
                return reading.constant(node and node.value)
            case ast.Name(name):
                return self._named(_unmangled(name))
            case ast.Attribute(base, name):
                return self._attribute(self.value(base), _unmangled(name))
            case ast.Subscript(base, index):
                return recorder.subscript(self.value(base), *self._index(index))
            case ast.Slice(lower, upper, step):
                return slice(*map(self.value, (lower, upper, step)))
            case ast.Tuple(parts) | ast.List(parts):
                return (tuple if type(node) is ast.Tuple else list)(map(self.value, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return reading.constant(not reading.truth(self.value(operand)))
            case ast.UnaryOp(op, operand):
                return recorder.operated(op, self.value(operand))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                is_none = getattr(reading.typed(self.value(left)), "value", 0) is None
                return reading.constant(is_none == (type(op) is ast.Is))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return recorder.operated(op, self.value(left), self.value(right))
            case ast.IfExp(test, body, orelse):
                return self.value(body if reading.truth(self.value(test)) else orelse)
            case ast.Call(callee, args, keywords):
                call, given = self._callable(self.value(callee)), list(map(self.value, args))
                named = {_unmangled(k.arg or "__"): self.value(k.value) for k in keywords}
                return call(given, named)
        unsupported(f"`{ast.unparse(node)[:40]}`")

    def _named(self, name: str) -> Any:
        if name in self.names or name in self._variables:
            return self.names[name]
        scope, key = self._globals, self._reading.constant(name)
        if name not in scope.value:
            self._reading.require(f"{key.source} not in {scope.source}")
            scope = self._reading.item(scope, self._reading.constant("__builtins__"))
        return self._reading.item(scope, key)

    def _attribute(self, x: Any, name: str) -> Any:
        reading = self._reading
        kind = type(reading.typed(x).value) if type(x) is Real else object
        if type(member := member_of(kind, name)) is property and has_plain_lookup(kind):
            reading.same(reading.part(reading.constant(kind), name))
            return self._callable(reading.constant(member.fget))([x], {})
        if type(x) is Real and (not is_array(x) or name in _FACTS):
            return reading.attribute(x, name)
        if name in METHODS and type(x) in (Real, StandIn, Masked):
            return Method(x, name)
        if type(x) is StandIn and name in _FACTS:
            return reading.constant(getattr(x, name))
        if name not in ("T", "real", "imag"):
            unsupported(f"`.{name}`")
        if type(x) is Masked and name != "T":
            x.has_views = True
            return Masked(self._attribute(x.whole, name), x.mask, x.key, True)
        self._recorder.may_expand |= name == "T"
        if name == "imag" and self._recorder.lifted(x).dtype.kind != "c":
            unsupported("`.imag` of real numbers")  # It is read-only.
        if is_array(x):
            return self._recorder.view(x, f".{name}", operator.attrgetter(name), True)
        return self._recorder.recorded(operator.attrgetter(name), (x,))

    def _callable(self, callee: Any) -> Callable[[list[Any], dict[str, Any]], Any]:
        """Most calls are refused here, so that a plan does not depend on their arguments."""
        reading, recorder = self._reading, self._recorder
        if type(callee) is Method:
            own = functools.partial(library.method, recorder, callee.name)
            return lambda args, kwargs: own([callee.owner, *args], kwargs)
        kind = type(function := reading.typed(callee).value)
        if kind is types.MethodType:
            call = self._callable(reading.part(callee, "__func__"))
            return lambda args, kwargs: call([reading.part(callee, "__self__"), *args], kwargs)
        if issubclass(kind, Followed):
            return self._callable(reading.part(callee, "__wrapped__"))
        if kind is types.FunctionType:
            reading.same(reading.part(callee, "__code__"))
        if kind is types.FunctionType and is_own(function, self._globals.value):
            return functools.partial(self._entered, callee)
        return library.resolved(recorder, callee)

    def _entered(self, callee: Real, args: list[Any], kwargs: dict[str, Any]) -> Any:
        reading, code, source = self._reading, callee.value.__code__, source_of(callee.value)
        if not source or code.co_flags & _NOT_PLAIN or self._depth >= _MOST_DEPTH:
            unsupported(f"a call of `{code.co_name}`")
        names = self._bound(callee, args, kwargs)
        for k, name in enumerate(code.co_freevars):
            cell = reading.item(reading.part(callee, "__closure__"), reading.constant(k))
            names[name] = reading.part(cell, "cell_contents")
        own = reading.part(callee, "__globals__"), names, code.co_varnames + code.co_cellvars
        try:
            helper = Evaluator(self._recorder, *own, self._depth + 1)
            for statement in source.body:
                helper.run(statement)
        except _Returned as returned:
            return returned.args[0]
        return reading.constant(None)

    def _bound(self, callee: Real, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        reading, code = self._reading, callee.value.__code__
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        by_name = parameters[max(len(args), code.co_posonlyargcount) :]
        if len(args) > code.co_argcount or kwargs.keys() - by_name:
            unsupported("a call with the wrong arguments")
        names = dict(zip(parameters, args, strict=False), **kwargs)
        for k, name in enumerate(parameters):
            if name not in names:
                place = k - code.co_argcount
                kept, key = ("__defaults__", place) if place < 0 else ("__kwdefaults__", name)
                names[name] = reading.item(reading.part(callee, kept), reading.constant(key))
        return names


class _Identity:
    def __init__(self, value: Any) -> None:
        self._value = value

    def __eq__(self, other: Any) -> bool:
        return type(other) is _Identity and other._value is self._value
