"""Convolution under each algorithm: its error, NaN, threads, and others' answers."""

import random
import runpy
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from checks import COMPUTED, ROOT, agrees, assert_same, peak_bytes, sample
from scipy import ndimage
from test_window import SCIPY_MODES

import topi
import topi.dask
from topi import nn, reference

pytestmark = pytest.mark.thorough

# Each is the rule, the data's shape and the filter's as channels first, and the groups.
LAYERS = [
    ("pointwise", (2, 401, 29, 23), (43, 401, 1, 1), 1),
    ("pointwise", (1, 9, 150, 151), (70, 9, 1, 1), 1),
    ("winograd", (2, 35, 29, 31), (70, 35, 3, 3), 1),
    ("dense", (1, 60, 41, 37), (38, 30, 3, 5), 2),
    ("depthwise", (1, 83, 91, 67), (83, 1, 3, 3), 83),
    ("direct", (1, 5, 431, 397), (1, 5, 3, 3), 1),
]
each_layer = pytest.mark.parametrize("rule, shape, filter_shape, groups", LAYERS)
each_layout = pytest.mark.parametrize("layout", ["NCHW", "NHWC"])


def noise(*shape):
    return np.random.default_rng(len(shape) + shape[0]).standard_normal(shape, "f4")


def laid_out(x, layout):
    return np.ascontiguousarray(x.transpose([*map("NCHW".index, layout)]))


def same_size(library, x, filt, groups, layout="NCHW", **options):
    return library.nn.conv(x, filt, 1, "SAME", 1, groups, layout, "OIHW", **options)


@each_layer
@each_layout
@pytest.mark.parametrize("is_flat", [False, True])
def test_the_error_bound(rule, shape, filter_shape, groups, layout, is_flat):
    x, filt, bias = noise(*shape), noise(*filter_shape), noise(filter_shape[0])
    if is_flat:  # Equal terms round the same way each time.
        x, filt = np.full_like(x, 0.1), np.full_like(filt, 0.7)
    x *= np.float32([1, 1e6])[: len(x), None, None, None]
    given = laid_out(x, layout), filt, 1, "SAME", 1, groups, layout, "OIHW"
    assert topi.explain(nn.conv, *given).kernel == f"conv.{rule}"
    exact = same_size(reference, x.astype("f8"), filt, groups, bias=bias)
    sizes = same_size(reference, abs(x), abs(filt), groups, bias=abs(bias)).max(
        (2, 3), keepdims=True
    )
    assert (
        abs(nn.conv(*given, bias=bias) - laid_out(exact, layout)) <= 1e-5 * laid_out(sizes, layout)
    ).all()


def test_very_many_terms():
    x, filt = np.full((1, 20_000, 4, 4), 0.1, "f4"), np.ones((8, 20_000, 3, 3), "f4")
    for own in (filt, filt[..., :1, :1], filt[:1]):
        np.testing.assert_allclose(nn.conv(x, own), own[0].size * np.float64(x.flat[0]), 1e-5)


@each_layer
@each_layout
@pytest.mark.parametrize("odd", [np.nan, np.inf, 3e38])
def test_an_odd_value_reaches_only_its_windows(rule, shape, filter_shape, groups, layout, odd):
    x, filt = noise(*shape), abs(noise(*filter_shape)) / 8
    x[0, 1, 5, 6] = x[-1, -1, -1, -1] = odd
    x = laid_out(x, layout)
    got, expected = (same_size(t, x, filt, groups, layout) for t in (topi, reference))
    assert_same(np.isfinite(got), np.isfinite(expected))
    assert_same(np.isnan(got), np.isnan(expected))


@each_layout
@pytest.mark.parametrize("size, padding", [(4, 1), (6, 2), (4, 0), (5, [2, 2, 1, 1])])
def test_a_wide_transposed_layer_is_one_of_winograd_s(layout, size, padding):
    x, filt = laid_out(noise(2, 66, 19, 22), layout), noise(66, 21, size, size)
    given, bias = (x, filt, 2, padding, 1, 2, 0, layout), noise(42)
    assert topi.explain(nn.conv_transpose, *given).kernel == "conv.winograd"
    for x[1, 5, 6, 7] in (1, np.nan):
        got, expected = (t.nn.conv_transpose(*given, bias=bias) for t in (topi, reference))
        np.testing.assert_allclose(got, expected, atol=1e-3)


@each_layer
def test_threads_share_one_image_and_change_no_bit(rule, shape, filter_shape, groups):
    x, filt, found = noise(1, *shape[1:]), noise(*filter_shape), []
    for threads in (1, 3):
        topi.set_num_threads(threads)
        found.append(same_size(topi, x, filt, groups))
    assert topi.explain(nn.conv, x, filt, 1, "SAME", 1, groups).threads > 1
    assert_same(*found)


def test_a_fused_map_takes_over_the_result_of_a_convolution():
    def block(x, filt, kept):
        return np.maximum(nn.conv(x, filt, 1, "SAME") + kept, 0)

    arguments = noise(1, 1, 600, 600), noise(8, 1, 3, 3), noise(1, 8, 600, 600)
    result, peak = peak_bytes(topi.fuse(block), *arguments)
    assert_same(result, block(*arguments))
    assert peak < 1.5 * result.nbytes


def test_a_result_that_is_used_again_is_not_taken_over():
    def both(x, weights):
        smooth = topi.correlate(x, weights)
        return smooth, smooth * 2, topi.correlate(x, weights) - x

    arguments = noise(301, 257), noise(3, 5)
    assert_same(topi.fuse(both)(*arguments), both(*arguments))


def test_a_dilation_past_counting_is_refused():
    with pytest.raises(ValueError, match="limit"):
        nn.conv(noise(1, 4, 5, 5), noise(2, 4, 3, 3), 1, "SAME", 2**70)


def test_nothing_is_unfolded():
    x, filt = noise(1, 8, 500, 500), noise(8, 8, 7, 7)
    nn.conv(x, filt, 1, 3)
    tracemalloc.start()
    nn.conv(x, filt, 1, 3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.25 * x.nbytes


@pytest.mark.parametrize("dtype", [t for t in COMPUTED if t.kind != "b"], ids=str)
def test_every_dtype(dtype):
    x, rtol = sample((2, 6, 9, 11), dtype), 1e-2 if dtype.itemsize == 2 else 1e-6
    options = {"rtol": rtol, "kernel": "reference" if dtype.kind == "c" else None}
    agrees("nn.conv", x, sample((7, 6, 1, 1), dtype), bias=sample((7,), dtype), **options)
    agrees("correlate", x, sample((2, 3), dtype), mode="edge", **options)


@pytest.mark.parametrize("mode", SCIPY_MODES)
@pytest.mark.parametrize(
    "shape, size", [((301, 257), (7, 4)), ((40, 30, 3), (3, 41, 1)), ((9,), (4,))]
)
def test_scipy_and_dask(shape, size, mode):
    x, weights = noise(*shape), noise(*size)
    got = topi.correlate(x, weights, mode=mode, pad_value=2)
    assert_same(got, ndimage.correlate(x, weights, mode=SCIPY_MODES[mode], cval=2), 1e-5)
    lazy = da.from_array(x, [(1, n // 2, n - n // 2 - 1) for n in shape])
    assert_same(topi.dask.correlate(lazy, weights, mode=mode, pad_value=2).compute(), got, 1e-5)


@pytest.mark.parametrize("seed", range(60))
def test_pytorch(seed):
    torch, rng = pytest.importorskip("torch"), random.Random(seed)
    rank = rng.randint(1, 3)
    groups = rng.choice([1, 1, 4])
    taken, made = rng.choices([1, 3, 18], k=2)
    size, stride, padding, dilation = ([rng.randint(1, 3) for _ in range(rank)] for _ in range(4))
    x, bias = noise(2, groups * taken, *rng.choices(range(8, 14), k=rank)), noise(groups * made)
    name, shape = [("conv", (groups * made, taken)), ("conv_transpose", (groups * taken, made))][
        seed % 2
    ]
    filt = noise(*shape, *size)
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    theirs = getattr(torch.nn.functional, f"{name}{rank}d")(
        *map(torch.tensor, (x, filt, bias)), **options
    )
    assert_same(getattr(nn, name)(x, filt, bias=bias, **options), theirs.numpy(), 1e-4)


def test_the_example_network():
    shapes = {"conv1": (8, 3, 7, 7), "bn1": 8, "fc": (10, 64)}
    for stage, width in enumerate((8, 16, 32, 64), 1):
        for name, given in ((f"layer{stage}.0", max(width // 2, 8)), (f"layer{stage}.1", width)):
            own = {
                "conv1": (width, given, 3, 3),
                "conv2": (width, width, 3, 3),
                "bn1": width,
                "bn2": width,
            }
            if given < width:
                own |= {"downsample.0": (width, given, 1, 1), "downsample.1": width}
            shapes |= {f"{name}.{part}": shape for part, shape in own.items()}
    weights = {"fc.bias": noise(10)}
    for name, shape in shapes.items():
        parts = (
            ["weight", "bias", "running_mean", "running_var"] if type(shape) is int else ["weight"]
        )
        values = abs(noise(4, shape)) + 0.5 if type(shape) is int else noise(1, *shape) / 9
        weights |= {f"{name}.{part}": value for part, value in zip(parts, values, strict=True)}
    build = runpy.run_path(str(ROOT / "examples/classify.py"))["resnet18"]
    images = noise(2, 64, 64, 3)
    got = build(weights)(images)
    build.__globals__.update(nn=reference.nn, block=build.__globals__["block"].__wrapped__)
    assert_same(got, build(weights)(images), 1e-4)
