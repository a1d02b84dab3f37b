"""Calls. Each goes to a meaning of the library's, to the prelude, or to a helper."""

import ast
import functools
import inspect
import types

import numpy as np

from ...errors import unsupported
from ...guards.objects import Known, member_of
from ..ownership import is_topis, original_of
from . import (
    array_functions,
    containers,
    conversions,
    draws,
    instances,
    kinds,
    library,
    methods,
    prelude,
    rows,
    sequences,
    texts,
)
from .boxing import from_known
from .comprehensions import CONSUMERS
from .expressions import Evaluated, is_one_of, may_have_effects, plain_name
from .helpers import Helpers
from .kinds import Static
from .rows import Operand
from .values import Names, Typed, by_cases, parts

_signature_of = functools.cache(inspect.signature)


_KEYWORDS = "axis", "dtype", "shape", "fill_value"  # Other names may not be those of the original.


def _has_stars(node: ast.Call) -> bool:
    has_starred = any(isinstance(x, ast.Starred) for x in node.args)
    return has_starred or any(k.arg is None for k in node.keywords)


def _with_tuples(node: ast.expr) -> ast.expr:
    is_display = isinstance(node, ast.List | ast.Tuple)
    return ast.Tuple(list(map(_with_tuples, node.elts))) if is_display else node  # type: ignore[attr-defined]


class Calls(Helpers):
    def call(self, node: ast.Call) -> Operand:
        function, self.place = node.func, (node.lineno, node.col_offset)
        if isinstance(function, ast.Attribute):
            owner = self.value(function.value) if node.args else self.operand(function.value)
            if isinstance(owner, rows.Elements) or not methods.is_found_by_guards(owner):
                return self._method(node, owner, plain_name(function.attr))
            callee = self.attribute(owner, plain_name(function.attr))
        else:
            callee = self.value(function)
        if not _has_stars(node) and is_one_of(callee, CONSUMERS):
            return self.consumer(self.identified(callee), node.args, node.keywords)
        if not _has_stars(node) and is_one_of(callee, list(library.CALLS)):
            takes_lists = is_one_of(callee, array_functions.TAKE_DISPLAYS)
            args = self.operands(*map(_with_tuples, node.args) if takes_lists else node.args)
            return self._library_call(self.identified(callee), args, self._keywords(node, args))
        given, kwargs = self._arguments(node), self._keywords(node, [])
        self.scope.weight += 6
        self.place = node.lineno, node.col_offset
        return by_cases(self.code, lambda own: self.call_function(own, given, kwargs), callee)

    def _arguments(self, node: ast.Call) -> list[Typed]:
        args = []
        for each in node.args:
            x = self.value(each.value if isinstance(each, ast.Starred) else each)
            if not isinstance(each, ast.Starred):
                args.append(x)
            elif isinstance(x.kind, kinds.Record):
                args += parts(x)
            else:
                args += sequences.spread(self.scope, x)
        return args

    def _keywords(self, node: ast.Call, args: list[Operand]) -> Names:
        """An array among the `args` is stored first, if a keyword's value might change it."""
        if any(may_have_effects(each.value) for each in node.keywords):
            args[:] = [rows.as_value(self.scope, x) for x in args]
        kwargs = Names()
        for each in node.keywords:
            x = self.value(each.value)
            own = {plain_name(each.arg): x} if each.arg else containers.keywords(self.scope, x)
            if own.keys() & kwargs.keys():
                unsupported("a call with the wrong arguments")
            kwargs |= own
        return kwargs

    def _method(self, node: ast.Call, owner: Operand, name: str) -> Operand:
        scope = self.scope
        if isinstance(owner, Typed) and isinstance(owner.kind, kinds.Union):
            return by_cases(
                self.code, lambda own: rows.as_value(scope, self._method(node, own, name)), owner
            )
        if isinstance(owner, Typed) and methods.is_found_by_guards(owner):
            callee = self.attribute(owner, name)
            return self.call_function(callee, self._arguments(node), self._keywords(node, []))
        if isinstance(owner, Typed) and isinstance(owner.kind, kinds.Instance):
            function = instances.method(scope, owner, name)
            given = [owner, *self._arguments(node)]
            return self.call_function(from_known(scope, function), given, self._keywords(node, []))
        if _has_stars(node):
            unsupported("a call with `*`")
        if stand_in := methods.stand_in_for(owner, name, len(node.args) + 1):
            args = [rows.as_value(scope, owner), *self._arguments(node)]
            return (
                unsupported(f"this `.{name}`") if node.keywords else self.stand_in(stand_in, args)
            )
        meaning = methods.meaning_of(owner, name)
        if (
            name == "extend"
            and len(node.args) == 1
            and isinstance(node.args[0], ast.GeneratorExp)
            and not node.keywords
        ):
            return self.extend(rows.as_value(scope, owner), node.args[0])
        if name == "join" and len(node.args) == 1:
            operands = [owner, self.consumer(list, node.args, ())]
        else:
            operands = [owner, *self.operands(*node.args)]
        return self._meant(meaning, operands, self._keywords(node, operands))

    def _library_call(self, function: object, args: list[Operand], kwargs: Names) -> Operand:
        scope = self.scope
        if (stand_in := prelude.STAND_INS.get((function, len(args)))) and not kwargs:
            return self.stand_in(stand_in, [rows.as_value(scope, x) for x in args])
        is_conversion = function is int and len(args) == 1 and not kwargs
        if (
            is_conversion
            and isinstance(x := args[0], Typed)
            and kinds.holds(x.kind, kinds.Character, kinds.Text)
        ):
            return by_cases(self.code, self._integer_of, x)
        return self._meant(library.CALLS[function], args, kwargs)

    def _integer_of(self, x: Typed) -> Typed:
        if texts.text_type(x) is str:
            return self.stand_in(prelude.integer_of, [x])
        return rows.as_value(self.scope, self._meant(library.CALLS[int], [x], {}))

    def _meant(self, meaning: library.Meaning, args: list[Operand], kwargs: Names) -> Operand:
        scope, takes_elements = self.scope, meaning in library.TAKE_ELEMENTS
        if kwargs.keys() - _KEYWORDS:
            unsupported("a call with these arguments")
        args = [
            x if isinstance(x, rows.Elements) and takes_elements else rows.as_value(scope, x)
            for x in args
        ]
        if takes_elements and meaning is not library.CALLS[abs]:
            args = [conversions.as_array(scope, x) if isinstance(x, Typed) else x for x in args]
        try:
            _signature_of(meaning).bind(scope, *args, **kwargs)
        except TypeError:
            unsupported("a call with these arguments")
        compute = functools.partial(meaning, scope, **kwargs)
        if any(isinstance(x, Typed) and isinstance(x.kind, kinds.Union) for x in args):
            return rows.with_plain_operands(scope, compute, args)
        return compute(*args)

    def call_function(self, callee: Typed, args: list[Typed], kwargs: Names) -> Typed:
        if isinstance(callee.kind, kinds.Closure) and not kwargs:
            return self.call_closure(callee, args)
        if isinstance(callee.kind, kinds.Instance):
            function = instances.member(self.scope, callee, "__call__") or unsupported("this call")
            return self.call_function(from_known(self.scope, function), [callee, *args], kwargs)
        if not isinstance(callee.kind, Static):
            unsupported("a call of this")
        if (drawn := draws.drawn(self.scope, callee.kind.known, args, kwargs)) is not None:
            return drawn
        if is_one_of(callee, CONSUMERS) and not kwargs:
            at = ast.Pass(lineno=self.place[0], col_offset=self.place[1])
            return self.consumer(self.identified(callee), [Evaluated(x, at) for x in args], ())
        if is_one_of(callee, list(library.CALLS)):
            result = self._library_call(self.identified(callee), list(args), kwargs)
            return rows.as_value(self.scope, result)
        originals = [x for x, _ in prelude.STAND_INS if type(x) is not types.MethodDescriptorType]
        if is_one_of(callee, originals):
            stand_in = prelude.STAND_INS.get((self.identified(callee), len(args)))
            if is_one_of(callee, (map, filter)) and any(containers.may_be_resized(x) for x in args):
                unsupported("`map` over a dict or a set")  # Python's would notice a change sooner.
            return self.stand_in(
                stand_in or unsupported("a call with these arguments"), args, kwargs
            )
        return self._call_python(callee.kind.known, args, kwargs)

    def _call_python(self, known: Known, args: list[Typed], kwargs: Names) -> Typed:
        scope, objects = self.scope, self.scope.objects
        function, kind = known.value, objects.kind(known)
        if kind is types.MethodType:
            fields = (objects.field(known, name) for name in ("__func__", "__self__"))
            inner, owner = (from_known(scope, each) for each in fields)
            return self.call_function(inner, [owner, *args], kwargs)
        if isinstance(plain := original_of(function), types.FunctionType):  # It is under `jit`.
            objects.same(known)
            original = objects.field(known, "__wrapped__")
            callee = known if kind is types.FunctionType else original
            return self.helper(callee, original, plain, args, kwargs)
        if kind is types.FunctionType and (
            prelude.is_from_here(function) or not is_topis(function.__globals__)
        ):
            return self.helper(known, known, function, args, kwargs)
        is_plain = not any(
            kinds.holds(x.kind, Static, kinds.Instance) for x in (*args, *kwargs.values())
        )
        if kind is type(np.sum) and is_plain:  # With no `__array_function__` to heed.
            objects.same(known)
            if type(python := getattr(function, "__wrapped__", None)) is types.FunctionType:
                return self._call_python(objects.constant(python), args, kwargs)
        if type(member_of(kind, "__call__")) is types.FunctionType:
            method = from_known(scope, objects.field(objects.constant(kind), "__call__"))
            return self.call_function(method, [Typed(Static(known)), *args], kwargs)
        is_named = kind in (types.FunctionType, types.BuiltinFunctionType, type, type(np.sum))
        unsupported(f"a call of `{function.__name__ if is_named else kind.__name__}`")
