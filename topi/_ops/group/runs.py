"""Groups as runs of positions, in pieces that threads share."""

from collections.abc import Iterator

import numpy as np

from ..._loops.group_runs import TILE, RunTiling, reduce_runs
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from .grouping import Grouping
from .labels import in_order
from .tables import finish_into

Piece = tuple[int, int, int, int, int]


def _pieces(offsets: np.ndarray, chunk: int, parts: int, columns: int) -> Iterator[list[Piece]]:
    """About `parts` even pieces of whole groups. One longer than `chunk` comes in several."""
    begin, end, done = int(offsets[0]), int(offsets[-1]), 0
    step = min(chunk, max((end - begin) // parts, 1))
    met = offsets.searchsorted(np.arange(begin, end, step), "right") - 1
    bounds = zip(met.tolist(), offsets[met].tolist(), offsets[met + 1].tolist(), strict=True)
    for group, start, stop in dict.fromkeys(bounds):
        if done < group:
            yield [(done, group, begin, end, -1)]
        done = group
        if stop - start > chunk:
            cuts = enumerate(pool.ranges(stop - start, -(-(stop - start) // chunk)))
            yield [(group, group + 1, start + a, start + b, k * columns) for k, (a, b) in cuts]
            done += 1
    yield [(done, len(offsets) - 1, begin, end, -1)]


def by_runs(problem: Grouping, by_rows: bool) -> Runner:
    columns, groups, iterators = problem.columns, problem.groups, problem.iterators
    ordered, tiling = bool(problem.label), problem.tiling() if by_rows else RunTiling(1)
    kernel = reduce_runs(problem.source(by_rows), problem.tally, tiling, ordered)
    unit = tiling.depth * min(problem.row_width if by_rows else 1, TILE)
    strips = columns // unit
    record, work, chunks = problem.reducer.record, problem.work, max(problem.chunks // strips, 1)
    chunk, no_parts = max(-(-problem.terms.length // chunks), 1), np.empty(0, record)

    def run(
        outs: "tuple[np.ndarray, ...]",
        fills: "tuple[np.ndarray, ...]",
        arrays: "tuple[tuple[np.ndarray, ...], np.ndarray, int]",
        keys: np.ndarray,
    ) -> bool:
        offsets, order = in_order(keys, groups) if ordered else (keys, keys)
        common, threads = (arrays, order, offsets, *iterators), pool.threads_for(work)
        if chunks == threads == 1:
            whole = 0, groups, 0, int(offsets[-1]), -1
            return kernel.call(outs, fills, no_parts, *common, whole, 0, columns)
        shares = [(a * unit, b * unit) for a, b in pool.ranges(strips, threads)]
        shares[-1] = shares[-1][0], columns
        tasks, cut, wanted = [], {}, min(work // pool.WORK_PER_THREAD, 24 * threads) + 1
        for pieces in _pieces(offsets, chunk, -(-wanted // len(shares)), columns):
            parts = no_parts
            if len(pieces) > 1:
                parts = cut[pieces[0][0]] = np.empty((len(pieces), columns), record)
            tasks += [
                (outs, fills, parts, *common, own, *share) for own in pieces for share in shares
            ]
        met_empty = any(pool.run_tasks(kernel.call, tasks, threads))
        for group, parts in cut.items():
            found = tuple(np.empty(columns, out.dtype) for out in outs)
            met_empty |= finish_into(found, fills, problem.tally, parts)
            for out, own in zip(outs, found, strict=True):
                out.reshape(-1, groups, problem.pitch)[:, group] = own.reshape(-1, problem.pitch)
        return met_empty

    return Runner(run, work)
