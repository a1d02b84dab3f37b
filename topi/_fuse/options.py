"""Real arrays that are given as shapes, axes or counts.

Their values decide a result's shape, so a step holds them as constants, and not as operands.
"""

import functools
import inspect
from collections.abc import Callable, Sequence

import numpy as np

from . import tape as tapes

# Parameters of NumPy's functions and topi's operators that never take data.
_OPTIONS = frozenset(
    "axes axis axis1 axis2 axisa axisb axisc begin block_size decimals depth destination dilation "
    "edge_order end k n newshape num_groups offset output_padding output_shape output_size "
    "pad_after pad_before pad_width padding repeats reps s shape shift source start stat_length "
    "step stride strides target_shape window".split()
)


def as_constant(option: object) -> object:
    """With Python's integers in place of arrays of them."""
    if type(option) is np.ndarray:
        is_constant = option.dtype.kind in "iu" and option.size <= tapes.COPIED_SIZE
        return _as_tuples(option.tolist()) if is_constant else option
    if type(option) is tuple or type(option) is list:
        return type(option)(map(as_constant, option))
    return option


def _as_tuples(nested: object) -> object:
    return tuple(map(_as_tuples, nested)) if type(nested) is list else nested


@functools.cache
def _places_of_options(function: Callable[..., object]) -> frozenset[int]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Older NumPy has none for its functions in C.
        return frozenset()
    positional = (each for each in parameters if each.kind < each.VAR_POSITIONAL)
    return frozenset(place for place, each in enumerate(positional) if each.name in _OPTIONS)


def with_constant_options(
    function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
) -> tuple[Sequence[object], dict[str, object]]:
    places = _places_of_options(function)
    return (
        [as_constant(x) if place in places else x for place, x in enumerate(args)],
        {name: as_constant(x) if name in _OPTIONS else x for name, x in kwargs.items()},
    )
