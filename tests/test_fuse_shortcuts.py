"""A repeated call of a pure function is not traced. It must still see every change."""

import numpy as np
import pytest
from checks import assert_same

import topi
from topi._fuse.fused import Fused

SOURCE = """
RATE = 2.0
def helper(x, k=1): return x * RATE + k
def pure(a, b, c): b[1:] = helper(a[:-1]) * c; return b + 1
"""


def repeated(function, *arguments, **options):
    fused = topi.fuse(function)
    for _ in range(3):
        fused(*arguments, **options)
    return fused


def defined():
    exec(SOURCE, scope := {"np": np})
    return scope


def test_a_repeated_call_is_not_traced(monkeypatch):
    fused = repeated(defined()["pure"], np.ones(4), np.ones(4), 1.0)
    into = repeated(lambda a: -a, np.ones(4), out=np.ones(4))
    monkeypatch.setattr(Fused, "_traced", None)
    assert fused(np.arange(4.0), b := np.zeros(4), 1.0).tolist() == [1, 2, 4, 6]
    assert into(np.arange(4.0), out=b) is b and b.tolist() == [0, -1, -2, -3]


@pytest.mark.parametrize(
    "change",
    [
        "RATE = 3.0",
        "RATE = np.arange(3.0)",
        "helper = np.negative",
        "helper.__defaults__ = (5,)",
        "helper.__code__ = (lambda x, k: x - k).__code__",
        "c = 0.0",
        "c = 2",
        "a = b",
        "a = memory[1:5]",
        "a = memory[:8:2]",
        "a = a.view('i8')",
        "a = a.astype('>f8')",
        "a, b = a[:3], b[:3]",
    ],
)
def test_a_change_is_seen(change):
    outcomes = []
    for prepare in (repeated, lambda function, *_: function):
        scope = defined()
        function = prepare(scope["pure"], np.ones(4), np.ones(4), -0.0)
        exec(f"memory = np.arange(8.0); a, b, c = memory[4:], memory[:4], -0.0; {change}", scope)
        result = function(scope["a"], scope["b"], scope["c"])
        outcomes.append((result, scope["memory"], np.signbit(scope["memory"])))
    assert_same(*outcomes)


@pytest.mark.parametrize(("args", "kwargs"), [((3,), {}), ((), {"k": 3})], ids=["place", "name"])
def test_an_added_argument_is_seen(args, kwargs):
    fused = repeated(defined()["helper"], np.ones(4))
    assert fused(np.ones(4), *args, **kwargs).tolist() == [5] * 4


def test_a_target_that_has_become_read_only():
    fused = repeated(defined()["pure"], np.ones(4), b := np.ones(4), 1.0)
    b.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fused(np.ones(4), b, 1.0)


@pytest.mark.parametrize("effect", ["print(1)", "np.random.random()", "calls.append(1)"])
def test_a_function_with_effects_runs_every_time(effect, monkeypatch):
    exec(f"def f(a): {effect}; return -a", scope := {"np": np, "calls": []})
    fused = repeated(scope["f"], np.ones(4))
    monkeypatch.setattr(Fused, "_traced", None)
    with pytest.raises(TypeError, match="not callable"):
        fused(np.ones(4))
