"""Time tiling: the launches of several turns run together, so that memory is read once for all.

Each launch becomes a *stage*, which follows the earlier ones down the grid:

    turn 1   ##########.......     Rows that are done.
    turn 2   #########........     It reads the rows that turn 1 has just written.
    turn 3   ########.........

A stage may do a row once no earlier stage has those bytes still to write, nor still to read if this
one writes them. That is worked out from the real addresses, so it holds however the program swaps
or overlaps its arrays. Every element is computed by the same kernel as before, so no bit changes.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._runtime import subset, workers
from .native.wavefront import Conflict, Stage, Wavefront, run_wavefront

# If a stage cannot start before this share of all the work is done, threads would mostly wait.
MOST_WAITING_SHARE = 0.5

_COMPILING_SECONDS = 0.04


class StageTable(NamedTuple):
    """An element for each launch. A run and a launch are the addresses of their words."""

    run: np.ndarray
    launch: np.ndarray
    rows: np.ndarray
    tile_rows: np.ndarray
    work: np.ndarray
    scratch_bytes: np.ndarray


class Spans(NamedTuple):
    """An element for each footprint, in the order of their stages. `low` and `high` are row 0's."""

    stage: np.ndarray
    low: np.ndarray
    high: np.ndarray
    leap: np.ndarray
    is_write: np.ndarray

    def ends(self, stages: StageTable) -> np.ndarray:
        return self.high + (stages.rows[self.stage] - 1) * self.leap


class _Conflicts(NamedTuple):
    """As `native/wavefront.py` defines them."""

    stage: np.ndarray
    earlier: np.ndarray
    gap: np.ndarray
    earlier_leap: np.ndarray
    leap: np.ndarray


def _conflicts(stages: StageTable, spans: Spans) -> _Conflicts:
    """For each stage the nearest comes first, since that is the likeliest to hold it up."""
    stage, low, high, leap, is_write = spans
    starts_before_end = low[:, None] < spans.ends(stages)
    meets = starts_before_end & starts_before_end.T & (stage[:, None] > stage)
    own, reversed_place = np.nonzero((meets & (is_write[:, None] | is_write > 0))[:, ::-1])
    other = len(stage) - 1 - reversed_place
    gap = low[other] - high[own] + leap[own]
    return _Conflicts(stage[own], stage[other], gap, leap[other], leap[own])


def _longest_wait(stages: StageTable, conflicts: _Conflicts) -> float:
    """The most work that must be done, one piece after another, before some stage can start."""
    stage, earlier, gap, earlier_leap, leap = conflicts
    lacking = np.minimum(stages.tile_rows, stages.rows)[stage] * leap - gap
    shares = np.minimum(lacking / np.maximum(earlier_leap * stages.rows[earlier], 1), 1)
    waits, needed = [0.0] * len(stages.rows), (stage, earlier, shares * stages.work[earlier])
    for own, other, work in zip(*(each[lacking > 0].tolist() for each in needed), strict=True):
        waits[own] = max(waits[own], waits[other] + work)
    return max(waits)


def _addresses(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return table.ctypes.data + table.strides[0] * rows


def _table(length: int, columns: dict[int, np.ndarray]) -> np.ndarray:
    table = np.zeros((len(columns[0]), length), np.int64)
    for field, column in columns.items():
        table[:, field] = column
    return table


def seconds_to_compile() -> float:
    return _COMPILING_SECONDS * (not subset.is_compiled(run_wavefront))


@functools.cache
def native() -> Callable[[int], None]:
    return ctypes.CFUNCTYPE(None, workers.WORD)(subset.compiled(run_wavefront))


def joined(parts: Sequence[tuple[StageTable, Spans]]) -> tuple[StageTable, Spans]:
    """Of some runs, in order."""
    firsts = np.cumsum([0, *(len(stages.rows) for stages, _ in parts)])
    spans = (x._replace(stage=x.stage + k) for (_, x), k in zip(parts, firsts, strict=False))
    return (
        StageTable(*np.concatenate([stages for stages, _ in parts], axis=1)),
        Spans(*np.concatenate(list(spans), axis=1)),
    )


def run_together(stages: StageTable, spans: Spans, threads: int) -> bool:
    """False if it did nothing, since they would mostly wait, as they do on a grid that wraps."""
    conflicts = _conflicts(stages, spans)
    if _longest_wait(stages, conflicts) > MOST_WAITING_SHARE * stages.work.sum():
        return False
    ends = np.searchsorted(conflicts.stage, np.arange(len(stages.rows) + 1))
    columns = {Stage.RUN: stages.run, Stage.LAUNCH: stages.launch, Stage.ROWS: stages.rows}
    stage_table = _table(Stage.LENGTH, columns)
    columns = {Conflict.EARLIER: _addresses(stage_table, conflicts.earlier)}
    columns |= {Conflict.GAP: conflicts.gap, Conflict.ROOM: conflicts.gap}
    columns |= {Conflict.EARLIER_LEAP: conflicts.earlier_leap, Conflict.LEAP: conflicts.leap}
    conflict_table = _table(Conflict.LENGTH, columns)
    stage_table[:, Stage.CONFLICTS] = _addresses(conflict_table, ends[:-1])
    stage_table[:, Stage.CONFLICTS_END] = _addresses(conflict_table, ends[1:])

    middles = np.cumsum(stages.work) - stages.work / 2
    bands = np.searchsorted(middles, np.arange(threads) * stages.work.sum() / threads)
    scratch_bytes = (int(stages.scratch_bytes.max()) // 4096 + 2) * 4096  # With a page between.
    scratch = np.empty(threads * scratch_bytes, np.uint8)
    header = {
        Wavefront.DESCRIPTOR: workers.DESCRIPTOR,
        Wavefront.SCRATCH: scratch.ctypes.data + -scratch.ctypes.data % 64,
        Wavefront.SCRATCH_BYTES: scratch_bytes,
        Wavefront.BANDS: threads,
    }
    words = [header.get(field, 0) for field in range(Wavefront.FIRST)]
    wavefront = np.array([*words, *_addresses(stage_table, np.append(bands, len(middles)))])
    if workers.descriptor[workers.JobDescriptor.WORKERS] < threads - 1:
        workers.hire(threads - 1)
    native()(wavefront.ctypes.data)
    return True
