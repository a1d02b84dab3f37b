"""Under `jit`, warnings, floating-point errors and signals come as in the plain function."""

import contextlib
import signal
import warnings

import numpy as np
import pytest
from jitted import has_compiled, jit, same_as_plain

from topi._compiler.guards import float_errors
from topi._compiler.passes import tile
from topi._compiler.runtime import plans

pytestmark = pytest.mark.usefixtures("eager")

CLEAN = 2 + np.random.default_rng(0).random((70, 90))


def spoiled(value, at=(31, 44)):
    own = CLEAN.copy()
    own[at] = value
    return own


# fmt: off
WARNING = {
    "before any write": ("b = a * 2\nc = np.log(b)\nreturn c + 1", -1),
    "in place": ("a += 1\na /= a - 1\nreturn a * 2", 0),
    "in place, in a loop of NumPy's": ("a *= 2\nnp.sqrt(a, out=a)\nnp.log(a, out=a)", -1),
    "of an old value that is overwritten": ("a[...] = np.where(a > 0, 1 / a, 5) + 1", 0),
    "after a write": ("a[0] = 2\nb = 1 / a\nc = np.log(a)\nreturn b + c", 0),
    "twice, from two lines": ("a[0] = 2\nb = 1 / a\nc = 1 / a\nreturn b + c", 0),
    "before a loop that clears the flags": ("b = np.fmax(1 / a, 2)\nreturn b + 1", 0),
    "in a lane that `where` drops": ("return np.where(a > 0, np.sqrt(a), 0) + 1", -1),
    "in a comparison that cancels": ("m = abs(1 / a) == 0\nreturn (m ^ m) | (a > 0)", 0),
    "in a row that nothing reads": ("b = 1 / a\nreturn b[40:] * 2", 0),
    "in a value that nothing reads": ("b = 1 / a\nreturn a * 2 + 1", 0),
    "in the part that `real` drops": ("return ((a * 1j)[31, 44] + a * 1j).real * 2", 1e308),
    "in a sum": ("a[0] = a[31, 44]\nreturn (a * 1).sum(0), (a * 1).sum(1)", 1e308),
    "in a cast": ("a[0] = 2\nreturn (a * 2).astype('f4')", 1e300),
    "of integers": ("b = a.astype(int)\na[0] = 2\nreturn 7 // b + 1", 0),
    "under a mask": ("a[0] = 2\nm = a < 1\na[m] = np.log(a[m]) * 2", 0),
    "of a gathered value": ("i = np.arange(6300)\nb = a.ravel()[i]\na[0] = 2\nreturn 1 / b + 1", 0),
    "of NumPy's scalars": ("k = 1 / a[31, 44]\nreturn a * 2 + k", 0),
}
QUIET = {
    "a NaN": ("a[0] = 2\nreturn (a < 3) & (np.maximum(a, 1) > 0) & np.isfinite(a)", np.nan),
    "outside a mask": ("a[0] = 2\nm = a > 0\na[m] = np.log(a[m]) / a[m]", 0),
    "an underflow": ("a *= 1e-300\nreturn a * 1e-300 + 1", 1),
}
# fmt: on


@pytest.fixture(params=[False, True], ids=["alone", "threads"])
def tiles(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(plans, "WORK_PER_THREAD", 256)
        monkeypatch.setattr(tile, "TILE_WORK", 4096)


@pytest.mark.parametrize("name", [*WARNING, *QUIET])
def test_it_warns_as_numpy_does_from_the_same_lines(name, tiles):
    body, stray = (WARNING | QUIET)[name]
    same_as_plain(function := jit(body), CLEAN)
    assert has_compiled(function)
    assert bool(same_as_plain(function, spoiled(stray))[3]) == (name in WARNING)
    with np.errstate(all="ignore"):
        assert not same_as_plain(function, spoiled(stray))[3]


def test_a_warning_has_numpys_words():
    function = jit("a *= 2; s = a.sum(); return s / (s - s), (a[:, :2] * 4e307).sum(1)")
    with pytest.warns(RuntimeWarning) as heard:
        function(np.full((9, 9), 2.0))
    assert {str(each.message).partition(" in ")[2] for each in heard} == {"scalar divide", "reduce"}


@contextlib.contextmanager
def warnings_as_errors():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


@pytest.mark.parametrize(
    "strict", [warnings_as_errors, lambda: np.errstate(all="raise", under="ignore")]
)
def test_an_error_comes_after_the_same_writes(strict):
    function = jit("a[0] += 1\nb = np.log(a)\na[1] += b[1] * 2")
    function(CLEAN.copy())
    for _ in range(3):
        with strict(), pytest.raises((RuntimeWarning, FloatingPointError)):
            function(a := spoiled(-1))
        assert (a[0] == CLEAN[0] + 1).all() and (a[1] == CLEAN[1]).all()
    assert has_compiled(function)


def test_a_call_is_made_for_each_error_and_an_underflow_can_be_one():
    function, heard = jit("return 1 / a + a * 1e-300 * 1e-300"), []
    function(CLEAN)
    with np.errstate(divide="call", under="call", call=lambda kind, _: heard.append(kind)):
        function(spoiled(0)), function(CLEAN)
    assert heard == ["divide by zero", "underflow", "underflow"]


@pytest.mark.parametrize("tiny", ["a * 1e-300", "K"])
def test_an_underflow_alone_can_be_an_error(tiny):
    function = jit(f"return {tiny} * 1e-300 + a * a", K=np.float64(1e-300))
    function(CLEAN)
    with np.errstate(under="raise"), pytest.raises(FloatingPointError, match="underflow"):
        function(CLEAN)
    assert has_compiled(function)


def test_another_buffer_size_is_left_to_numpy():
    function = jit("return (a * 1.1).sum()")
    same_as_plain(function, a := np.random.default_rng(0).random((300, 300), "f4") ** 9)
    with np.errstate():
        np.setbufsize(64)
        same_as_plain(function, a)
        assert float_errors.watched_errors() is None  # Only older NumPy sums in another order.


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there is no such timer")
@pytest.mark.parametrize("error", [ValueError, NameError])
@pytest.mark.parametrize("size", [50, 300_000])
def test_what_a_handler_raises_comes_out_and_nothing_is_written_twice(size, error):
    step = "a += SCALE * np.sign(a); b += SCALE * np.sign(b)"
    function = jit(f"for _ in range(turns): {step}", "a, b, turns", SCALE=1)

    def handler(*_):
        raise error("from the handler")

    previous = signal.signal(signal.SIGALRM, handler)
    try:
        for k in range(40):
            if k == 20:  # On a slow machine, every call so far may have ended before it compiled.
                function(np.ones(size), np.ones(size), 3)
            a, b = np.ones(size), np.ones(size)
            with pytest.raises(error, match="from the handler"):
                signal.setitimer(signal.ITIMER_REAL, 1e-3 + 7e-5 * k)
                function(a, b, 10**7 // size + 2000)
            assert np.ptp(a) == np.ptp(b) == 0 and a[0] - b[0] in (0, 1)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert has_compiled(function)


@pytest.mark.thorough
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there is no such timer")
def test_a_handler_runs_in_the_middle_of_a_long_region():
    function, seen = jit("a += " + "np.sin(" * 9 + "a" + ")" * 9), []
    function(a := np.ones(4_000_000))
    previous = signal.signal(signal.SIGALRM, lambda *_: seen.append(np.ptp(a[:: len(a) // 64]) > 0))
    try:
        signal.setitimer(signal.ITIMER_REAL, 2e-3, 2e-3)
        function(a)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert any(seen) and np.ptp(a) == 0
