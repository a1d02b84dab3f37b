"""Graphs, conditions and launches as text, for tests and for whoever works on the compiler."""

from collections.abc import Iterable, Iterator, Sequence

from ..guards.objects import Known
from ..guards.sizes import Apart, Integer, Sizes
from .loops import Launch, Nest, Place
from .nodes import Call, Concatenate, Graph, Input, Map, Node, Number, Reduce, Store, View, in_turn


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


class Printer:
    """It gives a node the same name in a graph and in its launches."""

    def __init__(self) -> None:
        self._names: dict[Node, str] = {}

    def _name(self, node: Node) -> str:
        if isinstance(node, Input):
            return node.known.source
        if isinstance(node, Number):
            source = node.source
            return (
                str(source)
                if not isinstance(source, Known)
                else str(source.value)
                if source.is_constant
                else source.source
            )
        return self._names.setdefault(node, f"%{len(self._names)}")

    def _definition(self, node: Node) -> str:
        arguments = _listed(map(self._name, node.arguments))
        match node:
            case View(index_map=None):
                return f"view({arguments}) at byte {node.offset}, strides {node.strides}"
            case View(index_map=index_map) if index_map is not None:
                steps = (
                    f"{at}" + f" + {step} * i{axis}".replace(" 1 *", "") * (axis is not None)
                    for at, axis, step in index_map
                )
                return f"{arguments}[{_listed(steps)}]"
            case Map(operation=operation):
                return f"{operation.name}({arguments})" + f" by {operation.method}" * (
                    operation.method != "inline"
                )
            case Reduce(operation=operation):
                return (
                    f"{operation.name}.reduce({arguments}) over {node.axes}"
                    + ", pairwise" * bool(node.pairwise)
                )
            case Call(name=name):
                return f"call {name}({arguments})"
            case Concatenate():
                return f"concatenate({arguments}) along {node.axis}"
        return f"{type(node).__name__.lower()}({arguments})"

    def graph(self, graph: Graph) -> Iterator[str]:
        for node in in_turn([*graph.nodes, *graph.results]):
            if isinstance(node, Store):
                yield self._definition(node)
            elif not isinstance(node, Number):
                kind = f"{node.dtype}[{_listed(node.shape)}]"
                yield f"{self._name(node)}: {kind} = {self._definition(node)}"
        yield f"results: {_listed(map(self._name, graph.results)) or 'none'}"

    def _place(self, place: Place, strides: Sequence[Integer]) -> str:
        offset = f" + {place.access.offset}" * (str(place.access.offset) != "0")
        return (
            self._name(place.memory)
            + offset
            + f" by ({_listed(strides)})" * any(str(x) != "0" for x in strides)
        )

    def _nest(self, nest: Nest) -> Iterator[str]:
        source, (steps, results) = nest.source, nest.kernel.expression
        strides = zip(*(loop.strides for loop in nest.loops), strict=True)
        places = [self._place(*pair) for pair in zip(source.places, strides, strict=False)]
        form = (
            f", {source.reduction.form} by {source.reduction.operation.name}"
            if source.reduction
            else ""
        )
        yield f"loops ({_listed(loop.extent for loop in nest.loops)}){form}"
        for k, (operation, arguments) in enumerate(steps):
            given = (
                places[len(source.writes) + arguments[0]]
                if operation.name == "read"
                else _listed(f"s{x}" for x in arguments)
            )
            yield f"  s{k} = {operation.name} {given}"
        yield from (f"  write s{k} to {place}" for k, place in zip(results, places, strict=False))

    def launches(self, launches: Sequence[Launch]) -> Iterator[str]:
        for launch in launches:
            memories = {
                "allocates": launch.allocated,
                "takes over": launch.heirs.values(),
                "keeps a tile of": launch.tile_local,
                "frees": launch.freed,
            }
            notes = (
                f"; {what} {_listed(map(self._name, own))}" for what, own in memories.items() if own
            )
            size = f"launch of {launch.rows} rows, {launch.tile_rows} to a tile"
            yield (self._definition(launch.call) if launch.call else size) + "".join(notes)
            yield from (f"  {line}" for nest in launch.nests for line in self._nest(nest))


def conditions(sizes: Sizes) -> Iterator[str]:
    for each in sizes.conditions.values():
        yield (
            f"apart({_listed(each)})" if isinstance(each, Apart) else f"{each.size} {each.relation}"
        )
