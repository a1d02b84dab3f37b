"""Statements, run on traced values. A helper that only computes is inlined."""

import ast
import functools
import inspect
import math
import operator
import types
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import unsupported
from ..guards.objects import NUMBER_TYPES, Known, has_plain_lookup, is_number, member_of
from ..ir.nodes import Location
from .flattening import Spent, with_calls_placed
from .functions import MEANINGS
from .functions.elementwise import outer
from .functions.selections import Selection
from .functions.table import TAKE_SELECTIONS
from .ownership import is_own, original_of
from .source import source_of
from .trace import Recipe, Trace, Traced, Tracer, is_array

_MOST_DEPTH = 8
_NOT_PLAIN = (
    inspect.CO_GENERATOR | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE
)
_FACTS = "shape", "ndim", "size", "dtype"

# Pure functions of numbers, which the guard function can call.
_OF_NUMBERS = {abs, min, max, float, int, round, pow, np.float32, np.float64}
_OF_NUMBERS |= {each for each in vars(math).values() if isinstance(each, types.BuiltinFunctionType)}

# fmt: off
_OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("+", "add"), ast.Sub: ("-", "sub"), ast.Mult: ("*", "mul"), ast.Div: ("/", "truediv"),
    ast.FloorDiv: ("//", "floordiv"), ast.Mod: ("%", "mod"), ast.Pow: ("**", "pow"),
    ast.BitAnd: ("&", "and"), ast.BitOr: ("|", "or"), ast.BitXor: ("^", "xor"),
    ast.LShift: ("<<", "lshift"), ast.RShift: (">>", "rshift"),
    ast.Lt: ("<", "lt"), ast.LtE: ("<=", "le"), ast.Gt: (">", "gt"), ast.GtE: (">=", "ge"),
    ast.Eq: ("==", "eq"), ast.NotEq: ("!=", "ne"),
    ast.USub: ("-", "neg"), ast.UAdd: ("+", "pos"), ast.Invert: ("~", "invert"),
}
# fmt: on

Arguments = Sequence[Traced]
Keywords = Mapping[str, Traced]
Callee = Callable[[Arguments, Keywords], Traced]


_signature_of = functools.cache(inspect.signature)


class Method(NamedTuple):
    """Of an array, before it is called."""

    owner: Traced
    name: str


class _Returned(Exception):
    pass


def _unmangled(name: str) -> str:
    """Inside a class, Python gives such a name another."""
    return unsupported(f"`{name}`") if name.startswith("__") and not name.endswith("__") else name


def _is_traced_array(x: Traced) -> bool:
    return is_array(x) or isinstance(x, Selection)


def _numpys_own(function: Callable[..., object]) -> Callable[..., object]:
    """For a name of `topi.numpy`."""
    if type(function).__module__.startswith("topi.numpy"):
        return function.func  # type: ignore[attr-defined]
    is_face = isinstance(function, types.FunctionType) and function.__module__ == "topi.numpy"
    return vars(function)["__wrapped__"] if is_face else function


class Evaluator:
    """Of one function's statements. Its `variables` are the names that are not global."""

    def __init__(
        self,
        trace: Trace,
        scope: Known,
        names: dict[str, Traced],
        variables: Container[str],
        filename: str,
        depth: int = 0,
    ) -> None:
        self._trace, self._objects, self._depth = trace, trace.objects, depth
        self._globals, self.names, self._variables = scope, names, variables
        self._location = Location(filename, 0, str(scope.value.get("__name__", "<string>")))

    def run(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                own = self.value(value)
                for target in targets:
                    self._assign(target, own)
            case ast.AugAssign(ast.Name() as target, op, value):
                self._assign(
                    target,
                    self._operated(node, op, self.value(target), self.value(value), in_place=True),
                )
            case ast.AugAssign(ast.Subscript(base, index) as target, op, value):
                place = self.value(base), self.value(index)
                own = self._operated(
                    node, op, self._subscript(target, *place), self.value(value), in_place=True
                )
                self._meant(target, operator.setitem, (*place, own), {})
            case ast.Expr(value):
                self.value(value)
            case ast.If(test, body, orelse):
                for statement in body if self._objects.truth(self.value(test)) else orelse:
                    self.run(statement)
            case ast.Return(value):
                raise _Returned(self.value(value))
            case ast.Assert(test) if self._objects.truth(self.value(test)):
                pass
            case _ if not isinstance(node, ast.Pass):
                unsupported(f"a helper's `{ast.unparse(node).split()[0]}`")

    def _assign(self, target: ast.expr, value: Traced) -> None:
        match target:
            case ast.Name(name):
                self.names[_unmangled(name)] = value
            case ast.Tuple(parts) | ast.List(parts):
                if type(values := self._objects.opened(value)) not in (tuple, list):
                    unsupported("unpacking")
                for part, own in zip(parts, values, strict=True):  # type: ignore[call-overload]
                    self._assign(part, own)
            case ast.Subscript(base, index):
                self._meant(
                    target, operator.setitem, (self.value(base), self.value(index), value), {}
                )
            case _:
                unsupported("a write to an attribute")

    def value(self, node: ast.expr | None) -> Traced:
        objects = self._objects
        match node:
            case None | ast.Constant():
                return objects.constant(node and node.value)
            case ast.Name(name):
                return self._named(_unmangled(name), isinstance(node, Spent))
            case ast.Attribute(base, name):
                return self._attribute(node, self.value(base), _unmangled(name))
            case ast.Subscript(base, index):
                return self._subscript(node, self.value(base), self.value(index))
            case ast.Slice(lower, upper, step):
                return slice(*map(self.value, (lower, upper, step)))
            case ast.Tuple(parts) | ast.List(parts):
                return (tuple if isinstance(node, ast.Tuple) else list)(map(self.value, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return objects.constant(not objects.truth(self.value(operand)))
            case ast.UnaryOp(op, operand):
                return self._operated(node, op, self.value(operand))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                return objects.constant(
                    self._trace.is_none(self.value(left)) == isinstance(op, ast.Is)
                )
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._operated(node, op, self.value(left), self.value(right))
            case ast.BoolOp(op, [*earlier, last]):
                decides = isinstance(op, ast.Or)
                return next(
                    (x for x in map(self.value, earlier) if objects.truth(x) == decides), None
                ) or self.value(last)
            case ast.IfExp(test, body, orelse):
                return self.value(body if objects.truth(self.value(test)) else orelse)
            case ast.Call(function, args, keywords):
                callee, given = (
                    self._callee(node, self.value(function)),
                    list(map(self.value, args)),
                )
                return callee(
                    given,
                    {
                        _unmangled(k.arg or unsupported("`**`")): self.value(k.value)
                        for k in keywords
                    },
                )
        unsupported(f"`{ast.unparse(node)[:40]}`")

    def _named(self, name: str, is_spent: bool) -> Traced:
        if name not in self.names and name not in self._variables:
            return self._objects.global_name(self._globals, name)
        value = self.names[name]
        if isinstance(value, Tracer) or (is_spent and is_array(value)):
            self._trace.array(value).is_unnamed = is_spent
        return value

    def _meant(
        self, node: ast.expr | ast.stmt, function: object, args: Arguments, kwargs: Keywords
    ) -> Traced:
        """What the table says that a call gives."""
        trace, meaning = self._trace, MEANINGS[function]
        if meaning not in TAKE_SELECTIONS and any(
            isinstance(x, Selection) for x in (*args, *kwargs.values())
        ):
            unsupported("this use of a selection by a mask")
        trace.location = self._location._replace(line=node.lineno)
        try:
            _signature_of(meaning).bind(trace, *args, **kwargs)
        except TypeError:
            unsupported(f"`{getattr(function, '__name__', '')}` with these arguments")
        result = meaning(trace, *args, **kwargs)
        if isinstance(result, Tracer) and result.window and not result.recipe:
            is_copied = result.storage is not trace.array(args[0]).storage  # As by `reshape`.
            remake = function if callable(function) else operator.attrgetter(function.__name__)  # type: ignore[attr-defined]
            result.recipe = Recipe(
                remake, [result.storage.owner if is_copied else args[0], *args[1:]], kwargs
            )
        return result

    def _operated(
        self, node: ast.expr | ast.stmt, op: ast.AST, *operands: Traced, in_place: bool = False
    ) -> Traced:
        sign, name = _OPERATORS.get(type(op)) or unsupported("this operator")
        are_texts = name in ("eq", "ne") and all(
            type(getattr(x, "value", x)) is str for x in operands
        )
        if are_texts or all(map(is_number, operands)):
            numbers = self._numbers(operands)
            template = f"{{}} {sign} {{}}" if len(operands) == 2 else sign + "{}"
            return self._objects.applied(template, getattr(operator, f"__{name}__"), *numbers)
        if not any(map(_is_traced_array, operands)):
            unsupported(f"`{sign}` of what is no array")
        return self._meant(node, getattr(operator, f"__{'i' * in_place}{name}__"), operands, {})

    def _numbers(self, values: Arguments) -> list[Known]:
        """With their types guarded."""
        return [each for each in values if isinstance(each, Known) and self._objects.kind(each)]

    def _subscript(self, node: ast.expr, x: Traced, index: Traced) -> Traced:
        if isinstance(x, Known) and not is_array(x):
            return self._objects.item(x, index)
        if type(x) in (tuple, list):
            return x[self._trace.option(index)]  # type: ignore[index]
        return self._meant(node, operator.getitem, (x, index), {})

    def _attribute(self, node: ast.expr, x: Traced, name: str) -> Traced:
        objects = self._objects
        if isinstance(x, Known) and (not is_array(x) or name in _FACTS):
            kind = objects.kind(x)
            if isinstance(member := member_of(kind, name), property) and has_plain_lookup(kind):
                objects.same(objects.field(objects.constant(kind), name))
                return self._callee(node, objects.constant(member.fget))([x], {})
            return objects.attribute(x, name)
        if isinstance(x, Tracer) and name in _FACTS:
            shape = () if name in ("ndim", "dtype") else tuple(map(int, x.shape))
            return objects.constant(
                {"shape": shape, "ndim": x.ndim, "size": math.prod(shape), "dtype": x.dtype}[name]
            )
        if not _is_traced_array(x) or (member := getattr(np.ndarray, name, None)) not in MEANINGS:
            unsupported(f"`.{name}`")
        if isinstance(x, Known):
            objects.kind(x)
        return Method(x, name) if callable(member) else self._meant(node, member, [x], {})

    def _callee(self, node: ast.expr, callee: Traced) -> Callee:
        """Most calls are refused here, before their arguments are looked at."""
        objects = self._objects
        if isinstance(callee, Method):
            return lambda args, kwargs: self._meant(
                node, getattr(np.ndarray, callee.name), [callee.owner, *args], kwargs
            )
        if not isinstance(callee, Known):
            unsupported("a call of an array")
        kind, function = objects.kind(callee), callee.value
        if kind is types.MethodType:
            call = self._callee(node, objects.field(callee, "__func__"))
            return lambda args, kwargs: call([objects.field(callee, "__self__"), *args], kwargs)
        if isinstance(plain := original_of(function), types.FunctionType):  # It is under `jit`.
            objects.same(callee)
            return self._inlined(
                callee if kind is types.FunctionType else objects.constant(plain), plain
            )
        if kind is types.FunctionType and is_own(
            function.__globals__, function.__code__.co_filename, self._globals.value
        ):
            return self._inlined(callee, function)
        if (
            kind is types.BuiltinMethodType
            and type(function.__self__) is np.ufunc
            and function.__name__ == "outer"
        ):
            objects.fixed(objects.field(callee, "__name__"))
            return functools.partial(
                self._outer, node, objects.same(objects.field(callee, "__self__"))
            )
        own = _numpys_own(function)
        if not any(own is each for each in (len, isinstance, *_OF_NUMBERS, *MEANINGS)):
            unsupported(f"a call of `{getattr(function, '__name__', kind.__name__)}`")
        objects.same(callee)
        return functools.partial(self._called, node, own)

    def _outer(self, node: ast.expr, ufunc: np.ufunc, args: Arguments, kwargs: Keywords) -> Traced:
        if ufunc not in MEANINGS or ufunc.nin != 2:
            unsupported(f"`{ufunc.__name__}.outer`")
        self._trace.location = self._location._replace(line=node.lineno)
        return outer(ufunc, self._trace, *args, **kwargs)

    def _called(
        self, node: ast.expr, function: Callable[..., object], args: Arguments, kwargs: Keywords
    ) -> Traced:
        objects = self._objects
        if (
            (type(function) is np.ufunc or function in _OF_NUMBERS)
            and all(map(is_number, args))
            and not kwargs
        ):
            numbers = self._numbers(args)
            if (
                function is not abs
                and function in _OF_NUMBERS
                and any(isinstance(x.value, np.complexfloating) for x in numbers)
            ):
                unsupported("a complex number that is taken as real")  # NumPy warns of it.
            return objects.called(function, *numbers)
        match args:
            case [Known(np.ndarray() | tuple() | list()) as sized] if (
                function is len and not kwargs
            ):
                if objects.kind(sized) in (np.ndarray, tuple, list):
                    return objects.computed("len({})", len(sized.value), sized)
            case [x, kinds] if function is isinstance and not kwargs:
                return objects.constant(self._is_instance(x, self._trace.option(kinds)))
            case [Tracer() as array] if function is len and not kwargs:
                return objects.constant(int(array.shape[0]))
        if function not in MEANINGS:
            unsupported(f"`{function.__name__}` of an array")
        return self._meant(node, function, args, kwargs)

    def _is_instance(self, x: Traced, kinds: object) -> bool:
        """Only where no class has a say of its own in the answer."""
        if isinstance(x, Tracer):
            kind = x.dtype.type if x.is_scalar else np.ndarray
        else:
            kind = self._objects.kind(x) if isinstance(x, Known) else object
        every = kinds if isinstance(kinds, tuple) else (kinds,)
        if kind not in (np.ndarray, str, tuple, list, type(None), *NUMBER_TYPES) or any(
            type(each) is not type for each in every
        ):
            unsupported("this `isinstance`")
        return issubclass(kind, every)

    def _inlined(self, callee: Known, function: types.FunctionType) -> Callee:
        objects, code = self._objects, function.__code__
        if (
            not (source := source_of(function))
            or code.co_flags & _NOT_PLAIN
            or self._depth >= _MOST_DEPTH
        ):
            unsupported(f"a call of `{code.co_name}`")
        objects.kind(callee)
        original = callee if callee.value is function else objects.field(callee, "__wrapped__")
        objects.same(objects.field(original, "__code__"))

        def call(args: Arguments, kwargs: Keywords) -> Traced:
            names = self._bound(callee, code, args, kwargs)
            for k, name in enumerate(code.co_freevars):
                cell = objects.item(objects.field(callee, "__closure__"), objects.constant(k))
                names[name] = objects.field(cell, "cell_contents")
            scope, variables = (
                objects.field(callee, "__globals__"),
                code.co_varnames + code.co_cellvars,
            )
            objects.kind(scope)
            helper = Evaluator(
                self._trace, scope, names, variables, code.co_filename, self._depth + 1
            )
            try:
                for statement in source.body:
                    helper.run(with_calls_placed(statement))
            except _Returned as returned:
                if isinstance(result := returned.args[0], Tracer):
                    result.is_unnamed = True  # The helper's own names are gone.
                return result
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
