"""The norms are right where their squares would overflow or vanish."""

import numpy as np
import pytest
from checks import assert_same

import topi
from topi import nn, reference

each_library = pytest.mark.parametrize("t", [topi, reference], ids=["topi", "reference"])


@each_library
@pytest.mark.parametrize("scale, epsilon", [(1e160, 1e-5), (5e307, 1e-5), (1e-170, 0), (5e-324, 0)])
def test_each_norm(t, scale, epsilon):
    x = np.array([[[1.0, 3]]]) * scale
    results = [
        t.nn.layer_norm(x, None, None, -1, epsilon),
        t.nn.instance_norm(x, None, None, 1, 2, epsilon),
        t.nn.group_norm(x, None, None, 1, 1, 2, epsilon),
        t.nn.batch_norm(x, [1], [0], [0], [1], 1, epsilon, training=True)[0],
        t.nn.rms_norm(x, None, -1, epsilon) * 5**0.5 - 2,
        t.nn.lrn(x, 3, 2, 3, 0.5, epsilon) * 10**0.5 - 2,
    ]
    np.testing.assert_allclose(np.reshape(results, (-1, 2)), [[-1, 1]] * 6, 1e-14)


@each_library
def test_equal_values_and_a_large_mean(t):
    x = np.array([[1e308, 1e308], [2.0**600, 2.0**600 + 2.0**550]])
    assert t.nn.layer_norm(x, None, [5, 5], 1, 1e-300).tolist() == [[5, 5], [4, 6]]


@each_library
def test_float32_layers(t):
    x = np.float32([[3e30], [4e30]])
    got, _, moving = t.nn.batch_norm(x, [2], [1], [0], [0.0], training=True, momentum=1)
    np.testing.assert_allclose([*got.ravel(), *moving], [-1, 3, 2.5e59], 1e-6)
    np.testing.assert_allclose(t.nn.lrn(x, 3, 0, 3, 0.5), [[0.6], [0.8]], 1e-6)


def test_slices_across_two_axes_that_lie_apart():
    x = np.random.default_rng(0).random((5, 9, 70), "f4")[:, :7]
    options = *np.random.default_rng(1).random((2, 5, 7), "f4"), (0, 1)
    assert topi.explain(nn.layer_norm, x, *options).kernel == "normalise.across"
    assert_same(nn.layer_norm(x, *options), reference.nn.layer_norm(x, *options), 1e-5)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", ["layer_norm", "rms_norm"])
@pytest.mark.parametrize(
    "rule, terms, order", [("along", 50, "C"), ("across", 50, "F"), ("passes", 540_000, "C")]
)
def test_extreme_slices_among_others_in_place(rule, terms, order, name, dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    x = rng.uniform(-0.3, 1, (4 if rule == "passes" else 40, terms)).astype(dtype, order)
    x[1] *= info.max
    x[2] *= info.tiny
    x[3, 5] = np.nan
    options = *rng.random((1 + (name == "layer_norm"), terms)), 1, 0
    norm, expected = getattr(nn, name), getattr(reference.nn, name)(x, *options)
    assert topi.explain(norm, x, *options).kernel == f"normalise.{rule}"
    assert_same(norm(x, *options), expected, 100 * info.eps)
    assert_same(norm(x, *options, out=x), expected, 100 * info.eps)


def test_a_norm_of_halves_is_worked_on_in_float32():
    x = np.random.default_rng(0).uniform(100, 900, (2, 6, 5, 5)).astype("f2")
    assert_same(nn.lrn(x, 3), reference.nn.lrn(x, 3), 2e-3)
