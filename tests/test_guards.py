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


PROPERTIES = """
class Two:
    @property
    def k(self): return 2
class Three:
    @property
    def k(self): return 3
two, three, original = Two(), Three(), Two.k
def f(a, x): return a * x.k + a * a - 1
"""

# A guard that took it for a plain object would ask it once for what the function asks twice.
LOUD = """
class Loud:
    @property
    def real(self): print("real"); return 2
    def __len__(self): print("len"); return 2
    def __getitem__(self, k): print("item"); return np.int64(2)
loud = Loud()
"""

OUTER = "def f(a, g): return g(a[0], a[1]) * a + 1"

# A number can be read before the function's write, but a view of its target cannot.
NUMBER_THEN_VIEW = given("a, a[1, 1]", "a, a[1, 1, ...]")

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
    "an exponent that turns negative": ("def f(a, k): return a**k + a * a - 1", given("a, 3", "a, -2")),
    "an extent that is no integer": ("def f(a, k): return a * a * 2 + a.reshape(k, 200)[0]", given("a, np.int64(200)", "a, 200.0")),
    "an argument that is None": ("def g(k): return 2 if k is None else 3\ndef f(a, k): return a * g(k) + a * a - 1", given("a, None", "a, 1")),
    "the class of a property": (PROPERTIES, given("a, two", "a, three")),
    "a property": (PROPERTIES, ["Two.k = original; arguments = a, two", "Two.k = Three.k; arguments = a, two"]),
    "a function that becomes a method": ("def g(k=2): return k\ndef f(a, g): return a * g() + a * a - 1", given("a, g", "a, g.__get__(3)")),
    "another wrapper of a jitted helper": ("import functools, topi\ndef g(): return 2\njitted, other = topi.jit(g), functools.wraps(g)(lambda: 3)\n"
                                           "def f(a, g): return a * g() + a * a - 1", given("a, jitted", "a, other")),
    "defaults of another type": ("class Odd(tuple):\n def __getitem__(self, k): return 3\ndef g(k=2): return k\ndef f(a): return a * g() + a * a - 1",
                                 ["g.__defaults__ = 2,; arguments = a,", "g.__defaults__ = Odd([2]); arguments = a,"]),
    "globals of another type": ("import types\nclass Scope(dict):\n def __missing__(self, name): return min\ndef g(): return max(2, 3)\n"
                                "h = types.FunctionType(g.__code__, Scope(globals()))\ndef f(a, g): return a * g() + a * a - 1", given("a, g", "a, h")),
    "the ufunc of `outer`": (OUTER, given("a, np.add.outer", "a, np.subtract.outer")),
    "the method of a ufunc": (OUTER, given("a, np.add.outer", "a, np.add.reduceat")),
    "an operand that becomes a view": ("def f(a, k):\n a += a * a + 1; return a * (k + 1) + 1", NUMBER_THEN_VIEW),
    "an argument of `abs` that becomes a view": ("def f(a, k):\n a += a * a + 1; return a * abs(k) + 1", NUMBER_THEN_VIEW),
    "a written number that becomes a view": ("def f(a, k):\n a += a * a + 1; a[0] = k", given("a, 2.0", "a, a[1, 1, ...]")),
    "an attribute that becomes a property": (LOUD + "def f(a, x): return a * (x.real + x.real) + a * a - 1", given("a, 2", "a, loud")),
    "a length that runs code": (LOUD + "def f(a, x): return a * (len(x) + len(x)) + a * a - 1", given("a, [0, 0]", "a, loud")),
    "an element that runs code": (LOUD + "def f(a, x): return a * (x[0] + x[0]) + a * a - 1", given("a, np.array([2])", "a, loud")),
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
