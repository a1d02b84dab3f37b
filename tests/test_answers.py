"""Literal answers, which pin the references too. Many are faults once reported against peers."""

import numpy as np
import pytest
from checks import assert_same, picks, sample

import topi

NAN, MAX, X = np.nan, 2**63 - 1, np.arange(5)
Z = np.zeros


@pytest.fixture(params=[topi, topi.reference], ids=["topi", "reference"])
def t(request):
    return request.param


# fmt: off
ANSWERS = {
    "negative coordinate": (lambda t: t.scatter_nd(Z((2, 2)), [[1], [-1]], [7]), [[0, 0], [0, 7]]),
    "small indices": (lambda t: t.scatter(Z((1, 2, 2)), Z((1, 2, 1), int), [[[5], [6]]]), [[[5, 0], [6, 0]]]),
    "duplicates add": (lambda t: t.scatter_add(Z(2), [1, 1, 1], [1, 2, 4]), [0, 7]),
    "last wins": (lambda t: t.scatter(Z(2), [1, 1], [5, 6]), [0, 6]),
    "without self": (lambda t: t.scatter_elements(Z(2), [0, 0], [-5, -2], 0, "max", include_self=False), [-2, 0]),
    "float16 scatter": (lambda t: t.scatter_add(Z(1, "f2"), Z(3000, int), 1), [3000]),
    "floored mean": (lambda t: t.scatter_elements([0, 9], [0, 0], [-1, -3], 0, "mean"), [-2, 9]),
    "mean of the largest": (lambda t: t.scatter_elements([MAX], [0, 0], [MAX, MAX - 1], 0, "mean"), [MAX - 1]),
    "scattered NaN": (lambda t: t.scatter_elements([NAN, 1], [0, 1, 1], [2, NAN, 3], 0, "min"), [NAN, NAN]),
    "drop pads": (lambda t: t.scatter_add(Z(2), [-1, 1, 2], 1, bounds="drop"), [0, 1]),
    "clip": (lambda t: t.scatter_add(Z(2), [-1, 1, 2], 1, bounds="clip"), [1, 2]),
    "wrap": (lambda t: t.scatter_add(Z(3), [-4, 1, 5], 1, bounds="wrap"), [0, 1, 2]),
    "no coordinates": (lambda t: t.scatter_nd(Z(2), Z((0, 3), int), [1, 2], "add"), [3, 6]),
    "no indices": (lambda t: t.scatter(X, [], []), X),
    "integers fit": (lambda t: t.scatter(Z(2, "u1"), [1], [255]), [0, 255]),
    "last axis": (lambda t: t.scatter(Z((3, 10), "i4"), [[0, 1], [2, 3], [4, 5]], 1, -1),
                  [[int(j // 2 == i) for j in range(10)] for i in range(3)]),
    "gather": (lambda t: t.gather([[1, 2], [3, 4]], 1, [[0, 0], [1, 0]]), [[1, 1], [4, 3]]),
    "gather_nd": (lambda t: t.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]), [3, 2]),
    "batched gather_nd": (lambda t: t.gather_nd([[1, 2], [3, 4]], [[1], [0]], 1, index_axis=-1), [2, 3]),
    "batched take": (lambda t: t.take([[1, 2], [3, 4]], [[1, 1], [0, 1]], 1, 1), [[2, 2], [3, 4]]),
    "take nan": (lambda t: t.take([1.0, 2.0], [-1, 1, 2], mode="nan"), [NAN, 2, NAN]),
    "start clamped": (lambda t: t.strided_slice(X, [-9], [2]), [0, 1]),
    "empty slice": (lambda t: t.strided_slice(X, [3], [1]), []),
    "to MAX": (lambda t: t.strided_slice(X, [1], [MAX], [2]), [1, 3]),
    "run-time begin": (lambda t: t.dynamic_strided_slice(X, X[2:3], np.array([MAX]), X[1:2], (3,)), [2, 3, 4]),
    "extreme stride": (lambda t: t.strided_slice(X, [MAX], [-MAX - 1], [-MAX - 1]), [4]),
    "through zero": (lambda t: t.strided_slice(X, [2], [-1], [-1], assume_inbound=True), [2, 1, 0]),
    "sizes": (lambda t: t.strided_slice(X, [-3], [2], [9], slice_mode="size"), [2, 3]),
    "strided_set": (lambda t: t.strided_set(X, 9, [4], [0], [-2]), [0, 1, 9, 3, 9]),
    "slice_scatter": (lambda t: t.slice_scatter([X], [7, 8], 1, MAX, 2, -1), [[0, 7, 2, 8, 4]]),
    "padded layout": (lambda t: t.layout_transform(X, "C", "C2c"), [[0, 1], [2, 3], [4, 0]]),
    "unique NaN": (lambda t: t.unique([3, NAN, 3, 1, -NAN]).values, [1, 3, NAN]),
    "unique rows": (lambda t: t.unique([[4, 4], [1, 2], [4, 4]], axis=0).inverse_indices, [1, 0, 1]),
    "NaN in rows": (lambda t: t.unique([[NAN, 1], [2, 1], [NAN, 1]], True, True, axis=0).counts, [1, 2]),
    "first seen": (lambda t: t.unique([5, 1, 5, 3], False).indices, [0, 1, 3]),
    "first zero": (lambda t: np.signbit(t.unique([-0.0, 0.0]).values), [True]),
    "unique of a sum": (lambda t: t.unique(t.sum([[1, 2, 0], [2, 1, 1]], axis=0)).values, [1, 3]),
    "0-rank sum": (lambda t: t.sum(np.array(5), 0), 5),
    "0-rank argmax": (lambda t: t.argmax(np.array(5), -1), 0),
    "NaN first": (lambda t: t.max([NAN, 1]), NAN),
    "NaN last": (lambda t: t.max([1, NAN]), NAN),
    "last NaN": (lambda t: t.argmin([NAN, 0, NAN, 0], select_last_index=True), 2),
    "int32 sum": (lambda t: t.sum(np.array([2**31 - 1, 1], "i4")), 2**31),
    "no axes": (lambda t: t.sum([1, 2], []), [1, 2]),
    "empty mean": (lambda t: t.mean(Z((0, 1)), 0), [NAN]),
    "initial": (lambda t: t.max(Z((2, 0)), 1, initial=4), [4, 4]),
    "initial wins": (lambda t: t.min([[1, 2], [7, 8]], 1, initial=4), [1, 4]),
    "two arg axes": (lambda t: t.argmax([[[1, 2]], [[9, 4]]], (2, 0)), [2]),
    "infinite sum": (lambda t: t.sum([np.inf, 1.0] * 200), np.inf),
    "ordered product": (lambda t: t.prod([2.0, 0.5] * 200_000), 1),
    "collapse": (lambda t: t.collapse_sum(np.ones((2, 3, 4)), (3, 1)), [[8]] * 3),
    "collapse to 0-rank": (lambda t: t.collapse_sum(X, ()), 10),
    "broadcast_to": (lambda t: t.broadcast_to(7, (2,)), [7, 7]),
    "weak number": (lambda t: t.add(np.array([127], "i1"), 1), [-128]),
    "integer power": (lambda t: t.power([3, -2, 0], [39, 3, 0]), [3**39, -8, 1]),
    "division by zero": (lambda t: t.divide([1, 0, 1], [0, 0, 2]), [np.inf, NAN, 0.5]),
    **{f"0-rank {type(s).__name__}": (lambda t, s=s: t.broadcast_reduce("multiply", X, s), 20)
       for s in (2, np.int64(2), np.array(2))},
}

ERRORS = {
    "next row": (lambda t: t.scatter_nd(Z((2, 2)), [[0], [2]], [1]), IndexError, "holds 2; axis 1"),
    "empty slices": (lambda t: t.take(Z((2, 0)), [2], 0), IndexError, "-2 to 1"),
    "empty axis": (lambda t: t.take([], [0], mode="wrap"), IndexError, "size 0"),
    "float indices": (lambda t: t.take(X, [1.0]), TypeError, "indices has dtype float64"),
    "bool indices": (lambda t: t.gather(X, 0, [True]), TypeError, "indices has dtype bool"),
    "masked": (lambda t: t.sum(np.ma.array([1])), TypeError, "masked"),
    "wrong kind": (lambda t: t.scatter(X, [0], [0.5]), TypeError, "updates has dtype float64"),
    "too large": (lambda t: t.scatter(Z(1, "u1"), [0], 256), ValueError, "updates holds 256"),
    "updates shape": (lambda t: t.scatter(X, [0, 1], [1, 2, 3]), ValueError, "updates has shape"),
    "indices rank": (lambda t: t.gather(X, 0, [[0]]), ValueError, "rank"),
    "indices size": (lambda t: t.gather(Z((1, 1)), 0, [[0, 0]]), ValueError, "must fit"),
    "coordinates": (lambda t: t.gather_nd(X, [[0], [0]]), ValueError, "2 coordinates"),
    "batches": (lambda t: t.take(Z((2, 2)), [0, 0, 0], 1, 1), ValueError, "batch_dims"),
    "mode": (lambda t: t.scatter_nd(X, [[0]], 1, "sum"), ValueError, "mode is 'sum'.*'add'"),
    "bounds": (lambda t: t.scatter(X, [0], 1, bounds="no"), ValueError, "bounds is 'no'"),
    "no NaN": (lambda t: t.take(X, [0], mode="nan"), TypeError, "no NaN"),
    "axis": (lambda t: t.sum(X, 1), np.exceptions.AxisError, "axis 1"),
    "repeated axis": (lambda t: t.sum(X, (0, -1)), ValueError, "repeat"),
    "empty max": (lambda t: t.max([]), ValueError, "initial"),
    "empty argmin": (lambda t: t.argmin(Z((0, 2)), 0), ValueError, "no elements"),
    "zero stride": (lambda t: t.strided_slice(X, [0], [1], [0]), ValueError, "zero"),
    "lengths": (lambda t: t.strided_slice(X, [0], [], axes=[0]), ValueError, "end has 0"),
    "not inbound": (lambda t: t.strided_slice(X, [0], [6], assume_inbound=True), IndexError, "assume_inbound=False"),
    "negative length": (lambda t: t.strided_slice(X, [3], [1], assume_inbound=True), IndexError, "begin 3"),
    "output_shape": (lambda t: t.dynamic_strided_slice(X, [0], [2], [1], [3]), ValueError, "output_shape"),
    "layout": (lambda t: t.layout_transform(X, "C", "Cc"), ValueError, "dst_layout is 'Cc'"),
    "layout axes": (lambda t: t.layout_transform(X, "C", "N"), ValueError, "same axes"),
    "collapse": (lambda t: t.collapse_sum(X, (2,)), ValueError, "target_shape"),
    "broadcast": (lambda t: t.add(X, [1, 2]), ValueError, "broadcast"),
    "negative power": (lambda t: t.power(X, -1), ValueError, "-1"),
    "number too large": (lambda t: t.add(Z(1, "i1"), 300), ValueError, "300"),
    "reducer": (lambda t: t.broadcast_reduce("add", X, X, reducer="no"), ValueError, "reducer"),
    "out shape": (lambda t: t.sum(X, out=Z(1, int)), ValueError, "out has shape"),
    "out dtype": (lambda t: t.sum(X, out=Z(())), TypeError, "out has dtype"),
    "out read-only": (lambda t: t.add(X, X, out=np.broadcast_to(X, 5)), ValueError, "read-only"),
}
# fmt: on


@pytest.mark.parametrize("name", ANSWERS)
def test_answer(t, name):
    call, expected = ANSWERS[name]
    result = call(t)
    assert type(result) is np.ndarray and result.shape == np.shape(expected)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("name", ERRORS)
def test_error(name):
    call, error, message = ERRORS[name]
    with pytest.raises(error, match=message):
        call(topi)
    with pytest.raises(error):
        call(topi.reference)


def test_a_dtype_in_numpys_position_is_not_taken_for_keepdims():
    with pytest.raises(TypeError, match="keepdims"):
        topi.sum(X, 0, np.float32)


def test_slice_shapes(t):
    assert t.strided_slice_shape((None, 4), [1], [8], [3], assume_inbound=True) == (3, 4)
    assert t.strided_slice_shape((None, 4), [1, 1], [8, 8], [3, 2]) == (None, 2)
    assert t.strided_slice_shape((None,), [1], [None], assume_inbound=True) == (None,)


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
    array = topi.reference.layout_transform(sample((19, 11, 2, 3), spread=99), "OIHW", source)
    expected = topi.reference.layout_transform(array, source, target)
    assert_same(topi.layout_transform(array, source, target), expected)
