"""A whole nest of loops as one module: its way in from Python, its statements, and its way out.

Python can enter at the head of any of its loops. That loop is then the *floor*, which the compiled
code never leaves by itself.
"""

import ast
import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from ...errors import Unsupported, Untranslatable, unsupported
from ...guards.objects import Known, ObjectGuards
from ...ir.flow import Code, Procedure, Word, equal
from ...ir.frame import Frame
from . import boxing, iteration, kinds, places
from .guesses import Guesses
from .kinds import Kind, Static
from .records import UNCHANGED, Entrance, state_names
from .statements import MOST_INSTRUCTIONS, LoopTop, Statements
from .unit import Context, Home, Scope, Unit
from .values import Typed, or_exit

_MOST_TRANSLATIONS = 14


class Translation(NamedTuple):
    """Its arguments are the floor, the `inputs`, and those of the entrance."""

    procedures: list[Procedure]
    unit: Unit
    inputs: list[Known]
    entrances: dict[
        int, list[str]
    ]  # Each with the variables that it takes, after any source and count.
    results: list[Hashable]  # The homes, in the order that a run gives them.
    weight: int  # Of a function with no loop. Otherwise it is vast.

    @property
    def size(self) -> int:
        return sum(len(block.instructions) + 1 for each in self.procedures for block in each.blocks)


def _arguments(entrance: Entrance, variables: Mapping[str, object]) -> list[str]:
    own = state_names(entrance.position) if isinstance(entrance.node, ast.For) else ()
    return [*own, *sorted(entrance.live.intersection(variables))]


class _Translator:
    def __init__(
        self, root: Entrance, guesses: Guesses, context: Context, seeds: dict[str, Kind]
    ) -> None:
        function, used = root.function, frozenset([*root.assigned, *root.parameters])
        # A global that a helper shares is no variable, but is looked up as any other global is.
        shared = {name for name in function.globals if ("shared", name) in guesses.facts}
        fixed = {name: x for name, x in context.fixed.items() if name not in shared}
        context = context._replace(variables=context.variables - shared, fixed=fixed)
        self._root, self._seeds = root, {k: x for k, x in seeds.items() if k not in shared}
        self.unit = unit = Unit(guesses, context.globals, frozenset(root.assigned), used)
        unit.closed, unit.own_globals = function.shared, function.globals - shared
        code = Code("loops", ["int64"])
        code.procedure.is_inlined = False
        unit.procedures[None], self._scope = (
            code.procedure,
            Scope(unit, code, code.procedure.parameters[0], False),
        )
        self._statements = Statements(self._scope, context, {}, root.body, root.function.positions)
        self._arrivals: dict[int, dict[str, Home]] = {}

    def _arrive(self, entrance: Entrance, variables: Mapping[str, Kind]) -> dict[str, Typed]:
        homes = {name: Home(self.unit, variables[name]) for name in _arguments(entrance, variables)}
        self._arrivals[entrance.position] = homes
        return {name: home.read(self._scope, "fixed") for name, home in homes.items()}

    def _statements_procedure(self) -> None:
        root, scope, statements = self._root, self._scope, self._statements
        code = scope.code
        code.exit, first = max(root.position, 1), code.block
        code.go_on_in(start := code.new_block())
        if isinstance(root.node, ast.For | ast.While):
            statements.names = {name: Typed(kind) for name, kind in self._seeds.items()}
            statements.loop(root.node, is_begun=True)
        else:
            statements.names, statements.returns = self._arrive(root, self._seeds), True
            statements.block(root.body)
            if code.is_reachable:
                statements.give(statements.constant(None))
        code.leave()
        code.go_on_in(first)
        for node, head in statements.heads.items():
            self._enter_at(root.function.entrances[root.function.positions.heads[node]], head)
        code.jump(start)

    def _enter_at(self, entrance: Entrance, head: LoopTop) -> None:
        self._scope.begin(entrance.position)
        with self._scope.code.when(
            self._scope.field(Frame.FLOOR, "fixed").equals(entrance.position)
        ):
            variables = {name: variable.kind for name, variable in head.variables.items()}
            for name, x in self._arrive(entrance, variables).items():
                for k, constant in head.constants.get(name, {}).items():
                    self._scope.code.check(equal(x.words[k], constant))
                head.variables[name].set(x)
            self._scope.code.jump(head.block)

    def _way_in(self, scope: Scope, arguments: Word, inputs: list[Known]) -> None:
        code, unit = scope.code, self.unit

        def take(place: int, home: Home) -> None:
            home.write(
                scope,
                boxing.unboxed(scope, code.load("int64", arguments, 8 * place), home.kind),
                False,
            )

        for k, known in enumerate(inputs):
            if known in unit.references:
                scope.set_field(unit.references[known], code.load("int64", arguments, 8 * k))
        if unit.storages_place is not None:
            scope.set_field(unit.storages_place, boxing.reference_to(scope, places.storages(scope)))
        for k, known in enumerate(inputs):
            if known in unit.inputs:
                take(k, unit.inputs[known])
        for position, homes in self._arrivals.items():
            with code.when(scope.field(Frame.FLOOR).equals(position)):
                for k, home in enumerate(homes.values(), len(inputs)):
                    # It may be going through the attributes that the cells hold back.
                    code.check(not (unit.cells and iteration.is_pulled(home.kind)))
                    with or_exit(code, []):
                        take(k, home)
        for key, home in unit.homes.items():
            if key in unit.cells:
                owner, name, first = unit.cells[key]
                given = (
                    boxing.reference_to(scope, owner),
                    scope.object(name),
                    boxing.reference_to(scope, first),
                )
                code.check(scope.call("still_holds", *given, int(type(owner.value) is dict)) > 0)
                home.write(scope, boxing.from_known(scope, first), False)
            scope.set_field(home.place, 0)

    def _way_out(self, scope: Scope, position: Word, results: list[Hashable]) -> None:
        code, unit = scope.code, self.unit
        scope.call("undo", scope.frame, gives=None)
        work = code.pick((safe := scope.field(Frame.SAFE_WORK)) < 0, scope.field(Frame.WORK), safe)
        items = [
            scope.call("PyLong_FromLongLong", word)
            for word in (position, work, scope.field(Frame.TURNS))
        ]
        items.append(
            boxing.boxed(scope, unchanged := Typed(Static(scope.objects.constant(UNCHANGED))))
        )
        for key in results:
            home, item = unit.homes[key], code.local("int64")
            with code.when(is_same := scope.field(home.place).equals(0)):
                item.set(boxing.boxed(scope, unchanged))
            with code.unless(is_same):
                item.set(boxing.boxed(scope, home.read(scope)))
            items.append(item.get())
        for key, (owner, name, _) in unit.cells.items():
            with code.unless(scope.field(unit.homes[key].place).equals(0)):
                given = (
                    boxing.reference_to(scope, owner),
                    scope.object(name),
                    boxing.boxed(scope, unit.homes[key].read(scope)),
                )
                scope.call(
                    "write_back", scope.frame, *given, int(type(owner.value) is dict), gives=None
                )
        for name in (key for key in unit.homes if key in unit.own_globals):
            with code.unless(scope.field(unit.homes[name].place).equals(0)):
                value = boxing.boxed(scope, unit.homes[name].read(scope))
                given = boxing.reference_to(scope, unit.globals), scope.object(name), value
                scope.call("write_back", scope.frame, *given, 1, gives=None)
        code.end(scope.call("tuple_of", code.listed(*items), len(items)))

    def _entry_procedure(self, results: list[Hashable]) -> tuple[Procedure, list[Known]]:
        """It returns the results, or 0 if an argument is of another kind."""
        unit, inputs = self.unit, list[Known]()
        while True:  # Building it may find that it needs more of them.
            had_storages = unit.storages_place is not None
            code = Code("entry", ["int64", "int64"])
            frame, arguments = code.procedure.parameters
            scope = Scope(unit, code, frame, False)
            code.procedure.is_cold, scope.fixed = True, "frame"
            self._way_in(scope, arguments, inputs)
            self._way_out(scope, code.emit("enter", "int64", frame, detail="loops"), results)
            needed = list({**unit.references, **unit.inputs})
            if inputs == needed and had_storages == (unit.storages_place is not None):
                return code.procedure, inputs
            inputs = needed

    def is_settled(self) -> bool:
        self.unit.guesses.have_changed = False
        self._statements_procedure()
        return not self.unit.guesses.have_changed

    def finished(self) -> Translation:
        statements, unit = self._statements, self.unit
        is_function = self._root.node is None
        outermost = {x for x in self._root.body if isinstance(x, ast.For | ast.While)}
        if (is_function and not statements.has_returned) or outermost - statements.turning:
            (_, line), reason = next(reversed(unit.reasons.items()), (("", 0), "it ends at once"))
            unsupported(reason + f" on line {line}" * bool(line))
        results = [
            key for key in unit.homes if key not in unit.cells and key not in unit.own_globals
        ]
        entry, inputs = self._entry_procedure(results)
        entrances = {position: list(homes) for position, homes in self._arrivals.items()}
        has_loops = "recursion" in unit.guesses.facts or unit.has_loops
        translation = Translation(
            [entry, *unit.procedures.values()],
            unit,
            inputs,
            entrances,
            results,
            1 << 30 if has_loops else unit.weight,
        )
        return (
            translation if translation.size <= MOST_INSTRUCTIONS else unsupported("so long a loop")
        )


@contextlib.contextmanager
def translated(
    root: Entrance,
    scope: dict[str, object],
    values: Mapping[str, object],
    source: object,
    earlier: dict[Hashable, Kind],
    before_each: Callable[[], None] = lambda: None,
) -> Iterator[Translation]:
    """`earlier` has the kinds that other translations have met, and is given those of this one.

    `before_each` attempt is called, and may raise.
    """
    guesses = Guesses(objects := ObjectGuards(), earlier)
    known = {name: objects.given(value, f"p_{k}") for k, (name, value) in enumerate(values.items())}
    fixed = {name: x for name, x in known.items() if name not in root.assigned}
    context = Context(
        root.function.filename, objects.given(scope, "g"), root.function.variables, fixed, {}, None
    )
    try:
        seeds = {
            name: guesses.seen(
                name, guesses.kind_of(x.value, ("variable", name)) or kinds.Unbound()
            )
            for name, x in known.items()
            if name in root.live and name not in fixed
        }
        if isinstance(root.node, ast.For):
            own = iteration.kind_of_source(guesses, source, "source"), kinds.INT
            seeds |= dict(zip(state_names(root.position), own, strict=True))
        for _ in range(_MOST_TRANSLATIONS):
            before_each()
            if (translator := _Translator(root, guesses, context, seeds)).is_settled():
                yield translator.finished()
                return
        unsupported("variables whose types keep changing")
    except Untranslatable as error:
        raise Unsupported(str(error)) from error
    finally:
        objects.forget_values()
        guesses.instances.clear()
