"""The least that must pass on another CPU or system: each rule once, and what platforms differ in.

It needs none of the test extra's large packages. See `.ci/matrix`.
"""

import platform

import numba
import numpy as np
import pytest
from checks import agrees, assert_same, run_script
from rules import CASES, rounding_of

import topi
import topi.numpy as tnp
from topi._runtime import target

pytestmark = pytest.mark.thorough

FIRST_CASES = {rule: (name, make) for rule, name, make in reversed(CASES)}


@pytest.mark.parametrize("rule", sorted(FIRST_CASES))
def test_rule(rule):
    name, make = FIRST_CASES[rule]
    agrees(name, *make(), kernel=rule, rtol=rounding_of(name))


@pytest.mark.skipif(platform.machine() not in ("aarch64", "arm64"), reason="is about ARM")
def test_arm_uses_its_own_instructions():
    assert target.has_feature("fma") and target.has_feature("f16c")
    assert not target.has_feature("avx512f")


def test_every_float16_converts_both_ways():
    halves = np.arange(2**16, dtype="u2").view("f2")
    with np.errstate(all="ignore"):
        assert_same(topi.cast(halves, "f4"), halves.astype("f4"))
        between = halves.astype("f4") * np.float32(1 + 2**-11)
        assert_same(topi.cast(between, "f2"), between.astype("f2"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_maths(dtype):
    def functions(x):
        return (
            np.tanh(x - 3),
            np.exp(x),
            np.sin(x),
            x**1.7,
            np.hypot(x, 3),
        )

    x = np.linspace(0, 9, 5001, dtype=dtype)
    assert_same(topi.fuse(functions)(x), functions(x), 5 * np.finfo(dtype).eps)
    roots = np.arange(-200, 200, dtype=dtype)
    assert_same(topi.fuse(lambda x: np.cbrt(x))(roots * roots * roots), roots)


def test_the_platforms_own_int64_is_accelerated():
    x = np.arange(99_999, dtype=np.int64)
    assert topi.explain(tnp.convolve, x, x[:3]).compiled
    assert topi.explain(tnp.maximum.accumulate, x).compiled


def test_kernels_that_call_kernels_by_address():
    def layer(x, weights):
        smooth = np.maximum(topi.correlate(x, weights), 2)
        return smooth - smooth.max(1, keepdims=True)

    x, weights = np.arange(900_000.0).reshape(900, -1) % 7, np.ones((3, 3))
    expected, fused = layer(x, weights), topi.fuse(layer)
    for _ in range(3):
        assert_same(fused(x, weights), expected)


def stepped(u):
    for _ in range(30):
        u[1:-1] += 0.25 * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def test_jit():
    assert_same(topi.jit(stepped)(np.arange(200_000.0) % 3), stepped(np.arange(200_000.0) % 3))


def test_a_users_code():
    @numba.njit(parallel=True)
    def picked(x, rows):
        total = 0.0
        for k in numba.prange(len(rows)):
            total += topi.take(x, rows[k])[0]
        return total

    rows = np.zeros((8, 2), np.int64)
    assert picked(np.ones(3), rows) == 8
    rows[-1] = 3
    with pytest.raises(IndexError):
        picked(np.ones(3), rows)
    assert topi.broadcast_reduce(lambda a, b: np.remainder(a, b), [-(2**63)], [-1]) == 0


def test_the_disk_cache(tmp_path):
    call = "print(topi.take([5.0], [0]))"
    assert run_script(call, TOPI_CACHE_DIR=tmp_path) == "[5.]"
    script = f"topi._runtime.pipeline.compile_finished = None; {call}"
    assert run_script(script, TOPI_CACHE_DIR=tmp_path) == "[5.]"
