"""A window's result, and its cost, follow the elements that it holds."""

import numpy as np
import pytest
from checks import agrees, assert_same, peak_bytes

import topi
from topi import nn, reference

each_layout = pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
MODES = "constant", "edge", "wrap", "reflect", "symmetric"


def uniform(*shape):
    return np.random.default_rng(shape).random(shape, "f4")


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "f4")


def laid_out(x, layout):
    return np.ascontiguousarray(x.transpose([*map("NCHW".index, layout)]))


def assert_accurate(name, x, filt, *options):
    """By Winograd's method, and relative to each window's own terms."""
    assert topi.explain(getattr(nn, name), x, filt, *options).kernel == "conv.winograd"
    plain, wide = getattr(reference.nn, name), x.astype("f8")
    exact, terms = plain(wide, filt, *options), plain(abs(wide), abs(filt), *options)
    assert (abs(getattr(nn, name)(x, filt, *options) - exact) <= 2e-5 * terms).all()


# Each is a part of the data, and a factor for it.
UNEVEN = {
    "a fill value": (np.s_[0, 3, 9, 10], 1e20),
    "one in each corner": (np.s_[:, 0, ::13, ::14], -1e9),
    "mild outliers": (np.s_[1, 32, 4::7, 5::7], 4e3),
    "one near overflow": (np.s_[1, 5, 7, 7], 3e37),
    "a bright half": (np.s_[:, :, 10:], 1e4),
    "bright stripes": (np.s_[..., ::3], 1e6),
    "a hole of zeros": (np.s_[:, :, 5:8, 6:9], 0),
    "a dark last row": (np.s_[:, :, -2:], 0),
    "a dark last column": (np.s_[..., -2:], 0),
}


@each_layout
@pytest.mark.parametrize("change", UNEVEN)
def test_a_convolution_is_accurate_whatever_lies_outside_a_window(change, layout):
    x, (part, factor) = uniform(2, 66, 14, 15), UNEVEN[change]
    x[part] *= factor
    x = laid_out(x, layout)
    assert_accurate("conv", x, noise(70, 66, 3, 3) / 9, 1, 1, 1, 1, layout, "OIHW")
    assert_accurate("conv", x, uniform(66, 33, 3, 3), 1, (3, 0, 0, 2), 1, 2, layout, "OIHW")
    assert_accurate("conv_transpose", x, noise(66, 9, 4, 4) / 9, 2, 1, 1, 1, 0, layout)


@pytest.mark.parametrize("kind", ["small weights", "two blocks", "no weights"])
def test_a_large_channel_that_counts_little_hides_no_outlier(kind):
    x, filt = uniform(1, 40, 17, 17), noise(40, 40, 3, 3)
    x[0, :20] *= 1e4
    x[0, 30, 8, 8] = 1e5
    if kind == "two blocks":
        filt[:20, 20:] = filt[20:, :20] = 0
    else:
        filt[:, :20] *= 1e-4 * (kind == "small weights")
        x[0, 0, 2, 2] = 3e38
    assert_accurate("conv", x, filt, 1, 1)


@pytest.mark.parametrize("taps", [np.s_[1, :], np.s_[:, 1], np.s_[1, 1], np.s_[::2, ::2]])
def test_a_large_value_under_taps_of_zero_spoils_nothing(taps):
    x, filt = uniform(1, 40, 17, 17), noise(40, 40, 3, 3)
    x[:, :, ::2, ::2] = 1e20
    filt[3], filt[(3, slice(None), *taps)] = 0, 1
    assert_accurate("conv", x, filt, 1, 1)


def test_a_filter_of_one_tap_picks_out_a_dark_pixel_accurately():
    x, filt = uniform(2, 66, 14, 15), np.zeros((70, 66, 3, 3), "f4")
    x[:, :, 3::5, 3::5] *= 1e-6
    filt[:, :, 1, 1] = uniform(70, 66)
    assert_accurate("conv", x, filt, 1, 1, 1, 1, "NCHW", "OIHW")


@each_layout
def test_ordinary_data_is_not_summed_directly(layout):
    """Direct sums of small whole numbers are exact, and Winograd's are not."""
    x = laid_out(np.maximum(noise(3, 48, 18, 19) * 4, 0).round(), layout)
    filt = (noise(40, 48, 3, 3) * 4).round()
    filt[7] = filt[:, 9] = 0
    got = nn.conv(x, filt, 1, 1, 1, 1, layout, "OIHW")
    assert (got != got.round()).any(layout.index("C")).mean() > 0.95


@each_layout
@pytest.mark.parametrize("filter_shape, groups", [((8, 8), 1), ((8, 1), 8), ((2, 8), 1)])
@pytest.mark.parametrize("stride, far", [(1, 19), (1, 10_000), (2, 128), (5000, 10_000)])
def test_a_convolution_skips_what_lies_between_taps(layout, filter_shape, groups, stride, far):
    x, filt = laid_out(noise(1, 8, 24, 21), layout), noise(*filter_shape, 3, 3)
    options = groups, layout, "OIHW"
    got, peak = peak_bytes(nn.conv, x, filt, stride, far, far, *options)
    assert peak < 30 * x.nbytes
    if far < 24:
        expected = reference.nn.conv(x, filt, stride, far, far, *options)
    else:  # Only the middle tap meets the data.
        expected = reference.nn.conv(x, filt[..., 1:2, 1:2], stride, 0, 1, *options)
    assert_same(got, expected, 1e-5)


def test_a_convolution_skips_the_padding_between_windows():
    x, filt = noise(1, 8, 16, 16), noise(8, 8, 3, 3)
    got, peak = peak_bytes(nn.conv, x, filt, 10_000, 10_000)
    assert got.shape == (1, 8, 3, 3) and peak < 30 * x.nbytes
    assert_same(got[..., 1:2, 1:2], reference.nn.conv(x[..., :3, :3], filt), 1e-5)
    assert np.count_nonzero(got) == 8


@pytest.mark.parametrize("pool_type, with_padding", [("max", True), ("avg", True), ("avg", False)])
@pytest.mark.parametrize(
    "sides",
    [
        (4001, 1, 1, 2000),
        (4001, 900, 1, 3990),
        ((401, 3), (70, 2), (3, 1), (1190, 1)),
        (3, 1, 5000, 5000),
        (3000, 4000, 1, 0),
    ],
)
def test_a_pooling_skips_its_padding(sides, pool_type, with_padding):
    x = uniform(1, 2, 16, 15)
    arguments = x, *sides, pool_type, True, "NCHW", with_padding
    got, peak = peak_bytes(nn.pool2d, *arguments)
    assert peak < 30 * (x.nbytes + got.nbytes)
    assert_same(got, reference.nn.pool2d(*arguments), 1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("window", [300, 301, 1003])
def test_a_window_far_longer_than_the_data_is_its_padded_self(mode, window):
    x = noise(7)
    padded = np.pad(x, (window // 2, (window - 1) // 2), mode)
    windows = np.lib.stride_tricks.sliding_window_view(padded.astype("f8"), window)
    got = topi.rolling(x, window, ("mean", "median", "quantile"), center=True, mode=mode, q=0.28)
    expected = windows.mean(1), np.median(windows, 1), np.quantile(windows, 0.28, 1)
    assert_same(got, tuple(each.astype("f4") for each in expected), 1e-6)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("window", [(1, 10**15), (3, 999), (5000, 2), (400, 10**6)])
@pytest.mark.parametrize("q", [0, 0.5, 0.83, 1])
def test_a_quantile_of_such_a_window_is_compiled(mode, window, q):
    x = noise(9, 23)
    x[uniform(9, 23) < 0.1] = np.nan
    options = {"mode": mode, "q": q, "min_count": 1, "center": q > 0.5}
    agrees("rolling", x, window, "quantile", **options, kernel="window.heaps", rtol=1e-6)
