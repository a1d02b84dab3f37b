"""Short windows over planes, which need no tiles."""

import numpy as np

from ..._args.windows import Window
from ..._lang.memory.edges import CONSTANT
from ..._lang.memory.scratch import scratch_bytes
from ..._loops.window_merges import LEAST_BLOCK
from ..._loops.window_rows import merge_rows
from ..._loops.window_tiles import RUN, Axis
from ..._runtime import pool
from ..._runtime.dispatch import Runner
from ..sharing import run_kernel
from .problem import Windows
from .tiles import covered_by, has_window, plain_axis

# A band of merged rows stays in the nearest cache, and the widest row in the next ("max pool").
_BAND_BYTES, _WIDEST_BYTES = 1 << 12, 1 << 17


def _is_short(axis: Axis) -> bool:
    is_plain = axis.parts == 1 and not axis.period and axis.form == RUN and axis.before >= 0
    return is_plain and 0 < axis.size < LEAST_BLOCK


def as_planes(problem: Windows) -> list[Axis] | None:
    """The planes, their rows and their columns, if `merge_rows` can take them."""
    axes, lanes = problem.axes, problem.lanes
    last = axes[-1]
    if len(axes) > 2 and not has_window(last) and last.step == last.group == 1:  # Channels last.
        axes = [*axes[:-2], axes[-2]._replace(group=axes[-1].extent)]
    axes = [plain_axis(1, Window(), 1, False), *axes] if len(axes) == 2 else axes
    if len(axes) != 3 or problem.mode != CONSTANT or not all(map(_is_short, axes)):
        return None
    planes, down, across = axes
    span = covered_by(across, across.results)
    group, width = across.group, max(span, across.before + across.extent)
    is_dense = across.step == group and min(across.extent, across.results) * group >= lanes
    in_vectors = across.stride == 1 or (across.stride, group) == (2, 1) or group >= lanes
    fits = width * group * problem.state_bytes <= _WIDEST_BYTES
    if is_dense and in_vectors and fits and down.size > 1 and not has_window(planes):
        return [planes, down, across._replace(span=span)]
    return None


def build(problem: Windows) -> Runner:
    planes, down, across = axes = as_planes(problem) or []
    lanes, group, fields = problem.lanes, across.group, list(problem.statistics.fields.values())
    # So that the data's columns start a vector.
    origin = -(-across.before * group // lanes) * lanes
    # Loops reach up to two vectors beyond a row.
    pitch = origin + (max(across.span, across.extent) * group // lanes + 3) * lanes
    band = max(_BAND_BYTES // (pitch * problem.state_bytes), 1)
    kernel, count = (
        merge_rows(problem.statistics, problem.dtype.name),
        planes.results * down.results,
    )
    lengths = (band * pitch,) * len(fields)
    finishing = np.array([problem.number], np.float64), problem.least
    fixed = np.array(axes, np.int64), *finishing, (band, pitch, origin), lengths
    work = pool.shared(
        count * pitch * min(down.stride, down.size) * problem.state_bytes // 2, count
    )
    scratch = scratch_bytes(lengths, fields)
    return Runner(
        lambda *arrays: run_kernel(kernel, (*arrays, *fixed), count, work, 1, scratch), work
    )
