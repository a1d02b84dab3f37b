"""The plans of a fused function: one is made for a tape's last state, and run on its values."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from .._compiler.frontend.regions import Region
from .._compiler.guards.sizes import hint
from .._compiler.ir.loops import Launch, Nest
from .._compiler.ir.nodes import Input, Node, Number, Positions, base_of
from .._compiler.passes.pipeline import launches_of
from .._compiler.runtime import plans
from .._runtime import calls, pool
from .._runtime.dispatch import REFERENCE
from .steps import Outline, State
from .tape import Tape
from .tracing import Replay

_MOST_PLANS = 8  # For one state. They differ in how arrays overlap, or in a number that matters.


@dataclasses.dataclass(frozen=True)
class FusedPlan(calls.Plan):
    """With a line for each pass: what it reads, computes and stores."""

    passes: tuple[str, ...] = ()


def _missed(*_: object) -> None:
    return None


def compiled(
    replay: Replay, parameters: list[str], epilogue: str = "return results"
) -> plans.ExecutionPlan:
    """Its `enter` gives None if a guard fails."""
    trace = replay.trace
    try:
        region = Region(trace.graph, trace.objects, parameters, [epilogue], 0, "")
        return plans.ExecutionPlan(
            region, launches_of(trace.graph), _missed, _missed, pool.serial.get
        )
    finally:
        trace.objects.forget_values()


def parameters_of(tape: Tape) -> list[str]:
    return [f"p{place}" for place in range(len(tape.values))]


def _traced(tape: Tape, state: State, results: Sequence[Outline]) -> Replay:
    replay = tape.take_replay(state)
    for outline in results:
        replay.add_result(replay.tracers[outline])
    return replay


def run(tape: Tape, state: State, results: tuple[Outline, ...]) -> tuple[np.ndarray, ...]:
    """Do the writes up to that state, and give those results as new arrays."""
    kept = state.plans.get(results, ())
    for plan in kept:
        if (arrays := plan.enter(*tape.values)) is not None:
            return arrays
    plan = compiled(_traced(tape, state, results), parameters_of(tape))
    state.plans[results] = [*kept[1 - _MOST_PLANS :], plan]
    return plan.enter(*tape.values)


def _computes(nest: Nest) -> str:
    source = nest.source
    steps = source.expression.steps[: -2 if nest.kernel.accumulated else None]
    listed = ", ".join(
        step.operation.name for step in steps if step.operation.name not in ("read", "cast")
    )
    if source.reduction:
        return f"{source.reduction.operation.name}.reduce" + f" of {listed}" * bool(listed)
    return listed or "a copy"


def _described(
    launches: Sequence[Launch], results: Sequence[Node], inputs: Sequence[Input]
) -> Iterator[str]:
    names: dict[Node, str] = {node: f"array{k}" for k, node in enumerate(inputs)}
    names |= {node: f"result{k}" for k, node in enumerate(results)}

    def listed(memories: Sequence[Node]) -> str:
        own = (x for x in memories if not isinstance(x, Number | Positions))
        return (
            ", ".join(dict.fromkeys(names.setdefault(x, f"value{len(names)}") for x in own))
            or "nothing"
        )

    for launch in launches:
        if call := launch.call:
            reads = list(map(base_of, call.arguments))
            stored = reads[:1] if call.is_write else [call] * (call.dtype != object)
            yield f"reads {listed(reads)}; computes {call.name}, in Python; stores {listed(stored)}"
        for nest in launch.nests:
            source, written = nest.source, [place.memory for place in nest.source.writes]
            read = [
                place.memory
                for place in (
                    *source.reads[: -1 if nest.kernel.accumulated else None],
                    *source.tables,
                )
            ]
            line = f"reads {listed(read)}; computes {_computes(nest)}; stores {listed(written)}"
            line += " for a tile only" * all(memory in launch.tile_local for memory in written)
            yield line + f"; in tiles of {launch.tile_rows} rows" * (len(launch.nests) > 1)


def explained(tape: Tape, state: State, results: Sequence[Outline]) -> FusedPlan:
    graph = _traced(tape, state, results).trace.graph
    launches = launches_of(graph)
    passes = tuple(_described(launches, graph.results, graph.inputs))
    if not (nests := [nest for launch in launches for nest in launch.nests]):
        return FusedPlan(REFERENCE, np.dtype(float), 0, 1, False, passes)
    shared = (
        hint(x.work) // plans.WORK_PER_THREAD for x in launches if hint(x.rows) >= 2 * x.tile_rows
    )
    threads = 1 if pool.serial.get() else min(max([1, *shared]), pool.get_num_threads())
    last = nests[-1]
    name = "fuse.reduce" if last.source.reduction else "fuse.map"
    return FusedPlan(
        name, last.source.writes[0].memory.dtype, len(last.loops), threads, True, passes
    )
