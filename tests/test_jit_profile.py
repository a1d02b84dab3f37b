"""What `jit` compiles, keeps and gives up, and what that costs. These count, and assert no time."""

import gc
import multiprocessing
import tracemalloc

import numpy as np
import pytest
from checks import finish, start_python
from jitted import defined, has_compiled, jit, same_as_plain

import topi
from topi._compiler.runtime import (
    budget,
    entry_points,
    heads,
    heat,
    library,
    loops,
    plans,
    reviews,
    trials,
)

LARGE = np.random.default_rng(0).random((300, 300))


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


# fmt: off
CHANGING = {
    "lengths": ("return a[:k] * 2 + a[1 : k + 1]", range(40, 400)),
    "shapes": ("b = a[:k, : 2 * k]; return (b - b.mean(0)) * 2", range(40, 140)),
    "exponents": ("return a ** (k / 7.1) * 2", range(1, 50)),
    "shifts": ("return np.roll(a, k, 1) * 2 + a", range(20, 280)),
    "rows": ("a[k] = a[k - 1] * 0.5 + a[k]", range(1, 300)),
}
# fmt: on


@pytest.mark.parametrize("name", CHANGING)
def test_new_numbers_need_no_new_plan(name, eager, monkeypatch):
    (body, numbers), made = CHANGING[name], counted(monkeypatch, plans, "ExecutionPlan")
    function, a = jit(body, "a, k"), LARGE.ravel() if name == "lengths" else LARGE
    for k in numbers:
        same_as_plain(function, a, k, calls=1)
    assert 1 <= len(made) <= 3


def test_memory_stays_flat_over_many_shapes(eager):
    function, a = jit("return a * 2 + 1"), LARGE.ravel()
    for n in range(100, 110):
        function(a[:n])
    tracemalloc.start()
    for n in range(110, 20_000):
        function(a[:n])
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 4 * 20_000  # Half of a pointer for each shape. Other threads count too.


def test_peak_memory_is_no_more_than_numpys(eager):
    function = jit("b = np.exp(a - a.max(1, keepdims=True)); return b / b.sum(1, keepdims=True)")
    function(a := np.tile(LARGE, (9, 1)))
    tracemalloc.start()
    function(a)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * a.nbytes


def test_recursion_that_cannot_be_compiled_goes_back_to_its_own_code():
    scope = defined(
        """
        @topi.jit
        def even(n): return str(n) == "0" or odd(n - 1)
        @topi.jit
        def odd(n): return str(n) != "0" and even(n - 1)
        @topi.jit
        def fib(n): return n if len(f"{n:b}") < 2 else fib(n - 1) + fib(n - 2)
        """,
        topi=topi,
    )
    assert scope["fib"](24) == 46368 and all(scope["even"](200) for _ in range(500))
    for name in ("even", "odd", "fib"):
        assert scope[name].__code__ == scope[name].__wrapped__.__code__


def test_a_loop_over_elements_soon_runs_as_written(monkeypatch):
    # A pause of the machine must not make the loop look slow, or rested.
    for limit in (heat, "_SLOW_SECONDS"), (reviews, "_SLOW_SECONDS"), (loops, "_REST_SECONDS"):
        monkeypatch.setattr(*limit, np.inf)
    monkeypatch.setattr(budget, "FREE_SECONDS", np.inf)
    visits = counted(monkeypatch, entry_points.EntryPoint, "_missed")
    body = "for i in range(99):\n  for j in range(99): a[i, j] = twice(a[j, i]) + 1"
    same_as_plain(jit(body, before="def twice(x): return x * 2"), LARGE, calls=1)
    assert len(visits) < 1500


def test_the_report_names_a_helper_that_waits_for_the_budget(monkeypatch):
    monkeypatch.setattr(budget, "FREE_SECONDS", -np.inf)
    function = jit("return twice(a)", before="def twice(x): return x * 2 + x * x")
    function(LARGE)
    assert "it will be looked at" in function.report(full=True)
    monkeypatch.setattr(budget, "FREE_SECONDS", np.inf)
    function(LARGE)
    assert "it will be looked at" not in function.report(full=True)


def test_the_report_names_a_helper_that_is_fused_into_its_caller(eager):
    function = jit("return twice(a) + 1", before="def twice(x): return x * 2 + x * x")
    same_as_plain(function, LARGE)
    assert "fused into its caller" in function.report(full=True)


def test_a_plan_that_loses_its_trial_is_put_aside(eager, monkeypatch):
    monkeypatch.setattr(trials, "IS_RACED", True)
    monkeypatch.setattr(trials, "_HOOK_SECONDS", 1e3)
    monkeypatch.setattr(entry_points, "perf_counter", lambda: 0.0)
    function, runs = (
        jit("b = a * 2 + 1; return b * b"),
        counted(monkeypatch, plans.ExecutionPlan, "attempt"),
    )
    same_as_plain(function, LARGE, calls=30)
    assert "as written: fusing was tried" in function.report(full=True) and len(runs) < 20
    monkeypatch.setattr(trials, "IS_RACED", False)
    monkeypatch.setattr(entry_points, "perf_counter", lambda: 9.0)  # Its rematch is due.
    same_as_plain(function, LARGE, calls=3)
    assert has_compiled(function)


def test_a_region_that_keeps_giving_up_is_dropped(eager, monkeypatch):
    monkeypatch.setattr(entry_points, "MOST_SETBACKS", 3)
    same_as_plain(function := jit("return np.log(a - 1) * 2"), LARGE, calls=9)
    assert "keeps meeting a warning" in function.report(full=True)


@pytest.mark.parametrize(
    "first", [(LARGE, {}), (LARGE, {"k": "text"}), (2.0, {"k": 2}), (LARGE[:0], {"k": 2})]
)
def test_a_call_that_is_refused_does_not_stop_later_ones_being_fused(first, unraced):
    same_as_plain(function := jit("return np.exp(a * p['k']) * a + 1", "a, p"), *first, calls=40)
    for _ in range(200):
        function(LARGE, {"k": 2.0})
    assert has_compiled(function)


def test_a_brief_program_loads_no_compiler_and_a_long_one_no_numba(tmp_path):
    (tmp_path / "program.py").write_text("""
import sys, numpy as np, topi
@topi.jit
def f(a): return np.exp(a * 2).sum() + a * a
f(np.ones(9)), f(1.0)
print("llvmlite" in sys.modules)
from topi._compiler.runtime import budget, heads, trials
budget.FREE_SECONDS, trials.IS_RACED = np.inf, False  # However busy the machine is.
for _ in range(100): f(np.ones(200_000))
print("numba" in sys.modules, ": fused" in f.report(full=True))
""")
    assert (
        finish(start_python(tmp_path / "program.py", TOPI_CACHE_DIR=tmp_path / "cache"))
        == "False\nFalse True"
    )
    again = "import topi._runtime.engine as e; e.object_code = None; import program"
    assert finish(
        start_python("-c", again, cwd=tmp_path, TOPI_CACHE_DIR=tmp_path / "cache")
    ).endswith("True")


@pytest.mark.thorough
def test_numpys_calls_go_to_topis_kernels_only_with_numpys_result(monkeypatch):
    monkeypatch.setitem(library.DUE_SECONDS, True, 0)
    monkeypatch.setattr(trials, "IS_RACED", False)
    taken, accelerated = [], library._accelerated
    monkeypatch.setattr(
        library, "_accelerated", lambda name: taken.append(name) or accelerated(name)
    )
    body = "np.add.at(a, (a % 3).astype(int), 1); return np.unique(a, True), np.argsort(a)"
    same_as_plain(jit(body), np.arange(140_001) % 99)
    assert set(taken) == {"add.at", "unique", "argsort"}
    taken.clear()
    same_as_plain(jit(body), np.arange(140_001) % 99 / 7)
    assert set(taken) == {"argsort"}


def _sum_in_child(function, queue):
    queue.put(float(function(np.ones(900_000))))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork"
)
def test_a_forked_child_starts_its_own_threads(eager):
    function, context = jit("return (a * 2 + 1).sum()"), multiprocessing.get_context("fork")
    assert function(np.ones(900_000)) == 2_700_000
    child = context.Process(target=_sum_in_child, args=(function, queue := context.Queue()))
    child.start()
    assert queue.get(timeout=60) == 2_700_000
    child.join()


def test_a_function_s_race_is_not_against_its_own_compiled_loop(monkeypatch):
    monkeypatch.setattr(budget, "FREE_SECONDS", np.inf)
    monkeypatch.setattr(heads, "_SURE_LEAD", np.inf)
    monkeypatch.setattr(heads, "_SETTLING_STARTS", np.inf)  # So that the function goes first.
    monkeypatch.setattr(heads, "_SETTLING_SECONDS", np.inf)
    function = jit("for _ in range(3000): a = (a * 3 + 1) % 1001\nreturn a")
    assert len({function(5) for _ in range(3000)}) == 1
    assert "a function, compiled" in function.report(full=True)


@pytest.mark.parametrize(
    "change",
    ["f.__defaults__ = (5,)", "f.__kwdefaults__ = {'c': 5}", "f.__code__ = g.__code__"],
)
def test_a_function_that_keeps_its_name_may_change_between_calls(change, monkeypatch):
    source = "def f(a, b=1, *, c=2): return a * b + c\ndef g(a, b, *, c): return a - b - c"
    scope = defined(source)
    monkeypatch.setattr("topi._compiler.runtime.jit.named_like", lambda function: function)
    jitted = topi.jit(scope["f"])
    first = jitted.__call__
    assert jitted.__call__ is first and jitted(3) == 5
    for _ in range(10**6):  # On a busy machine the calls seem slow, and their hooks stay longer.
        if jitted(3) and jitted.__call__ is not first:
            break
    assert jitted.__call__.__code__ == scope["f"].__code__ != first.__code__
    exec(change, scope)
    assert jitted(3) == scope["f"](3) != 5
