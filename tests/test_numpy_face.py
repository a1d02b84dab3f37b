"""topi.numpy against NumPy."""

import copy
import inspect
import itertools
import pickle
import random

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_same, find, finish, picks, run_script, sample, start_python
from draws import disguise
from operators import OPERATORS, reduce, statistics

import topi
import topi.numpy as tnp
from topi.numpy import _handover

REDUCTIONS = [name for record in reduce.RECORDS + statistics.RECORDS for name in record.numpy]
UNIQUES, UFUNCS = OPERATORS["unique"].numpy, OPERATORS["scatter_nd"].numpy
ACCELERATED = [name for record in OPERATORS.values() for name in record.numpy]
SEGMENTED = ["add.reduceat", "minimum.reduceat", "maximum.reduceat"]
RUNNING = ["minimum.accumulate", "maximum.accumulate"]
INDEXING = [name for name in ACCELERATED if name not in (*REDUCTIONS, *UNIQUES, *UFUNCS)]


@pytest.mark.thorough
def test_numpys_own_tests():
    assert " passed" in finish(start_python("tests/numpy_suite.py"))


@pytest.mark.thorough
def test_numpys_own_tests_without_the_handover():
    output = finish(start_python("tests/numpy_suite.py", "--no-handover"))
    assert set(
        "compress gather histogram join map member order pad reduce scan scatter search unique".split()
    ) <= set(output.split()[-30:])


def test_every_name_resolves_and_only_these_differ():
    differing = {name for name in np.__all__ if getattr(tnp, name) is not getattr(np, name)}
    assert differing == set(ACCELERATED)
    assert dir(tnp) == dir(np) and tnp.__version__ == np.__version__
    for name in differing:
        ours = getattr(tnp, name)
        assert (
            pickle.loads(pickle.dumps(ours)) is ours and ours.__doc__ == getattr(np, name).__doc__
        )
    assert inspect.signature(tnp.sum) == inspect.signature(np.sum)


def test_submodules_are_numpys_and_numpy_is_not_patched():
    script = """
        before = dict(vars(np))
        import topi.numpy.lib.stride_tricks as tricks
        from topi.numpy.linalg import norm
        from topi.numpy import *
        print(norm is np.linalg.norm, tricks is np.lib.stride_tricks, np.linalg.__spec__.name)
        print([name for name in before if vars(np)[name] is not before[name]])
    """
    assert run_script(script) == "True True numpy.linalg\n[]"


def random_call(seed):
    rng = random.Random(seed)
    dtype, shape = rng.choice(["f8", "f8", "i2"]), rng.choice([(20_000,), (300, 70), (20, 30, 40)])
    a, axis = disguise(sample(shape, dtype, reach=2), rng), rng.choice([0, -1, -1, len(shape)])
    if dtype == "f8" and a.flags.writeable and rng.random() < 0.2:
        a.flat[[5, 999]] = np.nan
    indices = picks(shape[axis % len(shape)] + (rng.random() < 0.15), shape)
    names = [
        *(n for n in REDUCTIONS if n != "prod"),
        *UNIQUES,
        *INDEXING,
        *[f"{u}.at" for u in UFUNCS],
        *SEGMENTED,
        *RUNNING,
    ]
    name = names[seed % len(names)]
    if name.endswith(("median", "quantile", "percentile")):
        q = [] if name.endswith("median") else [rng.choice([0.25, [0.9, 0.1], 2.5])]
        return name, (a, *q, rng.choice([None, axis])), {"keepdims": rng.random() < 0.3}
    if name in ("sort", "argsort"):
        return name, (a, rng.choice([None, axis])), {"kind": "stable"}
    if name in REDUCTIONS:
        return (
            name,
            (a, rng.choice([None, axis, axis, (0, -1), [0]])),
            {"keepdims": rng.random() < 0.3},
        )
    if name == "unique":
        flags = [rng.random() < 0.5 for _ in range(3)]
        return name, (a, *flags, rng.choice([None, axis])), {"equal_nan": rng.random() < 0.8}
    if name.endswith(".at"):
        flat = picks(min(shape) + (rng.random() < 0.1), 3000)
        return (
            name,
            (
                a,
                rng.choice([flat, (flat,) * a.ndim, np.s_[:, flat]]),
                rng.choice([1, 0.5, np.int8(3)]),
            ),
            {},
        )
    if name == "take":
        return (
            name,
            (a, indices.ravel()[:9000], rng.choice([None, axis % 2 * 3])),
            {"mode": rng.choice(["raise", "clip", "wrap"])},
        )
    if name in SEGMENTED:
        starts = abs(picks(shape[axis % len(shape)] - 1, 300, seed))
        return name, (a, np.sort(starts) if rng.random() < 0.8 else starts), {"axis": axis}
    bins = rng.choice([4, 7, np.arange(-3, 3), [-2, 0.5, 1]])
    arguments = {
        **dict.fromkeys(
            ("convolve", "correlate"),
            (
                a.ravel(),
                sample((rng.choice([2, 3, 40]),), rng.choice([a.dtype, "f4"])),
                rng.choice(["full", "same", "valid"]),
            ),
        ),
        "cumsum": (a, rng.choice([None, axis]), rng.choice([None, "f4"])),
        **dict.fromkeys(["cumprod", *RUNNING], (a, rng.choice([None, axis, axis]))),
        "compress": (indices.ravel()[: rng.choice([2000, 20_000])] > 0, a, rng.choice([None, 0])),
        **dict.fromkeys(
            ("concatenate", "stack"),
            ([a, np.resize(a, (*a.shape[:-1], rng.choice([a.shape[-1], 7]))).copy()], axis),
        ),
        "column_stack": ((a, a, a),),
        "pad": (a, rng.choice([1, (0, 2), -1]), rng.choice(["constant", "reflect", "mean"])),
        "roll": (a, 5, rng.choice([None, axis])),
        "tile": (a, rng.choice([2, (2, 1)])),
        "repeat": (a, rng.choice([2, abs(picks(3, shape[0]))]), 0),
        "extract": (indices > 0, a),
        "histogram": (a, bins, rng.choice([None, (-1, 1)])),
        "histogram2d": (a.ravel(), indices.ravel(), bins, rng.choice([None, [(-1, 1), (0, 9)]])),
        "take_along_axis": (a, indices, axis),
        "put_along_axis": (a, indices, rng.choice([2.5, a[::-1].copy()]), axis),
        "lexsort": ((a.ravel(), a.ravel()[::-1]),),
        "searchsorted": (np.sort(a, None), indices % 5 - 2.0),
        "digitize": (a, [-1, 0.5, 0.5, 1], rng.random() < 0.5),
        "isin": (a, [-1, rng.choice([300, 2**40])] * 600),
        "where": (indices > 0, a, rng.choice([0, 2.5, indices])),
        "clip": (a, rng.choice([None, -1, 0.5]), 1),
        "bincount": (rng.choice([abs(indices), indices]).ravel(), rng.choice([None, a.ravel()]), 7),
    }
    return name, arguments.get(name, (a,)), {}


def behaviour(module, seed, explaining=True):
    name, args, kwargs = random_call(seed)
    function = find(module, name)
    try:
        compiled = module is tnp and explaining and topi.explain(function, *args, **kwargs).compiled
        result = function(*args, **kwargs)
    except Exception as error:
        return name, False, type(error)
    return (
        name,
        compiled,
        args[0] if result is None else np.sort(result) if name == "unique_values" else result,
    )


@pytest.fixture
def early_kernels(monkeypatch):
    """Let thousands of elements count as large, which keeps NumPy's side of a comparison quick."""
    for family, size in _handover.LEAST_SIZE.items():
        monkeypatch.setitem(_handover.LEAST_SIZE, family, min(size, 1024))


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_large_calls_behave_as_numpys(early_kernels):
    accelerated = set()
    for seed in range(1200):
        (name, compiled, got), (_, _, expected) = behaviour(tnp, seed), behaviour(np, seed)
        assert type(got) is type(expected), (seed, name)
        if isinstance(expected, type):
            assert got is expected, (seed, name)
        else:
            assert_same(*(np.asarray(x) if type(x) is int else x for x in (got, expected)), 1e-12)
            if name in REDUCTIONS and type(got) is not int:
                assert got.flags.f_contiguous == expected.flags.f_contiguous, (seed, name)
        accelerated.add(name if compiled else None)
    assert set(ACCELERATED) - {str(name).removesuffix(".at") for name in accelerated} == {"prod"}
    assert accelerated >= {*SEGMENTED, *RUNNING}


@pytest.mark.thorough
def test_a_broken_kernel_is_not_taken_for_a_refusal():
    script = """
        import random, test_numpy_face as face
        from topi._runtime.compiler import Kernel
        from topi.numpy._handover import LEAST_SIZE
        def broken(*_):
            ran.append(True)
            raise TypeError("broken")
        from topi._fuse import plans
        Kernel.compile = plans.compiled = broken
        LEAST_SIZE.update(dict.fromkeys(LEAST_SIZE, 0))
        from topi._ops.move import join
        join.LEAST_PIECE_BYTES = 0
        noticed = set()
        for seed in range(1200):
            ran = []
            name, _, got = face.behaviour(face.tnp, seed, explaining=False)
            assert got is TypeError or not ran, (seed, name)
            noticed.update([name] if ran else [])
        print(*sorted(noticed))
    """
    noticed = run_script(script, PYTHONWARNINGS="ignore").replace(".at", "").split()
    assert {*ACCELERATED, *SEGMENTED, *RUNNING} - set(noticed) == {"prod"}


def test_counting_along_an_axis(early_kernels):
    x = np.arange(6000.0).reshape(60, 100) % 3
    assert topi.explain(tnp.count_nonzero, x, 0).compiled
    np.testing.assert_array_equal(tnp.count_nonzero(x, 0), np.count_nonzero(x, 0), strict=True)
    with pytest.raises(np.exceptions.AxisError):
        tnp.count_nonzero(x, 2)


def test_at_rounds_as_numpy_does_with_wider_updates(early_kernels):
    indices, updates = picks(9, 5000), np.random.default_rng(0).random(5000)
    ours, theirs = np.zeros(9, "f4"), np.zeros(9, "f4")
    assert topi.explain(tnp.add.at, ours, indices, updates).compiled
    tnp.add.at(ours, indices, updates)
    np.add.at(theirs, indices, updates)
    assert ours.tobytes() == theirs.tobytes()


def test_tiny_calls_go_to_numpy():
    assert topi.explain(tnp.sum, np.ones(3)).kernel == "numpy"
    assert topi.explain(tnp.sum, np.ones(_handover.LEAST_SIZE["reduce"])).compiled


@pytest.mark.parametrize("name", UFUNCS)
def test_wrapped_ufuncs_are_ufuncs(name):
    ours, theirs, x = getattr(tnp, name), getattr(np, name), np.arange(1.0, 4)
    assert isinstance(ours, np.ufunc) and ours == theirs and theirs == ours and {theirs: 1}[ours]
    assert (repr(ours), ours.__name__, ours.nin, ours.types) == (
        repr(theirs),
        name,
        2,
        theirs.types,
    )
    assert copy.deepcopy(ours) is ours and pickle.loads(pickle.dumps(ours.at)) is ours.at
    out = np.empty(3)
    assert ours(x, 2, out=out) is out
    for use in (
        lambda f: f(x, 2),
        lambda f: f.reduce(x),
        lambda f: f.accumulate(x),
        lambda f: f.outer(x, x),
        lambda f: f.reduceat(x, [0, 2]),
        lambda f: xr.apply_ufunc(f, xr.DataArray(x), 2).values,
        lambda f: pd.Series(x).apply(f, args=(2,)).values,
        lambda f: pd.Series(x).combine(2, f).values,
        lambda f: f(da.from_array(x), 2).compute(),
    ):
        assert_same(use(ours), use(theirs))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "wrap",
    [lambda x: np.ma.masked_less(x, 0), np.matrix, pd.DataFrame, xr.DataArray, da.from_array],
)
def test_other_arrays_keep_their_meaning(wrap, early_kernels):
    x = wrap(sample((300, 70), "f8"))
    for name in ("sum", "min", "mean"):
        got, expected = getattr(tnp, name)(x, axis=0), getattr(np, name)(x, axis=0)
        assert type(got) is type(expected)
        assert_same(np.asarray(got), np.asarray(expected))


def test_errstate_still_raises(early_kernels):
    huge = np.full(10_000, 1e308)
    for call in (lambda: tnp.sum(huge), lambda: tnp.add.at(huge, np.zeros(10_000, int), huge)):
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            call()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["sum", "mean", "nansum", "nanmean"])
def test_a_sum_overflows_only_where_numpys_does(name):
    x = np.tile([[1e308], [-1e308]], (400_000, 2))
    assert topi.explain(getattr(tnp, name), x, axis=0).compiled
    assert getattr(tnp, name)(x, axis=0).tolist() == [0, 0]


def test_only_an_empty_slice_is_called_one():
    x = np.ones(9000)
    x[:2] = np.inf, -np.inf
    with pytest.warns(RuntimeWarning) as caught:
        assert np.isnan(tnp.nanmean(x))
    assert not any("empty" in str(each.message) for each in caught)


@pytest.mark.parametrize("name", ["sum", "max", "take", "unique", "ascontiguousarray"])
def test_equal_dtypes_keep_their_own_types(name, early_kernels):
    for dtype in (np.longlong, np.int64, np.ulonglong, np.uint64):
        args = [np.ones((40, 99), dtype).T, *[np.zeros(2000, int)] * (name == "take")]
        got, expected = (getattr(module, name)(*args) for module in (tnp, np))
        assert got.dtype.type is expected.dtype.type


@pytest.mark.thorough
def test_a_reduction_is_laid_out_as_numpys(early_kernels):
    rng = random.Random(0)
    for _ in range(300):
        shape = rng.sample([1, 2, 3, 11, 17, 31], 4)
        stored = np.zeros([n if rng.random() < 0.7 else 1 for n in shape])
        x = np.broadcast_to(stored, shape).transpose(rng.sample(range(4), 4))
        x = x[:: rng.choice([1, -1])]
        name, options = rng.choice(["sum", "mean", "max", "any"]), {"keepdims": rng.random() < 0.3}
        axis = tuple(rng.sample(range(4), rng.choice([1, 2])))
        got, expected = (getattr(module, name)(x, axis, **options) for module in (tnp, np))
        assert got.base is None and got.shape == expected.shape
        assert got.squeeze().strides == expected.squeeze().strides, (x.shape, x.strides, axis)


def test_the_duplicate_that_wins_is_numpys():
    indices, values = picks(50, (3, 9000)), np.arange(27_000.0).reshape(3, -1)
    views = [np.s_[:], np.s_[:, ::-1], np.s_[::-1, ::-1]]
    for order, own, other in itertools.product("CF", views, views):
        for rows in (np.s_[:], 0):
            i, v = (np.array(x, order=order)[s][rows] for x, s in ((indices, own), (values, other)))
            ours, theirs = np.zeros((2, *i.shape[:-1], 50))
            tnp.put_along_axis(ours, i, v, -1), np.put_along_axis(theirs, i, v, -1)
            assert_same(ours, theirs)


@pytest.mark.parametrize("name", ["sum", "prod", "mean"])
def test_a_swapped_dtype_is_refused_as_by_numpy(name):
    with pytest.raises(TypeError):
        getattr(tnp, name)(np.ones((300, 300)), 0, dtype=">f8")


def test_calls_that_numpy_is_slow_at_are_taken():
    table = np.asfortranarray(sample((9000, 30)))
    for name, args in [
        ("take", (table, picks(99, 50), 0)),
        ("take", (table, [1, -2], 1)),
        ("take", (table, 7)),
        ("take", (table, picks(99, 20_000), 0)),
        ("unique", (sample((3000, 3), "i8").view("V24"),)),
    ]:
        assert topi.explain(getattr(tnp, name), *args).compiled
        assert_same(getattr(tnp, name)(*args), getattr(np, name)(*args))


@pytest.mark.parametrize("name", ["nanmean", "nanvar", "nanmax"])
def test_a_slice_of_only_nan_warns_as_in_numpy(name, early_kernels):
    x = np.full((2, 2000), np.nan)
    with pytest.warns(RuntimeWarning) as caught:
        getattr(tnp, name)(x, 1), getattr(np, name)(x, 1)
    assert str(caught[0].message) == str(caught[-1].message)


@pytest.mark.parametrize("updates", [(), (4,), (40, 30, 2, 4), (40, 1, 2, 1)])
def test_at_with_leading_slices(updates):
    ours, index = sample((40, 9, 8, 4)), np.s_[:, picks(9, (30, 1)), picks(8, (30, 2))]
    theirs, updates = ours.copy(), sample(updates, seed=1)
    assert topi.explain(tnp.add.at, ours, index, updates).compiled
    tnp.add.at(ours, index, updates), np.add.at(theirs, index, updates)
    assert_same(ours, theirs)


def test_nanargmin_and_nanargmax_pass_over_leading_nans():
    x = np.arange(90_000.0).reshape(300, 300)
    x[0] = np.nan
    assert (tnp.nanargmin(x), tnp.nanargmax(x)) == (300, 89_999)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_nanargmax_takes_the_first_of_ties_and_numpy_s_view_of_infinity(axis, keepdims):
    x = np.random.default_rng(0).integers(0, 50, (300, 200)).astype("f8")
    x[x < 9] = np.nan
    for data in (x, x.T, np.where(np.isnan(x), x, -np.inf)):
        got, expected = (own.nanargmax(data, axis, keepdims=keepdims) for own in (tnp, np))
        assert type(got) is type(expected)
        np.testing.assert_array_equal(got, expected, strict=True)
