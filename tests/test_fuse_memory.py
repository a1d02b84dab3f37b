"""What a fused function reads and writes, and when."""

import concurrent.futures
import operator
import types

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_same

import topi


def fused(body, parameters="a", **names):
    scope = {"np": np, **names}
    exec(f"def f({parameters}): {body}", scope)
    return topi.fuse(scope["f"])


@pytest.mark.parametrize(
    "body, given, result, after",
    [
        ("a[1:] += a[:-1]", [1, 2, 4, 8], None, [1, 3, 6, 12]),
        ("b = a + 1; a[:] = 0; return b", [4], [5], [0]),
        ("import copy; t = copy.copy(a); t += 1; return copy.deepcopy(t)", [4], [5], [4]),
        ("first = a[0]; a[0] = 9; return first", [4], 4, [9]),
        ("view = a[::-1]; a[a > 1] = 0; return view", [1, 2], [0, 1], [1, 0]),
        ("w = a * 1; r = w.real; r += 1; return w", [1j], [1 + 1j], [1j]),
        ("t = -a; part = t[1:]; t += 1; return part", [1, 2], [-1], [1, 2]),
        ("t = np.empty_like(a); t[1:] = a[:-1]; t[0] = 7.9; return t", [1, 2], [7, 1], [1, 2]),
        ("np.add(a, 5, out=a, where=a > 1); np.copyto(a[:1], 0)", [1, 2], None, [0, 7]),
        ("flat = a.T.ravel(); flat += 1; a.ravel()[1] = 0", [[1, 2]] * 2, None, [[1, 0], [1, 2]]),
    ],
)
def test_writes_take_effect_in_order(body, given, result, after):
    got = fused(body)(a := np.array(given))
    assert (None if got is None else got.tolist(), a.tolist()) == (result, after)


def test_a_value_that_two_writes_would_each_spoil():
    body = "t = a + 1; a[0] = 7; u = t + b; b[0] = 9; return u"
    assert fused(body, "a, b")(np.array([1, 2]), np.array([3, 4])).tolist() == [5, 7]


def test_one_function_on_arrays_that_overlap_in_every_way():
    function = fused("a += b; return b * 2", "a, b")
    for start in (0, 1, 50, 0):
        ours, theirs = np.arange(100), np.arange(100)
        got = function(ours[:50], ours[start : start + 50])
        assert_same(
            (got, ours), (function.__wrapped__(theirs[:50], theirs[start : start + 50]), theirs)
        )


@pytest.mark.parametrize(
    "statement, error",
    [
        ("a[:2] = a[np.array([0, 9])]", IndexError),
        ("a[9] = 1", IndexError),
        ("a[:2] = a", ValueError),
        ("a[a[:2] > 0] = 1", IndexError),
        ("a += 0.5", TypeError),
        ("a[0] = 2**70", OverflowError),
        ("b = a.astype('u1') + 1; b = b + 300", OverflowError),
        ("np.broadcast_to(a, (2, 3))[0] = 1", ValueError),
        ("np.broadcast_to(-a, (2, 3))[:] = 1", ValueError),
    ],
)
def test_a_bad_statement_writes_nothing_and_those_before_it_do(statement, error):
    with pytest.raises(error):
        fused(f"a[0] = 5; {statement}; a[1] = 5")(a := np.arange(3))
    assert a.tolist() == [5, 1, 2]


@pytest.mark.parametrize(
    "body",
    ["float(a[0, 0])", "t = (a.T * 2).reshape(-1); t += 1", "row = a[a[0].argmax()]; a += 1"],
)
def test_a_refused_function_writes_nothing(body):
    with pytest.raises(TypeError, match="cannot be fused"):
        fused(f"a[0] = 5; {body}")(a := np.zeros((2, 2), int))
    assert not a.any()


def test_explain_writes_nothing():
    plan = topi.explain(fused("a[1:] += 1"), a := np.zeros(3))
    assert not a.any() and plan.passes == ("reads array1; computes add; stores array1",)


def test_a_captured_array_is_read_as_it_was_or_the_write_is_an_error():
    function = fused("w = np.ones(a.shape); t = a * w; w *= 2; return t + a * w")
    assert (function(np.ones(4096)) == 3).all()
    with pytest.raises(ValueError, match="read-only"):
        function(np.ones(4097))
    held = [np.ones(9000)]
    with pytest.raises(ValueError, match="read-only"):
        fused("t = a * held[0][1:]; held[0][:] = 0; return t", "a, held")(np.ones(8999), held)
    assert held[0].flags.writeable and held[0].all()


@pytest.mark.parametrize("size", [3, 5000])
def test_an_argument_under_another_name(size):
    g = np.ones(size)
    with pytest.raises(ValueError, match="read-only"):
        fused("t = a * 2; g[:] = 0; return t", g=g)(g)
    assert (fused("g[:] = 3; return a * 2", g=g)(g) == 6).all()
    assert (fused("a[:] = 4; return a + g", g=g)(g) == 8).all() and g.flags.writeable


def test_threads_leave_a_shared_array_writable():
    table = np.ones(9000)
    function = topi.fuse(lambda a: a * table[1:] + table[:-1])
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert all((each == 2).all() for each in threads.map(function, [table[1:]] * 400))
    assert table.flags.writeable


def test_a_stand_in_is_no_use_after_its_call():
    kept = types.SimpleNamespace(k=None)
    function = fused("old = s.k; s.k = a + 1; return s.k if old is None else old", "a, s")
    assert function(np.array([1]), kept) == 2
    for use in (lambda: function(np.array([5]), kept), lambda: kept.k + 1, lambda: kept.k[0]):
        with pytest.raises(TypeError, match="call of a fused function"):
            use()
    with pytest.raises(TypeError, match="earlier call"):
        next(fused("yield a + 1")(np.ones(2)))


SERIES, GRID = pd.Series([1.0, 2.0, 4.0]), np.arange(4.0).reshape(2, 2)
NAMED, FRAME = xr.DataArray(GRID, dims=("y", "x")), pd.DataFrame(GRID)
with pytest.warns(PendingDeprecationWarning):
    MATRIX = np.matrix(GRID)


@pytest.mark.parametrize(
    "function, arguments",
    [
        (lambda s: s.std(), [SERIES]),
        (lambda s: (s * 2).sum(), [SERIES.where(SERIES > 1)]),
        (lambda s: s[1:] - s[:-1], [SERIES]),
        (lambda s: s[0], [SERIES[::-1]]),
        (operator.add, [SERIES, SERIES[::-1]]),
        (lambda s: s + SERIES[::-1], [SERIES]),
        (lambda frame: frame.sum(), [FRAME]),
        (lambda frame: frame[0], [FRAME]),
        (operator.add, [NAMED, NAMED.T]),
        (lambda named: named - named.max(1), [NAMED]),
        (operator.mul, [MATRIX, MATRIX]),
        (lambda m: m**2, [MATRIX]),
        (lambda m: m.sum(0), [MATRIX]),
    ],
)
def test_another_librarys_meaning_is_not_lost(function, arguments):
    with pytest.raises(TypeError, match="cannot be fused"):
        topi.fuse(function)(*arguments)


@pytest.mark.parametrize(
    "function, arguments",
    [
        (lambda a, b: a + b - a.sum() * b[0], [SERIES, SERIES.copy()]),
        (lambda frame, s: frame * s - frame.max(axis=0), [FRAME, SERIES[:2]]),
        (lambda named: named[1:] - named[:-1] + named[0], [NAMED]),
        (lambda m: 2 * m + np.multiply(m, m) + m[0, 1], [MATRIX]),
    ],
)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_other_libraries_where_they_mean_the_same(function, arguments):
    assert_same(topi.fuse(function)(*arguments), np.array(function(*arguments), order="C"))
