"""Calls for every dispatch rule, on both sides of each size threshold: (rule, operator, arguments)."""

from functools import partial

import numpy as np
from checks import picks, sample

from topi._lang.memory.products import lanes_for
from topi._loops.order_rows import LONGEST_RANKED
from topi._loops.quantile import LONGEST_NETWORK
from topi._ops import copy
from topi._ops.gather import LEAST_AHEAD_RUN
from topi._ops.group.rules import LEAST_SORTED_WIDTH
from topi._ops.group.softmax import LEAST_TALL
from topi._ops.indexed import DISTANT_REACH
from topi._ops.map.rules import DIVIDED_SIZE, VECTORIZED_SIZE
from topi._ops.normalise.rules import SCRATCH_BYTES
from topi._ops.order.rules import SURVEYED_LENGTH
from topi._ops.reduce import rules as reduce
from topi._ops.scan import SPLIT_LENGTH
from topi._ops.scatter import planning
from topi._ops.scatter.buckets import LEAST_BUCKETED
from topi._ops.unique import rules as unique

RNG = np.random.default_rng(0)


def noise(*shape, dtype="f4"):
    return RNG.standard_normal(shape).astype(dtype)


def wide(count, distinct):
    return RNG.choice(RNG.integers(-(2**63), 2**63 - 1, distinct), count)


def into_bins(bins, count, dtype="f4"):
    return sample(bins, dtype), picks(bins, count), sample(count, dtype, 1)


def with_outliers(count):
    values = RNG.zipf(1.5, count)
    values[::101] *= -(10**12)
    return values


def cut_short(count):
    """Strings with a long common prefix, and every truncation of it."""
    prefix = "p" * 90
    words = [f"{prefix}{n}" for n in picks(10**9, count)] + [prefix[:n] for n in range(90)]
    return RNG.permutation(words)


def nearly_sorted(count):
    values = np.sort(picks(count // 4, count))
    values[picks(count, 50)] = picks(count // 4, 50, 2)
    return values


def scaled(name, shape, axis):
    """The arguments of a normalisation, with a scale of its own for each term."""
    scales = {"nn.layer_norm": 2, "nn.rms_norm": 1}.get(name, 0)
    return noise(*shape), *(1 + noise(shape[axis]) / 4 for _ in range(scales)), axis


def rounding_of(name):
    if name in ("nn.conv", "correlate"):  # The terms' magnitudes sum to many times a result's.
        return 3e-5
    return (
        3e-6
        if name.startswith(("nn.", "image.", "vision."))
        or name in ("std", "logsumexp", "group_softmax")
        else 0
    )


FAR = DISTANT_REACH // 4
SMALL = copy.SPECIALISED_SIZE
UNROLLED, RESULTS = reduce.MOST_UNROLLED_TERMS, reduce.LEAST_UNROLLED_RESULTS
WIDTH, CHUNKED = reduce.LEAST_ROW_WIDTH, reduce.CHUNKED_TERMS
FLIP = ([], [], [1, -1])

# fmt: off
CASES = [
    ("scatter.points", "scatter_add", lambda: into_bins(FAR, 1003)),
    ("scatter.points", "scatter_add", lambda: (noise(7), abs(picks(6, 9999)), noise(9999))),
    ("scatter.points", "scatter_add", lambda: (noise(99, 300), picks(99, (900, 300)), noise(900, 300))),
    ("scatter.distant_points", "scatter_add", lambda: into_bins(FAR + 1, 1003)),
    ("scatter.distant_points", "scatter_add", lambda: (noise(5_000_000), picks(5_000_000, LEAST_BUCKETED - 1), noise(LEAST_BUCKETED - 1))),
    ("scatter.distant_points", "scatter_nd", lambda: (noise(999, 999), np.hstack([abs(picks(60, (2, 9001))), picks(60, (2, 9001))]), noise(18_002))),
    ("scatter.distant_points", "scatter_nd", lambda: (noise(999, 999), np.hstack([picks(90, (2, 5001)), abs(picks(90, (2, 9001)))]), noise(14_002))),
    ("scatter.buckets", "scatter_add", lambda: (noise(5_000_000), picks(5_000_000, LEAST_BUCKETED), noise(LEAST_BUCKETED))),
    ("scatter.buckets", "scatter_nd", lambda: (noise(999, 999), picks(999, (2, 300_001)), noise(300_001))),
    ("scatter.points", "scatter", lambda: (noise(512, 1024), picks(1024, (512, 9)), noise(512, 9), 1)),
    ("scatter.filling_points", "scatter", lambda: (noise(513, 1024), picks(1024, (513, 99)), noise(513, 99), 1)),
    ("scatter.points", "scatter", lambda: (noise(600, 1024), picks(1024, (599, 9)), noise(599, 9), 1)),
    ("scatter.points", "scatter", lambda: (noise(9999, 16), picks(9999, (140_001, 16)), noise(140_001, 16))),
    ("scatter.rows", "scatter_nd", lambda: (noise(50, 33), picks(50, (1, 9001)), noise(9001, 33), "add")),
    ("scatter.rows", "scatter_nd", lambda: (noise(50, 3), picks(50, (1, 99)), noise(3, 99).T, "add")),
    ("widened_scatter.dense", "scatter_add", lambda: into_bins(planning.SPARSE_RATIO * 9, 9, "f2")),
    ("widened_scatter.sparse", "scatter_add", lambda: into_bins(planning.SPARSE_RATIO * 9 + 1, 9, "f2")),
    ("gather.points", "take", lambda: (noise(FAR), picks(99, 200_003))),
    ("gather.points", "gather", lambda: (noise(600, 1001), 1, abs(picks(1000, (600, 333))))),
    ("gather.distant_points", "take", lambda: (noise(FAR + 1), picks(99999, LEAST_AHEAD_RUN - 1))),
    ("gather.distant_points", "gather_nd", lambda: (noise(999, 999), picks(999, (2, 200_003)))),
    ("gather.ahead", "take", lambda: (noise(FAR + 1), picks(99999, LEAST_AHEAD_RUN))),
    ("gather.ahead", "take", lambda: (noise(FAR + 1), picks(9999, 200_003))),
    ("gather.points", "gather", lambda: (noise(999, 5), 1, picks(5, (999, 3)))),
    ("gather.interchanged", "take", lambda: (noise(3, 100_003, 5), picks(5, 7), 2)),
    ("gather.interchanged", "take", lambda: (noise(301, 7, 4)[..., ::-2], picks(7, 3), 1)),
    ("gather.interchanged", "take", lambda: (noise(999, 601).T, picks(999, 99), 1)),
    ("gather.rows", "take", lambda: (noise(50, 33), picks(50, 20_001), 0)),
    ("gather.rows", "take", lambda: (noise(33, 50).T, picks(50, 99), 0)),
    ("copy.blocks", "strided_slice", lambda: (noise(900, 700), [1, 2], [-1, -3])),
    ("copy.blocks", "strided_slice", lambda: (noise(1_500_001), [1], [-1])),
    ("copy.strided", "strided_slice", lambda: (noise(1500, 1001), [], [], [1, 2])),
    ("copy.strided", "strided_slice", lambda: (noise(SMALL // 4 - 1, 4), *FLIP)),
    ("copy.groups", "strided_slice", lambda: (noise(SMALL // 4, 4), *FLIP)),
    ("copy.groups", "strided_slice", lambda: (sample((800_001, 3), "u1"), *FLIP)),
    ("copy.strided", "strided_slice", lambda: (noise(SMALL, copy.WIDEST_GROUP + 1), *FLIP)),
    ("copy.strided", "strided_slice", lambda: (noise(copy.UNCACHED_BYTES // 8 - 1), [], [], [-1])),
    ("copy.uncached", "strided_slice", lambda: (noise(copy.UNCACHED_BYTES // 8), [], [], [-1])),
    ("copy.uncached", "strided_slice", lambda: (noise(65, 301, 301), [0, 3, 5], [None, -4, -9])),
    ("copy.uncached", "strided_slice", lambda: (noise(2801, 2801), [], [], [1, 2])),
    ("copy.uncached", "strided_slice", lambda: (sample((4701, 7 * 1031), "u1", reach=99), [], [], [1, 3])),
    ("copy.strided", "strided_slice", lambda: (sample((1500, 1001), "u1", reach=99), [], [], [1, 3])),
    ("copy.uncached", "strided_slice", lambda: (noise(1_800_001, 3), *FLIP)),
    ("copy.strided", "layout_transform", lambda: (noise(31, 33), "HW", "WH")),
    *[("copy.transposed", "layout_transform", lambda t=t: (sample((3, 203, 1111), t, reach=99), "NHW", "NWH"))
      for t in ("u1", "i2", "f4", "f8")],
    ("widened_scatter.dense", "scatter_nd", lambda: (sample((50, 3)), picks(60, (1, 99)) // 2, sample((99, 3)), "mean")),
    ("map.runs", "multiply", lambda: (noise(900_001), noise(900_001))),
    ("map.runs", "multiply", lambda: (noise(600, 1), noise(1001))),
    ("map.runs", "where", lambda: (noise(99, 2001)[:, ::2] > 0, noise(1001)[::-1], 2)),
    ("map.runs", "add", lambda: (noise(VECTORIZED_SIZE - 1, dtype="c8"),) * 2),
    ("map.vectorize", "add", lambda: (noise(VECTORIZED_SIZE, dtype="c8"),) * 2),
    ("map.runs", "floor_divide", lambda: (picks(999, DIVIDED_SIZE - 1), -7)),
    ("map.one_divisor", "floor_divide", lambda: (picks(999, 900_001), -7)),
    ("map.one_divisor", "floor_divide", lambda: (picks(128, DIVIDED_SIZE).astype("i1"), -1)),
    ("map.periodic", "subtract", lambda: (noise(3, 200_003, 3), noise(3)[::-1])),
    ("map.periodic", "subtract", lambda: (noise(5, 999, 7)[:, 1:], noise(7))),
    ("map.interchanged", "subtract", lambda: (noise(1001, 3), noise(3))),
    ("map.interchanged", "subtract", lambda: (noise(2, 200_003, 3), noise(200_003, 1))),
    ("map.transposed", "add", lambda: (noise(2, 777, 555).transpose(0, 2, 1), noise(555, 777))),
    *[
        case
        for name in ("nn.softmax", "nn.log_softmax", "nn.layer_norm", "nn.rms_norm")
        for case in [
            ("normalise.along", name, partial(scaled, name, (201, 3001), 1)),
            ("normalise.along", name, partial(scaled, name, (SCRATCH_BYTES // 4,), 0)),
            ("normalise.passes", name, partial(scaled, name, (SCRATCH_BYTES // 4 + 1,), 0)),
            ("normalise.passes", name, partial(scaled, name, (40_001, 17), 0)),
            ("normalise.across", name, partial(scaled, name, (7, 41, 1501), 1)),
            ("normalise.across", name, partial(scaled, name, (3001, 5), 1)),
        ]
    ],
    *[
        case
        for name in ("std", "logsumexp")
        for case in [
            ("reduce.unrolled", name, lambda: (noise(999, 3), 1)),
            ("reduce.along", name, lambda: (noise(2, 400_001), 1)),
            ("reduce.across", name, lambda: (noise(3001, 601), 0)),
        ]
    ],
    *[
        case
        for name in ("sum", "argmax")
        for case in [
            ("reduce.unrolled", name, lambda: (sample((RESULTS, UNROLLED)), 1)),
            ("reduce.unrolled", name, lambda: (sample((200_001, 3)), 1)),
            ("reduce.along", name, lambda: (sample((RESULTS - 1, WIDTH)), 1)),
            ("reduce.across", name, lambda: (sample((RESULTS, UNROLLED + 1)), 1)),
            ("reduce.across", name, lambda: (sample((99, WIDTH)), 0)),
            ("reduce.reordered", name, lambda: (sample((250, 70, 19), "i4").T, 2)),
            ("reduce.reordered", name, lambda: (noise(250, 70, 19).round().T, 2)),
            ("reduce.along", name, lambda: (sample((99, WIDTH - 1)), 0)),
            ("reduce.along", name, lambda: (noise(CHUNKED - 1).round(),)),
            ("reduce.along", name, lambda: (noise(CHUNKED).round(),)),
            ("reduce.along", name, lambda: (noise(300_001, 3).round(), 0)),
            ("reduce.along", name, lambda: (noise(7, 17, 5001).round(), (0, 2))),
            ("reduce.across", name, lambda: (noise(301, 2099).round(), 0)),
        ]
    ],
    ("order.ranks", "argsort", lambda: (sample((2001, LONGEST_RANKED)), 1, False)),
    ("order.ranks", "sort", lambda: (sample((9, 20_001)), 0)),
    ("order.few", "argsort", lambda: (picks(9, 109), 0, False)),
    ("order.few", "sort", lambda: (noise(7, 33).round(1),)),
    ("order.few", "topk", lambda: (noise(17, 3), 5, 0)),
    ("order.words", "argsort", lambda: (wide(99 * (LONGEST_RANKED + 1), 999).reshape(99, -1),)),
    ("order.words", "argsort", lambda: (noise(SURVEYED_LENGTH - 1, 33), 0)),
    ("order.surveyed", "argsort", lambda: (noise(SURVEYED_LENGTH),)),
    ("order.surveyed", "argsort", lambda: (wide(400_001, 99_999), 0, False)),
    ("order.surveyed", "argsort", lambda: (picks(999, 400_001), 0, False)),
    ("order.surveyed", "argsort", lambda: (picks(99, 400_001),)),
    ("order.values", "sort", lambda: (noise(400_001).round(1), 0, False)),
    ("search.in_step", "searchsorted", lambda: (np.sort(noise(9, 999)), noise(9, 9999))),
    ("search.tree", "searchsorted", lambda: (np.sort(noise(40_001)), noise(99_999))),
    ("member.table", "numpy.isin", lambda: (picks(999, 400_001), picks(900, 300, 2))),
    ("member.hash", "numpy.isin", lambda: (picks(999, 400_001) << 40, picks(900, 300, 2) << 40)),
    ("permutation.ordered", "numpy.lexsort", lambda: ([np.append(np.arange(9999.0), [np.nan] * 999)],)),
    ("permutation.strays", "numpy.lexsort", lambda: ([np.append(10**9, nearly_sorted(99_999))],)),
    ("permutation.counted", "numpy.lexsort", lambda: ([picks(9999, 400_001)],)),
    ("permutation.words", "numpy.lexsort", lambda: ([picks(9, 200_001), wide(200_001, 999)],)),
    ("compress.bits", "numpy.extract", lambda: (noise(1_500_001) > 0, noise(1_500_001))),
    ("histogram.even", "numpy.histogram", lambda: (noise(400_001), 99)),
    ("unravel.divisions", "unravel_index", lambda: (picks(7 * 9 * 11, 400_001), (7, 9, 11))),
    ("group_indices.counted", "group_indices", lambda: (picks(99_999, 400_001),)),
    ("unique.sort_values", "numpy.unique", lambda: (noise(400_001),)),
    ("order.prefix", "topk", lambda: (noise(9, 999), 99, 1, "values")),
    ("order.ranks", "topk", lambda: (noise(99, 5), 3, 1, "values")),
    ("order.gathered", "sort", lambda: (noise(9, 999, dtype="f2"),)),
    ("order.columns", "argsort", lambda: (sample((7, 999), "U3", reach=99), 1, False)),
    ("order.heap", "topk", lambda: (noise(1_200_001).round(1), 70)),
    ("order.filter", "topk", lambda: (noise(160, 999), 10, 0)),
    ("order.prefix", "topk", lambda: (noise(159, 9), 10, 0)),
    ("order.heap", "topk", lambda: (np.arange(99_999) // 3, 70)),
    ("quantile.network", "quantile", lambda: (sample((3, LONGEST_NETWORK, 301), reach=999), [1, 0.5], 1)),
    ("quantile.network", "median", lambda: (sample((2001, 31), "i2", reach=999), 1)),
    ("quantile.sort", "median", lambda: (sample((99, 65), reach=999), 1)),
    ("quantile.select", "quantile", lambda: (sample((301, 9, 513), reach=999), [1, 0.5, 0.25], 2)),
    ("group.tables", "group_reduce", lambda: (sample(400_001), picks(99, 400_001), ("sum", "argmax"))),
    ("group.tables", "group_reduce", lambda: (sample((99_999, LEAST_SORTED_WIDTH - 1)), picks(9, 99_999))),
    ("group.owned", "group_reduce", lambda: (sample(400_001), picks(600_000, 400_001))),
    ("group.across", "group_reduce", lambda: (sample((99_999, 7)), picks(90_000, 99_999))),
    ("group.across", "group_reduce", lambda: (sample((99_999, LEAST_SORTED_WIDTH)), picks(9, 99_999))),
    ("group.across", "group_reduce", lambda: (sample((3, 99_999, 8)), picks(9, 3), "argmin")),
    ("group.across", "segment_reduce", lambda: (sample((200_001, 9)), [3, 3, 9, 150_000, 200_000, 200_000])),
    ("group.along", "group_reduce", lambda: (sample(400_001), np.sort(picks(99, 400_001)), "argmax")),
    ("group.along", "segment_reduce", lambda: (sample(400_001), [0, 63, 127, 399_000, 399_999], "mean")),
    ("group_median.tiles", "group_reduce", lambda: (sample((999, 601)), picks(3, 999), "median")),
    ("group_softmax.tables", "group_softmax", lambda: (noise(LEAST_TALL - 1, 3), picks(99, LEAST_TALL - 1))),
    ("group_softmax.groups", "group_softmax", lambda: (noise(99_999, 3), picks(99, 99_999))),
    ("scan.along", "cumsum", lambda: (noise(207, 3001), 1)),
    ("scan.along", "cumsum", lambda: (picks(99, SPLIT_LENGTH - 1),)),
    ("scan.split", "cumsum", lambda: (picks(99, (SPLIT_LENGTH, 1)), 0)),
    ("scan.split", "cumprod", lambda: (picks(99, 600_001) | 1, 0, None, True)),
    ("scan.across", "cumsum", lambda: (noise(2, 99, 7001), 1)),
    ("scan.split", "cummax", lambda: (noise(SPLIT_LENGTH),)),
    ("window.network", "rolling", lambda: (noise(999, 70), 3, "median")),
    ("window.sorting", "rolling", lambda: (noise(300, 70), 9, "median", 0)),
    ("window.heaps", "rolling", lambda: (noise(2, 70, 80), (41, 41), "median")),
    ("window.merges", "rolling", lambda: (sample((150, 500)), 131, "max")),
    ("window.merges", "rolling", lambda: (sample((70, 256)), 9, "max", 0)),
    ("window.merges", "rolling", lambda: (sample((2, 400, 1024)), 30, "mean", 1)),
    ("window.transposed", "rolling", lambda: (noise(999, 3), 2, "max")),
    ("window.transposed", "nn.pool2d", lambda: (noise(3, 40, 7, 9), 3, 2, 1, 1, "max")),
    ("window.rows", "nn.pool2d", lambda: (noise(2, 30, 101, 99), 3, 2, 1, 1, "max")),
    ("window.merges", "nn.pool2d", lambda: (noise(2, 30, 101, 99), 3, 3, 1, 1, "max")),
    ("resize.rows", "image.resize", lambda: (noise(301, 1403, 3), (97, 911), (0, 1), "cubic")),
    ("resize.rows", "image.resize", lambda: (noise(3, 9, 5001)[..., ::-2], 20, 1)),
    ("resize.taken", "image.resize", lambda: (noise(2, 31, 43, 5), (50, 7), (1, 2), "nearest_neighbor")),
    ("resize.copied", "image.resize", lambda: (noise(31, 43).T, (50, 7))),
    ("resize.stages", "image.resize", lambda: (noise(5, 6, 7, 8), (3, 9, 4, 11))),
    ("sample.grid", "image.grid_sample", lambda: (noise(2, 31, 29, 21), noise(2, 2, 61, 67), "bicubic", "NHWC")),
    ("resize.repeated", "image.resize", lambda: (noise(30, 41, 39), (82, 117), None, "nearest_neighbor")),
    ("sample.transposed", "vision.roi_align", lambda: (noise(2, 19, 11, 9), abs(noise(99, 5)) * [0, 3, 3, 9, 9], 5, 1)),
    ("sample.boxes", "vision.roi_align", lambda: (noise(2, 15, 31, 29), abs(noise(99, 5)) * [0, 9, 9, 30, 30], 5, 1)),
    ("suppress.greedy", "vision.nms", lambda: (np.tile(noise(999, 2), 2) + [0, 0, 1, 1], noise(999), 0.5)),
    ("conv.pointwise", "nn.conv", lambda: (noise(2, 200, 31, 29), noise(45, 200, 1, 1))),
    ("conv.pointwise", "nn.conv", lambda: (noise(2, 200, 1, 2 * lanes_for("float32") - 3), noise(45, 200, 1, 1))),
    ("conv.winograd", "nn.conv", lambda: (noise(2, 33, 31, 29), noise(45, 33, 3, 3), 1, 1)),
    ("conv.dense", "nn.conv", lambda: (noise(2, 61, 59, 9), noise(5, 5, 9, 45), 2, 1, 1, 1, "NHWC")),
    ("conv.depthwise", "nn.conv", lambda: (noise(2, 69, 71, 59), noise(69, 1, 3, 3), 1, 1, 1, 69)),
    ("conv.direct", "nn.conv", lambda: (noise(6, 7, 131, 129), noise(7, 1, 3, 3), 1, 1, 1, 7)),
    ("correlate.direct", "correlate", lambda: (noise(601, 499), noise(5, 4))),
    ("join.interleaved", "stack", lambda: (list(noise(3, 300_001)), 1)),
    ("join.interleaved", "concatenate", lambda: (list(sample((8, 99_999, 2), "i2")), 1)),
    ("join.blocks", "stack", lambda: (list(noise(9, 99_999)), 1)),
    ("join.blocks", "concatenate", lambda: ([noise(3, 9999, 7), picks(9, (3, 9999, 9)), noise(3, 9999, 0)], 2)),
    ("join.blocks", "concatenate", lambda: ([noise(2, 499_999), noise(99_999, 2).T], 1)),
    ("join.blocks", "concatenate", lambda: ([noise(2_200_000), noise(5)],)),
    ("pad.gaps", "nn.pad", lambda: (noise(9, 301, 501), (1, 0, 2), (2, 9, 700), 5)),
    ("pad.gaps", "nn.pad", lambda: (noise(70, 300, 9, 9)[::-1, :, 1:-1, 2:], (0, 0, 1, 1), None, 5)),
    ("pad.rows", "nn.pad", lambda: (noise(9, 301, 501)[..., ::-1], (1, 0, 2), (0, 9, 700), 5)),
    ("pad.rows", "nn.pad", lambda: (noise(1_200_001), 99)),
    ("repeat.counts", "repeat", lambda: (noise(99_999), abs(picks(50, 99_999)), 0)),
    ("repeat.counts", "repeat", lambda: (noise(99, 999, 3), abs(picks(9, 999)), 1)),
    ("gather.points", "adv_index", lambda: (noise(99, 99), [picks(99, (999, 1)), picks(99, 301)])),
    ("gather.points", "reverse_sequence", lambda: (noise(999, 301), abs(picks(301, 999)))),
    ("unique.few", "unique", lambda: (wide(unique.FEW_ROWS, 50),)),
    ("unique.sort_words", "unique", lambda: (wide(unique.FEW_ROWS + 1, 50),)),
    ("unique.sort_words", "unique", lambda: (picks(50, unique.SAMPLED_ROWS - 1),)),
    ("unique.table", "unique", lambda: (picks(50, unique.SAMPLED_ROWS),)),
    ("unique.table", "unique", lambda: (picks(5000, 300_001), False, True)),
    ("unique.packed", "unique", lambda: (sample(9999, "U2", reach=50), False, True)),
    ("unique.sort_words", "unique", lambda: (cut_short(9999), True, True)),
    ("unique.hash", "unique", lambda: (with_outliers(unique.CORE_ROWS - 1), True, True)),
    ("unique.core_table", "unique", lambda: (with_outliers(unique.CORE_ROWS), True, True)),
    ("unique.core_table", "unique", lambda: (with_outliers(9 * unique.CORE_ROWS), True, True)),
    ("unique.hash", "unique", lambda: (wide(300_001, 999), False, True)),
    ("unique.hash", "unique", lambda: (wide(99_999, 70_000), False, True)),
    ("unique.hash_parts", "unique", lambda: (wide(300_001, 200_000), False, True)),
    ("unique.ascending", "unique", lambda: (np.sort(wide(9999, 9000)), True, True)),
    ("unique.sort_words", "unique", lambda: (wide(300_001, 200_000), True, True)),
]
# fmt: on

IDS = [f"{rule}-{name}" for rule, name, _ in CASES]
