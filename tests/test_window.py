"""Windows against pandas and SciPy, and across tiles, threads and chunks."""

import random
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from checks import COMPUTED, agrees, assert_same, sample
from scipy import ndimage

import topi
import topi.dask
from topi._ops.window import rules

pytestmark = pytest.mark.thorough

REDUCERS = "sum mean var std min max count median".split()
SCIPY_MODES = {
    "constant": "constant",
    "edge": "nearest",
    "wrap": "wrap",
    "reflect": "mirror",
    "symmetric": "reflect",
}


def noise(*shape, gaps=0.0):
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < gaps, np.nan, rng.standard_normal(shape))


@pytest.mark.parametrize("window", [1, 2, 7, 30, 101, 1000, 4001])
def test_pandas(window):
    rng, x = random.Random(window), noise(30_011, 2, gaps=0.1)
    least, center = rng.randint(1, -(-window // 2)), rng.random() < 0.5
    frame = pd.DataFrame(x).rolling(window, least, center)
    expected = [getattr(frame, name)() for name in REDUCERS] + [frame.quantile(0.3)]
    expected[REDUCERS.index("count")] = (
        pd.DataFrame(x).rolling(window, 0, center).count().astype(int)
    )
    options = {"center": center, "min_count": least, "ddof": 1, "q": 0.3}
    got = topi.rolling(x, window, (*REDUCERS, "quantile"), 0, **options)
    assert_same(got, tuple(each.to_numpy() for each in expected), 1e-8)
    series = topi.rolling(x[:, 0].copy(), window, (*REDUCERS, "quantile"), **options)
    assert_same(series, tuple(each[:, 0] for each in got), 1e-12)


@pytest.mark.parametrize("mode", SCIPY_MODES)
@pytest.mark.parametrize(
    "shape, window", [((301, 257), (3, 3)), ((90, 70, 3), (21, 41, 1)), ((40, 50, 60), (3, 7, 5))]
)
def test_scipy(shape, window, mode):
    x = noise(*shape).astype("f4")
    filters = {"mean": "uniform", "min": "minimum", "max": "maximum", "median": "median"}
    got = topi.rolling(x, window, tuple(filters), center=True, mode=mode)
    own = (getattr(ndimage, f"{name}_filter") for name in filters.values())
    assert_same(got, tuple(f(x, window, mode=SCIPY_MODES[mode]) for f in own), 1e-5)


@pytest.mark.parametrize("window", [(1, 4), (3, 3)])
def test_a_network_with_missing_terms(window):
    x = noise(256, 256, gaps=0.3).astype("f4")
    assert topi.explain(topi.rolling, x, window, "median").kernel == "window.network"
    got = topi.rolling(x, window, "median", min_count=2)
    assert_same(got[:50, :50], topi.reference.rolling(x[:50, :50], window, "median", min_count=2))


@pytest.mark.parametrize("window", [3, 50, 999])
def test_an_error_comes_from_its_own_window_alone(window):
    x = noise(20_000) + 1e9
    spoilt, reducers = x.copy(), ("sum", "var", "max")
    spoilt[[100, 5000, 9000]] = 1e308, np.inf, -1e200
    untouched = topi.rolling(spoilt != x, window, "sum") == 0
    pairs = zip(*(topi.rolling(each, window, reducers) for each in (spoilt, x)), strict=True)
    assert all(np.array_equal(got[untouched], clean[untouched]) for got, clean in pairs)
    assert_same(topi.rolling(x, window, "var"), topi.rolling(x - 1e9, window, "var"), 1e-11)


def test_threads_give_the_same_bits():
    x, found = noise(1_000_003, gaps=0.01), []
    for threads in (1, 3):
        topi.set_num_threads(threads)
        assert topi.explain(topi.rolling, x, 200, "std").threads == threads
        found.append(topi.rolling(x, 200, ("mean", "std"), min_count=1))
    assert_same(*found)


@pytest.mark.parametrize("window, mode", [(9, "reflect"), (10**12, None), (10**12, "edge")])
def test_no_padded_copy_is_made(window, mode):
    x = noise(2000, 1000)
    topi.rolling(x, window, mode=mode, min_count=1)
    tracemalloc.start()
    topi.rolling(x, window, mode=mode, min_count=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * x.nbytes


@pytest.mark.parametrize("dtype", COMPUTED, ids=str)
def test_every_dtype(dtype, monkeypatch):
    monkeypatch.setattr(rules, "TILE_BYTES", 512)
    x, rtol = sample((3, 21, 37), dtype), 1e-2 if dtype.itemsize == 2 else 1e-6
    kernel = "reference" if dtype.kind == "c" else None
    agrees("rolling", x, (2, 9), ("sum", "max", "std"), mode="wrap", rtol=rtol, kernel=kernel)
    agrees("nn.pool2d", x, 3, 2, 1, 1, "max", layout="CHW", kernel=kernel)
    agrees("cummin", x, 1, skipna=True)


@pytest.mark.parametrize("mode", [None, *SCIPY_MODES])
@pytest.mark.parametrize("window, center", [((1, 9), False), ((4, 6), True), ((50, 2), False)])
def test_dask(window, center, mode):
    x, options = noise(23, 31, gaps=0.1), {"center": center, "mode": mode, "min_count": 1}
    lazy = da.from_array(x, ((1, 9, 2, 11), (3, 20, 7, 1)))
    got = da.compute(*topi.dask.rolling(lazy, window, ("mean", "count"), **options))
    assert_same(got, topi.rolling(x, window, ("mean", "count"), **options), 1e-12)


def _short_window(rng):
    """A call with a short window over planes."""
    sizes, dtype = (rng.randint(2, 5), rng.randint(1, 5)), rng.choice(["f4", "f4", "u1"])
    channels, plane = rng.choice([1, 3, 17, 40]), (rng.randint(9, 12), rng.randint(40, 70))
    is_last = rng.random() < 0.5
    x = sample((2, *plane, channels) if is_last else (2, channels, *plane), dtype)
    x = x[:, ::-1] if is_last and rng.random() < 0.3 else x
    if dtype == "f4":
        x[0, 0, 0, 0] = np.nan
    if dtype == "f4" and rng.random() < 0.4:
        options = rng.choice([{}, {"mode": "constant"}, {"min_count": 1}])
        reducers = rng.choice([("sum", "min"), ("var",)])
        options = {"center": rng.random() < 0.5, **options}
        return "rolling", (x, sizes, reducers, (1, 2) if is_last else (2, 3)), options
    strides, dilations = ([rng.randint(1, most) for _ in sizes] for most in (2 + is_last, 2))
    padding = [rng.randrange(size) for size in sizes * 2]
    kind, counts_padding = rng.choice(["max", "avg"] if dtype == "f4" else ["max"]), rng.random()
    options = {"layout": "NHWC" if is_last else "NCHW", "count_include_pad": counts_padding < 0.5}
    return "nn.pool2d", (x, sizes, strides, dilations, padding, kind, rng.random() < 0.5), options


@pytest.mark.parametrize("mode", [None, "edge", "wrap"])
@pytest.mark.parametrize("reducers", [("max", "count"), ("median",)])
def test_very_short_rows(mode, reducers):
    x = sample((40, 30, 2, 6))
    cases = [(x, 4, 3), (x[::-1, :, :, :4:2], 2, 0), (x[..., :3].copy(), 2, 2), (x, (2, 3), (2, 3))]
    for data, window, axis in [*cases, (x[..., :3], 900, 3)]:
        options = {"mode": mode, "min_count": 1}
        agrees("rolling", data, window, reducers, axis, kernel="window.transposed", **options)


def test_short_windows_over_planes():
    rng, by_rows = random.Random(0), 0
    for _ in range(300):
        name, args, options = _short_window(rng)
        agrees(name, *args, rtol=1e-5, **options)
        function = topi.rolling if name == "rolling" else topi.nn.pool2d
        by_rows += topi.explain(function, *args, **options).kernel == "window.rows"
    assert by_rows > 200


def test_short_windows_over_a_view_whose_last_axes_overlap():
    x = np.lib.stride_tricks.as_strided(sample((4000,)), (9, 10, 40, 3), (1600, 160, 4, 4))
    agrees("rolling", x, (2, 2), "max", (0, 1), min_count=1)
