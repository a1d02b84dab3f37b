"""Which squares Winograd's method may take.

Its rounding errors follow the largest of a square's 6x6 pixels, and reach all 16 results. So a
square is trusted only if its largest pixel is not far above its smallest window. A pixel's size is
the sum of its channels' magnitudes, each weighted by how much the filter makes of that channel.
"""

import functools
from typing import Any

import numpy as np
from numba import types

from .._lang.maths.scalars import lesser, select
from .._lang.maths.values import Value
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.lanes import (
    grid_mover,
    loaders,
    put,
    row_summer,
    sum_lanes,
)
from .._lang.memory.scratch import carver, scratch_types
from .._runtime.compiler import Function, helper, inlined, kernel
from .window_tiles import axis_at, first_result
from .winograd_squares import ELEMENT, LANES, PANEL, on_vectors, squares_at

# A pixel may be this many times the least 2x2 block of its square. Errors then stay near 1e-5 of a
# window's terms. A lower limit would send many squares of a trained network to direct sums.
_MOST_CONTRAST = 3.0

# Trained filters weigh a channel up to about this much above or below its mean weight. Beyond
# that, as in a pruned filter, the extreme weight counts in the mean's place.
_USUAL_SPREAD = 6.0

# A window is judged by its 2x2 blocks, so each result channel needs one whose taps all have this
# much of its weight. Trained filters do. One row of taps, padded with zeros, does not.
_LEAST_TAP_SHARE = 1 / 200

# Sizes below the limit cannot overflow in a transform, even in a channel that has no weight.
_LEAST_WEIGHT, _LIMIT = 2.0**-20, 2.0**90

_load, _load_three = loaders(LANES)[0], grid_mover(LANES, 3)[0]


def _add_sizes(*values: Value) -> list[Value]:
    """From each tap's total so far, and a channel's taps: the new totals, and its size."""
    totals, taps = values[:9], list(map(abs, values[9:]))
    return [*(a + b for a, b in zip(totals, taps, strict=True)), sum(taps[1:], taps[0])]


def _summed_up(*totals: Value) -> list[Value]:
    """A result channel's whole weight, and 1 if it has no 2x2 block of taps that all count."""
    whole = sum(totals[1:], totals[0])
    blocks = ([totals[k + step] for step in (0, 1, 3, 4)] for k in (0, 1, 3, 4))
    best = functools.reduce(Value.at_least, (functools.reduce(Value.at_most, x) for x in blocks))
    return [whole, (best < whole * _LEAST_TAP_SHARE).to(ELEMENT)]


def _add_share(
    size: Value, total: Value, shares: Value, most: Value, least: Value
) -> tuple[Value, ...]:
    """A result channel with no weights at all has no say."""
    is_dead = total.equals(0)
    share = is_dead.pick(0, size / total)
    return shares + share, most.at_least(share), is_dead.pick(least, least.at_most(share))


def _add_term(
    term: Value, high_weight: Value, low_weight: Value, high: Value, low: Value
) -> tuple[Value, ...]:
    return abs(term).times_plus(high_weight, high), abs(term).times_plus(low_weight, low)


_sized, _sum_up = on_vectors(_add_sizes, 10), on_vectors(_summed_up, 2)
_shared, _weighed = on_vectors(_add_share, 3), on_vectors(_add_term, 2)
_spread = on_vectors(lambda x: [x], 1)
_without_nan = on_vectors(lambda x: [x.is_nan().pick(np.inf, x)], 1)
_sum_rows, _AREA = row_summer(LANES), LANES * LANES
_ZERO, _ENDLESS = np.float32(0), np.float32(np.inf)


@inlined
def _larger(a: float, b: float) -> float:
    return select(a > b, a, b)


@inlined
def _smaller(a: float, b: float) -> float:
    return select(a < b, a, b)


@kernel
def weigh_channels() -> tuple[Function, tuple[types.Type, ...]]:
    """How much each channel of the data counts in a pixel's size, for groups `lo` to `hi`.

    A group's row of `out` has each channel's weight as a source of error, then its weight as a
    term that is sure to count, and last the limit on a size.
    """
    carve = carver(*[ELEMENT] * 4)

    def loop(
        out: Buffer,
        packed: Buffer,
        channels: int,
        panels: int,
        lengths: tuple[int, ...],
        scratch: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        sizes, shares, most, least = carve(lengths, scratch)
        (zeros,), (endless,) = _spread((_ZERO,)), _spread((_ENDLESS,))
        for group in range(lo, hi):
            for c in range(0, channels * LANES, LANES):
                put((shares, most, least), c, (zeros, zeros, endless))
            whole, thin = 1.0, 0.0
            for vector in range(2 * group * panels, 2 * (group + 1) * panels):
                totals = zeros, zeros, zeros, zeros, zeros, zeros, zeros, zeros, zeros
                at = vector // 2 * channels * 9 * PANEL + vector % 2 * LANES
                for c in range(channels):
                    taps = _load_three(packed, at + c * 9 * PANEL, 3 * PANEL, PANEL)
                    found = _sized(totals + taps)
                    totals = found[:9]
                    put((sizes,), c * LANES, found[9:])
                total, is_thin = _sum_up(totals)
                for c in range(0, channels * LANES, LANES):
                    so_far = _load(shares, c), _load(most, c), _load(least, c)
                    put((shares, most, least), c, _shared((_load(sizes, c), total) + so_far))
                whole, thin = whole + sum_lanes(total), thin + sum_lanes(is_thin)
            alive, row = 0.0, group * (2 * channels + 1)  # Each result channel's shares make 1.
            for c in range(0, channels * LANES, LANES):
                alive += sum_lanes(_load(shares, c))
            for c in range(channels):
                mean, high, low = sum_lanes(_load(shares, c * LANES)) / alive, _ZERO, _ENDLESS
                for j in range(c * LANES, (c + 1) * LANES):
                    high, low = _larger(most[j], high), _smaller(least[j], low)
                out[row + c] = _larger(_larger(high / _USUAL_SPREAD, mean), _LEAST_WEIGHT)
                out[row + channels + c] = select(thin > 0, 0.0, _smaller(low * _USUAL_SPREAD, mean))
            out[row + 2 * channels] = _LIMIT / whole - 1

    sizes = types.intp, types.intp
    return loop, (writes(ELEMENT), reads(ELEMENT), *sizes, *scratch_types(4), *sizes)


@helper
def measure_pixels(
    highs: Buffer, lows: Buffer, source: Buffer, weights: Buffer, at: int, own: Any
) -> None:
    """Bounds on each pixel's size. `lows` ends up with those of the 2x2 block that it starts."""
    (zeros,), partial = _spread((_ZERO,)), (stack(ELEMENT, _AREA), stack(ELEMENT, _AREA))
    for start in range(0, own.filled, LANES):
        first = lesser(start, own.filled - LANES)
        for pixel in range(0, LANES, 2):  # Two share each load of the weights.
            sums, others = (zeros, zeros), (zeros, zeros)
            for j in range(0, own.channels, LANES):
                c = lesser(j, own.channels - LANES)  # A few may count twice, in both bounds.
                bounds = _load(weights, at + c), _load(weights, at + own.channels + c)
                c += (first + pixel) * own.channels
                sums = _weighed((_load(source, c),) + bounds + sums)
                others = _weighed((_load(source, c + own.channels),) + bounds + others)
            put(partial, pixel * LANES, sums)
            put(partial, (pixel + 1) * LANES, others)
        put((highs, lows), first, _without_nan((_sum_rows(partial[0]),)) + (_sum_rows(partial[1]),))
    for pixel in range(own.filled - own.filled_row - 1):
        below = pixel + own.filled_row
        lows[pixel] += lows[pixel + 1] + lows[below] + lows[below + 1]


@inlined
def _wanted(axis: Any, task: int, first: int) -> int:
    """How many of the 4 results from a tile's `first` on lie inside the result."""
    return lesser(axis.results - first_result(axis, task) - first, 4)


_OUTSIDE, TRUSTED, _UNEVEN, HUGE = range(4)


@helper
def judge_squares(
    verdicts: Buffer,
    sizes: tuple[Buffer, ...],
    limit: float,
    table: Buffer,
    wanted: Buffer,
    task: int,
) -> int:
    """Returns how many are trusted. Windows are judged by 2x2 blocks, for smaller filters' sake."""
    (highs, lows), own, trusted, s = sizes, squares_at(table, 0), 0, 0
    first = 2 * own.is_transposed
    images, down = axis_at(wanted, first), axis_at(wanted, first + 1)
    across = axis_at(wanted, first + 2)
    for image in range(images.taken):
        is_inside = _wanted(images, task, image) > 0
        for top in range(0, down.taken, 4):
            rows = select(is_inside, _wanted(down, task, top), 0)
            for left in range(0, across.taken, 4):
                columns, corner = _wanted(across, task, left), table[own.corners_at + s]
                high, low = _ZERO, _ENDLESS
                for i in range(6):
                    at, row_high, row_low = corner + i * own.filled_row, _ZERO, _ENDLESS
                    for j in range(6):
                        row_high = _larger(highs[at + j], row_high)
                    for j in range(5):
                        row_low = _smaller(select(j <= columns, lows[at + j], _ENDLESS), row_low)
                    high = _larger(row_high, high)
                    low = _smaller(select(i <= rows, row_low, _ENDLESS), low)
                verdict = select(high <= _MOST_CONTRAST * low, TRUSTED, _UNEVEN)
                verdict = select(high < limit, verdict, HUGE)
                verdicts[s] = select((rows > 0) & (columns > 0), verdict, _OUTSIDE)
                trusted, s = trusted + (verdicts[s] == TRUSTED), s + 1
    return trusted
