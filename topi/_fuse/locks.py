"""Arrays that are read-only for a while, so that a write to one is NumPy's own error."""

import os
import threading

import numpy as np

# Calls in several threads may share an array. A forked child must not inherit this held.
_changing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_changing.acquire,
        after_in_parent=_changing.release,
        after_in_child=_changing.release,
    )


def bases(array: np.ndarray) -> list[np.ndarray]:
    """The array, and each that it is a view of."""
    return [array, *(bases(array.base) if isinstance(array.base, np.ndarray) else ())]


def can_lock(array: np.ndarray) -> bool:
    """NumPy unlocks only its own memory or a writable buffer's. It warns of a broadcast view."""
    owner = bases(array)[-1]
    try:
        is_writable = owner.flags.owndata or not memoryview(owner.base).readonly  # type: ignore[arg-type]
    except TypeError:
        return False
    return is_writable and 0 not in array.strides


def locked_with(array: np.ndarray) -> list[np.ndarray]:
    """Other threads may be writing the rest of a base, unless there is little of that."""
    near = (each for each in bases(array) if 4 * array.nbytes > 3 * each.nbytes or each is array)
    return list(filter(can_lock, near))


class Locks:
    def __init__(self) -> None:
        self._locked: list[np.ndarray] = []

    def add(self, array: np.ndarray) -> None:
        with _changing:
            for each in locked_with(array):
                if each.flags.writeable:
                    each.setflags(write=False)
                    self._locked.append(each)

    def release(self) -> None:
        with _changing:
            while self._locked:
                array, *owners = bases(self._locked.pop())
                # NumPy refuses while a base is locked, by this call or by another thread's.
                closed = [each for each in reversed(owners) if not each.flags.writeable]
                for each in (*closed, array):
                    each.setflags(write=True)
                for each in closed:
                    each.setflags(write=False)
