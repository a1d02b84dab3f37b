"""What every median and quantile shares: sorting a few terms, and interpolating between two."""

import functools

import numpy as np

from .values import Value


@functools.lru_cache(maxsize=64)
def sorting_network(n: int) -> np.ndarray:
    """Pairs of places whose exchange, in turn, sorts `n` terms: Batcher's merge exchange."""
    places, rounds, top = np.arange(n), [np.empty((0, 2), int)], (n - 1).bit_length()
    for level in reversed(range(top)):
        bit = 1 << level
        merges = [((1 << above) - bit, bit) for above in range(top - 1, level, -1)]
        for gap, side in [(bit, 0), *merges]:
            lower = places[(places & bit == side) & (places + gap < n)]
            rounds.append(np.column_stack([lower, lower + gap]))
    return np.concatenate(rounds).astype(np.int16)


def between(low: Value, high: Value, weight: Value) -> Value:
    gap = high - low
    near = (weight < 0.5).pick(low + gap * weight, high - gap * (1 - weight))
    # The gap can overflow, or be between infinities. This form also rounds as a mean of two does.
    near = (weight.equals(0.5) | (gap - gap).is_nan()).pick(
        low * (1 - weight) + high * weight, near
    )
    return (weight.equals(0) | low.equals(high)).pick(low, near)
