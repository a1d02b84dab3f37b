"""Python's functions, lambdas and generators. Each is a procedure for the kinds it is given."""

import ast
import inspect
import types
from collections.abc import Callable, Hashable, Sequence

from ...errors import unsupported
from ...guards.objects import Known
from ...ir.flow import Scalar
from ...ir.frame import Frame
from ..source import original_code, source_of
from . import generators, kinds, places, prelude
from .boxing import canonical, from_known
from .comprehensions import SOURCE, Comprehensions
from .kinds import Closure
from .unit import Context, Scope
from .values import Names, Typed, loaded, or_exit, parts, record, widened

MOST_RESULT_WORDS = 64

# LLVM joins them into one function, and its time grows quickly with the depth of the loops there.
_MOST_NESTED_HELPERS = 6

_NOT_COVERED = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_VARKEYWORDS


class Helpers(Comprehensions):
    just_watched = kinds.Watched()  # By what the statement at hand has made.

    def run_helper(
        self, scope: Scope, context: Context, names: Names, body: list[ast.stmt], out: Scalar
    ) -> None:
        """For a generator, `out` is its state."""
        raise NotImplementedError

    def _parameters(
        self, callee: Known, code: types.CodeType, args: list[Typed], kwargs: Names
    ) -> Names:
        objects, count = self.scope.objects, code.co_argcount
        every = code.co_varnames[: count + code.co_kwonlyargcount]
        has_rest = code.co_flags & inspect.CO_VARARGS
        by_name = every[max(min(len(args), count), code.co_posonlyargcount) :]
        if (len(args) > count and not has_rest) or kwargs.keys() - by_name:
            unsupported("a call with the wrong arguments")
        names = dict(zip(every[:count], args, strict=False), **kwargs)
        for place, name in enumerate(every, -count):
            if name not in names:
                kept, key = ("__defaults__", place) if place < 0 else ("__kwdefaults__", name)
                given = objects.field(callee, kept), objects.constant(key)
                names[name] = from_known(self.scope, places.looked_up(objects.item, *given))
        rest = {code.co_varnames[len(every)]: record(args[count:])} if has_rest else {}
        return {name: names[name] for name in every} | rest

    def helper(
        self,
        callee: Known,
        original: Known,
        function: types.FunctionType,
        args: list[Typed],
        kwargs: Names,
    ) -> Typed:
        """The code is the `original`'s, since `jit` swaps that of a function that it returns."""
        scope, objects = self.scope, self.scope.objects
        code, source = original_code(function.__code__), source_of(function)
        if not source or code.co_flags & _NOT_COVERED or type(function.__globals__) is not dict:
            unsupported(f"a call of `{code.co_name}`")
        if shared := scope.unit.assigned.intersection(scope.unit.closed, code.co_freevars):
            unsupported(f"a closure that shares `{min(shared)}` with the loop")
        objects.same_code(original, original_code)
        names = self._parameters(callee, code, args, kwargs)
        closure = (
            objects.item(objects.field(callee, "__closure__"), objects.constant(k))
            for k in range(len(code.co_freevars))
        )
        context = Context(
            code.co_filename,
            canonical(scope, objects.field(callee, "__globals__")),
            frozenset(code.co_varnames + code.co_cellvars),
            {},
            dict(zip(code.co_freevars, closure, strict=True)),
            callee,
        )
        begin = self._generator if code.co_flags & inspect.CO_GENERATOR else self._called
        return begin(prelude.name_of(function), context, names, source.body)

    def stand_in(
        self, function: Callable[..., object], args: list[Typed], kwargs: Names | None = None
    ) -> Typed:
        """A function of the prelude."""
        assert isinstance(function, types.FunctionType)
        known = self.scope.objects.constant(function)
        return self.helper(known, known, function, args, kwargs or {})

    def _define(
        self, context: Context, run: Callable[[Scope, Sequence[Scalar]], None], *elements: str
    ) -> None:
        unit, key = self.scope.unit, context.key
        if key in unit.unfinished:
            self.scope.guesses.learn("recursion")
        elif len(unit.unfinished) >= _MOST_NESTED_HELPERS:
            unsupported("helpers that are nested so deeply")

        def build(own: Scope, words: Sequence[Scalar]) -> None:
            unit.unfinished.add(key)
            with or_exit(own.code, []):
                run(own, words)
            unit.unfinished.remove(key)

        self.scope.define(key, build, elements)

    def _called(self, name: str, context: Context, names: Names, body: list[ast.stmt]) -> Typed:
        scope, given = self.scope, record(names.values())
        context = context._replace(key=(key := (context.key, given.kind)))

        def run(own: Scope, words: Sequence[Scalar]) -> None:
            values = parts(Typed(given.kind, tuple(words[1:])))
            self.run_helper(own, context, dict(zip(names, values, strict=True)), body, words[0])

        self._define(context, run, "int64", *kinds.elements_of(given.kind))
        out, before = self.code.scratch(MOST_RESULT_WORDS), scope.spend_weight()
        failed = scope.enter(key, out, *widened(self.code, given, given.kind).words)
        with self.code.unless(failed.equals(0), is_rare=True):
            if not scope.is_callee:  # Python will do that work again.
                scope.set_field(Frame.WORK, before)
            self.code.leave()
        if (kind := scope.guesses.found([("result", key)])) is None:
            unsupported(f"a call of `{name}`, which {scope.unit.last_reason or 'never returns'}")
        return loaded(self.code, kind, out)

    def _generator(self, _: str, context: Context, names: Names, body: list[ast.stmt]) -> Typed:
        scope, given = self.scope, record(names.values())
        context = context._replace(key=(context.key, given.kind), is_generator=True)
        if context.key in scope.unit.unfinished:
            unsupported("a generator that calls itself")

        def run(own: Scope, words: Sequence[Scalar]) -> None:
            self.run_helper(own, context, names, body, words[0])

        self._define(context, run, "int64")
        return generators.begun(scope, context.key, names)

    # What is written inside the function at hand, and so can see its variables.

    def _captured(self, node: ast.AST, own: frozenset[str]) -> Names:
        used = {x.id for x in ast.walk(node) if isinstance(x, ast.Name)} - own
        return {name: x for name, x in sorted(self.names.items()) if name in used}

    def _inside(self, context: Context, node: ast.AST, own: frozenset[str]) -> Context:
        fixed, cells = (
            {name: x for name, x in names.items() if name not in own}
            for names in (context.fixed, context.cells)
        )
        key: Hashable = context.key, node
        return Context(
            context.filename, context.globals, context.variables | own, fixed, cells, key
        )

    def closure(self, node: ast.Lambda) -> Typed:
        given = node.args
        if given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs or given.defaults:
            unsupported("this lambda")
        if any(isinstance(x, ast.Yield | ast.YieldFrom) for x in ast.walk(node)):
            unsupported("this lambda")
        names = self._captured(node.body, frozenset(x.arg for x in given.args))
        captured, owner = record(names.values()), self.context.key
        self.scope.unit.contexts[owner] = self.context
        watched = kinds.watched_by(captured.kind) | {(owner, name) for name in names}
        self.just_watched |= watched
        return Typed(
            Closure(
                node,
                tuple(names),
                kinds.Record(tuple(x.kind for x in names.values())),
                owner,
                watched,
            ),
            captured.words,
        )

    def call_closure(self, callee: Typed, args: list[Typed]) -> Typed:
        assert isinstance(kind := callee.kind, Closure)
        own = [x.arg for x in kind.node.args.args]
        if len(own) != len(args):
            unsupported("a call with the wrong arguments")
        values = *parts(Typed(kind.captured, callee.words)), *args
        names = dict(zip([*kind.names, *own], values, strict=True))
        context = self._inside(self.scope.unit.contexts[kind.owner], kind.node, frozenset(names))
        result = ast.copy_location(ast.Return(kind.node.body), kind.node)
        x = self._called("<lambda>", context, names, [result])
        return unsupported("a lambda that makes another") if kinds.watched_by(x.kind) else x

    def generator_expression(self, node: ast.GeneratorExp) -> Typed:
        targets = (x for each in node.generators for x in ast.walk(each.target))
        own = frozenset(x.id for x in targets if isinstance(x, ast.Name))
        body = generators.statements_of(node, SOURCE)
        captured = self._captured(body, own)
        names = captured | {SOURCE: self.source(node.generators[0].iter)}
        context = self._inside(self.context, node, own.union(names))
        x = self._generator("<genexpr>", context, names, [body])
        assert isinstance(x.kind, kinds.Generator)
        watched = x.kind.watched | {(self.context.key, name) for name in captured}
        self.just_watched |= watched
        return x._replace(kind=kinds.Generator(x.kind.key, watched))
