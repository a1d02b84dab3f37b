"""`jit` fuses what it should, and changes nothing that a program can see."""

import concurrent.futures
import functools
import importlib.util
import inspect
import pickle
import sys
import tracemalloc
import warnings

import low_limits
import numpy as np
import pytest
import whole_programs
from checks import finish, run_script, start_python
from jitted import defined, same_as_plain

import topi
from topi._jit import sites

X = np.random.default_rng(0).random((6, 8))
LARGE = np.random.default_rng(0).random((300, 300))


@pytest.fixture
def eager(monkeypatch):
    for limit in low_limits.EAGER:
        monkeypatch.setattr(*limit)


def jit(body, parameters="a", before="", **names):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return topi.jit(defined(f"{before}\ndef f({parameters}):\n{lines}", **names)["f"])


def agrees_with_low_limits(seed, **options):
    return whole_programs.check(seed, limits=low_limits.for_seed(seed), **options)


def test_a_few_random_programs():
    assert sum(agrees_with_low_limits(seed, dtypes=["i4"], calls=1) for seed in range(6)) > 2


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(100, 160, 10))
def test_random_programs(first):
    assert sum(map(agrees_with_low_limits, range(first, first + 10))) > 3


HELPERS = """
import collections, math, sys, topi.numpy as tnp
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
    "a wrapped cast": "return (a * -900).astype('u1'), (a * -900).astype(np.uint32)",
    "a declaration in a loop": "for k in range(2):\n  global SCALE; SCALE = k; a = a * 2 + 1\nreturn a",
    "a method named like a formula's": "b = a * 2 + 1; c = b * 2; return Field(a).evaluate()",
    "gathers": "return a[a.argmax(1) % 6] * 2 + a[0, 0]",
}
AS_WRITTEN = {
    "a bad index": "a += 1; a[0] = 0; return a[np.array([9, 0])] * 2",
    "a bad index before a write": "i = np.array([9, 0]); a[:2] = a[i] * 2 + 1",
    "an empty selection": "a[0, 0] = a[a > 2].max()",
    "an integer too large": "b = a.astype(int).astype('u1')\nfor k in (1, 300): b += b * 2 + k",
    "a read-only target": "for _ in range(2): a += a * 2; a.flags.writeable = False",
    "an unbound name": "if a is None: c = 1\nb = a * 2 + 1; print(b.sum() > 0); return b + c",
    "a cast that warns": "return (a * 1j + 1).astype(float)",
    "a chain of methods": "return (a.copy()\n  .reshape(7)\n  .sum())",
    "a view of a selection": "m = a > 0.5; z = a + 1j; t = z[m] * 2; r = t.imag; r *= 0; z[m] = t; return z",
    "mixed orders": "return np.add.outer(a.T, a[0]) * 2, np.broadcast_to(a * 2 + 1, a.shape)",
    "lifetimes": "class R:\n  def __del__(self): print('gone')\nr = R(); t = a * 2; keep = r; r = None; print('using')\ntry: print(R(), {}.pop(1))\nexcept KeyError: print('caught')",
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
    assert ": fused" in function.report()


@pytest.mark.parametrize("name", AS_WRITTEN)
def test_what_falls_back_does_what_it_did(name, eager):
    (result, (after,)), output, error = same_as_plain(jit(AS_WRITTEN[name]), X)
    assert result is not None or output or error or (after != X).any(), "it did nothing"


@pytest.mark.thorough
def test_inexact_functions(eager):
    edges = np.array([-np.inf, -1, -0.0, 0, 1e-200, 0.3, 7, 1e160, np.inf, np.nan])
    for exponent in (4, -2, 1.5, -0.5, -1.5):
        same_as_plain(jit(f"return a**{exponent} * 1"), edges, rtol=1e-15)
    means = jit("return a[a > 0.5].mean(), np.sum(a[a > 0.5]), np.exp(a).std(0)")
    same_as_plain(means, X, rtol=1e-14), same_as_plain(means, (X * 9).astype("i4"), rtol=1e-14)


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


def test_numpys_calls_go_to_topis_kernels(monkeypatch):
    function, ids = jit("np.add.at(a, a % 3, 1); return np.unique(a, return_inverse=True)"), []
    choose = topi._runtime.dispatch.Route.__init__
    monkeypatch.setattr(
        topi._runtime.dispatch.Route, "__init__", lambda *a: ids.append(a[1]) or choose(*a)
    )
    same_as_plain(function, np.arange(140_001) % 99)
    assert {each.partition(".")[0] for each in ids} >= {"unique", "scatter"}


def test_bits_do_not_depend_on_earlier_calls():
    body = "for n in sizes: total = total + np.exp(a[:n] * 0.5).sum()\nreturn total"
    used, sizes = jit(body, "a, sizes, total=0"), range(300, 200, -3)
    for others in ([1] * 99, sizes, [250] * 99):
        used(LARGE, others)
    assert used(LARGE, sizes) == jit(body, "a, sizes, total=0")(LARGE, sizes)
    assert ": fused" in used.report()


@pytest.mark.parametrize(
    "body, first, later",
    [
        ("return np.exp(a * p['k'])", (LARGE, {}), (LARGE, {"k": 2.0})),
        ("return np.exp(a * (1 / p))", (LARGE, 0.0), (LARGE, 2.0)),
        ("return np.exp(a * a[p, 0])", (LARGE, 999), (LARGE, 9)),
        ("return np.exp(a - a.T)", (LARGE[:5, :1], 0), (LARGE[:, :1], 0)),
        ("return np.exp(a[:, 0] - p)", (X[:, :1], X[:, :1]), (LARGE[:, :1], LARGE[:, :1])),
    ],
)
def test_an_error_or_a_small_call_does_not_stop_later_ones_being_fused(body, first, later):
    same_as_plain(function := jit(body, "a, p"), *first)
    function(*later)
    assert ": fused" in function.report()


def test_scalar_loops_and_changing_shapes_soon_run_as_written(monkeypatch):
    entered, planned, enter, stretch = [], [], sites.Gate.enter, sites.Stretch
    monkeypatch.setattr(sites.Gate, "enter", lambda *a: entered.append(1) or enter(*a))
    monkeypatch.setattr(sites, "Stretch", lambda *a: planned.append(1) or stretch(*a))
    body = "for i in range(99):\n  for j in range(99): a[i, j] = twice(a[j, i]) + 1"
    same_as_plain(jit(body, before="def twice(x): return x * 2"), LARGE, calls=1)
    assert len(entered) < 400
    monkeypatch.setattr(sites, "HOT", np.inf)
    same_as_plain(jit("for n in range(5000, 7000): a[:n] = a[:n] * 2 - a[:n]"), LARGE.ravel())
    assert len(planned) < 40


def test_nothing_compiles_that_cannot_repay_it(tmp_path):
    (tmp_path / "program.py").write_text(
        "import numpy as np, topi\n@topi.jit\ndef f(a, b): return np.exp(a).sum(), b * b + 1"
    )
    script = f"""
        import sys; sys.path.insert(0, {str(tmp_path)!r})
        topi._runtime.pipeline.compile_finished = None
        from program import f
        f(np.ones(9), np.ones(9)), f(1.0, 2), f.__wrapped__(1, 2)
        print("as written" in f.report())
    """
    assert run_script(script, TOPI_CACHE_DIR=tmp_path / "cache") == "True"
    once = jit("return a * a + 1")
    once(LARGE)
    assert "once it has run for longer" in once.report()
    for _ in range(60):
        once(LARGE)
    assert "fused 2 operations in 1 pass" in once.report()


@pytest.mark.parametrize("hot, arrays", [(-np.inf, 1.1), (np.inf, 3.1)])
def test_peak_memory_is_no_more_than_numpys(hot, arrays, monkeypatch):
    monkeypatch.setattr(sites, "HOT", hot)
    function = jit(
        "b = a * a; return same(same(b * 2 + 1) * 2 + 1) + 1", before="same = lambda x: x"
    )
    function(LARGE)
    tracemalloc.start()
    function(LARGE)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < arrays * LARGE.nbytes


def test_a_source_that_is_missing_or_changed_gives_one_warning(tmp_path):
    (path := tmp_path / "edited.py").write_text("def f(a):\n    return a * 2 + 1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text("def f(a):\n    return a * 3 + 1\n")
    for function in map(topi.jit, (module.f, eval("lambda a: a * 2 + 1"))):
        with pytest.warns(RuntimeWarning, match="runs as written") as caught:
            assert function(2) == function(2) == 5
        assert [each.filename for each in caught] == [__file__]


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
    assert (first(X) < second(X)).all() and ": fused" in second.report()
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


@pytest.mark.thorough
def test_numpys_private_error_state_is_not_needed(tmp_path):
    (tmp_path / "program.py").write_text("def f(a): return np.exp(1 / a)\nimport numpy as np")
    script = """
import numba, numpy as np
del np._core.umath._extobj_contextvar
import program, topi
f = topi.jit(program.f)
print(f(np.ones(99_999)).size, ": fused" in f.report())
with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
    f(np.zeros(99_999))
"""
    assert finish(start_python("-c", f"import pytest{script}", cwd=tmp_path)) == "99999 True"


def test_threads(eager):
    function = jit("for _ in range(50): a = a * k - a\nreturn a", "a, k")
    jobs = [(X[: 1 + k % 3], k / 9) for k in range(24)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for got, job in zip(pool.map(lambda job: function(*job), jobs), jobs, strict=True):
            np.testing.assert_array_equal(got, function.__wrapped__(*job))
