"""Several turns of a time loop run together, and nothing can tell."""

import signal
import tracemalloc

import low_limits
import numpy as np
import programs
import pytest
import time_loops
from jitted import jit, same_as_plain

SWEEP = "b[1:-1] = (a[2:] + a[:-2]) / 2"
WIDE_SUM = " + ".join(f"a[{n}:{n - 18}] * {n}.5" for n in range(18))

# fmt: off
TURNS = {
    "two grids": f"{SWEEP}\n a, b = b, a",
    "in place": "a[1:-1] = (a[2:] + a[:-2]) / 2",
    "a new grid": "a = a * 0.5 + b\n b[1:] -= a[:-1] / 4",
    "edges": f"{SWEEP}\n b[0] = b[1]; b[-1] = k; b[:, 0] = b[:, 1]\n a, b = b, a",
    "a rare look": f"{SWEEP}\n a, b = b, a\n if k % 20 == 19: print(a.sum())",
    "an early exit": f"{SWEEP}\n a, b = b, a\n if k == 37: break",
    "an error": f"{SWEEP}\n a, b = b, a\n if k: pass\n x = 1 / (k - 37)",
    "backwards": "b[-2:0:-1] = (a[2:] + a[:-2]) / 2\n a, b = b, a",
    "sums": f"{SWEEP}  - (a * a).sum() / 999 - a.sum(0) / 99\n a, b = b, a",
    "many views": f"b[9:-9] = ({WIDE_SUM}) / 200\n a, b = b, a",
    "a warning before any write": "a[1:-1] = (a[2:] + a[:-2]) / (k - 37.0)",
    "a late warning": "b[1:-1] = (a[2:] + a[:-2]) / (k - 37.0)\n a[1:] = b[1:] * 0",
}
# fmt: on


def is_tiled(function):
    return "tiled over several turns" in function.report(full=True)


def grids(shape=(90, 11)):
    return list(np.random.default_rng(0).random((2, *shape)))


@pytest.fixture
def any_size():
    with programs.limited([*low_limits.EAGER, *low_limits.THREADS, *low_limits.tiled(0)]):
        yield


@pytest.mark.parametrize("name", TURNS)
def test_a_loop_is_tiled(name, any_size):
    function = jit(f"for k in range(50):\n {TURNS[name]}\nreturn a, b, k", "a, b")
    same_as_plain(function, *grids())
    assert is_tiled(function), function.report(full=True)


@pytest.mark.parametrize(
    "look", ["x = (a * 2).max()", "x = a[3, 3] * 1", "x = c + 1", "x, y = a[2:4, 0]", "x = c > 9"]
)
def test_a_statement_that_looks_at_a_grid_finds_it_computed(look, any_size):
    turn = f"{SWEEP}\n a, b = b, a\n if k: pass\n {look}\n if k: pass\n total = total + x"
    body = f"total, c = 0, a[3, 3, ...]\nfor k in range(30):\n {turn}\nreturn total"
    same_as_plain(jit(body, "a, b"), *grids())


@pytest.mark.parametrize("seed", range(24))
def test_random_time_loops(seed):
    time_loops.check(seed, calls=3)


def test_a_large_grid_is_tiled_unless_it_wraps_round():
    turns = {"a, b = b, a": True, "b[0] = b[-2]\n a, b = b, a": False}
    for ending, expected in turns.items():
        with programs.limited(low_limits.UNRACED):
            function = jit(f"for k in range(40):\n {SWEEP}\n {ending}\nreturn a", "a, b")
            same_as_plain(function, *grids((1100, 1001)))
        assert is_tiled(function) == expected


def test_turns_share_their_memory(any_size):
    function = jit("for k in range(40):\n a = a * 0.5 + b[:]\nreturn a", "a, b")
    a, b = grids((300, 300))
    function(a, b)
    tracemalloc.start()
    function(a, b)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert is_tiled(function) and peak < 3.5 * a.nbytes


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer")
def test_a_signal_finds_the_grid_and_the_variables_in_step(any_size):
    body = """try:
     while True:
      a[:] = a + 1
      turns += 1
    except TimeoutError:
     return turns"""
    function, a, spreads = jit(body.replace("\n    ", "\n"), "a, turns"), np.zeros((900, 9)), []

    def look(*_):
        spreads.append(np.ptp(a))
        if (len(spreads) > 20 and is_tiled(function)) or len(spreads) > 10_000:  # Never hang.
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise TimeoutError

    before = signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        turns = function(a, 0)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert is_tiled(function) and not any(spreads[-10:]) and a[0, 0] - turns in (0, 1)
