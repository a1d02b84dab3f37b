"""Arrays of partial states, from chunks of one array or from Dask's."""

import numpy as np

from ..._lang.reductions.states import Reducer
from ..._loops.reduce_across import merge_states


def merged(reducer: Reducer, states: np.ndarray) -> np.ndarray:
    """Merge along the first axis, in order. This uses `states` up."""
    merge_states(reducer).call(states, states, len(states), states[:1].size, 0, True)
    return states[0, ...]


def finish_into(out: np.ndarray, reducer: Reducer, states: np.ndarray, terms: int) -> np.ndarray:
    """Merge likewise, and write the results of `terms` terms each."""
    merge_states(reducer).call(out, states, len(states), out.size, terms, False)
    return out
