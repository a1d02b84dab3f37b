"""Pads and rolls of every width, moves of every dtype, and the memory that they take."""

import itertools

import numpy as np
import pytest
from checks import assert_same, find, picks, sample
from operators.move import MODES
from test_memory import within

import topi
import topi.numpy as tnp
from topi._lang.maths.elements import UNITS
from topi._loops.compress import keep_selected
from topi._ops.move import join
from topi.numpy._handover import LEAST_SIZE


@pytest.mark.parametrize("mode", MODES)
def test_pads_wider_than_the_axis(mode):
    for n, before, after in itertools.product([1, 2, 3, 9], [0, 1, 2, 8, 31], [0, 3, 20]):
        for shape, axis in [
            ((n,), 0),
            ((4, n), 1),
            ((n, 3), 0),
            ((n, 2, 11), 0),
            ((2, n, n), (1, 2)),
        ]:
            x, widths = sample(shape, "i2", reach=999), np.zeros((len(shape), 2), int)
            widths[axis,] = before, after
            assert_same(topi.nn.pad(x, *widths.T, mode=mode), np.pad(x, widths, mode))


def test_rolls(monkeypatch):
    monkeypatch.setitem(LEAST_SIZE, "join", 0)
    x = sample((9, 10, 30), reach=999)
    for shift, axis in [
        (1, None),
        (-31, 2),
        ((1, 2), (0, 1)),
        (3, (0, 0, -1)),
        ((1, 2), None),
        (0, 1),
    ]:
        assert topi.explain(tnp.roll, x, shift, axis).compiled
        assert_same(tnp.roll(x, shift, axis), np.roll(x, shift, axis))


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["?", "f2", "c16", "U3", "M8[s]", object], ids=str)
def test_other_dtypes(dtype):
    x = sample((4, 4), dtype)
    for name, args in [
        ("tile", (2,)),
        ("repeat", ([0, 1, 40, 2], 1)),
        ("trilu", (0, True)),
        ("sequence_mask", ([0, 1, 4, 2],)),
        ("nn.pad", (2,)),
        ("reverse_sequence", ([0, 1, 4, 2],)),
    ]:
        assert_same(find(topi, name)(x, *args), find(topi.reference, name)(x, *args))


@pytest.mark.thorough
def test_no_temporary_has_the_size_of_the_result():
    x, many = sample((1500, 1500)), abs(picks(1500, 1500))
    for name, args in [
        ("concatenate", ([x, x.astype("i2")], 1)),
        ("nn.pad", (x.T, 3)),
        ("nn.pad", (x[0, :2], 2_000_000)),
        ("tile", (x[0], (1500, 1))),
        ("repeat", (x[0], many, 0)),
        ("one_hot", (many, np.float32(1), 0, 1500)),
        ("trilu", (x, 0, True)),
        ("reverse_sequence", (x, many)),
        ("adv_index", (x, np.ix_(many, many))),
    ]:
        expected = find(topi.reference, name)(*args)
        got = within(1.3 * expected.nbytes, lambda n=name, a=args: find(topi, n)(*a))
        assert_same(got, expected)


def test_small_arrays_are_joined_by_numpy(monkeypatch):
    monkeypatch.undo()
    arrays = [sample((2, 3), ">f4").T] * 9
    assert join.LEAST_PIECE_BYTES and not topi.explain(topi.concatenate, arrays).compiled
    got = topi.concatenate(arrays)
    assert got.flags.c_contiguous
    assert_same(got, topi.reference.concatenate(arrays))


def test_a_small_result_takes_little_memory():
    vast, counts = np.broadcast_to(1.0, (4000, 4000)), np.arange(4000) == 7
    assert within(999_999, lambda: topi.repeat(vast, counts.astype(int), 0)).shape == (1, 4000)
    empty = np.empty((0, 2**40), "u1")
    for got in (
        topi.trilu(empty, 0, True),
        topi.sequence_mask(empty, [], 0, 1),
        topi.reverse_sequence(empty, []),
    ):
        assert got.shape == empty.shape


def test_a_fill_that_does_not_fit_is_refused_as_by_numpy():
    with pytest.raises(OverflowError):
        tnp.pad(np.ones((400, 400), "i1"), 1, constant_values=np.int64(300))


def test_arrays_that_do_not_cast_leave_out_unchanged():
    out = np.zeros(6, "M8[s]")
    with pytest.raises(TypeError):
        topi.concatenate([np.ones(3, "M8[s]"), np.ones(3, "m8[s]")], out=out)
    assert not out.view("i8").any()


@pytest.mark.parametrize("shape", [(46_340, 46_341), (3, 715_827_882), (2, 2**30), (3, 2**30 + 1)])
def test_unravelling_on_both_sides_of_2_to_the_31(shape):
    ends = np.array([0, 1, shape[0] - 1, shape[0]]) * shape[1]
    positions = (ends[:, None] + np.arange(-9, 9)).ravel() % (shape[0] * shape[1])
    assert np.array_equal(topi.unravel_index(positions, shape), np.unravel_index(positions, shape))


def test_a_mask_of_long_runs():
    rng = np.random.default_rng(0)
    mask = np.repeat(np.arange(3000) % 2 == 0, rng.integers(1, 150, 3000))
    data = rng.random(mask.size)
    assert topi.explain(topi.numpy.compress, mask, data).kernel == "compress.bits"
    assert np.array_equal(topi.numpy.compress(mask, data), data[mask])
    assert np.array_equal(topi.numpy.nonzero(mask), mask.nonzero())


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_every_density_of_mask_is_kept_within_its_share(dtype):
    """Whole vectors are stored, which must not reach the next thread's elements."""
    rng, size = np.random.default_rng(0), 20_000
    mask, data = rng.random(size) < np.linspace(0, 1, size), np.arange(size).astype(dtype)
    for unit, source in (UNITS[data.itemsize], data), (None, mask):
        for stop in range(32, size, 96):
            kept = data[:stop][mask[:stop]]
            out = np.full(len(kept) + 32, -1, dtype if unit else "i8")
            keep_selected("bool", unit).call(out, source, mask, 0, len(kept), 0, stop)
            assert np.array_equal(out, np.append(kept, [-1] * 32))


def test_taking_no_columns():
    assert topi.take(np.ones((999, 5)), np.array([], int), 1).shape == (999, 0)


@pytest.mark.parametrize("rows", [999, 500_001])
def test_a_bad_column_among_few(rows):
    with pytest.raises(IndexError, match="5"):
        topi.take(np.ones((rows, 5), "f4"), [0, 5, 1], 1)
