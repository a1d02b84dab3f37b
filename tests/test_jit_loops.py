"""Loops that `jit` compiles keep Python's meaning, whenever the trap comes."""

import gc
import math
import random
import signal
import sys
import threading
import tracemalloc
import types

import loop_programs
import low_limits
import numpy as np
import pytest
from jitted import (
    assert_same_outcome,
    defined,
    has_compiled_loop,
    jit,
    outcome,
    same_as_plain,
)

import topi
from topi._compiler.guards import float_errors
from topi._compiler.runtime import heads, loop_plans, trials

pytestmark = pytest.mark.skipif(not heads.HAS_GIL, reason="no loop is compiled without the GIL")

FLOATS, INTEGERS = np.array([1.5, -2.0, 0.25, 4.0, 0.0]), np.array([3, 7, -2, 5, -1])
MATRIX = np.array([[4.0, 1, 2], [0.3, 5, 1], [1, -1, 3]])

HELPERS = """
step = 1
def stepped(x): return x + step
def grown(items): items.append(0); return len(items)
def emptied(items):
    while items: items.pop()
def refilled(items, k): emptied(items); items.append(1); return 1 // k
def spoilt(a, i): a[0] += 1; return 12 // (3 - i)
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def depth(n): return n and 1 + depth(n - 1)
class Counter:
    def __init__(self): self.n = 0
    def add(self, k): self.n += k
def escaping(t, items): t[0] += 1; items.append(t); t[1] += 1
def bumped(a): a[0] += 1; return a
class Ticking:
    def __init__(self, a): self.a = a
    @property
    def tick(self): self.a[0] += 1; return 1
import bisect, collections, functools, heapq, itertools, math, operator
def around(i, n):
    for step in (-1, 1):
        if 0 <= i + step < n: yield i + step
def pairs(n):
    yield 0, 0.5
    for i in range(n):
        for j in around(i, n): yield i, j
def all_alike(*items): return len(set(items)) == 1
def applied(f, x): return f(x) + f(x + 1)
def remembered(table, n):
    if n not in table: table[n] = n if n < 2 else remembered(table, n - 1) + remembered(table, n - 2)
    return table[n]
def churned(members, queue, table, items, k):
    for j in range(40): members.add(j * 64 + k); members.discard(j * 32); table[j % 7, k] = j
    queue.append(k); queue.appendleft(queue.pop()); queue.popleft()
    items.insert(1, k); items.extend(items[:2]); items.reverse(); items.pop(0)
    return 2**62 * k
class Particle:
    drag = 0.5
    def __init__(self, x): self.x, self.v, self.next = x, np.ones(2), None
    def move(self, dt): self.x += dt * self.drag; self.v = self.v * 2
    @property
    def twice(self): return 2 * self.x
def paired(n): g = (k for k in range(n)); return [(p, q) for p, q in zip(g, g)]
def rebound(k): k, g = k + 1, (v * k for v in range(3)); return sum(g)
def scaled(k, t=0):
    made = lambda n: (v * k for v in range(n))
    for v in made(3): k += 1; t += v
    return t
def bump(x): x[0] += 10; return x
def widened(d): d[len(d)] = 0; return range(9)
def dropped(s, k): s.discard(3); return 2**62 * k
class Hashed(int):
    def __hash__(self): return int(self)
class Stopping:
    def __iter__(self): raise StopIteration
class Loud:
    def __hash__(self): return 3
    def __eq__(self, other): print("compared", other); return False
"""

# Each is a function's body, and its argument.
# fmt: off
CASES = {
    "an integer that outgrows 64 bits": ("p = 1\nfor _ in range(a): p *= 3\nreturn p", 41),
    "the least integer": ("for k in a: r = k // -1, -k, abs(k), k - 1\nreturn r", [1, 2, -(2**63)]),
    "narrow integers": ("for i in range(2): s = a[i] + a[i + 1]\nreturn s", np.uint8([1, 250, 10])),
    "float32 beside a Python float": ("s = 0.0\nfor x in a: s += x * 0.1\nreturn s", np.float32(FLOATS)),
    "an index past the end": ("for i in range(6): a[i] = 1", FLOATS),
    "an index before the start": ("for i in range(7): a[-i] = i", FLOATS),
    "Python's division by zero": ("for x in a: r = 1 / x", FLOATS.tolist()),
    "NumPy's division by zero": ("for x in a: r = 1 / x\nreturn r", FLOATS),
    "an infinity that is divided away": ("for x in a: r = 1 / (1 / x)\nreturn r", FLOATS),
    "signs of quotients": ("r = []\nfor k in a: r.append((k // 2, k % 2, 7.5 % k, 7.5 // k))\nreturn r", [3, -7, -2]),
    "a negative power": ("for k in a: r = 4**k\nreturn r", [2, 1, -1]),
    "NaN in `max`": ("for x in a: r = max(x, 1), max(1, x)\nreturn r", [2.0, 0.5, math.nan]),
    "a large integer beside a float": ("for k in a: r = k == float(k), k / 3\nreturn r", [1, 2, 2**53 + 1]),
    "a variable that changes type": ("x, r = 48, []\nfor k in a:\n if k < 0: x /= 2\n r.append(x)\nreturn r", INTEGERS),
    "the variable of an empty loop": ("i = 9\nfor n in a:\n for i in range(n): pass\nreturn i", [4, 2, 0]),
    "a variable that may be unbound": ("for x in a:\n if x > 9: y = x\nreturn y", FLOATS),
    "a global that changes": ("global step\nstep, x = 1, 0\nfor k in a: x = stepped(x); step = k\nreturn x, step", INTEGERS),
    "two names for one array": ("b = a\nfor i in range(1, 3): b[i] = a[i - 1] * 2", np.array([1, 0, 0])),
    "rows that overlap": ("for _ in range(3): a[1:] = a[:-1]; a[:-1] += a[1:]", FLOATS),
    "a list that grows": ("for x in a:\n if len(a) < 40: grown(a)", [1, 2]),
    "a list that a helper empties": ("for i in range(4):\n if i == 2: emptied(a)\n x = a[i]", [1, 2, 3, 4]),
    "a helper that writes and then raises": ("for i in range(5): a[1] = spoilt(a, i)", FLOATS),
    "a list that shrinks before an exit": ("for k in (1, 0): b = a[:]; r = refilled(b, k)", list(range(5000))),
    "a handler": ("s = 0\nfor x in a:\n try: s += 1 / x\n except ZeroDivisionError: s = -s\nreturn s", [1, 0, 2, 4]),
    "`else` and `break`": ("r = []\nfor n in range(2, a):\n for k in range(2, n):\n  if n % k == 0: break\n else: r.append(n)\nreturn r", 30),
    "a rare `print`": ("s = 0\nfor i in range(a):\n for j in range(a):\n  s += j\n  if s % 50 == 0: print(i, j, s)", 12),
    "recursion": ("for n in range(a): r = fib(n)\nreturn r", 15),
    "attributes": ("c = Counter()\nfor k in a: c.add(k); c.n *= 2\nreturn c.n", INTEGERS),
    "text": ("n = 0\nfor i, c in enumerate(a): n += ord(c) * (c == a[-1 - i])\nreturn n", "a\u20acb\U0001f600b\u20acc"),
    "bytes": ("s = 1\nfor b in a: s = (s * 31 + b) & 0xFFFFFFFF\nreturn s", b"\xff\x00checksum"),
    "a real over a complex number": ("r = []\nfor z in a:\n for x in (0.0, -0.0, 1.5, -2): r.append(x / z)\nreturn repr(r)", [complex(x, y) for x in (0.0, -0.0, 3.0, -0.7) for y in (0.0, -0.0, 0.3, -9.0) if x or y]),
    "complex numbers": ("z = 0j\nfor _ in range(20): z = z * z + a; r = abs(z) / z\nreturn z, r", 0.1 - 0.6j),
    "nested lists": ("t = [[0] * 4 for _ in a]\nfor i in range(1, len(a)):\n for j in range(4): t[i][j] = t[i - 1][j - 1] + a[i]\nreturn t", [1, 2.5, 3]),
    "a row that a list keeps": ("r, x = [], a[0]\nfor _ in range(4): x = x * 2; r.append(x); x += 1\nreturn r, x", MATRIX),
    "a view of a new row": ("for i in range(3): x = a[i] * 2; y = x[1:]; y[0] = 9\nreturn x, y", MATRIX),
    "small matrices": ("p = np.eye(3)\nfor _ in range(5): p = np.linalg.inv(a @ p @ a.T + np.outer(p[0], a[1]))\nreturn p", MATRIX),
    "a singular matrix": ("for k in range(3, -1, -1): r = np.linalg.solve(a * k, a[0])", MATRIX),
    "long sums": ("r = []\nfor n in range(0, 300, 7): r.append((a[:n].sum(), a[:n] @ a[:n]))\nreturn r", np.sin(np.arange(300.0))),
    "extremes": ("r = []\nfor x in a: r.append((x.max(), x.min(), x.argmax(), x.argmin()))\nreturn r", np.array([[1, -3, 1], [-2, -1, -2], [0.0, -0.0, -0.0], [1, np.nan, 2]])),
    "a slice that is kept": ("for i in range(3): s = slice(i, a[1]); x = a[s].sum()\nreturn s, x", INTEGERS),
    "a tuple that grows": ("t = (0,)\nfor k in a: t = (*t, k)\nreturn t", range(12)),
    "a tuple's identity": ("for p in a: best = p\nreturn best is a[-1]", [(1, 2.0), (3, 4.0)]),
    "a NaN's identity": ("r = []\nfor x in a: r.append(x if x else np.nan)\nreturn r.count(np.nan)", [1.0, 0.0, np.nan]),
    "a NaN that is stored": ("for i in range(3): a[i] = np.nan; a[i + 2 :] = np.nan", FLOATS),
    "a row that escapes in a helper": ("r = []\nfor _ in range(a): t = np.zeros(2); escaping(t, r)\nreturn r", 3),
    "a list that is made before its sum": ("for _ in range(3): r = sum([bumped(a) for _ in range(3)])\nreturn r", FLOATS),
    "an error that no element needs": ("for k in range(3, -1, -1): r = (a / k) * np.ones((k, 5))\nreturn r", FLOATS),
        "bools with other bytes": ("b = np.zeros(2, bool)\nfor row in a.view(bool): b[:] = row\nreturn b.view(np.uint8)", np.uint8([[0, 1], [2, 1]])),
    "a comprehension": ("return [12 // (x - 5) + len(a) for x in a if x for _ in 'ab']", [1, 2.5, 0, 2**70, 3, 5]),
    "a variable that is never assigned": ("if not a: w = 2\nfor x in a: s = x if x else w\nreturn s", [1, 2, 0]),
    "an `array.array`": ("import array\nb, c = array.array('B', [0]), array.array('f', [0])\nfor x in a: c[0] += x / 3; b[0] = x\nreturn b, c", [1, 255, 256]),
    "arrays from lists": ("r = []\nfor x in a: r.append(np.array([x, x]) + x)\nreturn r", [[1, 2.5], [1, 2], [True, 2**53 + 1], [1.0]]),
    "reshaping": ("for k in (2, 3, 4): r = a[::2].flatten(), a[:6].reshape(k, -1)\nreturn r", np.arange(8)),
    "clipping": ("r = []\nfor x in a: r.append((np.clip(x, 0, 1), np.clip(a[:2], x, 2)))\nreturn r", np.array([0.5, 3, -0.0, np.nan])),
    "a reversed row in `dot`": ("for k in range(20, 40): r = np.dot(np.flipud(a[:k]), a[:k])\nreturn r", np.sin(np.arange(40.0))),
        "`break` in a loop that Python began": ("r = []\nfor n in a:\n for k in range(9):\n  if k == 2: print(k)\n  if k == n: break\n r.append(k)\nreturn r", [1, 4, 5]),
        "the order of arguments": ("r = []\nfor k in a: x = [k]; r.append((sum(bump(x), x[0]), next((v for v in bump(x) if v < 0), x[0]), list(itertools.product(x, bump(x)))))\nreturn r", [1, 2]),
    "a dict that grows before its loop": ("d, n = {0: 0}, 0\nfor _ in a:\n for p, q in zip(d, widened(d)): n += p\nreturn n", [1, 2]),
    "orders of NumPy's numbers in tuples": ("return [((x, 1) < (2.0, 0), [x] < [2.0]) for x in a]", np.arange(4.0)),
    "a member with its own hash": ("s = {Hashed(3), 5}\nfor k in a: s.add(3); r = dropped(s, k)\nreturn 3 in s", [4, 1]),
    "a dict of counts": ("d = {}\nfor k in a: d[k % 3] = d.get(k % 3, 0) + 1; d.setdefault(k, 0)\nreturn d", INTEGERS),
    "a missing key": ("d = {3: 1, 7: 2}\nfor k in a: x = d[k]", [3, 7, 8]),
    "default dicts": ("d, c, e = collections.defaultdict(list), collections.Counter(), collections.defaultdict(lambda: 0.5)\nfor i, w in enumerate(a): d[w].append(i); c[w, i % 2] += 1; e[w] *= 3\nreturn d, c, dict(e)", ["to", "be", "a", "to"]),
    "keys that are removed": ("d = dict.fromkeys(range(9), 1)\nfor k in a:\n del d[k]\n x = d.pop(k + 1, 5)\n d[k] = x\nreturn d", [3, 7, 2]),
    "a loop over a dict": ("s = 0\nfor k, v in a.items():\n for j in a: s += k * v * j\n a[k] = s\nreturn s", {1: 2, 3: 4, 5: 6.5}),
    "a dict that grows in its loop": ("for k in a: a[k + 9 * (k > 1)] = 0", {1: 2, 3: 4, 5: 6}),
    "a dict whose keys change in its loop": ("for k in a:\n del a[k]\n a[k + 9] = 0", {1: 2, 3: 4}),
    "settings in a dict": ("s = 0\nfor k in range(5): s += a['f'](k) * a['rate'] + ('tilt' in a) + a.get('shift', 2)\nreturn s", {"f": abs, "rate": 0.5}),
    "a memo": ("for n in a: r = remembered({}, n)\nreturn r", [5, 30, 100]),
    "a search": ("seen, todo = {0}, collections.deque([0])\nwhile todo:\n for j in around(todo.popleft(), a):\n  if j not in seen: seen.add(j); todo.append(j)\nreturn list(seen)", 40),
    "changes that are undone": ("s, q, t, r = set(), collections.deque([1, 2], 2), {}, [1, 2]\nfor k in range(a): x = churned(s, q, t, r, k)\nreturn list(s), q, t, r", 6),
    "a heap": ("h, r = [], []\nfor i, x in enumerate(a): heapq.heappush(h, (x % 5, i)); r.append(h[:])\nwhile h: r.append(heapq.heappop(h))\nreturn r", [*range(40, 0, -3)]),
    "methods of lists": ("r = []\nfor k in a: r.insert(bisect.bisect(r, k), k); r += [r.count(k), r.index(k)]; r.sort(); r.remove(k); del r[0]; r.append(k)\nreturn r", [3, 1, 4, 1, 5]),
    "new containers": ("for k in a: r = {j: k for j in range(k)}, {k * j for j in range(9)} - {k}, sorted({k, 2}), tuple(range(k)) + (1,)\nreturn r", [3, 64, 5]),
    "new texts": ("s = ''\nfor k in a: s += '-'.join(str(k)[::-1]).upper() + bin(k)[2:]; r = s.split('-'), sum(map(int, str(abs(k)))), int(str(k))\nreturn s, r", [0, -45, 2**62]),
    "orders of tuples and texts": ("r = []\nfor p in a: r.append((p < (1, 2.5), p == (1, 2), p[:1] >= p, 'ab' < 'b' * p[0], [p[0]] != [1]))\nreturn r", [(1, 2), (0, 9), (1, 3)]),
    "lambdas": ("for k in a: r = applied(lambda x: x * k, 2), min((k, 1), (2, 0), key=lambda p: p[0]), max(range(4), key=lambda j: j * k % 3)\nreturn r", [1, 2, 5]),
    "generators": ("r = []\nfor n in a:\n for (i, j), k in zip(pairs(n), (x * n for x in a)): r.append(i + j + k)\n r.append(next((j for j in around(n, 4)), -1) + functools.reduce(operator.mul, filter(None, range(n)), 1))\nreturn r", [2, 5, 3]),
    "a product of ranges": ("s = 0\nfor i, j in itertools.product(range(a), [1, 2]):\n for k, m in itertools.product(range(i), (j, 5)): s += k * m\nreturn s", 4),
    "stars": ("n = 0\nfor p in a: n += all_alike(*p) + stepped(*p[:1])\nreturn n", [(1, 1), (1, 2)]),
    "`while` and `else`": ("r = []\nfor n in a:\n while n > 2:\n  n -= 2\n  if n == 3: break\n else: r.append(n)\nreturn r", [4, 7, 1]),
    "sums of Python's floats": ("r = []\nfor n in range(6): r.append((sum(a[:n]), sum(a[:n], 0.1)))\nreturn r", [1e100, 1.0, -1e100, 0.1, math.inf]),
    "integers' functions": ("for k in a: r = math.gcd(k, 12), math.lcm(k, -4), pow(k, 77, 1009), math.comb(30, k), math.factorial(k)\nreturn r", [0, 8, 25]),
    "objects in a list": ("ps = [Particle(x) for x in a]\nfirst = ps[0]\nfor p in ps * 2: p.move(first.x); p.next = first; s = p.twice + p.next.x + (p is first)\nreturn s, [(p.x, p.v) for p in ps]", [1.0, 2.5, 3]),
    "a float that two lists share": ("b = a[:]\nfor i in range(6): a[i % 3] += 0.5\nreturn b", [1.5, 2.5, 3.5]),
    "a complex number close to a bound": ("r = []\nfor z in a: r.append((abs(z) > 5, abs(z) <= 5))\nreturn r", [3 + 4j, 3 + 4.000000000000001j, 1e200j, 1e-200j, 4.9 + 0j]),
}
# These are never compiled, or only in part.
LEFT_TO_PYTHON = {
    "one generator twice over": ("return [paired(n) for n in a]", [4, 6]),
    "variables that are read late": ("r = []\nfor k in a: r.append(rebound(k))\nfor k in a: r.append(scaled(k))\nfor k in a: r.append(max(((i % 3, lambda: i) for i in range(k + 3)), key=lambda p: p[0])[1]())\nreturn r", [1, 2, 3]),
    "a keyword that Python refuses": ("for x in a: r = len(x=[x]) if x > 2 else 0", [1, 3]),
    "an iterator that the loop does not reach": ("items = itertools.product(range(2), range(2))\nfor _ in zip(range(a), items): pass\nreturn list(items)", 0),
    "an `__iter__` that stops": ("for x in Stopping(): a = a * 2 + 1", FLOATS),
    "a key with an `__eq__`": ("d = {0: 1, Loud(): 2}\nfor k in a: d[k] = k in d\nreturn len(d)", [1, 3, 3]),
    "a dict that holds attributes": ("c = Counter(); d = c.__dict__\nfor k in a: c.n += 1; d[k] += c.n\nreturn c.n", "nnn"),
    "attributes that a loop goes through": ("c = Counter(); c.m = 0; c.k = 0\nfor x in c.__dict__.values(): c.k += 1 + x\nreturn c.k", 0),
    "a variable that a generator reads": ("r = []\nfor k in a:\n for x in (j * k for j in a): k += 1; r.append(x)\nreturn r", [1, 2, 3]),
    "an attribute that hides a method": ("ps = [Particle(x) for x in a]; ps[-1].move = print\nfor p in ps: p.move(2)", [1.0, 2.0]),
    "a property with an effect": ("t = Ticking(a)\nfor _ in range(3): r = a * 2 + t.tick\nreturn r", FLOATS),
    "objects with one `__dict__`": ("c, d, s = Counter(), Counter(), 0\nd.__dict__ = c.__dict__\nfor k in a: c.n += k; s += d.n\nreturn s", INTEGERS),
    "a comprehension's own variable": ("x = a\nfor _ in a: r = [x for y in a for x in x]", [1, 2]),
    "a mask on one element": ("b = np.lib.stride_tricks.as_strided(a, (3,), (0,))\nm = np.array([True, False, False])\nfor k in range(3): b[m] = k", FLOATS),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_python_s_meaning(name, eager_loops):
    body, argument = CASES[name]
    same_as_plain(function := jit(body, before=HELPERS), argument)
    assert has_compiled_loop(function), function.report(full=True)
    assert ("runs in Python" in function.report(full=True)) == ("print(" in body), function.report(
        full=True
    )


@pytest.mark.parametrize("name", LEFT_TO_PYTHON)
def test_what_compiled_code_would_get_wrong(name, eager_loops):
    body, argument = LEFT_TO_PYTHON[name]
    same_as_plain(jit(body, before=HELPERS), argument)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_is_with_a_literal(eager_loops):
    function = jit("n = 0\nfor x in a: n += x is 1\nreturn n + (a is 'list')")
    assert same_as_plain(function, [1, 2, 1])[0][0] == 2 and has_compiled_loop(function)


def test_a_lambda_beside_another_is_found(eager_loops):
    function = jit("return sum([a(k) for k in range(5)])")
    inner = defined("outer = lambda: (lambda k, *_: k * 2)")["outer"]()
    assert function(inner) == 20 and has_compiled_loop(function)


def test_a_loop_that_loses_its_race_is_given_up():
    trial = trials.LoopTrial()
    for _ in range(4):
        assert not trial.has_lost(1000, 0.01) and trial.wants_python
        trial.record_python(100, 0.001)
    assert trial.has_lost(1000, 0.01)
    trial.record_python(100, 0.002)
    assert not trial.has_lost(1000, 0.01) and not trial.wants_python


def test_a_whole_function_assigns_its_closure_s_variable(eager_loops):
    source = """
        def make(total=0):
            def add(n):
                nonlocal total
                for i in range(n): total += i
            return add, lambda: total
    """
    add, total = defined(source)["make"]()
    (add := topi.jit(add))(5), add(5)
    assert total() == 20 and has_compiled_loop(add)


@pytest.mark.parametrize(
    "change",
    [
        "Counter.__setattr__ = lambda self, name, x: print(x) or vars(self).update(n=x)",
        "Counter.n = property(lambda self: 1, lambda self, x: print(x))",
    ],
)
def test_a_setter_that_comes_later_is_called(change, eager_loops):
    function = jit("c = Counter()\nfor k in a: c.n += k", before=HELPERS)
    same_as_plain(function, INTEGERS)
    exec(change, function.__wrapped__.__globals__)
    same_as_plain(function, INTEGERS)


def test_a_write_between_the_guards_and_the_run_is_not_lost(eager_loops, monkeypatch):
    shared, writes, watched = types.SimpleNamespace(n=0), [], float_errors.watched_errors

    def write_as_another_thread_might():
        shared.n += 1000
        writes.append(1000)
        return watched()

    monkeypatch.setattr(float_errors, "watched_errors", write_as_another_thread_might)
    (function := jit("for _ in range(5): a.n += 1"))(shared)
    assert writes and shared.n == 5 + sum(writes) and has_compiled_loop(function)


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(k, marks=pytest.mark.thorough) for k in range(12, 150))]
)
def test_random_loops(seed):
    loop_programs.check(seed)


def test_a_read_only_array_is_refused_after_compiling(eager_loops):
    function, locked = jit("for i in range(5): a[i] = i"), np.broadcast_to(FLOATS, 5)
    function(FLOATS.copy())
    assert_same_outcome(outcome(function, [locked]), outcome(function.__wrapped__, [locked]))


def test_names_are_read_afresh_on_each_call(eager_loops):
    function = jit("s = 0\nfor k in a: s = stepped(s)\nreturn s", before=HELPERS)
    for change in ("step = 1", "step = 2.5", "step = np.int8(3)", "stepped = lambda x: x - 1"):
        exec(change, function.__wrapped__.__globals__)
        same_as_plain(function, INTEGERS)


@pytest.mark.parametrize(
    "draw",
    [
        *("random.random()", "random.randrange(1000)", "random.uniform(1, 2)"),
        *("np.random.rand()", "np.random.randn()", "np.random.randint(7)"),
        *("np.random.normal(size=(2, 3))", "np.random.exponential(2)", "a.exponential(size=2)"),
        *("a.random()", "a.normal(1, 2)", "a.integers(3, 1000)"),
    ],
)
def test_random_streams_go_on_as_they_would(draw, eager_loops):
    body = f"r = []\nfor _ in range(1501): r.append({draw})\nreturn r, {draw}"
    function, results = jit(body, random=random), []
    for each in (function, function.__wrapped__):
        random.seed(0), np.random.seed(0)
        results.append(outcome(lambda each=each: each(np.random.default_rng(0)), []))
    assert_same_outcome(*results)
    if "randint" in draw and np.dtype("l").itemsize == 4:
        pytest.skip("Windows' `randint` gives 32 bits, and is left to Python")
    assert has_compiled_loop(function) and "runs in Python" not in function.report(full=True)


@pytest.mark.parametrize(
    "statement",
    [
        "r = sum(np.ones(2000)[k] for k in range(n // 500))",  # More than the arena holds.
        "r = len([[k] for k in range(n)])",  # More objects than can be kept.
        "b = np.zeros(1); r = sum(bumped(b)[0] for _ in range(n))",  # More than the log holds.
    ],
)
def test_a_statement_that_outgrows_its_room_goes_to_python(statement, eager_loops):
    function = jit(f"for n in a: {statement}\nreturn r", before=HELPERS)
    same_as_plain(function, [500, 1_100_000 if "b =" in statement else 999_000], calls=1)
    assert has_compiled_loop(function)


def test_deep_recursion_raises_as_it_did(eager_loops):
    function = jit("for n in a: r = depth(n)\nreturn r", before=HELPERS)
    assert function([5, 6, 500]) == 500
    with pytest.raises(RecursionError):
        function([5, 6, sys.getrecursionlimit() + 10])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer")
@pytest.mark.parametrize("turn", ["a[0] += 1; n += 1", "a[0] += 1; n += 1 + 0 * fib(12)"])
def test_a_signal_ends_an_endless_loop(turn, eager_loops):
    body = f"n = 0\ntry:\n while n < a[1]: {turn}\nexcept KeyboardInterrupt: return n"
    function, counts = jit(body, before=HELPERS), np.array([0, 2**62])
    function(np.array([0, 50]))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        assert function(counts) in (counts[0] - 1, counts[0])
    finally:
        signal.signal(signal.SIGALRM, before)
    assert has_compiled_loop(function)


def test_another_thread_can_end_a_loop(eager_loops):
    function = jit("n = 0\nwhile a.goes_on and n < a.most: n += 1\nreturn n")
    function(types.SimpleNamespace(goes_on=True, most=9))
    shared = types.SimpleNamespace(goes_on=True, most=2**62)
    threading.Timer(0.05, setattr, (shared, "goes_on", False)).start()
    assert function(shared) > 0 and has_compiled_loop(function)


def test_threads_share_a_compiled_loop(eager_loops):
    function, results = jit("s = 0\nfor i in range(a): s += i ^ 1\nreturn s"), []
    sizes = [4_000_000 + 2 * k for k in range(4)]
    threads = [threading.Thread(target=lambda n=n: results.append(function(n))) for n in sizes]
    function(4)
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert sorted(results) == [n * (n - 1) // 2 for n in sizes]


def test_no_object_is_leaked(eager_loops):
    body = (
        "for i in range(9): r = [a * i, a[1:], (i, 0.5)]; r[2] = 2, math.gamma(3.5); s = [i].pop()"
        "; d = {(i, 1.5): a}; d[i, 1.5] = [i]; e = {i * 999, str(i)}; e.discard(i * 999); s = sorted(d)"
        "; s = sum(k * 0.5 for k in {1e9, i}), 'a' + str(i) in e, [i] < [1e9]"
    )
    function, a = jit(f"{body}\nreturn r", math=math), FLOATS.copy()
    for _ in range(20):
        function(a)
    references = sys.getrefcount(a), sys.getrefcount(a.dtype)
    tracemalloc.start()
    for _ in range(500):
        function(a)
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (
        kept < 10_000
        and has_compiled_loop(function)
        and "runs in Python" not in function.report(full=True)
    )
    assert sys.getrefcount(a) == references[0] and sys.getrefcount(a.dtype) < references[1] + 100


def test_a_loop_that_exits_on_every_turn_is_given_up(monkeypatch):
    for limit in low_limits.PATIENT:
        monkeypatch.setattr(*limit)
    function = jit("s = 0\nfor i in range(a):\n if i >= 0: s += len(repr(i))\nreturn s")
    runs, run = [], heads.Head.run
    monkeypatch.setattr(heads.Head, "run", lambda *given: runs.append(1) or run(*given))
    assert function(1_000_000) == 5_888_890
    assert len(runs) < 1000 and "kept going back to Python" in function.report(full=True)


def test_new_sizes_and_numbers_need_no_new_plan(eager_loops, monkeypatch):
    made, plan = [], loop_plans.LoopPlan
    monkeypatch.setattr(loop_plans, "LoopPlan", lambda *given: made.append(1) or plan(*given))
    function = jit("for i in range(len(a)): a[i] += k", "a, k")
    for n in range(10, 60):
        same_as_plain(function, np.ones(n), n / 7, calls=1)
    assert len(made) == 1


def test_a_recursive_function_is_compiled_with_no_loop(eager_loops):
    source = "@topi.jit\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)"
    fib = defined(source, topi=topi)["fib"]
    assert (fib(20), fib(5.5)) == (6765, 9.0) and has_compiled_loop(fib)


@pytest.mark.parametrize("number", [2.5, 1000, np.float32(2)])
def test_a_loop_that_tells_numbers_apart_by_identity_sees_the_very_objects(number, eager_loops):
    body = "n = 0\nfor k in range(9):\n x = a[0]; y = a[1]\n if x is y: n += 1\nreturn n"
    function = jit(body)
    assert [function([number, number]) for _ in range(3)] == [9] * 3
