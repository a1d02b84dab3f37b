"""Medians and quantiles of windows. A tile holds the terms, with NaN for those that are missing.

Its results lie on *lines*. Each step along one replaces a cross-section of the window. `lines` has
where each starts in the tile, and then where its results go.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from .._lang.hints import Scalar
from .._lang.maths.ranks import between, sorting_network
from .._lang.maths.scalars import is_nan, lesser, select
from .._lang.maths.values import Value
from .._lang.memory.buffer import Buffer, BufferType, reads
from .._lang.memory.lanes import (
    bundle_loader,
    gather,
    lane_function,
    lane_numbers,
    loaders,
    put,
    record_reader,
    scatter,
    spread_loader,
)
from .._lang.reductions.windows import lone
from .._runtime.compiler import Function, helper, inlined, kernel, named
from .quantile import interpolated
from .window_tiles import scratch, signature, tile_emptier, tile_filler


class Lines(NamedTuple):
    many: int
    length: int
    step: int
    result_step: int
    size: int  # The window's, along a line.
    across: int  # Terms in a cross-section. Their offsets follow the lines.
    # A window that stands for a longer one also keeps so many of its first cross-sections, and its
    # last, for the whole line. The table then ends with how often each term and kept term counts.
    period: int = 0


_lines_at = record_reader(Lines)


def _finished(low: Value, high: Value, weight: Value, count: Value, least: Value) -> Value:
    value = between(low.to("float64"), high.to("float64"), weight)
    return (count.to("int64") < least.at_least(1)).pick(np.nan, value)


def _median(least: Value, *terms: Value) -> Value:
    """Missing terms become infinities of alternate signs, which leave the median in the middle."""
    builder, zero = least.builder, terms[0].as_bits().like(0)
    terms += (terms[0].like(np.nan),) * (1 - len(terms) % 2)
    slots = [cgutils.alloca_once_value(builder, each.ir) for each in (*terms, zero)]
    some = functools.reduce(operator.or_, map(Value.is_nan, terms))
    with builder.if_then(builder.not_(some.is_never())):
        missing = zero
        for term, slot in zip(terms, slots, strict=False):
            far = (missing & 1).equals(0).pick(term.like(np.inf), -np.inf)
            builder.store(term.is_nan().pick(far, term).ir, slot)
            missing = term.is_nan().pick(missing + 1, missing)
        builder.store(missing.ir, slots[-1])
    ordered = [terms[0].of(builder.load(slot)) for slot in slots[:-1]]
    for a, b in sorting_network(len(terms)).tolist():  # LLVM drops what the middle does not need.
        ordered[a], ordered[b] = ordered[a].at_most(ordered[b]), ordered[b].at_least(ordered[a])
    missing, middle = zero.of(builder.load(slots[-1])), len(terms) // 2
    low, high = (each.to("float64") for each in ordered[middle - 1 : middle + 1])
    value = (missing & 1).equals(0).pick(high, low * 0.5 + high * 0.5)
    return ((len(terms) - missing).to("int64") < least.at_least(1)).pick(np.nan, value)


def _by_network(element: str, lanes: int, size: int) -> Function:
    """Its lines lie along the last axis, with the whole window as their cross-section."""
    median, load = lane_function(_median, "float64", lanes), spread_loader(lanes, size)

    def rank(
        found: tuple[Buffer, ...], terms: Buffer, lines: Buffer, _: object, least: int, __: float
    ) -> None:
        own = _lines_at(lines, 0)
        for line in range(len(own), len(own) + own.many):
            at, to = lines[line], lines[line + own.many]
            for j in range(0, own.length, lanes):
                window = load(terms, at + j, lines, len(own) + 2 * own.many)
                put(found, to + j, (median((least,) + window),))

    return rank


def _by_sorting(element: str, lanes: int, _: int) -> Function:
    """Each lane keeps its line's window in order. One sweep drops a term and inserts another."""
    (load, _), get = loaders(lanes), bundle_loader(lanes)
    far, nothing = (np.dtype(element).type(each) for each in (np.inf, np.nan))

    def swap(gone: Value, new: Value, count: Value) -> tuple[Value, ...]:
        count = count.to("int32") + gone.is_nan().to("int32") - new.is_nan().to("int32")
        return *(each.is_nan().pick(np.inf, each) for each in (gone, new)), count

    def sweep(
        here: Value, above: Value, gone: Value, new: Value, below: Value
    ) -> tuple[Value, ...]:
        kept = (here < gone).pick(here, above)
        return kept, kept.at_most(new).at_least(below)

    def ranks(count: Value, fraction: Value) -> tuple[Value, ...]:
        place = (last := (count - 1).at_least(0)).to("float64") * fraction
        low = place.to("int32")
        own = (each * lanes + lane_numbers(count) for each in (low, (low + 1).at_most(last)))
        return *own, place - low.to("float64")

    swapped = lane_function(swap, (element, element, "int32"), lanes)
    swept, filled = (lane_function(f, (element,) * 2, lanes) for f in (sweep, lambda x: (x, -x)))
    ranked = lane_function(ranks, ("int32", "int32", "float64"), lanes)
    finish = lane_function(_finished, "float64", lanes)

    def rank(
        found: tuple[Buffer, ...],
        terms: Buffer,
        lines: Buffer,
        work: tuple[Buffer, ...],
        least: int,
        q: float,
    ) -> None:
        own, ordered = _lines_at(lines, 0), work[:1]
        (top, bottom), blank = filled((far,)), filled((nothing,))[0]
        total, cross = own.size * own.across, len(own) + 2 * own.many
        for line in range(len(own), len(own) + own.many, lanes):
            starts, targets = load(lines, line), load(lines, line + own.many)
            count, held = swapped((blank, blank, 0))[2], 0
            for k in range(total + 1):
                put(ordered, k * lanes, (top,))
            for i in range(own.length + own.size - 1):
                for c in range(cross, cross + own.across):
                    at, gone = i * own.step + lines[c], blank
                    if i >= own.size:
                        gone = gather(terms, at - own.size * own.step, starts)
                    gone, new, count = swapped((gone, gather(terms, at, starts), count))
                    held, here, below = held + (held < total), get(ordered, 0)[0], bottom
                    for k in range(held):
                        above = get(ordered, (k + 1) * lanes)[0]
                        below, value = swept((here, above, gone, new, below))
                        put(ordered, k * lanes, (value,))
                        here = above
                if i >= own.size - 1:
                    low, high, weight = ranked((count, q))
                    ends = gather(ordered[0], 0, low), gather(ordered[0], 0, high)
                    to = (i - own.size + 1) * own.result_step
                    scatter(found[0], to, targets, finish(ends + (weight, count, least)))

    return rank


@helper
def _sift(
    work: tuple[Buffer, ...], total: int, root: int, size: int, at: int, key: Scalar, slot: int
) -> None:
    """Put a key into the hole `at` of a heap whose least is at `root`, and move it to its place.

    `work` has the keys; and the slot of each, followed by the place of each slot.
    """
    keys, links = work
    while at > 0 and key < keys[root + (at - 1 >> 1)]:
        parent = root + (at - 1 >> 1)
        keys[root + at], links[root + at] = keys[parent], links[parent]
        links[2 * total + links[parent]], at = root + at, parent - root
    while 2 * at + 1 < size:
        child = root + 2 * at + 1
        child += (2 * at + 2 < size) & (keys[child + 1] < keys[child])
        if not keys[child] < key:
            break
        keys[root + at], links[root + at] = keys[child], links[child]
        links[2 * total + links[child]], at = root + at, child - root
    keys[root + at], links[root + at], links[2 * total + slot] = key, slot, root + at


@inlined
def _move_top(work: tuple[Buffer, ...], total: int, root: int, size: int, other_size: int) -> None:
    keys, links = work
    key, slot, last = keys[root], links[root], root + size - 1
    _sift(work, total, root, size - 1, 0, keys[last], links[last])
    _sift(work, total, total - root, other_size + 1, other_size, -key, slot)


def _by_heaps(is_weighted: bool, element: str, lanes: int, _: int) -> Function:
    """One heap holds the terms up to the quantile, negated, and another at `total` the rest."""

    def weigh(lines: Buffer, at: int) -> int:
        return lines[at] if is_weighted else 1

    weight_at, nothing = inlined(named(weigh, is_weighted)), np.dtype(element).type(np.nan)

    def rank(
        found: tuple[Buffer, ...],
        terms: Buffer,
        lines: Buffer,
        work: tuple[Buffer, ...],
        least: int,
        q: float,
    ) -> None:
        own, (keys, links) = _lines_at(lines, 0), work
        kept, cross = select(is_weighted, own.period + 1, 0), len(own) + 2 * own.many
        total, weights = (kept + own.size) * own.across, cross + own.across
        for line in range(len(own), len(own) + own.many):
            lows, highs, slot, count, low_count = 0, 0, 0, 0, 0
            for i in range(-kept, own.length + own.size - 1):
                position = i
                if is_weighted and i < 0:
                    position = select(i == -1, own.size - 1, i + kept)
                for c in range(cross, cross + own.across):
                    at = lines[line] + position * own.step + lines[c]
                    weight = weight_at(lines, weights + slot)
                    new, place = select(weight > 0, terms[at], nothing), total + highs
                    if i >= own.size and not is_nan(terms[at - own.size * own.step]):
                        place = links[2 * total + slot]
                    elif not is_nan(new):
                        highs, count = highs + 1, count + weight
                    else:
                        place = -1
                    is_low = place < total
                    root, size = select(is_low, (0, lows), (total, highs))
                    key, holder = select(is_low, -new, new), slot
                    if is_nan(new) and place >= 0:  # The heap's last takes its place.
                        size, lows, highs = size - 1, lows - is_low, highs - (not is_low)
                        count, low_count = count - weight, low_count - is_low * weight
                        key, holder = keys[root + size], links[root + size]
                    if 0 <= place < root + size:
                        _sift(work, total, root, size, place - root, key, holder)
                    if lows and highs and -keys[0] > keys[total]:
                        key, holder, other = keys[0], links[0], links[total]
                        low_count += weight_at(lines, weights + other)
                        low_count -= weight_at(lines, weights + holder)
                        _sift(work, total, 0, lows, 0, -keys[total], other)
                        _sift(work, total, total, highs, 0, -key, holder)
                    slot = select(slot + 1 == total, kept * own.across, slot + 1)
                wanted = lesser(np.int64((count - 1) * q) + 1, count)
                while low_count < wanted or (
                    lows and low_count - weight_at(lines, weights + links[0]) >= wanted
                ):
                    giver = select(low_count > wanted, (0, lows, highs), (total, highs, lows))
                    sign = select(low_count > wanted, -1, 1)
                    low_count += sign * weight_at(lines, weights + links[giver[0]])
                    _move_top(work, total, giver[0], giver[1], giver[2])
                    lows, highs = lows + sign, highs - sign
                if i >= own.size - 1:
                    low, is_edge = np.float64(-keys[0]), (highs > 0) & (low_count == wanted)
                    ends = low, select(is_edge, np.float64(keys[total]), low)
                    value = interpolated(ends + ((count - 1) * q - (wanted - 1),))
                    to = lines[line + own.many] + (i - own.size + 1) * own.result_step
                    found[0][to] = select((count < least) | (count == 0), np.nan, value)

    return rank


_METHODS: dict[str, Callable[[str, int, int], Any]] = {
    "network": _by_network,
    "sorting": _by_sorting,
    "heaps": functools.partial(_by_heaps, False),
    "weighted": functools.partial(_by_heaps, True),
}


@kernel
def rank_windows(
    method: str, element: str, terms: str, result: str, size: int
) -> tuple[Function, tuple[types.Type, ...]]:
    """`terms` is a float. Only a network has its `size` compiled in."""
    held, given = lone(terms), lone("float64", result)
    fill, empty = tile_filler(held, element, held.lanes), tile_emptier(given)
    rank = inlined(named(_METHODS[method](terms, held.lanes, size), method, terms, size))

    def loop(
        outs: tuple[Buffer, ...],
        data: Buffer,
        rows: Buffer,
        axes: Buffer,
        sizes: tuple[int, ...],
        q: float,
        states: tuple[Buffer, ...],
        lines: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        many, depth, mode, least = sizes
        for tile in range(lo, hi):
            fill(states[:1], data, rows, axes, many, tile, mode, 0)
            rank(states[1:2], states[0], lines, states[2:], least, q)
            empty(outs, states[1:2], 0, rows, axes, depth, tile, least, q)

    work = BufferType(terms, "shared"), BufferType("int64", "shared")
    states = types.Tuple([*scratch(held), *scratch(given), *work])
    return loop, signature((result,), element, states, reads("int64"))
