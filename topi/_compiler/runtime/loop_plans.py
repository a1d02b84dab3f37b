"""A compiled nest of loops, ready to run: its machine code, its frame and its guard functions."""

import functools
import operator
import os
import sys
from collections.abc import Callable, Hashable

import numpy as np

from ..._runtime import builtin, engine, subset
from ..._runtime.workers import lasting_words
from ..codegen.flow import module_text
from ..frontend.loops.nest import Translation
from ..frontend.loops.records import Entrance, state_names
from ..guards import float_errors
from ..ir.frame import ARENA_BYTES, HARD_KEPT, LOG_ENTRIES, Frame, Undo
from .native import changes, objects
from .plans import Miss

# Seconds to compile the functions that all loops share, and a loop with each of its instructions.
_SHARED_SECONDS, _MODULE_SECONDS, _INSTRUCTION_SECONDS = 0.04, 0.02, 6e-5

_MOST_DEPTH = 400  # Of compiled calls, which a thread's small stack must hold.

_UNCHANGED_PLACE = 3

_NAME = "@\0"  # In a module's text, until its digest is known.


@functools.cache
def _shared_memory() -> dict[int, int]:
    """One run at a time uses it. Boxing an array logs and keeps with no check for room."""
    sizes = {Frame.LOG: 2 * LOG_ENTRIES * Undo.LENGTH, Frame.KEEP: 2 * HARD_KEPT}
    sizes |= {Frame.ARENA: ARENA_BYTES // 8, Frame.IS_BUSY: 2}
    blocks = {field: lasting_words(size) for field, size in sizes.items()}
    engine.export("busy", blocks[Frame.IS_BUSY].ctypes.data)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=functools.partial(blocks[Frame.IS_BUSY].fill, 0))
    return {field: block.ctypes.data for field, block in blocks.items()}


@functools.cache
def _function_address(name: str) -> int | None:
    if name.startswith("Py"):
        return engine.api_address(name)
    return subset.compiled(getattr(changes, name, None) or getattr(objects, name))


def _word(constant: object) -> int:
    """As `Scope` lists them."""
    if isinstance(constant, str):
        return _function_address(constant) or 0
    return id(constant[0]) if isinstance(constant, tuple) else constant  # type: ignore[return-value]


def depth_left() -> int:
    """Calls that surely raise no `RecursionError`. Each frame may count as several."""
    frame, depth = sys._getframe(), 0
    while frame := frame.f_back:  # type: ignore[assignment]
        depth += 1
    return min(sys.getrecursionlimit() - 3 * depth, _MOST_DEPTH)


class LoopModule:
    """It is not compiled until a plan needs it."""

    def __init__(self, translation: Translation) -> None:
        text = module_text(translation.procedures, 8 * translation.unit.words, _NAME[1:])
        self.name = engine.name_for("loop", text)
        self._text, self._size = text.replace(_NAME, f"@{self.name}"), translation.size

    @property
    def seconds_to_compile(self) -> float:
        own = (_MODULE_SECONDS + _INSTRUCTION_SECONDS * self._size) * (
            not engine.is_ready(self.name)
        )
        return own + _SHARED_SECONDS * (not subset.is_compiled(objects.run_loop))

    def address(self) -> int:
        return engine.address_of(self.name, lambda _: self._text, ())


class LoopPlan:
    def __init__(self, root: Entrance, translation: Translation, module: LoopModule) -> None:
        unit = translation.unit
        frame = np.zeros(unit.words, np.int64)
        for field, address in _shared_memory().items():
            frame[field] = address
        for place, constant in unit.constants.values():
            frame[place] = _word(constant)
        frame[Frame.REFUSAL] = _word("refuse_frame") if unit.may_meet_python else 0
        frame[Frame.NDARRAY], frame[Frame.ENTRY] = id(np.ndarray), module.address()
        self._names = {known.source: known.value for known in unit.objects.constants.values()}
        self._names |= {
            "__name__": __name__,
            "Miss": Miss,
            "errors": float_errors.watched_errors,
            "depth_left": depth_left,
        }
        self._names["run"] = builtin.bound(objects.run_loop, (frame, None, unit.constants))
        self._lines, self._inputs = list(unit.objects.lines), [x.source for x in translation.inputs]
        self._root, self._is_recursive = root, "recursion" in unit.guesses.facts
        self.entrances, self.reasons = translation.entrances, unit.reasons
        self._places = {key: k for k, key in enumerate(translation.results, _UNCHANGED_PLACE + 1)}

    def place_of(self, home: Hashable) -> int:
        """Among the results of a run."""
        return self._places.get(home, _UNCHANGED_PLACE)

    def guard_text(self, entrance: Entrance) -> str:
        """Guards run none of the user's code, so a deeper frame's error is a signal handler's."""
        names = {name: f"q_{k}" for k, name in enumerate(entrance.parameters)}
        names |= {name: f"p_{k}" for k, name in enumerate(self._root.parameters)}
        names |= dict(
            zip(state_names(entrance.position), ("cursor.source", "cursor.taken"), strict=True)
        )
        own = (names[name] for name in self.entrances[entrance.position])
        depth = "depth_left()" if self._is_recursive else "0"
        arguments = ["receipt", "watched", str(entrance.position), depth, *self._inputs, *own]
        parameters = ", ".join(["receipt", "cursor", "g", *map(names.get, entrance.parameters)])  # type: ignore[list-item]
        body = ["try:", *(f"    {line}" for line in [*self._lines, "watched = errors()"])]
        body += [
            "except Exception as error:",
            "    if error.__traceback__.tb_next: raise",
            "    return None",
        ]
        body += [f"return None if watched is None else run({', '.join(arguments)})"]
        return "\n    ".join([f"def enter({parameters}):", *body])

    def guard_for(self, entrance: Entrance) -> Callable[..., tuple[object, ...] | None]:
        """It gives the position, the work, the outer loop's turns, `UNCHANGED`, and the homes."""
        exec(compile(self.guard_text(entrance), "<topi.jit>", "exec"), names := dict(self._names))
        return names["enter"]

    def picker_for(self, entrance: Entrance) -> Callable[[tuple[object, ...]], tuple[object, ...]]:
        """From the results to the entrance's assigned variables. The function's result is last."""
        places = [self.place_of(name) for name in (*entrance.assigned, "", "result")]
        return operator.itemgetter(*places)
