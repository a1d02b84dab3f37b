"""`jit` fuses what it should, and changes nothing that a program can see."""

import abc
import ast
import builtins
import concurrent.futures
import functools
import gc
import importlib.util
import inspect
import pickle
import sys
import warnings
import weakref

import cloudpickle
import low_limits
import numpy as np
import pytest
import whole_programs
from checks import finish, start_python
from jitted import defined, jit, same_as_plain

import topi

X = np.random.default_rng(0).random((6, 8))
SCALE = 2


def agrees_with_low_limits(seed, **options):
    return whole_programs.check(seed, limits=low_limits.for_seed(seed), **options)


def test_a_few_random_programs():
    assert sum(agrees_with_low_limits(seed, dtypes=["i4"], calls=1) for seed in range(6)) > 2


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(100, 160, 10))
def test_random_programs(first):
    assert sum(map(agrees_with_low_limits, range(first, first + 10))) > 3


HELPERS = """
import collections, dataclasses, math, sys, topi.numpy as tnp
SCALE, Pair = 3.0, collections.namedtuple("Pair", "x y")
def helper(x, k=2, *, shift=1): return x * k + shift if k else -x
def made(k): return lambda x: x * k + SCALE
class Field:
    rate, twice = 2, property(lambda self: self.u * 2)
    def evaluate(self): return sys._getframe(1).f_locals["b"]
    def __init__(self, u): self.u, self.__own = u, 5
    def step(self, k): self.u += self.slope() * k + self.__own
    def slope(self): return self.u * self.rate - 1
    def __call__(self, x): return x * 2 - self.u
class Vector:
    def __init__(self, x, y): self.x, self.y = x, y
    def __add__(self, other): return type(self)(self.x + other.x, self.y + other.y)
    def __mul__(self, k): return Vector(*[part * k for part in (self.x, self.y)]) if not isinstance(k, Vector) else NotImplemented
    def __neg__(self): return self * -1
    def __getitem__(self, k): return (self.x, self.y)[k]
    __rmul__, size = __mul__, property(lambda self: np.sqrt(self.x**2 + self.y**2))
class Named(Vector):
    def __init__(self, x, y): super().__init__(x * 2, y); self.me = self
@dataclasses.dataclass
class State:
    u: object
    time: float
class Grid(np.ndarray): ...
class Unit(np.ndarray):
    def __array_finalize__(self, old): print("made")
def counted(x):
    global SCALE
    SCALE = SCALE * 0 + x.shape[0]
    return x * SCALE
class Child(Field):
    def slope(self): return super().slope() * 2 + 1
"""

# fmt: off
FUSED = {
    "a helper's defaults": "return helper(a) - helper(a, shift=2, k=0)",
    "a closure": "return made(2)(a) + made(3)(a)",
    "methods": "f = Child(a); f.step(2); return f.u, f(a)",
    "containers": "p, d = Pair(a, [a, 2]), {'k': 3}; return p.x * d['k'] + p.y[0] * p.y[1]",
    "numbers that change": "for k in (1.0, 0.0, -0.0, 2, 2.5): a[0] = k; a = a * k + math.sqrt(k)\nreturn np.signbit(a), a",
    "views that move": "for i in range(1, 6): a[i, 1:] = a[i - 1, :-1] * 2 - a[i, 1:]",
    "a column that is overwritten": "for k in range(6): a[:] = np.minimum(a, np.add.outer(a[:, k], a[k]))",
    "masks": "m = a > 0.5; a[m] = a[m] * 2; a[a > 1] -= 1; return a[m].max(), a[a < 0.5].min()",
    "a selection that outlives it": "m = a * 2 > 1; t = a[m]; u = (a + 1)[m] * 2; a += 1; return t, u, a[m], a[m].sum()",
    "choices": "return np.select([a < 0.2, a > 0.7], [a * 2, 5], -1), np.nan_to_num(np.where(a > 0.5, np.inf, a), posinf=2)",
    "a gradient": "return np.gradient(a * 2, 0.5), np.gradient(a.T, axis=1) + 1",
    "equal values": "t = np.exp(a); a += 1; return np.exp(a) + t, np.exp(a), np.exp(a), np.take(a * 2, np.argsort(a[0]))",
    "a library's checks": "from collections.abc import Sized\nfrom numbers import Real\nkinds = np.float32 | np.float64\nfor k in (0.3, 2, 0.7, 0.5):\n    p = np.asarray(k, float); a = np.float64(a + 1) ** p * (a.dtype in kinds.__args__) + isinstance(k, Real) - isinstance(a, Sized)\nreturn a, p",
    "small objects": "v = Vector(a, a + 1); w = -(v + 2 * v) * a; n = Named(w[0], w.size) + Named(a, a); return w.x, w.y, n.x, n.me is n, type(n).__name__",
    "a dataclass": "s = State(a * 2 + 1, time=0.5); s.u *= s.time; return s.u + 1, list(s.__dict__)",
    "writes to attributes": "f = g = Field(a); h = Field(a)\nfor _ in 'ab': f.u = f.u * 2 + 1; h.u = g.u - h.u; f.new = 1; g.u += h.u * f.new\nreturn f.u, h.u, list(f.__dict__)",
    "a global that a helper assigns": "b = counted(a + 1) + helper(a) * SCALE; return b, SCALE",
    "a global of its own that a helper reads": "global SCALE\nSCALE = 1\nfor k in (2, 3): b = a + 1; SCALE = b * k; b = made(2)(b)\nreturn b, SCALE",
    "a subclass": "g = a.view(Grid)\nfor _ in 'ab': b = np.sin(g[1:]) * 2 + a[1:]; g[0] += b[0] * 2; c = b.T[::2]\nreturn b, c, g[0, 0] * a",
    "fields of records": "p = np.zeros(6, [('x', 'f8', 8), ('v', 'f8', 8), ('n', 'i8')]); p['v'] = a\nfor _ in 'ab': p['x'] += p['v'] * 0.5; p['v'] = p['v'] - p['x']; p['n'] = p['n'] * 2 + 1; x = p['x']\nreturn p.tolist().__repr__(), x",
    "constructors": "x, y = np.meshgrid(np.arange(2, 18, 2), np.arange(len(a), dtype=float)); z = np.zeros(a.shape); z[1:] = a[1:] * x[1:] + np.full(8, 2) - np.ones((5, 1), 'f4'); return x, y * 2, z",
    "a count": "return np.count_nonzero(a * 2 > 1, 0)",
    "out": "b = np.add(a, 1, out=a); c = np.multiply(a, 2, a); return b, c",
    "fortran order": "b = a.T * 2 + 1; return b, b.copy(), np.roll(b, 1, 0), np.zeros_like(b)",
    "views of a temporary": "b = a * 2; return b, b[1:], b.T, b[...], [b]",
    "the face": "return tnp.where(a > 0.5, tnp.add(a, 1), 0)",
    "a shared variable": "def later(): return b * 2 + 1\nb = a * 2; c = later(); b = b + c; return later()",
    "a global": "global SCALE; SCALE = 3.0; b = a * 2; SCALE = b.max(); return made(2)(a)",
    "a handler": "b = a * 2\ntry: b = b + 1; b = b + a[:, :3]\nexcept ValueError: return b",
    "a generator": "for k in range(12): b = a * k + 1; yield b",
    "a condition": "while a.max() < 9 and (a * 2 > 0).all() or (a * 2 < 0).any(): a += 1",
    "a yield, a dict and a choice": "yield a * 2 + 1; yield {'u': a * 3 + 1}['u']; yield a * a + 1 if a.ndim else 0",
    "a class's constant and a property": "f = Field(a); return a * Field.rate + f.twice",
    "a named tuple": "def own(p): x, y = p; return x * y + 1\nreturn own(Pair(a, 2))",
    "a declaration in a loop": "for k in range(2):\n  global SCALE; SCALE = k; a = a * 2 + 1\nreturn a",
    "a method named like a formula's": "b = a * 2 + 1; c = b * 2; return Field(a).evaluate()",
    "places of extremes": "b = a.round(); c = b / b; return (b + 1).argmax(1), np.argmin(c * 2, 0), np.argmax(-b.T)",
    "a list of arrays": "return np.array([a.T * 2, a.T + 1]) * 3, np.array(a.T) + 1",
    "gathers": "return a[0][a.argmax(1)] * 2 + a[(a * 5).astype(int), 0][0, :6] + a[0, 0]",
}
AS_WRITTEN = {
    "an operator that declines": "v = Vector(a, a); return (v * v).x",
    "a subclass with a hook": "return np.asarray(a.view(Unit) * 2 + 1)",
    "a sum of a subclass": "return type((a.view(Grid) * 2 + 1).sum()).__name__",
    "a bad index": "a += 1; a[0] = 0; return a[np.array([9, 0])] * 2",
    "a bad index before a write": "i = np.array([9, 0]); a[:2] = a[i] * 2 + 1",
    "an empty selection": "a[0, 0] = a[a > 2].max()",
    "an integer too large": "b = a.astype(int).astype('u1')\nfor k in (1, 300): b += b * 2 + k",
    "a read-only target": "for _ in range(2): a += a * 2; a.flags.writeable = False",
    "an unbound name": "if a is None: c = 1\nb = a * 2 + 1; print(b.sum() > 0); return b + c",
    "a wrapped cast": "return (a * -900).astype('u1'), (a * -900).astype(np.uint32)",
    "a cast that warns": "return (a * 1j + 1).astype(float)",
    "a chain of methods": "return (a.copy()\n  .reshape(7)\n  .sum())",
    "a view of a selection": "m = a > 0.5; z = a + 1j; t = z[m] * 2; r = t.imag; r *= 0; z[m] = t; return z",
    "mixed orders": "return np.add.outer(a.T, a[0]) * 2, np.broadcast_to(a * 2 + 1, a.shape)",
    "lifetimes": "class R:\n  def __del__(self): print('gone')\nr = R(); t = a * 2; keep = r; r = None; print('using')\ntry: print(R(), {}.pop(1))\nexcept KeyError: print('caught')",
    "a positional out": "return np.maximum(a, 1, a) * 2 + 1",
    "a complex number taken as real": "z = np.complex128(1j); return a * float(z) + 1",
    "locals": "b = a * 2; c = b + 1; return sorted(locals())",
    "a strict errstate": "with np.errstate(divide='raise'): return 1 / (a * 0) + 1",
    "the order of evaluation": "def bump(): a[:] += 1; return 2\nreturn a * 2 + bump() * a",
    "a loop's else": "for k in iter(range(30)):\n  for j in range(30): pass\n  else: continue\n  break\nelse: return k, j",
    "a loop that ends its generator": "def items():\n  try: yield from range(99)\n  finally: print('closed')\nfor k in items():\n  if k == 20: break\nprint('after')",
    "what is not iterable": "for k in a.size: pass",
}
# fmt: on


@pytest.mark.parametrize("name", FUSED)
def test_what_is_fused(name, eager):
    function = jit(FUSED[name], before=HELPERS)
    assert same_as_plain(function, X)[2] is None
    assert ": fused" in function.report(full=True)


@pytest.mark.parametrize("name", AS_WRITTEN)
def test_what_falls_back_does_what_it_did(name, eager):
    (result, (after,)), output, error, _ = same_as_plain(jit(AS_WRITTEN[name]), X)
    assert result is not None or output or error or (after != X).any(), "it did nothing"


def test_registering_a_class_changes_isinstance(eager):
    kind = abc.ABCMeta("Kind", (), {})
    function = topi.jit(lambda a, kind: a * 2 + isinstance(a, kind))
    assert np.array_equal(function(X, kind), X * 2) and ": fused" in function.report(full=True)
    kind.register(np.ndarray)
    assert np.array_equal(function(X, kind), X * 2 + 1)


def test_an_empty_mean_still_warns(eager):
    with pytest.warns(RuntimeWarning) as caught:
        assert np.isnan(jit("return a[a > 2].mean()")(X))
    assert "empty slice" in str(caught[0].message)


@pytest.mark.parametrize(
    "change",
    [
        "SCALE = 4.0",
        "SCALE = np.arange(8)",
        "helper = np.negative",
        "helper.__defaults__ = (0,)",
        "helper.__kwdefaults__['shift'] = 9",
        "helper.__code__ = (lambda x, k, *, shift: x - k).__code__",
        "scaled.__closure__[0].cell_contents = 7",
        "Field.slope = lambda self: self.u",
        "field.slope = lambda: 1",
        "field.rate = 9",
        "abs = np.negative",
    ],
)
def test_nothing_is_stale(change, eager):
    before = f"{HELPERS}\nscaled, field = made(2), Field(np.ones(8))"
    function = jit("return helper(a) + scaled(a) * field.slope() + abs(a)", before=before)
    same_as_plain(function, X)
    exec(change, function.__globals__)
    same_as_plain(function, X)


@pytest.mark.parametrize(
    "body, first, later",
    [
        ("a *= 2; method = k.sum; a += 1", X, 3.0),
        ("return np.logical_and(a, k) | (a > 0)", 1, 2**70),
        ("return np.pad(a.astype('f4'), 1, constant_values=k) * 1", 1, 2**53 + 2**29 + 1),
        ("return a.astype('f4', copy=k) * 2 + 1", True, X),
        ("return (a > 0.5) ** k * 2", 3, 2),
        ("return a**k * 2 + 1", 0.5, 2.0),
    ],
)
def test_an_argument_that_only_numpy_looks_at_is_guarded(body, first, later, eager):
    same_as_plain(function := jit(body, "a, k"), X, first)
    assert ": fused" in function.report(full=True)
    same_as_plain(function, X, later)


@pytest.mark.parametrize(
    "read, members",
    [
        ("[3, 5][k]", "__index__ = peek"),
        ("SIZES[k]", "__index__ = peek"),
        ("k.size", "size = property(peek)"),
        ("k.size", "size = 0; __getattribute__ = peek"),
        ("k.size", "size = type('Descriptor', (), {'__get__': peek})()"),
        ("k.size", "__getattr__ = peek"),
    ],
)
def test_the_users_own_lookup_sees_the_writes_before_it(read, members, eager):
    a, before = np.ones(9), "def peek(*_): return int(A[0] > 1)\nSIZES = [3, 5]"
    function = jit(f"a *= 2; return a * {read}", "a, k", f"{before}\nclass K: {members}", A=a)
    for _ in range(3 * ("size" not in read)):
        function(a, 0)
    for _ in range(3):
        a[:] = 1
        assert (function(a, function.__globals__["K"]()) == (2 if "size" in read else 10)).all()


@pytest.mark.parametrize("size", [5, 10_000])
def test_a_call_that_could_go_to_topis_kernels_does_what_it_did(size):
    function = jit("return np.bincount(b, None, 20), a.cumsum(), np.histogram(a > 0)", "a, b")
    assert len(same_as_plain(function, np.full(size, 1e308), np.arange(size) % 9)[3]) == 2


def test_only_the_users_code_has_effects_and_only_once(eager):
    class Counted(np.ndarray):
        def __mul__(self, other):
            print("multiplied")
            return 2

    class Lazy:
        k = property(lambda self: print("read") or 2)

        def __getattr__(self, name):
            return print(name) or 3

    function = jit("return a * 2 + lazy.k * lazy.other", lazy=Lazy())
    for array in (X, X.view(Counted), X):
        assert same_as_plain(function, array)[1].endswith("read\nother\n")


def test_a_source_that_is_missing_or_changed_runs_as_written(tmp_path):
    (path := tmp_path / "edited.py").write_text("def f(a):\n    return a * 2 + 1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text("def f(a):\n    return a * 3 + 1\n")
    for function in map(topi.jit, (module.f, eval("lambda a: a * 2 + 1"))):
        assert function(2) == 5 and "source is missing" in function.report(full=True)


def test_a_name_that_only_keeps_an_owner_alive_still_does(eager):
    before = """
class Owner:
    def __init__(self, a): self.a, self.__array_interface__ = a, a.__array_interface__
    def __del__(self): print("gone")
"""
    body = "b = np.asarray(Owner(a.copy()))\nkeep = b[1:]; other = b; c = b * 2 + 1; b = c\nprint('using')"
    for kept in ("keep = b[1:]; ", "other = b; "):
        function = jit(body.replace(kept, ""), before=before)
        assert same_as_plain(function, X)[1] == "using\ngone\n" and ": fused" in function.report(
            full=True
        )


def test_a_plan_keeps_no_argument_alive(eager):
    function, array = jit("a += np.exp(a) * 2; return a * 2 + 1"), X.copy()
    function(array)
    alive = weakref.ref(array)
    del array
    gc.collect()
    assert alive() is None and ": fused" in function.report(full=True)


def test_builtins_fuse_in_a_script(eager):
    function = jit("return abs(a * len(a)) + max(int(2.5), float(1))", __builtins__=builtins)
    same_as_plain(function, X)
    assert "fused 3 operations in 1 pass" in function.report(full=True)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer")
def test_type_parameters(eager):
    function = topi.jit(defined("def f[T](x: T) -> T:\n    return x * 2 + 1, T.__name__")["f"])
    same_as_plain(function, X)
    assert ": fused" in function.report(full=True)


def test_a_bound_method_stays_bound(eager):
    scope = defined(f"{HELPERS}\nfield = Field(np.ones(9))\nclass Other: pass")
    scope["Other"].f = topi.jit(scope["field"].slope)
    assert scope["Other"]().f().tolist() == [1] * 9 and ": fused" in scope["Other"].f.report(
        full=True
    )


def test_new_code_from_a_reloader_is_run(eager):
    old, new = (jit(f"return a * {k} + 1") for k in (2, 3))
    old(X)
    old.__code__ = new.__code__
    np.testing.assert_array_equal(old(X), X * 3 + 1)
    held = topi.jit(doubled)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(doubled, "__code__", new.__wrapped__.__code__)
        np.testing.assert_array_equal(held(X), X * 3 + 1)


def doubled(a):
    return a * 2 + 1


def test_a_function_that_takes_its_own_name_pickles_from_a_script(tmp_path):
    (script := tmp_path / "script.py").write_text("""
import pickle, cloudpickle, topi
def f(a): return a * 2 + 1
f = topi.jit(f)
by_value = cloudpickle.dumps(f)
print(pickle.loads(pickle.dumps(f)) is f)
del f
print(pickle.loads(by_value)(3))
""")
    assert finish(start_python(script)) == "True\n7"


def test_it_pickles_by_name_and_by_value(eager):
    by_name = pickle.loads(pickle.dumps(topi.jit(doubled, exact=False)))
    original = topi.jit(lambda a: a * SCALE + 1)
    original(X)
    for function in (by_name, pickle.loads(cloudpickle.dumps(original))):
        np.testing.assert_array_equal(function(X), X * 2 + 1)
    assert ": fused" in by_name.report(full=True)


@topi.jit
def factorial(n, /, *, start=1):
    """Of a whole number."""
    return n * factorial(n - 1) if n else start


def test_it_still_is_its_function(eager):
    assert (factorial.__name__, factorial.__doc__) == ("factorial", "Of a whole number.")
    assert str(inspect.signature(factorial)) == "(n, /, *, start=1)"
    assert pickle.loads(pickle.dumps(factorial)) is topi.jit(factorial) is factorial
    assert factorial(sys.getrecursionlimit() // 2) > 0
    first, second = topi.jit(lambda a: a * 2 + 1), topi.jit(lambda a: a * 3 + 1)
    assert (first(X) < second(X)).all() and ": fused" in second.report(full=True)
    assert topi.jit(functools.partial(pow, 2))(3) == 8
    with pytest.raises(TypeError, match="takes a function"):
        topi.jit(3)


def test_methods_and_the_callers_frame():
    class Plate:
        @topi.jit
        def own(self):
            warnings.warn("seen from the caller", stacklevel=2)
            return self

        @topi.jit
        @classmethod
        def kind(cls):
            return cls

    with pytest.warns(UserWarning) as caught:
        assert (plate := Plate()).own() is plate and Plate.kind() is Plate
    assert caught[0].lineno == inspect.currentframe().f_lineno - 1


def test_threads(eager):
    function = jit("for _ in range(50): a = a * k - a\nreturn a", "a, k")
    jobs = [(X[: 1 + k % 3], k / 9) for k in range(24)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for got, job in zip(pool.map(lambda job: function(*job), jobs), jobs, strict=True):
            np.testing.assert_array_equal(got, function.__wrapped__(*job))


NOTEBOOK = """
import pathlib, time, low_limits
from IPython.core.interactiveshell import InteractiveShell
for limit in low_limits.EAGER:
    setattr(*limit)
shell, module = InteractiveShell.instance(), pathlib.Path("edited.py")
def run(cell):
    shell.run_cell(cell, store_history=True).raise_error()
module.write_text("import topi\\n@topi.jit\\ndef g(a):\\n    return a * 2 + 1\\n")
run("%load_ext autoreload\\n%autoreload 2\\nimport numpy as np, topi\\nfrom edited import g\\nx = np.ones(9)")
run("%%time\\n@topi.jit\\ndef f(a):\\n    return a * 2 + 1\\n")
run("@topi.jit\\ndef timed(a):\\n    b = a * 2 + 1\\n    %time print('saw', b[0])\\n")
run("print('saw', f(x)[0], ': fused' in f.report(full=True), g(x)[0]); timed(x)")
time.sleep(0.05)
module.write_text("import topi\\n@topi.jit\\ndef g(a):\\n    return a * 40 + 1\\n")
run("print('saw', g(x)[0])")
"""


@pytest.mark.thorough
def test_in_a_notebook(tmp_path):
    pytest.importorskip("IPython")
    output = finish(start_python("-c", NOTEBOOK, cwd=tmp_path, IPYTHONDIR=tmp_path))
    seen = [line for line in output.splitlines() if line.startswith("saw")]
    assert seen == ["saw 3.0 True 3.0", "saw 3.0", "saw 41.0"], output


def test_a_finaliser_that_is_instrumented_in_the_middle_of_a_parse():
    helper = "def helper(a): return a * 2 + 1"
    function, results = jit("return helper(a)", before=helper), []
    gc.callbacks.append(callback := lambda *_: results.append(function(1)))
    try:
        ast.parse("x = [1, 2]\n" * 20_000)
    finally:
        gc.callbacks.remove(callback)
    assert set(results) <= {3}
