"""Memory goes by the job: the cases of `python -m bench memory` that must need next to none."""

import tracemalloc

import numpy as np
import pytest
from checks import assert_same, picks, sample

import topi
import topi.numpy as tnp
from topi._args import addressing

N = 1500
TABLE = sample((N, N), "f8")
ROW, COLUMN = picks(N, N), picks(N, (N, 1))
SOURCES = {
    "swapped": lambda: TABLE.astype(">f8"),
    "Fortran": lambda: TABLE.T,
    "broadcast": lambda: np.broadcast_to(TABLE[0], (N, N)),
    "swapped broadcast": lambda: np.broadcast_to(TABLE[0].astype(">f8"), (N, N)),
    "packed field": lambda: np.rec.fromarrays([TABLE, TABLE > 0]).f0,
    "objects": lambda: np.broadcast_to(TABLE[0].astype(object), (N, N)),
}


def within(bytes_allowed, call):
    call()
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bytes_allowed
    return result


@pytest.mark.parametrize("kind", SOURCES)
def test_reading_a_little_copies_a_little(kind):
    x = SOURCES[kind]()
    for name, args in [
        ("take", (ROW[:10], 0)),
        ("take", (ROW[:50] * 999,)),
        ("take", ([N * N, -1, 7], None, 0, "wrap")),
        ("gather", (1, COLUMN[:9])),
        ("gather_nd", (ROW[:8].reshape(2, 4),)),
        ("strided_slice", ([5], [15])),
        ("dynamic_strided_slice", ([5], [15], [2])),
    ]:
        got = within(TABLE.nbytes // 16, lambda n=name, a=args: getattr(topi, n)(x, *a))
        assert_same(got, getattr(topi.reference, name)(x, *args))


def test_a_few_missing_elements_of_a_fortran_array():
    got = topi.take(TABLE.astype(">f8").T, [-1, 1, N * N], mode="nan")
    assert_same(got, np.array([np.nan, TABLE[1, 0], np.nan]))


@pytest.mark.parametrize("kind", ["swapped", "Fortran", "packed field", "objects"])
def test_writing_a_little_in_place_copies_a_little(kind):
    for name, args in [
        ("scatter_nd", ([[3, 3, 9]], 2.0, "max")),
        ("scatter", ([[3, 3, 9]], 2.0, 1)),
        ("strided_set", (2.0, [1], [4])),
    ]:
        x = SOURCES[kind]()
        x = x if kind in ("swapped", "packed field") else x.copy("K")
        expected = getattr(topi.reference, name)(x, *args)
        within(TABLE.nbytes // 16, lambda n=name, a=args, x=x: getattr(topi, n)(x, *a, out=x))
        assert (x == expected).all()


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-1, ::2]])
@pytest.mark.parametrize("order", "CF")
def test_an_exact_alias_needs_no_temporary(view, order):
    x = np.array(TABLE, order=order)[view]
    within(99_999, lambda: topi.multiply(x, 2.0, out=x))
    within(99_999, lambda: topi.add(x, x, out=x))
    within(99_999, lambda: topi.broadcast_to(x, x.shape, out=x))
    assert (x == 16 * TABLE[view]).all()


def test_broadcast_indices_and_values_are_not_expanded(monkeypatch):
    monkeypatch.setattr(addressing, "BLOCK_POSITIONS", 10_000)
    narrow, everywhere = (np.broadcast_to(x, (N, N)) for x in (np.float32(0.5), ROW))
    for call in (
        lambda np, a: np.add.at(a, np.ix_(ROW, ROW), 1.0),
        lambda np, a: np.add.at(a, (COLUMN, everywhere), narrow),
        lambda np, a: np.maximum.at(a, ROW, narrow),
        lambda np, a: np.put_along_axis(a, everywhere, narrow, 1),
    ):
        ours, theirs = np.zeros((2, N, N))
        within(TABLE.nbytes // 16, lambda call=call, ours=ours: call(tnp, ours))
        call(np, theirs), call(np, theirs)
        assert_same(ours, theirs)
    swapped, bins = np.broadcast_to(ROW.astype(">i8"), (N, N)), np.zeros((N, N))
    within(99_999, lambda: topi.scatter_add(bins, swapped, narrow, 1, out=bins))
    within(99_999, lambda: topi.strided_set(bins, narrow, [], [], out=bins))
    within(99_999, lambda: topi.sum(swapped))


def test_a_bad_index_in_a_late_block_leaves_the_target_unchanged():
    bins = np.zeros((N, N))
    with pytest.raises(IndexError):
        tnp.add.at(bins, np.ix_(np.append(ROW, N), ROW), 1.0)
    assert not bins.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda x, at, out: topi.take(TABLE[0], at, out=out),
        lambda x, at, out: topi.take(TABLE.reshape(-1), at, out=out),
        lambda x, at, out: topi.gather_nd(TABLE[0], at[None], out=out),
        lambda x, at, out: topi.scatter_add(x, at % len(x), x, out=out),
        lambda x, at, out: topi.flip(x, 0, out=out),
        lambda x, at, out: topi.multiply(x, x, out=out),
        lambda x, at, out: topi.cumsum(x, out=out),
        lambda x, at, out: topi.nn.softmax(x, out=out),
        lambda x, at, out: topi.sum(TABLE[:9, : len(x)], 0, out=out),
    ],
)
def test_unrolled_loops_stop_at_the_end(call):
    """Good elements follow every input, so only the result's neighbours show a step too many."""
    for n in range(1, 80):
        fenced = np.full(n + 2, 7.5)
        call(TABLE[1, :n], ROW[:n], fenced[1:-1])
        assert fenced[0] == fenced[-1] == 7.5
        assert_same(fenced[1:-1], call(TABLE[1, :n].copy(), ROW[:n].copy(), None))
