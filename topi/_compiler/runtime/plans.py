"""An execution plan: a region made ready to run again, on any call that passes its guards.

Its guard function is Python, written for this region. That reads the objects, hands the arrays and
numbers to the native interpreter, and gives back what the region's statements bind.
"""

import itertools
import types
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._runtime import builtin, subset, workers
from ..codegen import kernels
from ..frontend.regions import Region
from ..guards import float_errors
from ..guards.sizes import hint
from ..ir.loops import Launch
from .commands import CommandWriter
from .diagnosis import Diagnosis
from .native.interpreter import run_plan
from .native.records import MEASURE, PlanWords

# A thread that is already spinning repays its share from this much work: about 3 µs of it.
WORK_PER_THREAD = 1 << 18

# With more arithmetic than this, memory is not what holds a loop back.
MOST_QUEUED_WORK_PER_BYTE: float = 24

# Seconds to compile the interpreter, and a kernel with each of its steps.
_INTERPRETER_SECONDS, _KERNEL_SECONDS, _STEP_SECONDS = 0.12, 6e-3, 3e-4


class Miss(Exception):
    """A guard function's own check has failed."""


def seconds_for_kernels(launches: Sequence[Launch]) -> float:
    every = {nest.kernel for launch in launches for nest in launch.nests}
    steps = [len(kernel.expression.steps) for kernel in every if not kernels.is_ready(kernel)]
    return _KERNEL_SECONDS * len(steps) + _STEP_SECONDS * sum(steps)


def seconds_for_interpreter() -> float:
    return _INTERPRETER_SECONDS * (not subset.is_compiled(run_plan))


def guard_text(region: Region, launches: Sequence[Launch], arguments: Sequence[str]) -> str:
    """`otherwise` gets what the interpreter returned, if that was no tuple, and the variables.

    The guards run none of the user's code, so an error from a deeper frame is a signal handler's.
    """
    parameters, checks = ", ".join(region.parameters), list[str]()
    signature = ", ".join(
        [*region.parameters, "otherwise=missed", "errors=watched_errors", "run=run"]
    )
    if region.objects.lines:
        checks = [
            "try:",
            *(f"    {line}" for line in region.objects.lines),
            "except Exception as error:",
        ]
        checks += ["    if error.__traceback__.tb_next: raise", "    watched = None"]
    if region.objects.can_warn:
        checks = ["token = raise_errors()", *checks, "finally:", "    restore_errors(token)"]
    warns_late = any(launch.is_final and launch.can_warn for launch in launches)
    body = [
        "watched, late = errors(), None",
        *checks,
        f"if watched is None{f' or watched >= {float_errors.STRICT}' * warns_late}:",
        f"    return otherwise(None, {parameters})",
        f"results = run({', '.join(['watched', *arguments])})",
        "if type(results) is not tuple:",
        f"    if type(results) is not list: return otherwise(results, {parameters})",
        "    results, late = results",
        *["    raise late"] * (not region.end),  # A fused function has no variables to bind first.
        *region.epilogue,
    ]
    return "\n    ".join([f"def enter({signature}):", *body])


def _program(writer: CommandWriter) -> np.ndarray:
    header = {
        PlanWords.DESCRIPTOR: workers.DESCRIPTOR,
        PlanWords.NDARRAY: id(np.ndarray),
        PlanWords.NONE: id(None),
        PlanWords.WORK_PER_THREAD: WORK_PER_THREAD,
        PlanWords.REGISTERS: len(writer.registers),
        PlanWords.OBJECTS: writer.object_count,
    }
    words = [header.get(field, 0) for field in range(PlanWords.FIRST)]
    return np.array([*words, *writer.registers, *itertools.chain(*writer.commands)], np.int64)


class _Late(NamedTuple):
    """In place of a timer, when a signal's handler has raised after the region began to write."""

    error: BaseException
    end: int

    def __call__(self, place: int) -> "_Late":
        if place >= self.end:  # By now its variables are bound too.
            raise self.error
        return self


def _outcome(outcome: object, *_: object) -> object:
    return outcome


class ExecutionPlan:
    """`enter` takes the globals and the variables. Where it cannot run, it calls `missed`."""

    def __init__(
        self,
        region: Region,
        launches: Sequence[Launch],
        missed: Callable[..., object],
        on_setback: Callable[[], object],
        watched_errors: Callable[[], int | None] = float_errors.watched_errors,
    ) -> None:
        work, looked_at = sum(hint(each.work) for each in launches), region.objects.arrays_looked_at
        self.is_queueable = region.is_queueable and (
            work <= MOST_QUEUED_WORK_PER_BYTE * hint(region.graph.input_bytes)
        )
        writer = CommandWriter(region.graph, launches, self.is_queueable)
        self.arrays_looked_at = len(looked_at)
        self.stages, self.spans = (np.array(x).T for x in (writer.stages, writer.spans))
        self.end, self.summary, self.words = (
            region.end,
            region.summary(len(writer.nests)),
            _program(writer),
        )
        arguments = [*writer.arguments, *(looked_at if self.is_queueable else ())]
        self.text = guard_text(region, launches, [each.source for each in arguments])
        self.parts = self.words, Diagnosis(writer.nests, on_setback), writer.kept
        run = builtin.bound(run_plan, self.parts)
        names = {known.source: known.value for known in region.objects.constants.values()}
        names |= {name: getattr(float_errors, name) for name in ("raise_errors", "restore_errors")}
        names |= {
            "__name__": __name__,
            "run": run,
            "missed": missed,
            "Miss": Miss,
            "Late": _Late,
            "watched_errors": watched_errors,
        }
        exec(
            compile(self.text, "<topi.jit>", "exec"), names
        )  # Of the user's text, it has only names.
        self.enter: types.FunctionType = names["enter"]

    @property
    def runs(self) -> int:
        return int(self.words[PlanWords.RUNS])

    def attempt(self, *variables: object) -> object:
        """What `enter` returns. None if the guards fail, and False if the run gave up."""
        return self.enter(*variables, _outcome)

    def attempt_with(self, interpreter: Callable[..., object], *variables: object) -> object:
        return self.enter(*variables, _outcome, float_errors.watched_errors, interpreter)

    def work_for(self, *variables: object) -> int | None:
        """None if the guards fail."""
        return self.enter(*variables, _outcome, lambda: MEASURE)
