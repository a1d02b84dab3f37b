"""topi and topi.numpy inside a user's @njit code."""

import itertools
import threading

import compiled
import numba
import numpy
import pytest
from checks import assert_same, find, finish, picks, run_script, sample, start_python
from numba import njit, prange
from numba.core.errors import TypingError
from operators import OPERATORS

import topi
import topi.numpy as np
from topi.kernels import scatter_add_into

pytestmark = pytest.mark.thorough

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
    results = njit(program)(GRID.copy(), PICKS, POINTS)
    for got, expected in zip(results, program(GRID.copy(), PICKS, POINTS), strict=True):
        assert isinstance(got, numpy.ndarray) == isinstance(expected, numpy.ndarray)
        assert_same(numpy.asarray(got), numpy.asarray(expected))


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_gives_pythons_bits(name):
    record = OPERATORS[name]
    for side in (20, 200):
        args = record.on(RNG.standard_normal((side, side)).astype(record.dtype[0] + "8"))
        with compiled.callbacks() as made:
            got = compiled.call(name, *args)
        compiled.assert_same_bits(got, find(topi, name)(*args))
        if name != "gather_nd":  # Its result is no larger than a side.
            assert len(made) == (side == 200 or not record.plain)


@pytest.mark.parametrize("program", [numpy_at, numpy_uniques, numpy_reductions, scatter_in_place])
def test_small_and_large_calls_agree(program):
    """The same code, on either side of the size at which it calls Python."""
    run, large = njit(program), RNG.integers(-9, 9, (20_000, 18)).astype("f8")
    for x, i, p in ((GRID, PICKS, POINTS), (large, picks(18, (20_000, 5)), POINTS)):
        with compiled.callbacks() as made:
            results = run(x.copy(), i, p)
        compiled.assert_same_bits(results, program(x.copy(), i, p))
        assert bool(made) == (x is large)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_small_float_sums_have_pythons_bits(dtype):
    total = njit((numba.from_dtype(numpy.dtype(dtype))[:, :, :], numba.intp))(
        lambda x, k: topi.sum(x, k)
    )
    for _ in range(300):
        shape = RNG.choice([1, 2, 3, 7, 9, 17, 40, 300], 3)
        x = RNG.standard_normal(shape).astype(dtype) if shape.prod() < 40_000 else None
        if x is not None:
            x = x.transpose(RNG.permutation(3))[:, :: RNG.choice([1, 1, 2, -1])]
            for axis in range(3):
                compiled.assert_same_bits(total(x, axis), topi.sum(x, axis))


def test_numbers_keep_their_types_on_the_way_to_python():
    def program(x, small, wide):
        return (
            topi.multiply(x, 0.1),
            topi.add(small, wide),
            topi.add(small, 1),
            topi.sum((wide, wide)),
        )

    args = GRID.astype("f4"), PICKS.astype("i1"), numpy.int16(300)
    compiled.assert_same_bits(njit(program)(*args), program(*args))


@pytest.mark.parametrize("size", [3, 20_000])
def test_an_integer_update_wraps_around(size):
    add = njit(lambda x, i: topi.scatter_add(x, i, 257))
    assert add(numpy.zeros(size, "u1"), numpy.arange(size)).tolist() == [1] * size


def test_out_is_returned():
    x, out = sample((3, 3)), numpy.empty((3, 3), "f4").T
    assert compiled.call("multiply", x, x, out=out) is out and (out == x * x).all()


@pytest.mark.parametrize("size", [3, 20_000])
def test_an_error_can_be_caught_or_reaches_python_whole(size):
    @njit(nogil=True)
    def tolerant(x, i):
        try:
            return topi.sum(topi.take(x, i))[()]
        except Exception:
            return -1.0

    x, indices = numpy.ones(3), numpy.zeros(size, int)
    assert [tolerant(x, indices + shift) for shift in (0, 7, 1)] == [size, -1, size]
    with pytest.raises(IndexError, match="holds 7; axis 0 has size 3"):
        compiled.call("take", x, indices + 7)


def test_calls_leak_nothing():
    script = """
        import sys, numba
        from numba.core.runtime import rtsys
        @numba.njit
        def run(x, out):
            for _ in range(50):
                found = topi.unique(x[1:] * 2, False, True)
                topi.scatter_add(out, found.inverse_indices, x[1:], out=out)
            return topi.add(topi.take(x, [0, 1]), topi.sum(found.counts))
        for x in (np.zeros(9), np.zeros(20_000)):
            out = np.zeros(3)
            for _ in range(2):  # A call's second use is kept, with its dtypes.
                run(x, out)
            counts = sys.getrefcount(x), sys.getrefcount(out), sys.getrefcount(x.dtype)
            result = run(x, out)
            assert sys.getrefcount(result) == 2
            del result
            stats = rtsys.get_allocation_stats()
            print(stats.mi_alloc - stats.mi_free, end=" ")
            assert counts == (sys.getrefcount(x), sys.getrefcount(out), sys.getrefcount(x.dtype))
    """
    assert run_script(script, NUMBA_NRT_STATS=1) == "0 0"


def test_threads_without_the_gil():
    total, x, results = njit(lambda x: topi.sum(x, 1), nogil=True), sample((9000, 3), "i8"), []

    def work():
        results.extend((total(x[:n]) == x[:n].sum(1)).all() for n in (9, 9000) * 50)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert results == [True] * 400


@pytest.mark.parametrize(
    "call, named",
    [
        (lambda x: topi.sum(x, [0]), "topi.sum .* axis must be an integer or a tuple"),
        (lambda x: topi.sum(x, dtype="f2"), "dtype cannot be float16"),
        (lambda x: topi.add(x, x, out=x[0]), "topi.add .* out is"),
        (lambda x: topi.take(x, {1: 2}), "topi.take .* indices cannot be"),
        (lambda x: np.max(x, 0, initial=1), "topi.numpy.max .*'initial'"),
        (lambda x: topi.layout_transform(x, "HW", "WH"[::-1]), "dst_layout must be a literal"),
    ],
)
def test_what_compiled_code_cannot_take_is_named(call, named):
    with pytest.raises(TypingError, match=named):
        njit(call)(GRID)


def test_fuzz_with_bounds_checking():
    process = start_python("tests/fuzz.py", "--calls", 60, "--njit", NUMBA_BOUNDSCHECK=1)
    assert finish(process).endswith("60 calls agree")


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


@pytest.mark.parametrize("width", [5, 20_000])
def test_within_prange(width):
    @njit(parallel=True)
    def histograms(rows):
        counts, peaks = np.zeros((len(rows), 18)), np.empty(len(rows))
        for k in prange(len(rows)):
            np.add.at(counts[k], rows[k], 1.0)
            peaks[k] = np.max(counts[k], axis=0)
        return counts, np.add(peaks, np.sum(counts))

    rows = picks(18, (20, width))
    for got, expected in zip(histograms(rows), histograms.py_func(rows), strict=True):
        assert_same(got, expected)


@njit
def count_into(counts, ids):
    np.add.at(counts, ids, 1.0)


@pytest.mark.parametrize("width", [5, 20_000])
def test_an_error_comes_out_of_prange(width):
    @njit(parallel=True, nogil=True)
    def totals(rows, route):
        counts, total = np.zeros((len(rows), 18)), 0.0
        for k in prange(len(rows)):
            if route == 0:
                total += topi.take(counts[k], rows[k]).sum()
            elif route == 1:
                count_into(counts[k], rows[k])
            else:
                scatter_add_into(counts[k], rows[k], np.ones(width))
        return total + counts.sum()

    @njit
    def guarded(rows):
        try:
            return totals(rows, 1)
        except Exception:
            return -1.0

    good = picks(18, (20, width))
    for route, rows in itertools.product(range(3), ([0], [19], range(20))):
        bad = good.copy()
        bad[rows, 2] = 77
        with pytest.raises(IndexError, match="77|index"):
            totals(bad, route)
        assert totals(good, route) == good.size * bool(route)
    assert (guarded(bad), guarded(good)) == (-1, good.size)


def test_plain_numpy_compiles_as_before():
    assert numba.typeof(np.add) == np.add._numba_type_
    with pytest.raises(TypingError):
        njit(lambda x, i: numpy.add.at(x, i, 1.0))(GRID.copy(), PICKS)
    with pytest.raises(TypingError):
        njit(lambda x: numpy.unique(x, return_counts=True))(GRID)
