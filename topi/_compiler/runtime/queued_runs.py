"""One run of a plan, in two steps: all but its launches, and later those."""

from collections.abc import Callable

import numpy as np

from ..._runtime import builtin
from .native.interpreter import run_plan
from .native.records import FINISH, LAUNCH_AND_FINISH, SPARE_REGISTERS, PlanWords, Run
from .plans import ExecutionPlan
from .wavefronts import Spans, StageTable


class QueuedRun:
    """Once it is prepared, it has `stages` and `spans`."""

    stages: StageTable
    spans: Spans

    def __init__(self, plan: ExecutionPlan) -> None:
        self.plan, self._count = plan, int(plan.words[PlanWords.REGISTERS])
        self._words = np.empty(Run.REGISTERS + self._count + SPARE_REGISTERS, np.int64)
        self._step = builtin.bound(run_plan, (*plan.parts, self._words))

    def prepare(self, swap: Callable[[np.ndarray], np.ndarray], *arguments: object) -> object:
        """What the interpreter returns. `swap` is given each new array, and says which to use."""
        self._words[Run.SWAP] = id(swap)
        results, registers = self._step(*arguments), self._words[Run.REGISTERS :]
        places, *facts = self.plan.stages
        launches = self.plan.words.ctypes.data + 8 * (PlanWords.FIRST + self._count + places)
        runs = np.full_like(launches, self._words.ctypes.data)
        self.stages = StageTable(runs, launches, *registers[facts,])
        self.spans = Spans(*registers[self.plan.spans])
        return results

    def writes_to(self, array: np.ndarray) -> bool:
        low, high = np.lib.array_utils.byte_bounds(array)
        meets = (self.spans.low < high) & (low < self.spans.ends(self.stages))
        return bool((meets & self.spans.is_write).any())

    def finish(self, has_launched: bool) -> BaseException | None:
        """It gives any warnings, and returns any error."""
        outcome = self._step(FINISH if has_launched else LAUNCH_AND_FINISH)
        return outcome[1] if isinstance(outcome, list) else None
