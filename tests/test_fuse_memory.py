"""What a fused function reads and writes, and when."""

import concurrent.futures
import operator
import types
import weakref

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from checks import assert_same, peak_bytes

import topi


def fused(body, parameters="a", **names):
    scope = {"np": np, **names}
    exec(f"def f({parameters}): {body}", scope)
    return topi.fuse(scope["f"])


@pytest.mark.parametrize(
    "body, given, result, after",
    [
        ("a[1:] += a[:-1]", [1, 2, 4, 8], None, [1, 3, 6, 12]),
        ("b = a + 1; a[:] = 0; return b", [4], [5], [0]),
        ("import copy; t = copy.copy(a); t += 1; return copy.deepcopy(t)", [4], [5], [4]),
        ("first = a[0]; a[0] = 9; return first", [4], 4, [9]),
        ("view = a[::-1]; a[a > 1] = 0; return view", [1, 2], [0, 1], [1, 0]),
        ("w = a * 1; r = w.real; r += 1; return w", [1j], [1 + 1j], [1j]),
        ("t = -a; part = t[1:]; t += 1; return part", [1, 2], [-1], [1, 2]),
        ("t = np.empty_like(a); t[1:] = a[:-1]; t[0] = 7.9; return t", [1, 2], [7, 1], [1, 2]),
        ("np.add(a, 5, out=a, where=a > 1); np.copyto(a[:1], 0)", [1, 2], None, [0, 7]),
        (
            "t = a.T * 2; flat = t.reshape(-1); t += 1; return flat",
            [[1, 2]] * 2,
            [2, 2, 4, 4],
            [[1, 2]] * 2,
        ),
        ("flat = a.T.ravel(); flat += 1; a.ravel()[1] = 0", [[1, 2]] * 2, None, [[1, 0], [1, 2]]),
    ],
)
def test_writes_take_effect_in_order(body, given, result, after):
    got = fused(body)(a := np.array(given))
    assert (None if got is None else got.tolist(), a.tolist()) == (result, after)


def test_a_value_that_two_writes_would_each_spoil():
    body = "t = a + 1; a[0] = 7; u = t + b; b[0] = 9; return u"
    assert fused(body, "a, b")(np.array([1, 2]), np.array([3, 4])).tolist() == [5, 7]


def test_one_function_on_arrays_that_overlap_in_every_way():
    function = fused("a += b; return b * 2", "a, b")
    for start in (0, 1, 50, 0):
        ours, theirs = np.arange(100), np.arange(100)
        got = function(ours[:50], ours[start : start + 50])
        assert_same(
            (got, ours), (function.__wrapped__(theirs[:50], theirs[start : start + 50]), theirs)
        )


@pytest.mark.parametrize(
    "statement, error",
    [
        ("a[:2] = a[np.array([0, 9])]", IndexError),
        ("a[9] = 1", IndexError),
        ("a[:2] = a", ValueError),
        ("a[a[:2] > 0] = 1", IndexError),
        ("a += 0.5", TypeError),
        ("a[0] = 2**70", OverflowError),
        ("b = a.astype('u1') + 1; b = b + 300", OverflowError),
        ("np.broadcast_to(a, (2, 3))[0] = 1", ValueError),
        ("np.broadcast_to(-a, (2, 3))[:] = 1", ValueError),
    ],
)
def test_a_bad_statement_writes_nothing_and_those_before_it_do(statement, error):
    with pytest.raises(error):
        fused(f"a[0] = 5; {statement}; a[1] = 5")(a := np.arange(3))
    assert a.tolist() == [5, 1, 2]


@pytest.mark.parametrize("body", ["float(a[0, 0])", "row = a[a[0].argmax()]; a += 1"])
def test_a_refused_function_writes_nothing(body):
    with pytest.raises(TypeError, match="cannot be fused"):
        fused(f"a[0] = 5; {body}")(a := np.zeros((2, 2), int))
    assert not a.any()


def test_explain_writes_nothing():
    plan = topi.explain(fused("a[1:] += 1"), a := np.zeros(3))
    assert not a.any() and plan.passes == ("reads array1; computes add; stores array1",)


def test_a_captured_array_is_read_as_it_was_or_the_write_is_an_error():
    function = fused("w = np.ones(a.shape); t = a * w; w *= 2; return t + a * w")
    assert (function(np.ones(4096)) == 3).all()
    with pytest.raises(ValueError, match="read-only"):
        function(np.ones(4097))
    held = [np.ones(9000)]
    with pytest.raises(ValueError, match="read-only"):
        fused("t = a * held[0][1:]; held[0][:] = 0; return t", "a, held")(np.ones(8999), held)
    assert held[0].flags.writeable and held[0].all()


@pytest.mark.parametrize("size", [3, 5000])
def test_an_argument_under_another_name(size):
    g = np.ones(size)
    with pytest.raises(ValueError, match="read-only"):
        fused("t = a * 2; g[:] = 0; return t", g=g)(g)
    assert (fused("g[:] = 3; return a * 2", g=g)(g) == 6).all()
    assert (fused("a[:] = 4; return a + g", g=g)(g) == 8).all() and g.flags.writeable


class Plate:
    def __init__(self, u):
        self.u, self.edge = u, u[:1]

    def peak(self):
        return self.u.max()


class Slotted:
    __slots__ = ("u",)

    def __init__(self, u):
        self.u = u


def other_names(u):
    module = types.ModuleType("settings")
    module.u, plate = u, Plate(u)
    return {
        "plate": plate,
        "slotted": Slotted(u),
        "settings": module,
        "held": {"state": [u[::-1]]},
        "peak": plate.peak,
        "memory": memoryview(u),
        "crowd": [*[()] * 9000, u],
        "weak": (weakref.ref(plate), weakref.proxy(plate), weakref.proxy(Plate(u))),
        "getter": operator.attrgetter("u"),
    }


def assert_as_numpy(body, size):
    """`u` has other names, and `v` has none."""
    outcomes = []
    for is_fused in (True, False):
        u, v = np.arange(1.0, 2 * size + 1).reshape(2, -1), np.ones((2, size))
        function = fused(body, "u, v", **other_names(u))
        for _ in range(2):
            result = (function if is_fused else function.__wrapped__)(u, v)
        assert u.flags.writeable
        outcomes.append((np.array(result, order="C"), u, v))
    assert_same(*outcomes)


@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize(
    "peak",
    "plate.u.max() peak() slotted.u.max() settings.u.max() held['state'][0].max() crowd[-1].max() "
    "getattr(plate,'u').max() plate.edge.base.max() memory[1,2] weak[0]().u.max() "
    "weak[1].u.max() getter(plate).max()".split(),
)
def test_a_write_shows_under_every_other_name(peak, size):
    assert_as_numpy(f"u += 1; return u / {peak}", size)


@pytest.mark.parametrize(
    "body",
    [
        "t = u * 2; first = u[0, 0]; u += 1; w = t + u; u *= peak(); return w + first + peak()",
        "t = u.T * 2; part = t[1:]; u += 1; part += peak(); u -= 1; return t + part[0]",
        "t = np.empty_like(u); t[:] = u; v += u; u[0] = 9; t[1] += peak(); v += t; return t",
        "u += 1; plate.edge[:] = 0; u += 1; return u + plate.u.sum()",
        "\n for k in range(3): t = u + k; u[:] = t + peak()\n return t",
        "np.divmod(u, 4, out=(u, v)); return v * peak()",
    ],
)
def test_values_from_before_such_a_write_keep_what_they_read(body):
    assert_as_numpy(body, 3)


@pytest.mark.parametrize(
    "body",
    [
        "t = u * 2; plate.edge[:] += 1; return t",
        "t = u * 2; plate.edge[:] += 1; t = t + u; plate.edge[:] -= 1; return t",
        "early = plate.u[1]; t = u * 2; early += 1; return t",
        "t = u * 2; np.add.at(plate.u, [0], 5); return t",
        "t = u * 2; memory[0, 0] += 1; return t",
        "t = u * 2; crowd[-1].base[0] += 1; u += 1",
    ],
)
def test_a_write_round_an_arguments_lock_is_an_error(body):
    with pytest.raises((TypeError, ValueError), match="another name.*topi.jit|read-only"):
        assert_as_numpy(body, 3)


@pytest.mark.parametrize(
    "setup",
    [
        "buffer = np.zeros(5000); view = buffer[:]",
        "whole = np.zeros((3, 5000)); buffer = whole[1]; view = whole",
        "raw = bytearray(40_000); buffer = np.frombuffer(raw); view = np.frombuffer(raw)",
        "buffer = plate.u; view = plate.edge.base",
    ],
)
def test_a_buffer_that_is_refilled_through_a_view(setup):
    body = f"\n {setup}\n t = 0\n for k in (1, 2, 4): view[:] = k; t = t + a * buffer\n return t"
    function = fused(body, plate=Plate(np.zeros(20_000)[:5000]))
    assert (function(np.ones(5000)) == 7).all()


@pytest.mark.parametrize("view, filled", [("buffer[:5000]", "buffer"), ("buffer", "early")])
def test_a_buffer_that_a_generator_refills(view, filled):
    scope = {"np": np}
    start = f"buffer = np.empty({5000 if view == 'buffer' else 20_000}); early = buffer[:]"
    exec(f"def chunks():\n {start}\n for {filled}[:] in (1, 2): yield {view}", scope)
    exec("def f(a):\n for b in chunks(): a = a + b\n return a", scope)
    assert (topi.fuse(scope["f"])(np.ones(5000)) == 4).all()


def test_a_buffer_that_stays_the_same_is_copied_once():
    body = "\n for _ in range(20): a = a + plate.u\n return a + len(plate.edge)"
    function = fused(body, plate=Plate(np.ones(99_999)))
    result, peak = peak_bytes(function, np.ones(99_999))
    assert (result == 22).all() and peak < 4 * result.nbytes


def test_nothing_is_copied_or_run_early_without_cause(tmp_path):
    table = np.memmap(tmp_path / "table", "f8", "w+", shape=1_000_000)
    plate = Plate(np.ones(1_000_000))
    plate.rate, plate.history, plate.times = 2, [(k, k) for k in range(9000)], [0.0] * 9000
    body = "return topi.take(table, a) + topi.take(plate.u[:300_000], a)"
    lookups = fused(body, topi=topi, table=table, plate=plate)
    assert peak_bytes(lookups, np.arange(5))[1] < 100_000 and table.flags.writeable
    step = fused("u *= plate.rate + plate.times[-1]; u -= 1; plate.history.append(0)", "u, plate")
    assert peak_bytes(step, plate.u, plate)[1] < plate.u.nbytes / 2


def test_a_bad_index_before_an_early_write_leaves_the_earlier_ones_done_once():
    u = np.arange(3)
    with pytest.raises(IndexError):
        fused("v += 1; u[:1] = v[np.array([9])]; peak()", "u, v", **other_names(u))(u, v := u * 0)
    assert (u.tolist(), v.tolist()) == ([0, 1, 2], [1, 1, 1]) and u.flags.writeable


def test_a_test_of_the_exact_type():
    class Checker:
        def __init__(self, k=1):
            self.k = k if type(k) is np.ndarray else np.array(k)

        def scaled(self, x):
            return x * self.k

        def doubled(self, x):
            return x * 2 if type(x) is np.ndarray else x

    scope = {"np": np}
    exec("def doubled(x): return x * 2 if type(x) is np.ndarray else x", scope)
    assert topi.fuse(scope["doubled"])(np.ones(2)).tolist() == [2, 2]
    assert topi.fuse(Checker([3]).scaled)(np.ones(2)).tolist() == [3, 3]
    with pytest.raises(TypeError, match="isinstance"):
        topi.fuse(Checker().doubled)(np.ones(2))


def test_threads_leave_a_shared_array_writable():
    table = np.ones(9000)
    function = topi.fuse(lambda a: a * table[1:] + table[:-1])
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert all((each == 2).all() for each in threads.map(function, [table[1:]] * 400))
    assert table.flags.writeable


def test_a_stand_in_is_no_use_after_its_call():
    kept = types.SimpleNamespace(k=None)
    function = fused("old = s.k; s.k = a + 1; return s.k if old is None else old", "a, s")
    assert function(np.array([1]), kept) == 2
    for use in (lambda: function(np.array([5]), kept), lambda: kept.k + 1, lambda: kept.k[0]):
        with pytest.raises(TypeError, match="call of a fused function"):
            use()
    with pytest.raises(TypeError, match="earlier call"):
        next(fused("yield a + 1")(np.ones(2)))


SERIES, GRID = pd.Series([1.0, 2.0, 4.0]), np.arange(4.0).reshape(2, 2)
NAMED, FRAME = xr.DataArray(GRID, dims=("y", "x")), pd.DataFrame(GRID)
with pytest.warns(PendingDeprecationWarning):
    MATRIX = np.matrix(GRID)


@pytest.mark.parametrize(
    "function, arguments",
    [
        (lambda s: s.std(), [SERIES]),
        (lambda s: (s * 2).sum(), [SERIES.where(SERIES > 1)]),
        (lambda s: s[1:] - s[:-1], [SERIES]),
        (lambda s: s[0], [SERIES[::-1]]),
        (operator.add, [SERIES, SERIES[::-1]]),
        (lambda s: s + SERIES[::-1], [SERIES]),
        (lambda frame: frame.sum(), [FRAME]),
        (lambda frame: frame[0], [FRAME]),
        (operator.add, [NAMED, NAMED.T]),
        (lambda named: named - named.max(1), [NAMED]),
        (operator.mul, [MATRIX, MATRIX]),
        (lambda m: m**2, [MATRIX]),
        (lambda m: m.sum(0), [MATRIX]),
    ],
)
def test_another_librarys_meaning_is_not_lost(function, arguments):
    with pytest.raises(TypeError, match="cannot be fused"):
        topi.fuse(function)(*arguments)


@pytest.mark.parametrize(
    "function, arguments",
    [
        (lambda a, b: a + b - a.sum() * b[0], [SERIES, SERIES.copy()]),
        (lambda frame, s: frame * s - frame.max(axis=0), [FRAME, SERIES[:2]]),
        (lambda named: named[1:] - named[:-1] + named[0], [NAMED]),
        (lambda m: 2 * m + np.multiply(m, m) + m[0, 1], [MATRIX]),
    ],
)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_other_libraries_where_they_mean_the_same(function, arguments):
    assert_same(topi.fuse(function)(*arguments), np.array(function(*arguments), order="C"))
