"""Means and partial results are as accurate as a reduction along one axis."""

import dask.array as da
import numpy as np
import pytest
from checks import agrees, assert_same

import topi
import topi.dask

pytestmark = pytest.mark.thorough


def scattered_mean(values, lazily, **options):
    slots = np.broadcast_to(0, (1, len(values)))
    data = np.full((2, *values.shape[1:]), 7, values.dtype)
    if not lazily:
        return topi.scatter_nd(data, slots, values, "mean", **options)
    values = da.from_array(values, len(values) // 3)
    return topi.dask.scatter_nd(data, slots, values, "mean", **options).compute()


@pytest.mark.parametrize("lazily", [False, True])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("row", [(), (3,)])
def test_a_scatter_mean_does_not_drift(dtype, row, lazily):
    values = np.full((300_000, *row), 288.15 - 0.1j if "c" in dtype else 288.15, dtype)
    got = scattered_mean(values, lazily, include_self=False)
    np.testing.assert_allclose(got[0], values[0], rtol=2 * np.finfo(dtype).eps)
    assert (got[1] == 7).all()


def test_twenty_million_into_one_slot():
    got = scattered_mean(np.broadcast_to(np.float32(288.15), 20_000_000), False, include_self=False)
    assert got[0] == np.float32(288.15)


@pytest.mark.parametrize("lazily", [False, True])
def test_a_scatter_mean_does_not_overflow(lazily):
    assert scattered_mean(np.full(9, 3e38, "f4"), lazily)[0] == np.float32(2.7e38)


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_partial_means_on_dask_do_not_overflow(dtype):
    x = da.full(100_000, 1e35, dtype=dtype, chunks=50_000)
    assert topi.dask.broadcast_reduce("multiply", x, 1, reducer="mean").compute() == np.float32(
        1e35
    )


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("mode", ["mul", "add", "mean", "min", "max"])
@pytest.mark.parametrize("size", [2, 600_000])
def test_a_lone_update_arrives_unchanged(dtype, mode, size):
    data = np.zeros(size, dtype)
    for update in np.array([complex(np.inf, 0), complex(-0.0, -np.inf), -0.0], dtype):
        got = agrees("scatter_nd", data, [[1]], update, mode, include_self=False)
        assert got[1].tobytes() == update.tobytes()
    lazy = topi.dask.scatter_nd(data, [[1]], complex(np.inf, 0), mode, include_self=False)
    assert lazy.compute()[1] == np.inf


def test_strings_that_differ_after_a_nul():
    words = np.array(["k\0z", "k\0a", "k\0z"], np.dtypes.StringDType())
    assert topi.unique(words).values.tolist() == ["k\0a", "k\0z"]
    assert (topi.min(words).item(), topi.argmin(words)) == ("k\0a", 1)
    assert topi.minimum(words, words[1:2]).tolist() == ["k\0a"] * 3
    assert topi.scatter_elements(words, [0], words[1:2], 0, "min")[0] == "k\0a"
    values, inverse = topi.dask.unique(da.from_array(words, 2), return_inverse=True)
    assert_same(inverse.compute(), np.array([1, 0, 1]))


def test_a_norm_whose_mean_lies_between_two_floats():
    x = np.tile(np.array([2**23, 2**23 + 1], "f4"), (9, 100))
    np.testing.assert_allclose(topi.nn.layer_norm(x, None, None, -1, 0), 2 * (x - 2**23) - 1, 1e-6)


@pytest.mark.parametrize("name", ["min", "mean", "var"])
@pytest.mark.parametrize("axis", [0, 1])
def test_other_reductions_skip_whole_blocks_of_nan(name, axis):
    x = np.full((40, 9000), np.nan)
    x[1:, 4000:4010] = np.arange(10)
    agrees(name, x if axis else x.T.copy(), axis, skipna=True, rtol=1e-14)


@pytest.mark.parametrize("dtype, reach", [("f4", 87), ("f8", 700)])
def test_the_least_shares_of_a_softmax_keep_their_digits(dtype, reach):
    terms = np.append(0, np.linspace(-reach, -20, 5000)).astype(dtype)
    powers = np.exp(terms.astype(np.longdouble))
    errors = abs(topi.nn.softmax(terms) / (powers / powers.sum()) - 1)
    assert errors.max() < 5 * np.finfo(dtype).eps
