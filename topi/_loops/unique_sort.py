"""Unique by sorting words that hold a key's leading bits above its row number.

NumPy's SIMD sort orders the words several times faster than an argsort orders the keys.
`tie_breaker` then leaves row numbers alone, with the sign bit set on the first of each group.
"""

import functools

from numba import types

from .._lang.maths.scalars import lesser
from .._lang.memory.buffer import Buffer, reads, stack, writes
from .._lang.memory.keys import INT64_MAX, INT64_MIN, KeyType, key_reader, row_comparer, shift_down
from .._lang.memory.moves import prefetch
from .._runtime.compiler import Function, helper, inlined, kernel, named

FEW_ROWS = 128
_COMPARED = 16  # Keys that are counted together. It divides `FEW_ROWS`.
ALL_TIED = 62  # With this many bits for its row, a word has none for its key.
_STRETCH = 256  # Sorted values that are skipped together if their ends are equal.
# Stores to `inverse` land at random, so this many are fetched at once ("2M distinct float64").
_AHEAD = 24


@kernel
def pack_words(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """`fields` holds (column, least key, low bits dropped, bits kept) for each column packed."""
    key, single = key_reader(keys), keys.single

    def loop(
        data: Buffer,
        width: int,
        fields: Buffer,
        count: int,
        bits: int,
        words: Buffer,
        lo: int,
        hi: int,
    ) -> None:
        for row in range(lo, hi):
            word = 0
            for f in range(0, 4 if single else 4 * count, 4):
                value = key(data, row if single else row * width + fields[f]) - fields[f + 1]
                word = word << fields[f + 3] | shift_down(value, fields[f + 2])
            words[row] = word << bits | row & (1 << bits) - 1

    pair = (types.intp, types.intp)
    return loop, (reads(keys.element), types.intp, reads("int64"), *pair, writes("int64"), *pair)


@kernel
def pack_departures(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Words that order rows by where, and to which side, they first depart from row `pivot`."""
    key = key_reader(keys)

    def loop(
        data: Buffer, width: int, pivot: int, bits: int, words: Buffer, lo: int, hi: int
    ) -> None:
        for row in range(lo, hi):
            rank = width
            for column in range(width):
                own, other = key(data, row * width + column), key(data, pivot * width + column)
                if own != other:
                    rank = column if own < other else 2 * width - column
                    break
            words[row] = rank << bits | row

    return loop, (reads(keys.element), *[types.intp] * 3, writes("int64"), *[types.intp] * 2)


@functools.cache
def _heap_sorter(keys: KeyType) -> Function:
    compare = row_comparer(keys)

    def heap_sort(data: Buffer, width: int, rows: Buffer, lo: int, count: int) -> None:
        """Order `count` row numbers from `rows[lo]` by their rows, then by themselves."""
        unbuilt = count // 2
        while count > 1:
            if unbuilt:
                unbuilt -= 1
                row = rows[lo + unbuilt]
            else:
                count -= 1
                row, rows[lo + count] = rows[lo + count], rows[lo]
            hole = unbuilt
            while 2 * hole + 1 < count:
                child = 2 * hole + 1
                a, b = rows[lo + child], rows[lo + lesser(child + 1, count - 1)]
                if (compare(data, width, a, b) or a - b) < 0:
                    child, a = child + 1, b
                if (compare(data, width, row, a) or row - a) > 0:
                    break
                rows[lo + hole], hole = a, child
            rows[lo + hole] = row

    return helper(named(heap_sort, keys))


@kernel
def tie_breaker(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    """Order each run of equal leading bits by whole keys, unless those bits are `exact`.

    Returns `(start, stop, groups)`. A disordered run above `longest` is left to the caller as
    `words[start:stop]`; otherwise both are `hi`.
    """
    compare, heap_sort = row_comparer(keys), _heap_sorter(keys)

    def loop(
        data: Buffer,
        width: int,
        words: Buffer,
        bits: int,
        exact: bool,
        longest: int,
        lo: int,
        hi: int,
    ) -> tuple[int, int, int]:
        mask, groups = (1 << bits) - 1, 0
        if exact:
            previous = -1
            for at in range(lo, hi):
                leading = words[at] >> bits
                words[at] = words[at] & mask | (leading != previous) * INT64_MIN
                groups, previous = groups + (leading != previous), leading
            return hi, hi, groups
        while lo < hi:
            leading, stop, ordered, changes = words[lo] >> bits, lo + 1, True, 0
            words[lo] &= mask
            while stop < hi and words[stop] >> bits == leading:
                words[stop] &= mask
                if ordered:
                    order = compare(data, width, words[stop - 1], words[stop])
                    ordered, changes = order <= 0, changes | order
                stop += 1
            if not ordered:
                if stop - lo > longest:
                    return lo, stop, groups
                heap_sort(data, width, words, lo, stop - lo)
            if changes:
                for at in range(stop - 1, lo, -1):
                    differs = compare(data, width, words[at - 1], words[at]) != 0
                    words[at] |= differs * INT64_MIN
                    groups += differs
            words[lo] |= INT64_MIN
            lo, groups = stop, groups + 1
        return hi, hi, groups

    leading = (reads(keys.element), types.intp, writes("int64"), types.intp, types.boolean)
    return loop, (*leading, *[types.intp] * 3)


@kernel
def label_groups(inverting: bool, counting: bool) -> tuple[Function, tuple[types.Type, ...]]:
    """Number the groups of fully ordered `words[lo:hi]` from `group` on."""

    def loop(
        words: Buffer, firsts: Buffer, inverse: Buffer, counts: Buffer, group: int, lo: int, hi: int
    ) -> None:
        group -= 1
        first = start = 0
        for at in range(lo, hi):
            row, opens = words[at] & INT64_MAX, words[at] < 0
            group += opens
            first, start = (row, at) if opens else (first, start)
            firsts[group] = first
            if counting:
                counts[group] = at + 1 - start
            if inverting:
                prefetch(inverse, words[lesser(at + _AHEAD, hi - 1)] & INT64_MAX)
                inverse[row] = group

    return loop, (reads("int64"), *[writes("int64")] * 3, *[types.intp] * 3)


@functools.cache
def ranker(keys: KeyType) -> Function:
    key = key_reader(keys)

    def rank(data: Buffer, start: int, rows: int, words: Buffer) -> None:
        """Order the numbers of a few single keys by counting, which vectors do with no branch."""
        found, placed = stack("int64", FEW_ROWS), stack("int64", FEW_ROWS)
        padded = (rows + _COMPARED - 1) // _COMPARED * _COMPARED
        for row in range(padded):
            found[row], placed[row] = key(data, start + row) if row < rows else INT64_MAX, 0
        for row in range(rows):
            below = 0
            for other in range(padded):
                below += found[other] < found[row]
            words[below + placed[below]] = row
            placed[below] += 1

    return inlined(named(rank, keys))


@kernel
def sort_few(keys: KeyType, counting: bool) -> tuple[Function, tuple[types.Type, ...]]:
    """Group at most `FEW_ROWS` rows in one call, and return how many groups there are."""
    break_ties, label = tie_breaker(keys).nested, label_groups(True, counting).nested
    rank, single = ranker(keys), keys.single

    def loop(
        data: Buffer, width: int, firsts: Buffer, inverse: Buffer, counts: Buffer, rows: int
    ) -> int:
        words = stack("int64", FEW_ROWS)
        if single:
            rank(data, 0, rows, words)
        else:
            for row in range(rows):
                words[row] = row
        _, _, groups = break_ties(data, width, words, ALL_TIED, False, rows, 0, rows)
        label(words, firsts, inverse, counts, 0, 0, rows)
        return groups

    return loop, (reads(keys.element), types.intp, *[writes("int64")] * 3, types.intp)


@kernel
def collapse_runs(keys: KeyType, counting: bool) -> tuple[Function, tuple[types.Type, ...]]:
    """Move one value of each run of sorted `values` to the front, and return how many."""
    key = key_reader(keys)

    def loop(values: Buffer, counts: Buffer, size: int) -> int:
        group, start, previous = 0, 0, key(values, 0)
        for block in range(0, size, _STRETCH):
            stop = lesser(block + _STRETCH, size)
            for at in range(stop - 1 if key(values, stop - 1) == previous else block, stop):
                current = key(values, at)
                group += current != previous
                start = at if current != previous else start
                values[group], previous = values[at], current
                if counting:
                    counts[group] = at + 1 - start
        return group + 1

    return loop, (writes(keys.element), writes("int64"), types.intp)


@kernel
def count_runs(keys: KeyType) -> tuple[Function, tuple[types.Type, ...]]:
    key = key_reader(keys)

    def loop(values: Buffer, size: int) -> int:
        runs = 1
        for block in range(1, size, _STRETCH):
            stop = lesser(block + _STRETCH, size)
            if key(values, stop - 1) != key(values, block - 1):
                for at in range(block, stop):
                    runs += key(values, at) != key(values, at - 1)
        return runs

    return loop, (reads(keys.element), types.intp)
