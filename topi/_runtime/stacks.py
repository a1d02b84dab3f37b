"""The stacks of running threads, read safely.

Python 3.11 makes a frame's object when it is first asked for, and that allocation can start a
collection. A finaliser may then let the frame's own thread run and leave it, and Python goes on to
use the freed frame. Python 3.10 has the objects already, and 3.12 collects only between bytecodes.
"""

import functools
import gc
import itertools
import operator
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import TypeVar, cast

Result = TypeVar("Result")


def _with_no_collection(builtin: Callable[[], Result]) -> Result:
    """No bytecode runs from the first step to the last, so no thread finds the collector off."""
    if sys.version_info[:2] != (3, 11):
        return builtin()
    call = operator.methodcaller("__call__")
    before, after = itertools.tee(map(call, [gc.isenabled]))
    is_taken = itertools.chain(before, [True], after)
    results = list(map(call, itertools.compress([gc.disable, builtin, gc.enable], is_taken)))
    return cast("Result", results[len(results) // 2])


def _stack_of(innermost: FrameType) -> list[FrameType]:
    frames = itertools.accumulate(itertools.repeat("f_back"), getattr, initial=innermost)
    return _with_no_collection(functools.partial(list, itertools.takewhile(bool, frames)))


def other_stacks() -> dict[int, list[FrameType]]:
    """The frames of each thread but this one, from the innermost outwards."""
    innermost = _with_no_collection(sys._current_frames)
    del innermost[threading.get_ident()]  # This frame would hold itself, and so all the others.
    return {thread: _stack_of(frame) for thread, frame in innermost.items()}
