"""What the scheduler decides, as `explain` shows it."""

import tracemalloc

import numpy as np
import pytest
from checks import assert_same

import topi

X = np.random.default_rng(0).random((1000, 600), "f4")


def passes(function, *arguments):
    return topi.explain(topi.fuse(function), *arguments).passes


def softmax(x):
    e = np.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def balanced(x, rounds):
    p = np.exp(x)
    for _ in range(rounds):
        p = p / p.sum(1, keepdims=True)
        p = p / p.sum(0)
    return p


def test_a_repeated_step_is_computed_once():
    (only,) = passes(lambda x: np.tanh(x) + np.tanh(x), X)
    assert only.count("tanh") == 1


def test_a_costly_value_is_stored_and_a_cheap_one_is_not():
    assert len(passes(lambda x, row: x * row**1.5, X, X[0])) == 2
    assert len(passes(lambda x, row: x * (row + 1), X, X[0])) == 1
    assert sum("exp" in each for each in passes(softmax, X)) == 1


def test_gathered_points_and_fortran_arrays_are_read_in_place():
    *_, last = passes(lambda p, i: (p[i] ** 2).sum(1), X[:, :3], np.arange(500))
    assert "lookup" in last and last.endswith("stores result0")
    columns = passes(lambda x: (np.exp(x) / np.exp(x).sum(0)).T, X.T)
    assert sum("tile only" in each for each in columns) == 2


def test_rounds_take_over_each_others_memory():
    (fused := topi.fuse(balanced))(X, 4)
    tracemalloc.start()
    fused(X, 4)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2.6 * X.nbytes


def test_views_of_a_cheap_value_store_nothing():
    assert len(passes(lambda x: np.diff(np.diff(x) ** 2)[::-1], X)) == 1
    assert all(each.endswith("result0") for each in passes(lambda x: np.roll(-x, 1, 0), X))


@pytest.mark.parametrize(
    "function", [softmax, lambda x: np.sin(x).mean(1), lambda x: (x * x).sum(0) / x.sum(0)]
)
def test_neighbouring_passes_share_tiles_on_any_number_of_threads(function):
    assert sum("in tiles" in each for each in passes(function, X)) > 1
    fused, before = topi.fuse(function), topi.get_num_threads()
    assert_same(got := fused(X), function(X), 1e-5)
    try:
        topi.set_num_threads(1)
        tracemalloc.start()
        assert_same(fused(X), got)
        assert tracemalloc.get_traced_memory()[1] < 8 * got.nbytes + X.nbytes // 2
    finally:
        tracemalloc.stop()
        topi.set_num_threads(before)


@pytest.mark.thorough
def test_more_rounds_compile_nothing(monkeypatch):
    fused = topi.fuse(balanced)
    assert_same(fused(X, 16), balanced(X, 16), 1e-4)
    monkeypatch.setattr(topi._runtime.engine, "object_code", None)
    monkeypatch.setattr(topi._runtime.store, "read", None)
    assert_same(fused(X, 48), balanced(X, 48), 1e-4)


def test_a_lookup_counts_from_either_end():
    table, at = np.arange(10.0, 15.0), np.array([0, 1, -1, -5, 4])
    assert topi.fuse(lambda table, at: table[at] + 1)(table, at).tolist() == [11, 12, 15, 11, 15]


def test_a_reduction_is_no_call_of_python_and_keeps_its_terms_out_of_memory():
    def nearest(x, centres):
        return ((x[:, None] - centres) ** 2).sum(-1).argmin(1)

    x, centres = X[:, :8].copy(), X[:50, 8:16].copy()
    assert not any("Python" in each for each in passes(nearest, x, centres))
    assert_same(topi.fuse(nearest)(x, centres), nearest(x, centres))


@pytest.mark.parametrize("shape", [(70_001,), (3, 9001), (9001, 3), (300, 70), (5, 300, 20)])
@pytest.mark.parametrize("name", ["sum", "max", "argmin", "argmax", "var", "any", "logsumexp"])
def test_reductions_in_parts_agree_with_the_operators(name, shape):
    x = np.random.default_rng(1).integers(0, 1000, shape).astype("f4") / 64
    for axis in (None, *range(len(shape)), (0, -1)[: len(shape)]):
        got = topi.fuse(lambda x, axis: getattr(topi, name)(x[..., 1:] - 1, axis))(x, axis)
        assert_same(got, getattr(topi, name)(x[..., 1:] - 1, axis), 1e-6)


@pytest.mark.parametrize(
    "shape, axis", [((3_000_001,), 0), ((600_001, 17), 0), ((900_001, 3), None)]
)
def test_the_error_of_a_sum_does_not_grow(shape, axis):
    x = np.full(shape, 0.1, "f4")[..., 1:]
    expected = (x.astype("f8") * 2).sum(axis).astype("f4")
    assert_same(topi.fuse(lambda x: (x * 2).sum(axis))(x), np.asarray(expected), 2e-6)


def test_extremes_and_variances_at_the_edges():
    def found(x):
        x = x * 1
        return x.argmin(), x.argmax(), topi.argmin(x, select_last_index=True), np.nanmax(x)

    x = np.full(40, np.inf)
    assert list(topi.fuse(found)(x)) == [0, 0, 39, np.inf]
    x[[3, 20, 30]] = -np.inf, np.nan, np.nan
    assert list(topi.fuse(found)(x)) == [20, 20, 30, np.inf]
    spread = topi.fuse(lambda x: (x * 1).var())
    assert spread(np.full(999, 0.1, "f4")) == 0 == spread(np.full(999, 0.1))
    assert spread(1e9 + np.arange(5)) == 2 == spread(np.float32(1e6) + np.arange(5, dtype="f4"))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f8"])
@pytest.mark.parametrize("stride", [-1, 2, 3, 4])
def test_small_strides_touch_only_their_own_elements(stride, dtype):
    def update(a, b):
        a[::stride] += b[::stride]

    ours, theirs, other = (np.arange(301).astype(dtype) for _ in range(3))
    topi.fuse(update)(ours, other), update(theirs, other)
    assert_same(ours, theirs)


def test_a_short_row_and_a_transpose_in_a_large_pass():
    image, row = X.reshape(-1, 3)[7:], X[0, :3]
    assert_same(topi.fuse(lambda x, row: x * row)(image, row), image * row)
    assert_same(
        topi.fuse(lambda x: x[:600].T + x[400:])(X), np.ascontiguousarray(X[:600].T + X[400:])
    )


def test_other_bounds_on_an_argument_need_no_other_plan(monkeypatch):
    scale = [2]  # So that it takes no shortcut.
    fused = topi.fuse(lambda x, k: x[k] * scale[0] + x[k + 1, 0])
    fused(X, 0)
    monkeypatch.setattr("topi._fuse.plans.launches_of", None)
    assert_same(fused(X, 7), X[7] * 2 + X[8, 0])
