"""Operators on every compiled dtype."""

import numpy as np
import pytest
from checks import COMPUTED, INTEGERS, MOVED, agrees, assert_same, picks, sample

import topi

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize(
    "name, scales",
    [("softmax", ()), ("log_softmax", ()), ("layer_norm", (2, 1)), ("rms_norm", (2,))],
)
def test_long_rows_are_normalised_in_place(name, scales, dtype):
    x, normalise = sample((201, 3001), dtype), getattr(topi.nn, name)
    expected = normalise(x, *scales, 1)
    assert_same(normalise(x, *scales, 1, out=x), expected)


@pytest.mark.parametrize("dtype", COMPUTED + MOVED, ids=str)
def test_moving_data(dtype):
    data, indices = sample((6, 7), dtype), picks(6, (2, 7))
    agrees("scatter", data, indices, data[:2])
    agrees("scatter_nd", data, indices[:1], data[0])
    agrees("gather", data, 0, indices)
    agrees("take", data, indices, 0)
    agrees("strided_slice", data, [4, 1], [0, 9], [-2, 2])
    agrees("strided_set", data, data[0, :3], [4, 1], [0, 9], [-2, 2])
    agrees("layout_transform", data, "HW", "WH4w")
    agrees("unique", data, True, True)


@pytest.mark.parametrize("dtype", [object, "T"])
def test_moving_data_that_holds_pointers(dtype):
    data = np.arange(42).reshape(6, 7).astype(str).astype(dtype)
    agrees("take", data, picks(6, (2, 7)), 0, kernel="reference")
    agrees("strided_slice", data, [4, 1], [0, 9], [-2, 2], kernel="reference")
    agrees("layout_transform", data, "HW", "WH4w", kernel="reference")


@pytest.mark.parametrize("dtype", COMPUTED, ids=str)
def test_arithmetic(dtype):
    data, rtol = sample((5, 19), dtype), 1e-2 if dtype.itemsize == 2 else 1e-6
    for reduction in ("add", "max", "mean"):
        agrees("scatter_elements", data[0], picks(19, 19), data[1], 0, reduction, rtol=rtol)
    for name in ("sum", "min", "argmax"):
        agrees(name, data, 1)
    agrees("multiply", data, data[0])


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f8", "c8"])
@pytest.mark.parametrize("name", ["mean", "prod", "max", "all", "any", "argmin"])
def test_other_reductions(name, dtype):
    agrees(name, sample((5, 19), dtype, reach=3), int(dtype in ("i1", "f2")), rtol=1e-3)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_indices_at_the_extremes_of_their_dtype(dtype):
    data, limits = np.arange(7.0), np.iinfo(dtype)
    indices = np.array([limits.min, limits.max, 3], dtype)
    assert topi.take(data, indices, mode="wrap").tolist() == [limits.min % 7, limits.max % 7, 3]
    assert topi.take(data, indices, mode="clip").tolist() == [0, 6, 3]
    agrees("scatter", data, indices, -1.0, bounds="drop")
    with pytest.raises(IndexError, match=f"holds {limits.min or limits.max};"):
        topi.take(data, indices)


@pytest.mark.parametrize("dtype", [object, np.longdouble], ids=str)
def test_other_dtypes_run_on_the_reference(dtype):
    data = np.array([3, 1, 3], dtype)
    for name, args, expected in [
        ("scatter_add", (data, [0, 0], data[:2]), [7, 1, 3]),
        ("take", (data, [1, -1]), [1, 3]),
        ("strided_slice", (data, [1], [3]), [1, 3]),
        ("sum", (data,), 7),
        ("add", (data, data), [6, 2, 6]),
    ]:
        assert not topi.explain(getattr(topi, name), *args).compiled
        assert_same(getattr(topi, name)(*args), np.array(expected, dtype))
    assert topi.unique(data).inverse_indices.tolist() == [1, 0, 1]


@pytest.mark.parametrize("dtype", [t for t in COMPUTED if t.name.endswith("float16")], ids=str)
def test_every_half_converts_and_rounds_as_numpy_does(dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    for factor in (1, 0.3337, 1.5):
        agrees("multiply", every, np.array(factor, dtype))


@pytest.mark.parametrize("place", [0, 63, 64, 300, 70_000, 1_234_567, 8_999_999, None])
def test_a_search_that_ends_early(place):
    mask, numbers = np.zeros(9_000_000, bool), np.zeros(9_000_000, "f4")
    if place is not None:
        mask[place::99_991], numbers[place::99_991] = True, np.nan
    for name, x in [("argmax", mask), ("any", mask), ("all", ~mask), ("argmin", numbers)]:
        agrees(name, x)
        agrees(name, x.reshape(-1, 9000), 1)
