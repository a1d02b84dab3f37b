"""Launches that run together, each a few rows behind the one before. `wavefronts.py` plans that.

Each thread takes a *band* of neighbouring launches, and sweeps over them, a tile of each at a time.
Bands are taken in order and only wait for earlier ones, so one thread alone can finish them all.
"""

from ...._runtime.spin_dispatch import close_job, open_job
from ...._runtime.subset import Word, add_to, exchange, pause, reread
from ...._runtime.workers import JobDescriptor
from .records import LaunchWords
from .tiles import run_tile, take_float_errors

_ALL_ROOM = 1 << 62


class Wavefront:
    """The address of each band's first `Stage` follows, and that of the last band's end."""

    DESCRIPTOR, SCRATCH, SCRATCH_BYTES, BANDS, BANDS_TAKEN, FIRST = range(6)


class Stage:
    """A launch, and how far it has come. It has two cache lines, since another thread reads it."""

    RUN, LAUNCH, ROWS, CONFLICTS, CONFLICTS_END, ROWS_DONE = range(6)
    LENGTH = 16


class Conflict:
    """A stage may do `rows` rows once `rows * LEAP <= GAP + earlier's rows done * EARLIER_LEAP`.

    `ROOM` is the right side of that, as it was last seen.
    """

    EARLIER, GAP, EARLIER_LEAP, LEAP, ROOM, LENGTH = range(6)


def may_reach(stage: Word, rows: int) -> int:
    conflict = stage[Stage.CONFLICTS]
    while conflict < stage[Stage.CONFLICTS_END]:
        if rows * conflict[Conflict.LEAP] > conflict[Conflict.ROOM]:
            earlier = conflict[Conflict.EARLIER]
            done = reread(earlier, Stage.ROWS_DONE)
            room = conflict[Conflict.GAP] + done * conflict[Conflict.EARLIER_LEAP]
            conflict[Conflict.ROOM] = room if done < earlier[Stage.ROWS] else _ALL_ROOM
            if rows * conflict[Conflict.LEAP] > conflict[Conflict.ROOM]:
                return 0
        conflict += 8 * Conflict.LENGTH
    return 1


def advance(stage: Word, scratch: Word) -> int:
    """By one tile, if the earlier stages allow. The last tile takes what is left over."""
    done, height = stage[Stage.ROWS_DONE], stage[Stage.LAUNCH][LaunchWords.TILE_ROWS]
    end = done + height if done + 2 * height <= stage[Stage.ROWS] else stage[Stage.ROWS]
    if not may_reach(stage, end):
        return 0
    run_tile(stage[Stage.RUN], stage[Stage.LAUNCH], scratch, done // height, end - done)
    exchange(stage, Stage.ROWS_DONE, end)
    return 1


def most_tiles(first: Word, end: Word) -> int:
    most = 1
    while first < end:
        tiles = first[Stage.ROWS] // first[Stage.LAUNCH][LaunchWords.TILE_ROWS]
        most = tiles if tiles > most else most
        first += 8 * Stage.LENGTH
    return most


def run_band(first: Word, end: Word, scratch: Word) -> None:
    """No stage goes beyond the sweep's share of its rows, or it would leave the cache behind."""
    sweep, sweeps = 1, most_tiles(first, end)
    while first < end:
        stage, goes_on = first, 0
        while stage < end:
            is_ready = 1
            while is_ready and stage[Stage.ROWS_DONE] < stage[Stage.ROWS]:
                is_ready = stage[Stage.ROWS_DONE] * sweeps < sweep * stage[Stage.ROWS]
                if is_ready:
                    is_ready = advance(stage, scratch)
                    goes_on |= is_ready
                else:
                    goes_on = 1
            stage += 8 * Stage.LENGTH
        while first < end and first[Stage.ROWS_DONE] == first[Stage.ROWS]:
            first += 8 * Stage.LENGTH
        sweep += goes_on
        if not goes_on:
            pause()


def take_bands(wavefront: Word, thread: int) -> None:
    scratch = wavefront[Wavefront.SCRATCH] + thread * wavefront[Wavefront.SCRATCH_BYTES]
    take_float_errors()
    while True:
        band = add_to(wavefront, Wavefront.BANDS_TAKEN, 1)
        if band >= wavefront[Wavefront.BANDS]:
            return
        run_band(wavefront[Wavefront.FIRST + band], wavefront[Wavefront.FIRST + band + 1], scratch)


def run_wavefront(wavefront: Word) -> None:
    """It is called without the GIL."""
    descriptor, bands = wavefront[Wavefront.DESCRIPTOR], wavefront[Wavefront.BANDS]
    if bands == 1 or exchange(descriptor, JobDescriptor.IS_TAKEN, 1):
        take_bands(wavefront, 0)
        return
    open_job(descriptor, take_bands, wavefront, bands)
    take_bands(wavefront, 0)
    close_job(descriptor)
