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
    "function", [softmax, lambda x: np.sin(x).sum(1), lambda x: (x * x).sum(0) / x.sum(0)]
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
