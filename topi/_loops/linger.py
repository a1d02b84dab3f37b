"""How a helper thread stays awake for a moment, without the GIL, in case more work follows."""

from typing import Any

from numba import types

from .._lang.memory.buffer import Buffer, reads
from .._lang.memory.moves import reread
from .._runtime.compiler import kernel

# Each read takes about a cycle. After the bell, the caller needs a moment to enter its own kernel:
# a helper that asked for the GIL before then would sleep after all ("sum, axes (0, 2, 3)").
_READS, _READS_AFTER = 400_000, 12_000


@kernel
def await_bell() -> Any:
    def loop(bell: Buffer, seen: int) -> None:
        for _ in range(_READS):
            if reread(bell) != seen:
                break
        for _ in range(_READS_AFTER):
            reread(bell)

    return loop, (reads("int64"), types.int64)
