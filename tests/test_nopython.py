"""topi and topi.numpy inside a user's @njit code."""

import numba
import numpy
import pytest
from checks import assert_same
from numba import njit, prange
from numba.core.errors import TypingError

import topi
import topi.numpy as np

RNG = numpy.random.default_rng(0)
CUBE = RNG.integers(-9, 9, (3, 20, 18)).astype("f8")
GRID = CUBE[0]
PICKS = RNG.integers(-18, 18, (20, 5))
POINTS = RNG.integers(0, 18, (2, 7))
MAX = 2**63 - 1


def scatters(x, i, p):
    updates = x[:, :5]
    return (
        topi.scatter(x, i, updates, 1),
        topi.scatter_add(x, i, 2.0, axis=-1, bounds="drop"),
        topi.scatter_elements(x, i, updates, 1, "max"),
        topi.scatter_nd(x, p, 1.0, "add"),
        topi.scatter_nd(x, p[:1].T, x[0], "add", index_axis=-1),
    )


def scatter_in_place(x, i, p):
    topi.scatter_add(x, i, x[:, :5], 1, out=x)
    return x, topi.scatter_add(x, i, x[:, :5], 1, out=numpy.empty_like(x))


def gathers(x, i, p):
    return (
        topi.gather(x, 1, i),
        topi.gather_nd(x, p),
        topi.take(x, i, 1),
        topi.take(x.T, i * 30, mode="wrap"),
        topi.take(x, 3),
    )


def slices(x, i, p):
    return (
        topi.strided_slice(x, (-99, 1), (MAX, -2), (2, 3)),
        topi.strided_slice(x, (1,), ~numpy.zeros(1, numpy.uint64)),
        topi.strided_slice(x, [5], [-1], [-1], [1], assume_inbound=True),
        topi.strided_slice(x, p[0, :2], (-1, 3), slice_mode="size"),
    )


def uniques(x, i, p):
    return topi.unique(x)[:] + topi.unique(x, False, True)[:]


def reductions(x, i, p):
    return (
        topi.sum(x),
        topi.sum(x, 0, True),
        topi.sum(x[:0], (0,)),
        topi.argmax(x, 0, select_last_index=True),
        topi.argmax(x, (0, 1), select_last_index=True),
        topi.any(i, -1),
    )


def numpy_at(x, i, p):
    np.add.at(x, p[0], 1.5)
    np.add.at(x, (p[0], p[1]), x[0, :7].copy())
    np.maximum.at(x[::2, 0], [1, 1, -1], 4)
    np.put_along_axis(x, i[:1], 7, 1)
    narrow = np.full(1, 100, np.int32)
    np.minimum.at(narrow, 0, np.int64(MAX))
    return x, narrow


def numpy_uniques(x, i, p):
    return (
        *np.unique(i, return_counts=True),
        *np.unique(i, True, True),
        *np.unique(i, return_inverse=True, return_counts=True),
    )


def numpy_reductions(x, i, p):
    return (
        np.max(x, axis=0),
        np.amax(x, (0, 1), keepdims=True),
        np.min(x[0], axis=0),
        np.mean(i, axis=1),
        np.prod(x[:4], 0),
    )


def numpy_sums(x, i, p):
    return (
        np.sum(x, axis=1, keepdims=True),
        np.sum(x, 1, None, None, True),
        np.sum(x, axis=(0, 1)),
        np.sum(x, axis=None),
        np.sum(i, 0, dtype=np.float64),
        np.sum(i, axis=-1),
    )


def what_numba_already_takes(x, i, p):
    out = np.zeros(x.shape, np.float64)
    np.multiply(x, 2.0, out)
    return (
        np.add(x, out) * np.pi,
        np.maximum(1, 2),
        np.sum(x),
        np.sum(i, axis=0),
        np.argmax(x),
        np.unique(i),
        np.take(x, p),
        np.bincount(p[0]),
        np.ascontiguousarray(x.T),
    )


PROGRAMS = [
    *(scatters, scatter_in_place, gathers, slices, uniques, reductions),
    *(numpy_at, numpy_uniques, numpy_reductions, numpy_sums, what_numba_already_takes),
]


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_compiled_code_agrees_with_python(program):
    compiled = njit(program)(GRID.copy(), PICKS, POINTS)
    for got, expected in zip(compiled, program(GRID.copy(), PICKS, POINTS), strict=True):
        assert isinstance(got, numpy.ndarray) == isinstance(expected, numpy.ndarray)
        assert_same(numpy.asarray(got), numpy.asarray(expected))


def test_gather_nd_of_slices_takes_a_tuple():
    rows = njit(lambda x, p: topi.gather_nd(x, (p[0] % 3, p[1])))
    assert_same(rows(CUBE, POINTS), CUBE[POINTS[0] % 3, POINTS[1]])
    with pytest.raises(ValueError, match="tuple of arrays"):
        njit(lambda x, p: topi.gather_nd(x, p % 3))(CUBE, POINTS)


def test_a_bad_index_raises_and_writes_nothing():
    x = numpy.zeros(3)
    for call in (lambda x, i: np.add.at(x, i, 1.0), lambda x, i: topi.take(x, i)):
        with pytest.raises(IndexError):
            njit(call)(x, numpy.array([0, 3]))
    assert not x.any()


@pytest.mark.parametrize(
    "call",
    [
        lambda x, flag: np.max(x, 0, keepdims=flag),
        lambda x, flag: np.unique(x, return_counts=flag),
        lambda x, flag: topi.sum(x, 0, flag),
    ],
)
def test_an_option_that_changes_the_type_must_be_a_literal(call):
    with pytest.raises(TypingError, match="must be a literal"):
        njit(call)(GRID, True)


def test_within_prange():
    @njit(parallel=True)
    def histograms(rows):
        counts, peaks = np.zeros((len(rows), 18)), np.empty(len(rows))
        for k in prange(len(rows)):
            np.add.at(counts[k], rows[k], 1.0)
            peaks[k] = np.max(counts[k], axis=0)
        return counts, np.add(peaks, np.sum(counts))

    for got, expected in zip(histograms(PICKS), histograms.py_func(PICKS), strict=True):
        assert_same(got, expected)


def test_plain_numpy_compiles_as_before():
    assert numba.typeof(np.add) == np.add._numba_type_
    with pytest.raises(TypingError):
        njit(lambda x, i: numpy.add.at(x, i, 1.0))(GRID.copy(), PICKS)
    with pytest.raises(TypingError):
        njit(lambda x: numpy.unique(x, return_counts=True))(GRID)
