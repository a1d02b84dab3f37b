"""Each check in a compiled loop meets a value that only Python can deal with."""

import array
import collections
import math
import random

import numpy as np
import pytest
from jitted import has_compiled_loop, jit, same_as_plain

from topi._compiler.runtime import heads

pytestmark = pytest.mark.skipif(not heads.HAS_GIL, reason="no loop is compiled without the GIL")

HELPERS = """
inf, nan, A = math.inf, math.nan, np.array
def waves(*shape): return np.sin(np.arange(math.prod(shape)) * 1.7).reshape(shape) * 1e3 ** (np.arange(shape[-1]) % 3)
def locked(a): a.flags.writeable = False; return a
def put(x, k, value): x[k] = value; return x
def halves(n):
    for k in range(n): yield 1 / (2 - k)
def unpacked(x): p, q = x; return p - q
def both(p, q): return p - q
def positive(x): assert x > 0; return x
def raised(p): p.x += 1.0; return p.x, Point.x
def twice(x): y = x * 0; return [y, y]
def queued(q): q.append(1); return list(q)
class Point:
    x = float("0.5")
    def __init__(self, **names): vars(self).update(names)
class Loud:
    def __hash__(self): return 3
    def __eq__(self, other): print("compared"); return False
    def __lt__(self, other): print("ordered"); return False
    def __repr__(self): return "Loud"
"""

# Each is an expression, and the values that `x` takes. The first of those is an ordinary one.
# fmt: off
EDGES = {
    # Numbers.
    "np.float32(x)": "1.0, 1e300",
    "int(-x)": "1.5, 1e19, inf",
    "(1 << x, 5 >> x)": "1, 63, 64, -1",
    "5 >> x": "1, 64, -1",
    "2**x": "2, -1, 65",
    "5.0 % x < 1": "2.0, 0.0, -inf",
    "x // 1e-300 < 1": "np.float64(1), np.float64(1e300)",
    "x**2.5": "2.0, 1e200, -1.0",
    "1j / x": "1 + 1j, 0j, 1e308 + 1.7e308j",
    "x * x": "np.complex128(1j), np.complex128(1e200)",
    "x**2": "np.complex128(1j), np.complex128(complex(-0.0, 0.0))",
    "abs(x)": "1j, 1.7e308 + 1.7e308j",
    "math.sqrt(x) < 1": "4.0, -1.0",
    "math.gamma(x)": "1.5, 0.0",
    "np.minimum(x, -x)": "1.0, 0.0, -0.0",
    "positive(x)": "1, -1",
    "twice(x).count(twice(x)[0]) + len(set(twice(x)))": "1.0, inf",
    "sum(x)": "[1.0, 2.0], [1e100, 1.0, np.float64(-1e100)]",
    # Texts and sequences.
    "ord(x[:2])": "'a', 'ab', ''",
    "ord(chr(x))": "65, -1, 0x110000",
    "x.index('b')": "'ab', 'cd'",
    "int(x)": "'12', '1_0', ' 3', '-', 'x'",
    "put(x[0], 0, x[1])": "(bytearray(2), 1), (bytearray(2), 256)",
    "x[0]": "array.array('d', [1.5]), array.array('u' if 'w' not in array.typecodes else 'w', 'ab')",
    "unpacked(x)": "[1, 2], [1, 2, 3]",
    "both(*x)": "[1, 2, 3], [1, 2]",
    "[k for k in range(0, 3, x)]": "1, 0",
    "isinstance(range(0, 3, x), range)": "1, 0",
    "next((k for k in range(-x, x)), 0)": "1, 2**62",
    "list(halves(x))": "2, 3",
    "row[x::-2]": "1, 2**63 - 1, -2**63",
    # Containers and objects.
    "3 in x": "{1}, {Loud()}",
    "x.get(3)": "{1: 2}, {Loud(): 2}",
    "len(put(x, 3, 1))": "{1: 2}, {Loud(): 2}",
    "x < [1]": "[0], [Loud()]",
    "queued(x)": "collections.deque([2]), collections.deque([], 0)",
    "x.y": "Point(y=1), Point()",
    "raised(x)": "Point(x=1.0), Point()",
    # Random numbers.
    "np.random.uniform(0, x) < 2": "1.0, inf",
    "np.random.normal(0, x) * 0 == 0": "1.0, -1.0",
    "np.random.randint(x) * 0": "5, -3",
    "random.getrandbits(x) >> 40": "5, 0, -1",
    # Arrays: their shapes.
    "len(np.zeros(x))": "2, -1",
    "np.arange(x, x + 3, dtype=float)": "0, 2**53 + 1",
    "row.reshape(x, -1)": "2, 4, 0, -2",
    "row.reshape(-1, -1, 6) if x else row[0]": "0, 1",
    "x.reshape(-1)": "waves(2, 3), waves(3, 2).T",
    "np.concatenate((x, x.T))": "waves(2, 2), waves(2, 3)",
    "np.array(x)": "[[1.0], [2.0]], [[1.0], [2.0, 3.0]], [[], []], []",
    "np.asarray(x)": "[1.5, 2], [1, 2]",
    "(np.asarray(x, float), x)": "waves(2), np.ones(2, np.dtype('f8').newbyteorder().newbyteorder())",
    "x + row": "waves(6), waves(1), waves(5)",
    "put(x, slice(0, 1), row[: len(x)])": "waves(1), waves(2)",
    "put(x, 0, 1.0)": "waves(2), locked(waves(2))",
    "row[x]": "waves(6) > 0, waves(5) > 0",
    "(1 / x[:1]) * x[2:]": "waves(3) + 1, np.zeros(2)",
    "x.max() < 1": "waves(2), waves(0)",
    "x.mean() < 1": "waves(2), waves(0)",
    "x @ row": "waves(6), waves(5)",
    "np.cross(x, x[::-1])": "waves(3), waves(4)",
    "np.linalg.inv(x)": "waves(2, 2), waves(2, 3)",
    "np.linalg.solve(np.eye(2), x)[0]": "waves(2), waves(3)",
    # Their orders in memory, and what follows from those.
    "np.zeros_like(x)": "waves(2, 3), waves(3, 2).T",
    "x.copy() + np.array(x)": "waves(2, 3), waves(3, 2).T",
    "np.ones_like(x)": "waves(2, 3), np.broadcast_to(waves(2, 1), (2, 3))",
    "x * 2": "waves(2, 3), waves(3, 2).T",
    "(x * 2) @ x.T": "waves(9, 20), waves(20, 9).T",
    "x.sum()": "waves(9, 20), *(waves(n, 400)[:, :99] for n in range(3, 9)), waves(9, 20)[::-1, ::-1]",
    "(x * 2).sum()": "waves(9, 20), waves(20, 9).T",
    "x.sum(axis=0)": "waves(20, 9), waves(9, 20).T, waves(20, 1)",
    "np.mean(x)": "np.arange(20), 2**53 + np.arange(20) ** 5",
    "np.linalg.norm(x)": "waves(9, 20), waves(20, 9).T, waves(9, 20)[::-1]",
    "np.dot(x, x.T)": "waves(9, 20), waves(9, 40)[:, ::2], A([[-0.0], [1]])",
    "np.dot(x, x * 0)": "waves(2), A([-1.0])",
    "np.exp(x / 1e6)": "waves(40), waves(40)[::-1]",
    "np.cbrt(x)": "waves(400), waves(400)[::-1]",
    "np.abs(row) ** x": "1.5, 0.5, -1.0, 2.0",
    "put(x[0], slice(0, 4), x[1])": "(t := waves(12), t[1:5]), ((t := waves(12))[::2], t[1:5])",
    "np.clip(x, x * 0, 1)": "A([0.5]), A([-0.0] * 20), A([inf])",
    "np.clip(x, x + 1, x - 1)": "A([0.5]),",
}
# fmt: on


def function_for(expression):
    body = f"""r = []
for x in [{EDGES[expression]}]:
    try: r.append({expression})
    except Exception as error: r.append(repr(error))
return r"""
    modules = {each.__name__: each for each in (array, collections, math, random)}
    return jit(body, "row", before=HELPERS, **modules)


@pytest.mark.parametrize("expression", EDGES)
def test_an_edge(expression, eager_loops):
    same_as_plain(function := function_for(expression), np.sin(np.arange(6.0)))
    assert has_compiled_loop(function), function.report(full=True)
