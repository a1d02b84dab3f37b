"""Calls: of the library's meanings, of the user's helpers, and those that hold a loop."""

import ast
import functools
import inspect
import types
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import unsupported
from ...guards import python_behaviour
from ...guards.objects import Known, member_of
from ...ir.flow import Scalar, Word, negated
from ...ir.frame import HARD_WORK, Frame
from ..evaluator import NOT_PLAIN
from ..ownership import is_own, original_of
from ..source import source_of
from . import draws, iteration, kinds, library, numbers, operators, places, rows, sequences
from .boxing import canonical, from_known
from .expressions import Context, Expressions, may_have_effects, plain_name
from .kinds import Static
from .rows import Operand
from .unit import Scope
from .values import (
    UNBOUND,
    Merge,
    Names,
    Value,
    Variable,
    by_cases,
    or_exit,
    parts,
    record,
    widened,
)

_MOST_ARGUMENTS: dict[object, int] = {range: 3, enumerate: 2, reversed: 1, zip: 8}
_CONSUMERS = sum, min, max, any, all, list

MOST_RESULT_WORDS = 64

# LLVM joins them into one function, and its time grows quickly with the depth of the loops there.
_MOST_NESTED_HELPERS = 6

_signature_of = functools.cache(inspect.signature)

# Takes the state so far and an item. Gives the next state, and whether to stop.
Step = Callable[[Value, Value], tuple[Value, Word]]


def _is_one_of(x: Value, functions: Sequence[object]) -> bool:
    """By identity, since comparing the user's object could run their code."""
    return isinstance(x.kind, Static) and any(x.kind.known.value is each for each in functions)


class Calls(Expressions):
    in_comprehension = False  # Its variables are its own.

    def bind(self, target: ast.expr, value: Operand) -> None:
        raise NotImplementedError

    def run_helper(
        self, scope: Scope, context: Context, names: Names, body: list[ast.stmt], out: Scalar
    ) -> None:
        raise NotImplementedError

    def _chosen(self, callee: Value) -> object:
        assert isinstance(callee.kind, Static)
        return self.scope.objects.same(callee.kind.known)

    # What a loop goes through.

    def source(self, node: ast.expr) -> Value:
        scope = self.scope
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            callee = self.value(node.func)
            function = (
                self._chosen(callee)
                if _is_one_of(callee, (range, enumerate, zip, reversed))
                else None
            )
            args = [
                *node.args,
                *(k.value for k in node.keywords if k.arg == "start" and function is enumerate),
            ]
            if function and (
                len(args) < len(node.args) + len(node.keywords)
                or not 0 < len(args) <= _MOST_ARGUMENTS[function]
            ):
                unsupported("a loop over this")
            if function is range:
                return iteration.counted(
                    scope, [numbers.as_index(scope, x) for x in list(map(self.value, args))]
                )
            if function is zip:
                return iteration.source(scope, "zip", *map(self.source, args))
            if function is enumerate:
                inner = self.source(args[0])
                start = numbers.as_index(scope, self.value(args[1])) if args[1:] else 0
                return iteration.source(scope, "enumerate", inner, numbers.integer(start))
            if function is reversed:
                inner = self.source(args[0])
                return iteration.source(
                    scope, "back", inner, numbers.integer(iteration.length(scope, inner))
                )
        # Nothing else can see a list that is written out here.
        x = self.value(ast.Tuple(node.elts) if isinstance(node, ast.List) else node)
        if isinstance(x.kind, Static) and type(x.kind.known.value) is range:
            fields = (scope.objects.field(x.kind.known, name) for name in ("start", "stop", "step"))
            return iteration.counted(
                scope, [numbers.as_index(scope, from_known(scope, each)) for each in fields]
            )
        iteration.length(
            scope, source := iteration.source(scope, "items", sequences.as_text(scope, x))
        )
        return source

    def _folded(
        self,
        clauses: Sequence[ast.comprehension],
        element: ast.expr | None,
        state: Value,
        step: Step,
        done: Merge,
    ) -> Value:
        """The loops of a comprehension. With no `element`, the items themselves are taken."""
        scope, code, (clause, *inner) = self.scope, self.code, clauses
        source = self.source(node := clause.iter)
        key = self.context.key, type(node), node.lineno, node.col_offset
        own = (x.id for each in inner for x in ast.walk(each.target) if isinstance(x, ast.Name))
        self.names |= dict.fromkeys(own, UNBOUND)  # They hide any of their names outside it.
        carried, taken = (
            Variable(code, scope.guesses.widen(key, state.kind)),
            code.local("int64", 0),
        )
        carried.set(state)
        code.go_on_in(head := code.jump(code.new_block()))
        state, onward = carried.get(), Merge(code)
        inside, after = code.branch(iteration.has_item(scope, source, count := taken.get()))
        code.go_on_in(inside)
        taken.set(count + 1)
        item = iteration.item(scope, source, count)
        if element:
            self.bind(clause.target, item)
        for test in clause.ifs:
            with code.unless(self.truth(test)):
                onward.arrive({"": state})
        if inner:
            onward.arrive({"": self._folded(inner, element, state, step, done)})
        else:
            following, stops = step(state, self.value(element) if element else item)
            with code.when(stops):
                done.arrive({"": following})
            onward.arrive({"": following})
        following = onward.finish()[""]
        code.check(scope.spend_weight() < HARD_WORK)
        scope.unit.has_loops = True
        if scope.guesses.widen(key, following.kind) == carried.kind:
            carried.set(following)
        code.jump(head)
        code.go_on_in(after)
        return state

    def _consumed(self, node: ast.expr, state: Value, step: Step) -> Value:
        clauses, element = [ast.comprehension(node, node, [], 0)], None
        if isinstance(node, ast.GeneratorExp | ast.ListComp):
            clauses, element = node.generators, node.elt
        outer, was_inside, done = self.names, self.in_comprehension, Merge(self.code)
        self.names, self.in_comprehension = dict(outer), True
        try:
            done.arrive({"": self._folded(clauses, element, state, step, done)})
        finally:
            self.names, self.in_comprehension = outer, was_inside
        return done.finish()[""]

    def listed(self, node: ast.expr) -> Value:
        def step(made: Value, item: Value) -> tuple[Value, Word]:
            sequences.append(self.scope, made, item, is_effect=False)
            return made, False

        return self._consumed(node, sequences.new_list(self.scope, node), step)

    def _consumer(self, function: object, args: Sequence[ast.expr]) -> Value:
        scope, is_any = self.scope, function is any

        def add(total: Value, item: Value) -> tuple[Value, Word]:
            is_pythons = any(
                isinstance(x, kinds.Number) and x.element[0] in "fc" and x.flavour != "numpy"
                for x in kinds.alternatives_of(item.kind)
            )
            if is_pythons and python_behaviour.sums_with_compensation():
                unsupported("`sum` of Python's floats")
            return rows.as_value(scope, operators.binary(scope, "add", total, item)), False

        def keep_better(best: Value, item: Value) -> tuple[Value, Word]:
            return _with_first(
                scope, best, item, functools.partial(library.better_of, scope, function is max)
            ), False

        def test(_: Value, item: Value) -> tuple[Value, Word]:
            truth = library.truth(scope, item)
            return Value(kinds.BOOL, (truth,)), truth if is_any else negated(truth)

        if function in (min, max) and len(args) > 1:
            return functools.reduce(
                functools.partial(library.better_of, scope, function is max),
                list(map(self.value, args)),
            )
        if len(args) != 1:
            unsupported("this call")
        node = args[0]
        is_whole = function in (any, all) or may_have_effects(node)
        if isinstance(node, ast.ListComp) and is_whole:  # Every item is computed first.
            node = ast.copy_location(ast.Subscript(node, ast.Slice()), node)
        if function is list:
            return self.listed(node)
        if function in (min, max):
            return by_cases(self.code, lambda own: own, self._consumed(node, UNBOUND, keep_better))
        return self._consumed(
            node,
            self.constant(0 if function is sum else not is_any),
            add if function is sum else test,
        )

    # Calls.

    def call(self, node: ast.Call) -> Operand:
        scope, function = self.scope, node.func
        if any(isinstance(x, ast.Starred) for x in node.args) or any(
            k.arg is None for k in node.keywords
        ):
            unsupported("a call with `*`")
        if isinstance(function, ast.Attribute):
            owner = self.value(function.value) if node.args else self.operand(function.value)
            if isinstance(owner, rows.Elements) or not isinstance(owner.kind, Static):
                return self._method(node, owner, function.attr)
            callee = self.attribute(owner, plain_name(function.attr))
        else:
            callee = self.value(function)
        if _is_one_of(callee, _CONSUMERS) and not node.keywords:
            return self._consumer(self._chosen(callee), node.args)
        nodes = node.args
        if _is_one_of(callee, (np.array, np.asarray)):
            nodes = list(map(_with_tuples, nodes))
        if _is_one_of(callee, list(library.CALLS)):
            return self._meant(
                library.CALLS[self._chosen(callee)], self.operands(*nodes), node.keywords
            )
        args = list(map(self.value, nodes))
        kwargs = {plain_name(str(k.arg)): self.value(k.value) for k in node.keywords}
        scope.weight += 3
        return by_cases(self.code, lambda own: self.call_function(own, args, kwargs), callee)

    def _method(self, node: ast.Call, owner: Operand, name: str) -> Operand:
        if isinstance(owner, Value) and isinstance(owner.kind, kinds.Union):
            return by_cases(
                self.code,
                lambda own: rows.as_value(self.scope, self._method(node, own, name)),
                owner,
            )
        meaning = library.method_of(owner.kind if isinstance(owner, Value) else None, name)
        return self._meant(meaning, [owner, *self.operands(*node.args)], node.keywords)

    def _meant(
        self, meaning: library.Meaning, args: list[Operand], keywords: Sequence[ast.keyword]
    ) -> Operand:
        scope = self.scope
        takes_elements = meaning in library.TAKE_ELEMENTS and not any(
            isinstance(k.value, ast.Call) for k in keywords
        )
        args = [
            x if isinstance(x, rows.Elements) and takes_elements else rows.as_value(scope, x)
            for x in args
        ]
        kwargs = {str(k.arg): self.value(k.value) for k in keywords}
        try:
            _signature_of(meaning).bind(scope, *args, **kwargs)
        except TypeError:
            unsupported("a call with these arguments")
        compute = functools.partial(meaning, scope, **kwargs)
        if any(isinstance(x, Value) and isinstance(x.kind, kinds.Union) for x in args):
            return rows.with_plain_operands(scope, compute, args)
        return compute(*args)

    def call_function(self, callee: Value, args: list[Value], kwargs: Names) -> Value:
        if not isinstance(callee.kind, Static):
            unsupported("a call of this")
        scope, objects, known = self.scope, self.scope.objects, callee.kind.known
        function, kind = known.value, objects.kind(known)
        if (drawn := draws.drawn(scope, known, args, kwargs)) is not None:
            return drawn
        if kind is types.MethodType:
            inner, owner = (
                from_known(scope, objects.field(known, name)) for name in ("__func__", "__self__")
            )
            return self.call_function(inner, [owner, *args], kwargs)
        if _is_one_of(callee, list(library.CALLS)) and not kwargs:
            return rows.as_value(
                scope, self._meant(library.CALLS[self._chosen(callee)], list(args), ())
            )
        if isinstance(plain := original_of(function), types.FunctionType):  # It is under `jit`.
            objects.same(known)
            original = objects.field(known, "__wrapped__")
            return self._helper(
                known if kind is types.FunctionType else original, original, plain, args, kwargs
            )
        if kind is types.FunctionType:
            scopes = function.__globals__, function.__code__.co_filename, self.context.globals.value
            if is_own(*scopes) or function.__module__ == "random":
                return self._helper(known, known, function, args, kwargs)
        elif type(member_of(kind, "__call__")) is types.FunctionType:
            method = objects.field(objects.constant(kind), "__call__")
            return self.call_function(from_known(scope, method), [callee, *args], kwargs)
        is_named = kind in (types.FunctionType, types.BuiltinFunctionType, type, type(np.sum))
        unsupported(f"a call of `{function.__name__ if is_named else kind.__name__}`")

    def _parameters(
        self, callee: Known, code: types.CodeType, args: list[Value], kwargs: Names
    ) -> Names:
        objects = self.scope.objects
        every = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if (
            len(args) > code.co_argcount
            or kwargs.keys() - every[max(len(args), code.co_posonlyargcount) :]
        ):
            unsupported("a call with the wrong arguments")
        names = dict(zip(every, args, strict=False), **kwargs)
        for place, name in enumerate(every, -code.co_argcount):
            if name not in names:
                kept, key = ("__defaults__", place) if place < 0 else ("__kwdefaults__", name)
                default = places.looked_up(
                    objects.item, objects.field(callee, kept), objects.constant(key)
                )
                names[name] = from_known(self.scope, default)
        return {name: names[name] for name in every}

    def _helper(
        self,
        callee: Known,
        original: Known,
        function: types.FunctionType,
        args: list[Value],
        kwargs: Names,
    ) -> Value:
        """The code is the `original`'s, since `jit` swaps that of a function that it returns."""
        scope, objects, guesses = self.scope, self.scope.objects, self.scope.guesses
        code, source = function.__code__, source_of(function)
        if not source or code.co_flags & NOT_PLAIN or type(function.__globals__) is not dict:
            unsupported(f"a call of `{code.co_name}`")
        objects.same(objects.field(original, "__code__"))
        names = self._parameters(callee, code, args, kwargs)
        given = record(names.values())
        key = callee, given.kind
        if shared := scope.unit.assigned.intersection(code.co_freevars):
            unsupported(f"a closure that shares `{min(shared)}` with the loop")
        if key in scope.unit.unfinished:
            guesses.learn("recursion")
        elif len(scope.unit.unfinished) >= _MOST_NESTED_HELPERS:
            unsupported("helpers that are nested so deeply")

        def build(own: Scope, words: Sequence[Scalar]) -> None:
            closure = (
                objects.item(objects.field(callee, "__closure__"), objects.constant(k))
                for k in range(len(code.co_freevars))
            )
            own_globals = canonical(scope, objects.field(callee, "__globals__"))
            cells = dict(zip(code.co_freevars, closure, strict=True))
            context = Context(
                code.co_filename, own_globals, code.co_varnames + code.co_cellvars, {}, cells, key
            )
            scope.unit.unfinished.add(key)
            values = parts(Value(given.kind, tuple(words[1:])))
            with or_exit(own.code, []):
                self.run_helper(
                    own, context, dict(zip(names, values, strict=True)), source.body, words[0]
                )
            scope.unit.unfinished.remove(key)

        out, before = self.code.scratch(MOST_RESULT_WORDS), scope.spend_weight()
        failed = scope.enter(key, build, out, *widened(self.code, given, given.kind).words)  # type: ignore[arg-type]
        scope.has_effect()
        with self.code.unless(failed.equals(0), is_rare=True):
            if not scope.is_callee:  # Python will do that work again, so it is a loss.
                scope.set_field(Frame.WORK, before - (scope.field(Frame.WORK) - before >> 5))
            self.code.leave()
        if (kind := guesses.kinds.get(("result", key))) is None:
            guesses.facts.add(("wanted", key))
            unsupported(
                f"a call of `{code.co_name}`, which {scope.unit.last_reason or 'never returns'}"
            )
        elements = enumerate(kinds.elements_of(kind))
        return Value(
            kind, tuple(self.code.load(element, out, 8 * k, "frame") for k, element in elements)
        )


def _with_tuples(node: ast.expr) -> ast.expr:
    return (
        ast.Tuple(list(map(_with_tuples, node.elts)))
        if isinstance(node, ast.List | ast.Tuple)
        else node
    )


def _with_first(
    scope: Scope, best: Value, item: Value, better: Callable[[Value, Value], Value]
) -> Value:
    """The item itself, if there is no `best` yet."""
    alternatives = kinds.alternatives_of(best.kind)
    if len(alternatives) == 1:
        return item if best.kind == kinds.Unbound() else better(best, item)
    merge, tag = Merge(scope.code), scope.code.scalar(best.words[0])
    with scope.code.when(tag.equals(alternatives.index(kinds.Unbound()))):
        merge.arrive({"": item})
    merge.arrive({"": better(by_cases(scope.code, lambda own: own, best), item)})
    return merge.finish()[""]
