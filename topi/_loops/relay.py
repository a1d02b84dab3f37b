"""How a helper thread stays awake for a moment, without the GIL, in case more work follows."""

from typing import Any

from numba import types

from .._lang.memory.buffer import Buffer, reads
from .._lang.memory.moves import pause, reread
from .._runtime.compiler import kernel


@kernel
def await_bell() -> Any:
    """Spin until the bell differs from `seen`, for at most `pauses`, and then for `after` more."""

    def loop(bell: Buffer, seen: int, pauses: int, after: int) -> None:
        for _ in range(pauses):
            if reread(bell) != seen:
                break
            pause()
        for _ in range(after):
            reread(bell)
            pause()

    return loop, (reads("int64"), types.int64, types.intp, types.intp)
