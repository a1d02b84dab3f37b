"""What was compiled for one call is not used for a call that differs. Public names only."""

import jitted
import numpy as np
import programs
import pytest
import whole_programs

import topi

SIDE = 200


def grid():
    return np.arange(SIDE * SIDE).reshape(SIDE, SIDE) % 7


def assert_follows(decorator, source, calls):
    """Each call is a statement that sets `arguments`, from a new `grid`. The first one compiles."""
    scope = jitted.defined(source, grid=grid)
    function = decorator(scope["f"])

    def outcome(function, call):
        exec(f"a = grid(); {call}", scope)
        (result, arguments), output, error, heard = jitted.outcome(function, scope["arguments"])
        if decorator is topi.fuse:  # Its errors are its own, and a scalar is a 0-d array.
            return [np.asarray(result), scope["a"]], output, bool(error), set()
        return [result, arguments, scope["a"]], output, error, heard

    for _ in range(3):
        assert not outcome(function, calls[0])[2]
    assert decorator is topi.fuse or jitted.has_compiled(function)
    for call in (*calls, *calls[::-1]):
        for _ in range(3):
            jitted.assert_same_outcome(outcome(function, call), outcome(scope["f"], call))


def given(*arguments):
    return [f"arguments = {each}," for each in arguments]


# fmt: off
CASES = {
    "a number": ("def f(a, k): return a * k + a * a - 1", given("a, 2", "a, 3", "a, 0", "a, True")),
    "an exponent": ("def f(a, k): return a**k + a * a - 1", given("a, 2", "a, 3", "a, 0")),
    "a shift": ("def f(a, k): return np.roll(a * 2 + 1, k, 0) * a", given("a, 1", "a, 2")),
    "an axis": ("def f(a, k): return (a * a * 2 + a).sum(k)", given("a, 0", "a, 1", "a, None")),
    "a bound": ("def f(a, k): return (a * a * 2 + 1)[k:] * 3", given("a, 1", "a, 2")),
    "a dtype": ("def f(a, kind): return (a * a * 2 + 1).astype(kind) * 9", given("a, np.int64", "a, np.int8", "a, 'i8'", "a, 'i1'")),
    "a flag": ("def g(a, k): return a * 2 + 1 if k else a * 2 - 1\ndef f(a, k): return g(a, k) * a", given("a, 1", "a, 0", "a, None")),
    "a function": ("def f(a, g): return g(a * 2 + 1, a) * a", given("a, np.add", "a, np.subtract")),
    "a tuple of axes": ("def f(a, axes): return (a * a * 2 + a).sum(axes)", given("a, (0,)", "a, (0, 1)", "a, ()")),
    "a tuple of indices": ("def f(a, at): return a * a * 2 + a[at]", given("a, (1,)", "a, (1, 2)")),
    "a tuple that is unpacked": ("def f(a, pair):\n t = a * a + 1; x, y = pair; return t * x + y", given("a, (1, 2)", "a, (1, 2, 3)", "a, (1,)")),
    "a global": ("def f(a): return a * K + a * a - 1", ["K = 2; arguments = a,", "K = 3; arguments = a,", "K = a[0]; arguments = a,"]),
    "a helper": ("def g(x): return x + 1\ndef h(x): return x - 1\nold = g.__code__\ndef f(a): return g(a * a * 2) * a",
                 ["g.__code__ = old; arguments = a,", "g.__code__ = h.__code__; arguments = a,"]),
    "a shape and strides": ("def f(a): return a * a * 2 + a[0]", given("a", "a[1:]", "a[::-1]", "a.astype('i4')")),
    "an element after a write": ("def f(a):\n a += a * a + 1; return a * a[1, 1] + 1", given("a", "a + 1")),
    "a bad index after a write": ("def f(a, k):\n a += a * a + 1; return a[k] * 2 + 1", given("a, np.array([0, 1])", "a, np.array([0, 999])")),
    "a row after a write": ("def f(a):\n t = a[1] * 2; a += a * a + 1; return a * a[1] + t", given("a", "a + 1")),
    "a whole overlap": ("def f(a, b):\n a += a * 2 + 1; return b * b * 2 + a", given("a, a + 1", "a, a", "a, a[::-1]")),
    "a partial overlap": ("def f(a, b):\n a += b * b * 2 + 1; return b * 2 + a",
                          given("a[1:], a[1:] + 1", "a[1:], a[:-1]", "a[:-1], a[1:]", "a[1:], a[1:]")),
    "parts that overlap by another gap": ("def f(a, b):\n a[:50] = b[:50] * 3 + 1; a[60:] += b[:-60] * b[60:] + 1; return b * 2 + 1",
                                          given(*(f"a[{k}:{k + 110}], a[50:160]" for k in (0, 49, 51, 90, 50)))),
    "one element in common": ("def f(a, b):\n a += a * 2 + 1; return b * b * 2 + a",
                              given(*(f"a.ravel()[:19_000], a.ravel()[{k}:{k + 19_000}]" for k in (19_000, 18_999)))),
    "views that overlap": ("def f(a):\n a[1:] += a[:-1] * 2 + 1; a[:, :-1] -= a[:, 1:] * 3; return a * a", given("a", "a[1:]")),
    "a read-only target": ("def f(a):\n a += a * a * 2 + 1", [*given("a"), "a.flags.writeable = False; arguments = a,"]),
}
# fmt: on


@pytest.mark.parametrize("decorator", [topi.jit, topi.fuse], ids=["jit", "fuse"])
@pytest.mark.parametrize("change", CASES)
def test_a_change_is_followed(change, decorator, eager):
    assert_follows(decorator, *CASES[change])


@pytest.mark.parametrize("check", [programs.check, whole_programs.check], ids=["fuse", "jit"])
def test_a_few_random_programs_are_called_again(check, eager):
    assert sum(check(seed, ["i8", "i4"]) for seed in range(4, 7)) > 1


@pytest.mark.parametrize("seed", range(4, 7))
def test_random_programs_agree_whatever_the_profile_decides(seed):
    whole_programs.check(seed, ["i8", "i4"])


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(2000, 2018, 6))
def test_random_programs_are_called_again(first, eager):
    seeds = range(first, first + 6)
    assert sum(map(programs.check, seeds)) > 3 and sum(map(whole_programs.check, seeds)) > 0
