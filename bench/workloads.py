"""The workloads topi is raced on. Each names an operation that topi and its peers implement."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Inputs:
    """Seeded inputs. `resize` maps every nominal size, apart from short inner extents."""

    def __init__(self, resize=lambda n: n):
        self.n = resize
        self.rng = np.random.default_rng(0)

    def shape(self, *sizes):
        return tuple(n if n <= 8 else self.n(n) for n in sizes)

    def floats(self, *sizes):
        return self.rng.random(self.shape(*sizes), np.float32)

    def normal(self, *sizes, dtype=np.float32):
        return self.rng.standard_normal(self.shape(*sizes), dtype)

    def with_gaps(self, *sizes, dtype=np.float32):
        values = self.normal(*sizes, dtype=dtype)
        values[self.rng.random(values.shape) < 0.1] = np.nan
        return values

    def below(self, bound, *sizes, dtype=np.int64):
        return self.rng.integers(0, self.n(bound), self.shape(*sizes), dtype)

    def layer(self, shape, channels, side, stride=1):
        """Data, a filter, a bias, the stride and the groups. With no `channels` it is depthwise."""
        data = self.floats(*shape)
        groups = 1 if channels else data.shape[1]
        sizes = self.n(channels) if channels else groups, data.shape[1] // groups, side, side
        return (
            data,
            self.rng.random(sizes, np.float32),
            self.rng.random(sizes[0], np.float32),
            stride,
            groups,
        )

    def photos(self, *sizes):
        return self.rng.integers(0, 256, self.shape(*sizes), np.uint8)

    def rotated(self, *sizes):
        """Images, and the grid that turns them by half a radian."""
        data, cos, sin = self.floats(*sizes), np.cos(0.5), np.sin(0.5)
        y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in data.shape[2:]), indexing="ij")
        return data, np.float32([[cos * x - sin * y, sin * x + cos * y]] * len(data))

    def boxes(self, count, side):
        """From 24 to 120 wide, within a square."""
        sizes = 24 + 96 * self.floats(count, 2)
        corners = self.floats(count, 2) * (side - sizes)
        return np.hstack([corners, corners + sizes])

    def resnet18(self):
        """Its stem, and each block's layers. A layer is a filter, a bias and a stride."""

        def layer(made, given, side, stride=1):
            filt = self.rng.standard_normal((made, given, side, side), np.float32)
            return (
                filt / (given * side * side) ** 0.5,
                self.rng.random(made, np.float32) / 9,
                stride,
            )

        layers = [layer(64, 3, 7, 2)]
        for given, made in itertools.pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512)):
            layers.append([layer(made, given, 3, made // given), layer(made, made, 3)])
            layers[-1] += [layer(made, given, 1, 2)] if made > given else []
        return layers

    def graph(self):
        """The sources and destinations of edges, of which a few nodes get many, and the nodes."""
        nodes = self.n(100 * K)
        ends = (nodes * self.rng.random(self.n(M)) ** 3).astype(np.int64)
        return self.below(100 * K, M), self.rng.permutation(nodes)[ends], nodes

    def months(self, days):
        return (np.datetime64("2001-01-01") + np.arange(self.n(days))).astype("M8[M]").astype(
            int
        ) % 12

    def bags(self, count, rows):
        """The offsets of bags of 1 to 59 rows, and those rows."""
        offsets = np.append(0, self.rng.integers(1, 60, self.n(count)).cumsum())
        return offsets, self.rng.integers(0, self.n(rows), offsets[-1])

    def distinct_per_row(self, bound, rows, columns):
        every = np.tile(np.arange(self.n(bound)), (self.n(rows), 1))
        return self.rng.permuted(every, axis=1)[:, : self.n(columns)].copy()

    def drawn_from(self, distinct, size):
        keys = self.rng.integers(-(2**63), 2**63 - 1, self.n(distinct))
        return self.rng.choice(keys, self.n(size))


def nearby_odd(n):
    """A sixth smaller, so that what just misses a cache at one size may fit at the other."""
    return (n - n // 6) | 1


class Workload(NamedTuple):
    group: str
    name: str
    operation: str
    make: Callable[[Inputs], tuple]
    streams: bool = False  # Whether it reads its arrays and writes its result once, in order.
    slack: float = 0  # How far answers may differ, where libraries round pixels or cancel sums.

    @property
    def is_whole(self):
        return self.group in ("job", "pipeline")


K, M = 1_000, 1_000_000
CROP = np.s_[:, :, 8:-8, 8:-8]

# fmt: off
WORKLOADS = [
    Workload("scatter", "scatter_add, 10M into 1,000 bins", "scatter_add",
             lambda i: (i.floats(K), i.below(K, 10 * M), i.floats(10 * M), 0), True),
    Workload("scatter", "scatter_add, 10M into 10M bins", "scatter_add",
             lambda i: (i.floats(10 * M), i.below(10 * M, 10 * M), i.floats(10 * M), 0)),
    Workload("scatter", "scatter, 2048x2048, axis 1", "scatter",
             lambda i: (i.floats(2048, 2048), i.distinct_per_row(2048, 2048, 1024),
                        i.floats(2048, 1024), 1), True),
    Workload("scatter", "scatter_elements max, axis 0", "scatter_max",
             lambda i: (i.floats(4096, 256), i.below(4096, 16384, 256), i.floats(16384, 256), 0)),
    Workload("scatter", "scatter_nd rows, 500k x 64", "scatter_nd_add",
             lambda i: (i.floats(50 * K, 64), i.below(50 * K, 1, 500 * K), i.floats(500 * K, 64))),
    Workload("scatter", "scatter_nd points, 4M into 128^3", "scatter_nd_add",
             lambda i: (i.floats(128, 128, 128), i.below(128, 3, 4 * M), i.floats(4 * M))),
    Workload("gather", "gather, 2048x2048, axis 1", "gather",
             lambda i: (i.floats(2048, 2048), 1, i.below(2048, 2048, 2048)), True),
    Workload("gather", "take rows, 100k of 500k x 64", "take_rows",
             lambda i: (i.floats(500 * K, 64), i.below(500 * K, 100 * K))),
    Workload("gather", "gather_nd points, 4M of 128^3", "gather_nd",
             lambda i: (i.floats(128, 128, 128), i.below(128, 3, 4 * M))),
    Workload("unique", "inverse, 4M int32 below 100k", "unique_inverse",
             lambda i: (i.below(100 * K, 4 * M, dtype=np.int32),)),
    Workload("unique", "inverse, 4M int64, 10k distinct", "unique_inverse",
             lambda i: (i.drawn_from(10 * K, 4 * M),)),
    Workload("unique", "inverse, 2M distinct float64", "unique_inverse",
             lambda i: (i.rng.standard_normal(i.n(2 * M)),)),
    Workload("unique", "counts, 4M int64, Zipf 1.3", "unique_counts",
             lambda i: (i.rng.zipf(1.3, i.n(4 * M)),)),
    Workload("unique", "first-seen, 4M int64, 1M distinct", "unique_first_seen",
             lambda i: (i.drawn_from(M, 4 * M),)),
    Workload("unique", "rows, 500k x 3 int32", "unique_rows",
             lambda i: (i.below(100, 500 * K, 3, dtype=np.int32),)),
    Workload("slice", "crop of 8x64x128x128", "slice",
             lambda i: (i.floats(8, 64, 128, 128), CROP), True),
    Workload("slice", "[::2, ::2] of 4096x4096", "slice",
             lambda i: (i.floats(4096, 4096), np.s_[::2, ::2]), True),
    Workload("slice", "[..., ::-1] of 2160x3840x3 uint8", "slice",
             lambda i: (i.below(250, 2160, 3840, 3, dtype=np.uint8), np.s_[:, :, ::-1]), True),
    Workload("slice", "NCHW to NHWC, 8x64x112x112", "to_nhwc",
             lambda i: (i.floats(8, 64, 112, 112),), True),
    Workload("reduce", "sum of 4096x4096", "sum", lambda i: (i.floats(4096, 4096), (0, 1)), True),
    Workload("reduce", "sum of 4096x4096, axis 0", "sum",
             lambda i: (i.floats(4096, 4096), (0,)), True),
    Workload("reduce", "sum of 4Mx3, axis 1", "sum", lambda i: (i.floats(4 * M, 3), (1,)), True),
    Workload("reduce", "sum of 4Mx3, axis 0", "sum", lambda i: (i.floats(4 * M, 3), (0,)), True),
    Workload("reduce", "sum of 32x64x56x56, axes (0, 2, 3)", "sum",
             lambda i: (i.floats(32, 64, 56, 56), (0, 2, 3)), True),
    Workload("reduce", "argmax of 4096x4096, axis 0", "argmax",
             lambda i: (i.floats(4096, 4096), 0), True),
    Workload("fused", "sum(a * scale), 16M", "scaled_sum",
             lambda i: (i.floats(16 * M), np.array(0.75, np.float32)), True),
    Workload("fused", "k-means distances, 50k x 64 x 8", "distances",
             lambda i: (i.floats(50 * K, 1, 8), i.floats(1, 64, 8))),
    Workload("map", "haversine, 2M float64 pairs", "haversine",
             lambda i: tuple(i.rng.uniform(-most, most, i.n(2 * M)) for most in (1.5, 3.1) * 2)),
    Workload("map", "(x - mean) * scale, 32x224x224x3 uint8", "whiten",
             lambda i: (i.below(250, 32, 224, 224, 3, dtype=np.uint8), i.floats(3), i.floats(3)), True),
    Workload("map", "tanh, 4M", "tanh", lambda i: (i.normal(4 * M),), True),
    Workload("map", "where, 4M", "where",
             lambda i: (i.floats(4 * M) < 0.5, i.floats(4 * M), i.floats(4 * M)), True),
    Workload("norm", "softmax, 64x50k", "softmax", lambda i: (i.normal(64, 50 * K), 1), True),
    Workload("norm", "softmax, 8x21x128x128, axis 1", "softmax",
             lambda i: (i.normal(8, 21, 128, 128), 1), True),
    Workload("norm", "layer_norm, 4096x768", "layer_norm",
             lambda i: (i.normal(4096, 768), i.floats(768), i.floats(768)), True),
    Workload("norm", "std, 200kx64, axis 0", "std", lambda i: (i.normal(200 * K, 64), 0), True),
    Workload("norm", "nanmean, 2000x4000 float64, axis 1", "nanmean",
             lambda i: (i.with_gaps(2000, 4000, dtype=np.float64), 1), True),
    Workload("order", "sort, 10M", "sort", lambda i: (i.normal(10 * M),)),
    Workload("order", "argsort, 4M float64", "argsort", lambda i: (i.normal(4 * M, dtype=np.float64),)),
    Workload("order", "argsort, 4M int64 below 100k", "argsort", lambda i: (i.below(100 * K, 4 * M),)),
    Workload("order", "argsort, 200kx16", "argsort", lambda i: (i.normal(200 * K, 16),)),
    Workload("order", "topk, 50 of 64x50k", "topk", lambda i: (i.normal(64, 50 * K), 50)),
    Workload("order", "topk, 10 of 10kx1000", "topk", lambda i: (i.normal(10 * K, K), 10)),
    Workload("order", "searchsorted, 4M float64 in 1M", "searchsorted",
             lambda i: (np.sort(i.normal(M, dtype=np.float64)), i.normal(4 * M, dtype=np.float64))),
    Workload("order", "median, 31x512x512, axis 0", "median", lambda i: (i.floats(31, 512, 512),)),
    Workload("order", "isin, 4M int64 in 100k", "isin",
             lambda i: (keys := i.drawn_from(4 * M, 4 * M), keys[: i.n(100 * K)].copy())),
    Workload("group", "std, 10M float64 into 1,000 groups", "group_std",
             lambda i: (i.normal(10 * M, dtype=np.float64), i.below(K, 10 * M), i.n(K))),
    Workload("group", "nanmean, 1460x90x180 into 12 months", "group_nanmean",
             lambda i: (i.with_gaps(1460, 90, 180), i.months(1460), 12)),
    Workload("group", "weighted sum of 64 features, 1M edges", "propagate",
             lambda i: (i.floats(100 * K, 64), i.floats(M), *i.graph())),
    Workload("group", "embedding bag, 20k bags of 500k x 64", "embedding_bag",
             lambda i: (i.floats(500 * K, 64), *i.bags(20 * K, 500 * K))),
    Workload("group", "softmax of 8 heads, 1M edges", "group_softmax",
             lambda i: (i.normal(M, 8), *i.graph()[1:])),
    Workload("group", "histogram, 10M float64 into 256 bins", "histogram",
             lambda i: (i.normal(10 * M, dtype=np.float64), i.n(256), (-4, 4))),
    Workload("scan", "cumsum, 10M int64", "cumsum", lambda i: (i.below(100, 10 * M), 0), True),
    Workload("scan", "cumsum, 2048x2048, axis 1", "cumsum", lambda i: (i.floats(2048, 2048), 1), True),
    Workload("scan", "cumsum, 2048x2048, axis 0", "cumsum", lambda i: (i.floats(2048, 2048), 0), True),
    Workload("scan", "compress, half of 10M", "compress",
             lambda i: (i.floats(10 * M) < 0.5, i.floats(10 * M)), True),
    Workload("scan", "argwhere, a fifth of 2048x2048", "argwhere",
             lambda i: (i.floats(2048, 2048) < 0.2,), True),
    Workload("move", "stack of three 4M columns", "stack_columns",
             lambda i: tuple(i.floats(4 * M) for _ in range(3)), True),
    Workload("move", "pad of 16x64x56x56 by one", "pad", lambda i: (i.floats(16, 64, 56, 56),), True),
    Workload("move", "repeat of 500k int64, counts below 20", "repeat",
             lambda i: (i.below(M, 500 * K), i.rng.integers(0, 20, i.n(500 * K))), True),
    Workload("graphs", "sin(x).sum(1), 2000x2000", "sine_sums", lambda i: (i.floats(2000, 2000),)),
    Workload("graphs", "x * row ** 1.5, 4000x1000", "scaled_by_power",
             lambda i: (i.floats(4000, K), i.floats(K)), True),
    Workload("graphs", "softmax written out, 4096x1024", "written_softmax",
             lambda i: (i.floats(4096, 1024),), True),
    Workload("graphs", "cosines of column pairs, 100kx100", "column_cosines",
             lambda i: (i.floats(100 * K, 100), i.floats(100 * K, 100)), True),
    Workload("graphs", "16 rounds of row and column sums, 1000x1000", "balanced",
             lambda i: (i.floats(K, K),)),
    Workload("graphs", "periodic five-point step, 2000x2000", "periodic_step",
             lambda i: (i.floats(2000, 2000),), True),
    Workload("graphs", "distances of 2M pairs of 100kx3", "pair_distances",
             lambda i: (i.floats(100 * K, 3), i.below(100 * K, 2 * M), i.below(100 * K, 2 * M))),
    Workload("graphs", "difference of a flux, 2000x2000", "flux_difference",
             lambda i: (i.floats(2000, 2000),), True),
    Workload("window", "max pool 3x3, stride 2, 8x64x112x112", "max_pool",
             lambda i: (i.floats(8, 64, 112, 112),), True),
    Workload("window", "average pool 3x3, channels last, 8x56x56x192", "average_pool",
             lambda i: (i.floats(8, 56, 56, 192),), True),
    Workload("window", "rolling mean of 50, rows of 1000x10k float64 with gaps", "rolling_mean",
             lambda i: (i.with_gaps(K, 10 * K, dtype=np.float64), 50, 10), True),
    Workload("window", "rolling std of 1,000, 10M float64", "rolling_std",
             lambda i: (i.rng.random(i.n(10 * M)), K), True),
    Workload("window", "rolling max of 30, axis 0 of 3650x45x90", "rolling_max",
             lambda i: (i.floats(3650, 45, 90), 30), True),
    Workload("window", "rolling median of 101, 2M float64", "rolling_median",
             lambda i: (i.normal(2 * M, dtype=np.float64), 101)),
    Workload("window", "5x5 median, 1500x1500", "median_filter", lambda i: (i.floats(1500, 1500), 5)),
    Workload("window", "7x7x7 mean, 192^3", "mean_filter", lambda i: (i.floats(192, 192, 192), 7), True),
    Workload("conv", "3x3, 8x64x56x56 to 64", "conv", lambda i: i.layer((8, 64, 56, 56), 64, 3)),
    Workload("conv", "3x3, 8x256x14x14 to 256", "conv", lambda i: i.layer((8, 256, 14, 14), 256, 3)),
    Workload("conv", "7x7, stride 2, 8x3x224x224 to 64", "conv", lambda i: i.layer((8, 3, 224, 224), 64, 7, 2)),
    Workload("conv", "1x1, 8x256x56x56 to 64", "conv", lambda i: i.layer((8, 256, 56, 56), 64, 1)),
    Workload("conv", "depthwise 3x3, 8x144x56x56", "conv", lambda i: i.layer((8, 144, 56, 56), None, 3), True),
    Workload("conv", "transposed 4x4, stride 2, 8x128x32x32 to 64", "conv_transpose",
             lambda i: (i.floats(8, 128, 32, 32), i.floats(128, 64, 4, 4))),
    Workload("conv", "correlate 5x5, 2048x2048", "correlate", lambda i: (i.floats(2048, 2048), i.floats(5, 5)), True),
    Workload("conv", "numpy.convolve, 4M float64 by 63", "convolve", lambda i: (i.rng.random(i.n(4 * M)), i.rng.random(63))),
    Workload("image", "linear 4x, 8x21x128x128", "enlarge", lambda i: (i.floats(8, 21, 128, 128),), True),
    Workload("image", "nearest 2x, 8x128x40x40", "double", lambda i: (i.floats(8, 128, 40, 40),), True),
    Workload("image", "antialiased, uint8 2160x3840x3 to 360x640", "shrink",
             lambda i: (i.photos(2160, 3840, 3), i.shape(360, 640)), True, 1),
    Workload("image", "cubic, 720x1280x3 to 1080x1920", "cubic",
             lambda i: (i.floats(720, 1280, 3), i.shape(1080, 1920)), True),
    Workload("image", "grid_sample, a rotation of 8x32x128x128", "grid_sample", lambda i: i.rotated(8, 32, 128, 128)),
    Workload("image", "roi_align, 1,000 boxes on 256x100x100", "roi_align",
             lambda i: (i.floats(1, 256, 100, 100), np.pad(i.boxes(K, 4 * i.n(100)), [(0, 0), (1, 0)]))),
    Workload("image", "nms of 10k boxes", "nms", lambda i: (i.boxes(10 * K, 640), i.floats(10 * K))),
    Workload("job", "graph attention, 4 heads of 8, 1M edges", "attention",
             lambda i: (i.floats(100 * K, 4, 8), i.normal(2, 4, 8), *i.graph())),
    Workload("job", "2M edges to CSR order", "to_csr",
             lambda i: (i.below(100 * K, 2 * M), i.below(100 * K, 2 * M), i.floats(2 * M), i.n(100 * K))),
    Workload("job", "centroids of 2M points in 120^3 voxels", "voxel_centroids",
             lambda i: (i.floats(2 * M, 3), i.n(120))),
    Workload("job", "monthly mean, std and median, 3650x45x90", "climatology",
             lambda i: (i.with_gaps(3650, 45, 90), i.months(3650))),
    Workload("job", "crop, normalise and pad 64x256x256x3 uint8", "prepare_images",
             lambda i: (i.below(250, 64, 256, 256, 3, dtype=np.uint8), i.floats(3, 1, 1), i.floats(3, 1, 1))),
    Workload("job", "nucleus sampling, 64x50k", "nucleus", lambda i: (i.normal(64, 50 * K),)),
    Workload("job", "five reaction-diffusion steps, 1500^2", "reaction",
             lambda i: (i.floats(1500, 1500), i.floats(1500, 1500) / 4)),
    Workload("pipeline", "ResNet-18, batch 8 at 224x224", "resnet", lambda i: (i.normal(8, 3, 224, 224), i.resnet18())),
    Workload("pipeline", "resize, crop and normalise 16 photos of 1080x1920", "photos",
             lambda i: (i.photos(16, 1080, 1920, 3), 99 * i.floats(3, 1, 1), i.floats(3, 1, 1)), slack=1),
    Workload("pipeline", "Harris corners, 2048x2048", "corners", lambda i: (i.floats(2048, 2048),)),
    Workload("pipeline", "z-score and drawdown of 5000x1000 prices", "prices",
             lambda i: (np.exp(i.normal(5000, K, dtype=np.float64).cumsum(0) / 100),), slack=1e-6),
    Workload("small", "scatter_add, 8x4 into 8x16", "scatter_add",
             lambda i: (i.floats(8, 16), i.below(16, 8, 4), i.floats(8, 4), 1)),
    Workload("small", "unique with inverse, 100 ints", "unique_inverse",
             lambda i: (i.below(50, 100),)),
    Workload("small", "sum of 8x16, axis 1", "sum", lambda i: (i.floats(8, 16), (1,))),
]
# fmt: on

GROUPS = list(dict.fromkeys(workload.group for workload in WORKLOADS))


def check(result, expected, slack=0):
    """Raise unless a contestant's answer is the expected one, up to float32 summation error."""
    pairs = zip(result, expected, strict=True) if type(expected) is tuple else [(result, expected)]
    for got, wanted in pairs:
        got, wanted = np.asarray(got), np.asarray(wanted)
        assert got.shape == wanted.shape, f"shape {got.shape}, expected {wanted.shape}"
        if slack:
            np.testing.assert_allclose(got.astype(float), wanted, 1e-5, slack)
        elif not np.array_equal(got, wanted):
            assert wanted.dtype.kind == "f", "values differ"
            rtol = 2e-3 if wanted.dtype == np.float32 else 1e-9
            scale = np.nanmean(abs(wanted), dtype=float)
            np.testing.assert_allclose(got, wanted, rtol, atol=rtol * scale / 100)
