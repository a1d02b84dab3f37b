"""A region: as many of a window's statements as can run as one graph, and what they bind."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from ..errors import Unsupported, unsupported
from ..guards.float_errors import STRICT, watched_errors
from ..guards.objects import Known, ObjectGuards
from ..guards.sizes import History, hint
from ..ir.nodes import Call, Concatenate, Graph, Input, Lookup, Map, Reduce, Store, is_memory
from .effects import Bound, Virtual
from .evaluator import Evaluator
from .flattening import PREFIX
from .functions.operations import snapshot
from .functions.selections import Selection, picked
from .instrument import StatementWindow
from .semantics import ArrayMethod
from .trace import Trace, Traced, Tracer, new_array

# One operation alone only gains from threads, which need this many elements.
LEAST_LONE_SIZE = 1 << 16

LEAST_PLAIN_SECONDS = 9e-7  # Entering a region takes over half of this.

# Smaller arrays stay in cache from one turn of a loop to the next.
LEAST_QUEUED_BYTES = 1 << 24

NO_ARRAYS = "no arithmetic on arrays"

# Rough times of NumPy's, in seconds: of a call, and of an element in it.
_CALL_SECONDS, _ELEMENT_SECONDS = 4e-7, 6e-10


@dataclasses.dataclass(eq=False)
class Region:
    graph: Graph
    objects: ObjectGuards
    parameters: list[str]  # Of its guard function: the globals, and the window's variables.
    epilogue: list[str]  # The guard function's last lines, which return what is bound.
    end: int  # The place in the block after its last statement.
    ending: str  # What it could not take.
    is_queueable: bool = False  # Whether its launches may wait for those of later turns.
    helpers: frozenset[tuple[str, range]] = frozenset()  # The file and lines of each one in it.

    @property
    def sizes(self) -> list[int]:
        """The elements of each operation that NumPy would make a pass for."""
        counted = []
        for node in self.graph.nodes:
            if isinstance(node, Reduce | Store):
                counted.append(node.arguments[0])
            elif isinstance(node, Concatenate | Lookup) or (
                isinstance(node, Map) and node.operation.name != "copy"
            ):
                counted.append(node)
        return [hint(node.size) for node in counted if node.shape]

    @property
    def is_worthwhile(self) -> bool:
        sizes, stores = self.sizes, sum(isinstance(node, Store) for node in self.graph.nodes)
        is_enough = len(sizes) > stores and (len(sizes) > 1 or sizes[0] >= LEAST_LONE_SIZE)
        return is_enough and self.plain_seconds >= LEAST_PLAIN_SECONDS

    @property
    def plain_seconds(self) -> float:
        return sum(_CALL_SECONDS + size * _ELEMENT_SECONDS for size in self.sizes)

    def summary(self, passes: int) -> str:
        count = len(self.sizes)
        text = f"fused {count} operation{'s' * (count != 1)} in {passes} pass{'es' * (passes != 1)}"
        return text + f"; it ends at {self.ending}" * bool(self.ending)


class _Epilogue:
    """Python that makes the bound values from the plan's results."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self.lines = trace, list[str]()
        self.reads_elements = False
        self._made: dict[int, tuple[Traced, str]] = {}

    def source(self, value: Traced, is_read: bool = True) -> str:
        """A value that nothing reads is still bound, if it could be keeping an object alive."""
        if isinstance(value, Known):
            return value.source
        is_new = isinstance(value, Tracer) and not isinstance(value.storage.node, Input)
        if value is None or (not is_read and (is_new or isinstance(value, Selection))):
            return "None"
        if not is_read and isinstance(value, Virtual):
            return self.source(
                [x for x in value.fields.values() if not isinstance(x, Virtual)], False
            )
        if isinstance(value, Virtual) and id(value) not in self._made:
            self._make(value)
        if not is_read and isinstance(value, tuple | list):
            parts = (self.source(each, False) for each in value if not isinstance(each, str))
            return f"({''.join(part + ', ' for part in parts)})"
        if id(value) not in self._made:
            expression = self._expression(value)
            self._made[id(value)] = value, (name := f"o{len(self._made)}")
            self.lines.append(f"{name} = {expression}")
        return self._made[id(value)][1]

    def write(self, owner: Known, name: str, value: Traced) -> str:
        place = f"[{name!r}]" if type(owner.value) is dict else f".{name}"
        return f"{owner.source}{place} = {self.source(value)}"

    def _make(self, x: Virtual) -> None:
        self._made[id(x)] = x, (name := f"o{len(self._made)}")
        self.lines.append(f"{name} = object.__new__({self._trace.objects.constant(x.kind).source})")
        for field, value in x.fields.items():
            line = f"{name}.{field} = {self.source(value)}"
            self.lines.append(line)

    def _expression(self, value: Traced) -> str:
        match value:
            case Bound(name=""):
                unsupported("`super`")
            case ArrayMethod(owner, name) | Bound(_, owner, name):
                return f"{self.source(owner)}.{name}"
            case tuple() | list():
                parts = "".join(self.source(each) + ", " for each in value)
                return f"({parts})" if isinstance(value, tuple) else f"[{parts}]"
            case slice():
                return (
                    f"slice({', '.join(map(self.source, (value.start, value.stop, value.step)))})"
                )
            case Tracer(recipe=(function, args, kwargs)):
                given = [
                    *map(self.source, args),
                    *(f"{name}={self.source(x)}" for name, x in kwargs.items()),
                ]
                return f"{self._trace.objects.constant(function).source}({', '.join(given)})"
            case Tracer(window=None, node=Input(known=known)):
                return known.source
            case Tracer(window=None, node=node):
                (results := self._trace.graph.results).append(node)
                self.reads_elements |= value.is_scalar
                if value.subclass:
                    kind = self._trace.objects.constant(value.subclass)
                    return f"results[{len(results) - 1}].view({kind.source})"
                return f"results[{len(results) - 1}]" + "[()]" * value.is_scalar
            case Selection(whole, mask, source, is_viewed=False):
                self.reads_elements = True
                stores = (node for node in self._trace.graph.nodes if isinstance(node, Store))
                is_intact = (
                    source and is_memory(source.node) and all(x.turn < whole.turn for x in stores)
                )
                array = source if is_intact else new_array(snapshot(self._trace, whole))
                arrays = map(self.source, (array, new_array(snapshot(self._trace, mask))))
                return f"{self._trace.objects.constant(picked).source}({', '.join(arrays)})"
        unsupported("a view of a selection by a mask")


class _Cut(Exception):
    """The region has to end before one of its statements."""

    def __init__(self, count: int, error: Exception) -> None:
        self.count = count
        self.reason = (
            str(error)
            if isinstance(error, Unsupported)
            else f"a statement that raises `{error!r:.80}`"
        )


def _can_wait(graph: Graph) -> bool:
    """Whether it is large, and is sure to finish with nothing to tell the program."""
    if (watched_errors() or 0) >= STRICT or any(
        isinstance(node, Call) or (isinstance(node, Map) and node.operation.can_exit)
        for node in graph.nodes
    ):
        return False
    return graph.input_bytes >= LEAST_QUEUED_BYTES


def _traced(trace: Trace, window: StatementWindow, count: int, values: Sequence[object]) -> Region:
    statements = window.statements[:count]
    parameters = ["g", *(f"p{k}" for k in range(len(window.parameters)))]
    scope, *variables = map(trace.objects.given, values, parameters)
    names: dict[str, Traced] = dict(zip(window.parameters, variables, strict=True))
    trace.effects.declare(scope, names, window.globals)
    evaluator = Evaluator(trace, scope, names, window.variables, window.filename)
    for k, statement in enumerate(statements):
        try:
            evaluator.run(statement.node)
        except Exception as error:  # If it is NumPy's, the statement raises it again as written.
            raise _Cut(k, error) from error
    bound = [(k, name) for k, each in enumerate(statements) for name in each.binds]
    last, epilogue, outputs = {name: at for at, (_, name) in enumerate(bound)}, _Epilogue(trace), []
    for at, (k, name) in enumerate(bound):
        is_read = name in statements[-1].live
        try:
            is_kept = last[name] == at and (is_read or not name.startswith(PREFIX))
            is_kept |= name in window.globals  # Another thread is not to find None there.
            outputs.append(epilogue.source(names[name], is_read) if is_kept else "None")
        except Unsupported as error:
            raise _Cut(k, error) from None
    try:
        replayed = [epilogue.write(*place, value) for place, value in trace.effects.writes.items()]
    except Unsupported as error:
        raise _Cut(count - 1, error) from None
    end = window.first + count
    # Linked pairs are taken apart with no call, so no signal's handler runs between two bindings.
    pairs = [f"bound = {each}, bound" for each in reversed(outputs)]
    outcome = f"{end}, {end}, bound, late and Late(late, {end})"
    lines = [*epilogue.lines, *replayed, "bound = None", *pairs, f"return {outcome}"]
    is_queueable = window.is_in_time_loop and not epilogue.reads_elements and _can_wait(trace.graph)
    helpers = frozenset(trace.helpers)
    return Region(trace.graph, trace.objects, parameters, lines, end, "", is_queueable, helpers)


@contextlib.contextmanager
def longest_region(
    window: StatementWindow, values: Sequence[object], history: History, is_exact: bool
) -> Iterator[Region]:
    """`values` are the globals and the window's parameters. It raises if none is worthwhile."""
    count, ending, region = len(window.statements), "", None
    with contextlib.ExitStack() as cleanup:
        while not region and count >= window.lead:
            cleanup.callback((trace := Trace(history, is_exact)).objects.forget_values)
            try:
                region = _traced(trace, window, count, values)
            except _Cut as cut:
                count, ending = cut.count, cut.reason
                if count < window.lead:  # Whoever debugs a meaning needs its traceback.
                    raise Unsupported(ending) from cut.__cause__
        if not region:
            unsupported(ending)
        if not region.is_worthwhile:
            unsupported(ending or "too little arithmetic" if region.sizes else NO_ARRAYS)
        region.ending = ending
        yield region
