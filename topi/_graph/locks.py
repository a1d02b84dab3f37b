"""Arrays that are read-only for a while, so that a write to one is NumPy's own error."""

import numpy as np


def _bases(array: np.ndarray) -> list[np.ndarray]:
    """The array, and each that it is a view of."""
    return [array, *(_bases(array.base) if isinstance(array.base, np.ndarray) else ())]


def _can_unlock(array: np.ndarray) -> bool:
    """NumPy unlocks only its own memory or a writable buffer's. It warns of a broadcast view."""
    owner = _bases(array)[-1]
    try:
        is_writable = owner.flags.owndata or not memoryview(owner.base).readonly  # type: ignore[arg-type]
    except TypeError:
        return False
    return is_writable and 0 not in array.strides


def locked_with(array: np.ndarray) -> list[np.ndarray]:
    """Other threads may be writing the rest of a base, unless there is little of that."""
    near = (each for each in _bases(array) if 4 * array.nbytes > 3 * each.nbytes or each is array)
    return list(filter(_can_unlock, near))


class Locks:
    def __init__(self) -> None:
        self._locked: list[np.ndarray] = []

    def add(self, array: np.ndarray) -> None:
        for each in locked_with(array):
            if each.flags.writeable:
                each.setflags(write=False)
                self._locked.append(each)

    def release(self) -> None:
        while self._locked:
            array, *bases = _bases(self._locked.pop())
            # NumPy refuses while a base is locked, by this call or by another thread's.
            closed = [each for each in reversed(bases) if not each.flags.writeable]
            for each in (*closed, array):
                each.setflags(write=True)
            for each in closed:
                each.setflags(write=False)
