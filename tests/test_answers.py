"""Literal answers, which pin the references too. Many are faults once reported against peers."""

import numpy as np
import pytest
from checks import assert_same, picks, sample
from operators import OPERATORS
from operators.record import NAN, X, Z

import topi


@pytest.fixture(params=[topi, topi.reference], ids=["topi", "reference"])
def t(request):
    return request.param


def cases(field):
    listed = [(record, getattr(record, field)) for record in OPERATORS.values()]
    return [
        pytest.param(*case, id=f"{r.name}: {k}") for r, own in listed for k, case in own.items()
    ]


@pytest.mark.parametrize("call, expected", cases("answers"))
def test_answer(t, call, expected):
    result = call(t)
    if type(expected) is tuple:
        assert result == expected
    else:
        assert type(result) is np.ndarray and result.shape == np.shape(expected)
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("call, error, message", cases("errors"))
def test_error(call, error, message):
    with pytest.raises(error, match=message):
        call(topi)
    with pytest.raises(error):
        call(topi.reference)


def test_a_dtype_in_numpys_position_is_not_taken_for_keepdims():
    with pytest.raises(TypeError, match="keepdims"):
        topi.sum(X, 0, np.float32)


def test_indices_are_not_changed(t):
    indices = np.array([-1, -1, 0])
    assert t.scatter_add(Z(3), indices, 1).tolist() == [1, 0, 2]
    assert indices.tolist() == [-1, -1, 0]


@pytest.mark.parametrize("copies", [1, 400_000])
def test_updates_may_be_the_target(t, copies):
    a = np.tile([1.0, 2, 3], (copies, 1))
    assert t.scatter_add(a, np.tile([1, 2, 0], (copies, 1)), a, 1, out=a) is a
    assert (a == [4, 3, 5]).all()


@pytest.mark.parametrize("shape", [(50, 1), (50, 40), (5_000_000, 1)])
def test_float_adds_have_the_bits_of_add_at(shape):
    rng = np.random.default_rng(0)
    data, indices = rng.random(shape, "f4"), picks(40, 200_000) * (shape[0] // 40)
    updates = rng.random((len(indices), shape[1]), "f4")
    result = topi.scatter_nd(data, indices[None], updates, "add")
    np.add.at(data, indices, updates)
    assert result.tobytes() == data.tobytes()


@pytest.mark.parametrize("dtype, large", [("f4", 2**24), ("f8", 2**53)])
@pytest.mark.parametrize("shape", [(1001, 2), (1001, 40), (400_001, 2), (40_001, 40)])
def test_sums_do_not_stall_along_a_slow_axis(dtype, large, shape):
    data = np.ones(shape, dtype)
    data[0] = large
    assert abs(topi.sum(data, 0) - (large + shape[0] - 1)).max() <= 32


@pytest.mark.parametrize("shape, axis", [((600_001,), 0), ((3001, 200), 0), ((99, 3), 1)])
def test_nan_wins_wherever_it_is(shape, axis):
    for place in (0, shape[axis] // 2, shape[axis] - 1):
        data = sample(shape)
        np.moveaxis(data, axis, 0)[[place, -1]] = NAN
        assert np.isnan(topi.max(data, axis)).all()
        assert (topi.argmax(data, axis) == place).all()
        assert (topi.argmax(data, axis, select_last_index=True) == shape[axis] - 1).all()


def test_coordinates_follow_the_layout(t):
    stored = t.scatter_nd(Z((1, 2, 2, 2)), [0, 1, 0, 0], 9, layout="NCHW", data_layout="NHWC")
    assert np.argwhere(stored).tolist() == [[0, 0, 0, 1]]


@pytest.mark.parametrize("channels", [8, 6])
@pytest.mark.parametrize("stored", ["NHWC", "NCHW4c", "CNHW2n4c"])
@pytest.mark.parametrize("positions", [(1, 5), (2, 5), (2, 2, 5), (4, 5), (4, 2, 3, 2, 2), (0,)])
def test_scatter_nd_commutes_with_a_layout_change(t, channels, stored, positions):
    def to(array, layout=stored):
        return topi.reference.layout_transform(array, "NCHW", layout)

    data, indices = sample((4, channels, 4, 5)), abs(picks(3, positions))
    updates = sample(positions[1:] + data.shape[positions[0] :], seed=2)
    expected = to(topi.reference.scatter_nd(data, indices, updates, "add"))
    options = {"layout": "NCHW", "data_layout": stored}
    given = to(updates) if updates.ndim == 4 and stored == "NHWC" else updates
    assert_same(t.scatter_nd(to(data), indices, given, "add", **options), expected)
    if updates.ndim == 4:
        options["updates_layout"] = "NHWC4c"
        assert_same(
            t.scatter_nd(to(data), indices, to(updates, "NHWC4c"), "add", **options), expected
        )


@pytest.mark.parametrize("source", ["OIHW", "OIHW8i16o", "IOHW4i3o"])
@pytest.mark.parametrize("target", ["HWIO", "OIHW8i16o", "OIH2oW2i", "OIHW3i"])
def test_layouts_with_padding(source, target):
    array = topi.reference.layout_transform(sample((19, 11, 2, 3), reach=99), "OIHW", source)
    expected = topi.reference.layout_transform(array, source, target)
    assert_same(topi.layout_transform(array, source, target), expected)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_states_of_unequal_fields_keep_their_places(dtype):
    data = np.tile(np.array([1 + 2j, NAN, 3 - 4j], dtype), 200_000)
    assert topi.mean(data, skipna=True) == 2 - 1j
    labels = np.arange(len(data)) // 3 % 2
    some, means = topi.group_reduce(data, labels, ("any", "mean"), skipna=True)
    assert some.all() and (means == 2 - 1j).all()
