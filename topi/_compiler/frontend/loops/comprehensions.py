"""What a loop goes through, and the loops in an expression: comprehensions, `sum` and its kin."""

import ast
import collections
import functools
import itertools
from collections.abc import Callable, Sequence

from ...errors import unsupported
from ...guards import python_behaviour
from ...ir.flow import Word, negated
from ...ir.frame import HARD_WORK
from ..syntax import last_name
from . import containers, iteration, kinds, library, numbers, operators, rows, sequences, texts
from .expressions import Evaluated, Expressions, is_one_of, may_have_effects
from .guesses import NO_ITEMS
from .rows import Operand
from .unit import Scope
from .values import (
    UNBOUND,
    Merge,
    Typed,
    Variable,
    by_cases,
    chosen,
    first_of,
    or_exit,
    parts,
    record,
)

# They take what a loop can go through.
CONSUMERS = sum, min, max, any, all, next, sorted, list, tuple, set, frozenset, collections.deque

SOURCE = ".0"  # A generator expression's name for what it goes through, as in Python.

_MOST_ARGUMENTS: dict[object, int] = {enumerate: 2, reversed: 1, zip: 8, itertools.product: 8}

_COMBINERS = "enumerate", "reversed", "zip", "product"

# Takes the state so far and an item. Gives the next state, and whether to stop.
Step = Callable[[Typed, Typed], tuple[Typed, Word]]

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


class Opened(Evaluated):
    """Its result is a loop's source."""


class Comprehensions(Expressions):
    in_comprehension = False  # Its variables are its own.

    def bind(self, target: ast.expr, value: Operand) -> None:
        raise NotImplementedError

    def source(self, node: ast.expr) -> Typed:
        if isinstance(node, Opened):
            return node.result
        if isinstance(node, ast.Name) and node.id == SOURCE:
            return self.names[SOURCE]
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
            is_likely = last_name(node.func) in _COMBINERS and not may_have_effects(node.func)
            if is_likely and is_one_of(callee := self.value(node.func), list(_MOST_ARGUMENTS)):
                return self._combined(self.identified(callee), node)
        # Nothing else can see a list that is written out here.
        x = self.value(ast.Tuple(node.elts) if isinstance(node, ast.List) else node)
        return iteration.over(self.scope, x)

    def _evaluated(self, node: ast.expr, is_inline: bool = False) -> ast.expr:
        """As far as Python evaluates it as an argument. What a loop combines is opened by then."""
        if isinstance(node, ast.Call) and last_name(node.func) in _COMBINERS:
            return Opened(self.source(node), node)
        if isinstance(node, ast.GeneratorExp) and is_inline:
            first, *others = node.generators
            own = ast.comprehension(
                first.target, Opened(self.source(first.iter), first.iter), first.ifs, 0
            )
            return ast.copy_location(ast.GeneratorExp(node.elt, [own, *others]), node)
        return Evaluated(
            self.value(ast.Tuple(node.elts) if isinstance(node, ast.List) else node), node
        )

    def _combined(self, function: object, node: ast.Call) -> Typed:
        scope = self.scope
        starts = (k.value for k in node.keywords if k.arg == "start" and function is enumerate)
        args = [*node.args, *starts]
        if len(args) < len(node.args) + len(node.keywords):
            unsupported("a loop over this")
        if not 0 < len(args) <= _MOST_ARGUMENTS[function]:
            unsupported("a loop over this")
        args = list(map(self._evaluated, args))  # Python opens none until it has them all.
        if function is zip:
            return iteration.source(scope, "zip", *map(self.source, args))
        if function is itertools.product:
            return iteration.product(scope, [self._consumer_of(tuple, each) for each in args])
        inner = self.source(args[0])
        if function is reversed:
            length = numbers.integer(iteration.length(scope, inner))
            return iteration.source(scope, "back", inner, length)
        start = numbers.as_index(scope, self.value(args[1])) if args[1:] else 0
        return iteration.source(scope, "enumerate", inner, numbers.integer(start))

    def _folded(
        self,
        clauses: Sequence[ast.comprehension],
        element: ast.expr | None,
        state: Typed,
        step: Step,
        done: Merge,
    ) -> Typed:
        """The loops of a comprehension. With no `element`, the items themselves are taken."""
        scope, code, (clause, *inner) = self.scope, self.code, clauses
        source = self.source(node := clause.iter)
        key = self.context.key, type(node).__name__, node.lineno, node.col_offset, step.__qualname__
        own = (x.id for each in inner for x in ast.walk(each.target) if isinstance(x, ast.Name))
        self.names |= dict.fromkeys(own, UNBOUND)  # They hide any of their names outside it.
        scope.weight += 12
        carried = Variable(code, scope.guesses.widen(key, state.kind))
        taken = code.local("int64", 0)
        carried.set(state)
        code.go_on_in(head := code.jump(code.new_block()))
        state, onward = carried.get(), Merge(code)
        inside, after = code.branch(iteration.has_item(scope, source, count := taken.get()))
        code.go_on_in(inside)
        taken.set(count + 1)
        with or_exit(code, reasons := list[str]()):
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
        if reasons and reasons[0] != NO_ITEMS:  # An empty container may get its items later.
            unsupported(reasons[0])
        if later := onward.finish().get(""):
            if kinds.watched_by(later.kind):
                unsupported("a lambda or a generator that outlasts its turn")
            work = scope.spend_weight()
            code.check(iteration.is_single(source) or work < HARD_WORK)
            scope.unit.has_loops = True
            if scope.guesses.widen(key, later.kind) == carried.kind:
                carried.set(later)
            code.jump(head)
        code.go_on_in(after)
        return state

    def _consumed(self, node: ast.expr, state: Typed, step: Step) -> Typed:
        clauses, element = [ast.comprehension(node, node, [], 0)], None
        if isinstance(node, Comprehension):
            clauses = node.generators
            is_pair = isinstance(node, ast.DictComp)
            element = ast.Tuple([node.key, node.value]) if is_pair else node.elt  # type: ignore[union-attr]
        outer, was_inside, done = self.names, self.in_comprehension, Merge(self.code)
        self.names, self.in_comprehension = dict(outer), True
        try:
            done.arrive({"": self._folded(clauses, element, state, step, done)})
        finally:
            self.names, self.in_comprehension = outer, was_inside
        return done.finish()[""]

    def collected(self, container: type, node: ast.expr) -> Typed:
        """A new list, set or dict, of a comprehension's results or of any other items."""
        scope = self.scope

        def add(made: Typed, item: Typed) -> tuple[Typed, Word]:
            containers.add_to_new(scope, made, item)
            return made, False

        origin = self.origin(node.lineno, node.col_offset)
        return self._consumed(node, containers.new(scope, container, origin), add)

    def extend(self, items: Typed, node: ast.GeneratorExp) -> Typed:
        def append(state: Typed, item: Typed) -> tuple[Typed, Word]:
            sequences.append(self.scope, items, item)
            return state, False

        return self._consumed(node, self.constant(None), append)

    def _lazily(self, node: ast.expr, is_cut_short: bool = False) -> ast.expr:
        """A list that is only consumed is not made, unless the order of its steps could show."""
        is_whole = isinstance(node, ast.ListComp) and (is_cut_short or may_have_effects(node))
        if is_whole or isinstance(node, ast.SetComp | ast.DictComp):
            return Evaluated(self.value(node), node)
        return node

    def _consumer_of(self, function: object, node: ast.expr) -> Typed:
        """One that makes a container."""
        scope, container = self.scope, list if function is sorted else function
        assert isinstance(container, type)
        is_iterator = isinstance(node, ast.GeneratorExp | Opened) or (
            isinstance(node, ast.Call) and last_name(node.func) in _COMBINERS
        )
        x = None if is_iterator else self.value(node)
        if x and function is tuple and isinstance(x.kind, kinds.Record):
            return x
        if x and function is tuple and isinstance(x.kind, kinds.Array) and x.kind.extents[0]:
            return record(sequences.spread(scope, x))
        if x is None or kinds.holds(x.kind, kinds.Array, kinds.Range, kinds.Generator):
            own = set if function is set else list
            x = self.collected(own, Evaluated(x, node) if x else node)
            if function is own:
                return x
        convert = functools.partial(texts.converted, scope, container, function=function)
        return by_cases(self.code, convert, x)

    def _sum(self, node: ast.expr, start: Typed) -> Typed:
        scope = self.scope

        def add(state: Typed, item: Typed) -> tuple[Typed, Word]:
            total, error = parts(state)
            following = rows.as_value(scope, operators.binary(scope, "add", total, item))
            if python_behaviour.sums_with_compensation():
                error = _with_rounding_error(scope, error, total, item, following)
            return record([following, error]), False

        no_error = self.constant(0.0)
        total, error = parts(self._consumed(self._lazily(node), record([start, no_error]), add))
        if not python_behaviour.sums_with_compensation():
            return total
        (lost,) = numbers.scalars(scope, error)
        corrected = functools.partial(numbers.binary, scope, "add", total, error)
        is_used = numbers.is_finite(lost) & negated(lost.equals(0))
        return first_of(
            self.code,
            [
                (lambda: is_used, lambda: numbers.settled(scope, corrected())),
                (lambda: True, lambda: total),
            ],
        )

    def _extreme(self, is_max: bool, args: Sequence[ast.expr], key: ast.expr | None) -> Typed:
        scope = self.scope
        given = [self.value(each) for each in args] if args[1:] else []
        if key and not given:
            args = [self._evaluated(args[0], is_inline=True)]
        if isinstance(key, ast.Attribute):  # Such as `table.get`, which is no value by itself.
            key = ast.copy_location(
                ast.Attribute(Evaluated(self.value(key.value), key), key.attr), key
            )
        elif key:
            key = Evaluated(self.value(key), key)

        def ranked(item: Typed) -> Typed:
            call = key and ast.copy_location(ast.Call(key, [Evaluated(item, key)], []), key)
            return record([self.value(call), item] if call else [item])

        def better(best: Typed, other: Typed) -> Typed:
            """The earlier one stays unless the later one beats it."""
            beats = operators.binary(
                scope, "gt" if is_max else "lt", parts(other)[0], parts(best)[0]
            )
            scope.weight += 6
            return chosen(self.code, library.truth(scope, rows.as_value(scope, beats)), other, best)

        def keep_better(best: Typed, item: Typed) -> tuple[Typed, Word]:
            return _with_first(scope, best, ranked(item), better), False

        if given:
            return parts(functools.reduce(better, map(ranked, given)))[-1]
        found = self._consumed(self._lazily(args[0], bool(key)), UNBOUND, keep_better)
        return by_cases(self.code, lambda own: parts(own)[-1], found)

    def _test_of_each(self, is_any: bool, node: ast.expr) -> Typed:
        def test(_: Typed, item: Typed) -> tuple[Typed, Word]:
            truth = library.truth(self.scope, item)
            return Typed(kinds.BOOL, (truth,)), truth if is_any else negated(truth)

        return self._consumed(self._lazily(node, True), self.constant(not is_any), test)

    def _next(self, node: ast.expr, default: Sequence[ast.expr]) -> Typed:
        node = self._evaluated(node, is_inline=True)
        if isinstance(node, Evaluated) and not isinstance(node.result.kind, kinds.Generator):
            unsupported("`next` of this")
        start = self.value(default[0]) if default else UNBOUND
        found = self._consumed(node, start, lambda _, item: (item, True))
        return by_cases(self.code, lambda own: own, found)

    def consumer(
        self, function: object, args: Sequence[ast.expr], keywords: Sequence[ast.keyword]
    ) -> Typed:
        """A call of one of the `CONSUMERS`."""
        names, count = [each.arg for each in keywords], len(args)
        if function in (min, max) and count and names in ([], ["key"]):
            return self._extreme(function is max, args, keywords[0].value if names else None)
        if names or count > 2 or (count == 2 and function not in (sum, next)):
            unsupported("a call with these arguments")
        if not count and function in (list, set, collections.deque):
            assert isinstance(function, type)
            return containers.new(self.scope, function, self.origin(*self.place))
        if not count:
            unsupported("a call with these arguments")
        if function is sum:
            items = self._evaluated(args[0], is_inline=True) if args[1:] else args[0]
            start = self.value(args[1]) if args[1:] else self.constant(0)
            if not all(
                getattr(x, "element", "bool") != "bool" for x in kinds.alternatives_of(start.kind)
            ):
                unsupported("this `sum`")
            return self._sum(items, start)
        if function in (any, all):
            return self._test_of_each(function is any, args[0])
        return (
            self._next(args[0], args[1:])
            if function is next
            else self._consumer_of(function, args[0])
        )


def _with_rounding_error(
    scope: Scope, error: Typed, total: Typed, item: Typed, following: Typed
) -> Typed:
    """From 3.12, `sum` adds Python's floats by Neumaier's method, until it meets another type."""

    def updated(a: Typed, b: Typed, c: Typed) -> Typed:
        (lost,) = numbers.scalars(scope, error)
        if not (b.kind == c.kind == kinds.FLOAT):
            is_pythons = isinstance(c.kind, kinds.Numeric) and c.kind.flavour == "python"
            if is_pythons and c.kind in (kinds.FLOAT, kinds.COMPLEX):
                unsupported("`sum` of these numbers")
            scope.code.check(lost.equals(0))
            return error
        if a.kind != kinds.FLOAT:  # The first float is added as any other number is.
            return error
        x, y, z = (numbers.scalars(scope, each)[0] for each in (a, b, c))
        is_larger = x.apply("fabs") >= y.apply("fabs")
        return Typed(kinds.FLOAT, (lost + scope.code.pick(is_larger, x - z + y, y - z + x),))

    return by_cases(scope.code, updated, total, item, following, by_flavour=True)


def _with_first(
    scope: Scope, best: Typed, item: Typed, better: Callable[[Typed, Typed], Typed]
) -> Typed:
    """The item itself, if there is no `best` yet."""
    alternatives = kinds.alternatives_of(best.kind)
    if len(alternatives) == 1:
        return item if best.kind == kinds.Unbound() else better(best, item)
    merge, tag = Merge(scope.code), scope.code.scalar(best.words[0])
    with scope.code.when(tag.equals(alternatives.index(kinds.Unbound()))):
        merge.arrive({"": item})
    merge.arrive({"": better(by_cases(scope.code, lambda own: own, best), item)})
    return merge.finish()[""]
