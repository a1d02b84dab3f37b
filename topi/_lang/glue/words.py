"""A kernel's arguments as words, so that machine code can call it by its address."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import config

from ..._runtime import pipeline
from ..._runtime.compiler import Kernel
from ..._runtime.shares import MOST_WORDS, NUMBER
from ..memory.buffer import BufferType
from ..memory.strided_iterator import StridedIteratorType


class CallRecipe(NamedTuple):
    """Places are among the flattened arguments, less the last two, which are a range."""

    address: int
    places: list[int]  # For each word.
    words: np.ndarray  # The same, as `share_kernel` reads them.
    numbers: list[int]  # The places of the arguments that are numbers.


def flat(items: Iterable[Any], nests: type = tuple) -> list[Any]:
    found: list[Any] = []
    for item in items:
        found += flat(item, nests) if isinstance(item, nests) else (item,)  # type: ignore[arg-type]
    return found


@functools.lru_cache(maxsize=512)
def recipe_for(shared: Kernel) -> CallRecipe | None:
    """None if words cannot carry the call."""
    kinds, widths = (
        flat(shared.signature[:-2], types.BaseTuple),
        {BufferType: 3, StridedIteratorType: 1},
    )
    numbers = [k for k, kind in enumerate(kinds) if kind in (types.int64, types.boolean)]
    places = flat((widths.get(type(x), 1) * [k] for k, x in enumerate(kinds)), list)
    spelled = [k if type(kinds[k]) in widths else NUMBER for k in places]
    if spelled.count(NUMBER) > len(numbers) or len(places) + 4 > MOST_WORDS:
        return None
    if config.BOUNDSCHECK or not shared.is_own:  # Their errors need Python.
        return None
    address = pipeline.address_of(shared.compile())
    return CallRecipe(address, places, np.array([address, len(places), *spelled]), numbers)
