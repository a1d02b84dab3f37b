"""The order engine, at every small length and on inputs that trouble sorts."""

import itertools

import numpy as np
import pytest
from checks import COMPUTED, MOVED, agrees, assert_same, sample
from rules import nearly_sorted
from test_memory import within

import topi
import topi.numpy as tnp
from topi._lang.memory.key_vectors import NETWORK
from topi._loops.quicksort import quicksort
from topi._loops.topk import MOST_RANKED
from topi._ops.order.keys import Keys
from topi._ops.order.permutation import plan_order
from topi._ops.order.searching import GUIDED_LENGTH

RNG = np.random.default_rng(0)


def troublesome(shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return RNG.choice(np.array([low, low + 1, 0, 1, high - 1, high], dtype), shape)
    if dtype.kind in "mM":
        return RNG.choice(np.array([-(2**63), 1 - 2**63, 0, 2**63 - 1]), shape).view(dtype)
    if dtype.kind in "SUb":
        return sample(shape, dtype, reach=99)
    reals = RNG.choice(
        [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, 1 + 2**-52, -3], (*shape, 2)
    )
    return (reals.view("c16") if dtype.kind == "c" else reals)[..., 0].astype(dtype)


def same_bits(name, *args):
    got, expected = (getattr(module, name)(*args) for module in (topi, topi.reference))
    assert got.tobytes() == expected.tobytes(), (name, args)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("ascends", [True, False])
def test_every_small_length(dtype, ascends):
    for n in range(71):
        for rows in (1, 35):
            x = troublesome((rows, n), dtype)
            same_bits("sort", x, 1, ascends)
            same_bits("argsort", x, 1, ascends)
            for k in {min(n, 1), n // 16, n // 2}:
                same_bits("topk", x, k, 1, "indices", ascends)
            same_bits("searchsorted", topi.sort(x), x, ascends)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", COMPUTED + MOVED, ids=str)
def test_every_dtype(dtype):
    for shape in [(20, 7), (3, 99), (1, 9000)]:
        x = troublesome(shape, dtype)
        same_bits("sort", x, 1, False)
        same_bits("topk", x, 3, 1, "indices")
    same_bits("searchsorted", topi.sort(x[0]), x[0, :99])
    same_bits("searchsorted", topi.sort(x[0]), x[0])


N = 300_000
SHAPES = {
    "sorted": lambda: np.arange(N),
    "reversed": lambda: np.arange(N)[::-1],
    "organ pipe": lambda: abs(np.arange(N) - N // 2),
    "equal": lambda: np.zeros(N),
    "nearly sorted": lambda: nearly_sorted(N),
    "three runs": lambda: np.arange(N) % (N // 3),
    "nearly reversed": lambda: nearly_sorted(N)[::-1],
    "one far outlier": lambda: np.append(RNG.permutation(N), 2**62),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["i8", "f8"])
def test_patterns(shape, dtype):
    x = SHAPES[shape]().astype(dtype)
    agrees("sort", x)
    agrees("argsort", x, 0, False)
    agrees("topk", x, 5000)
    agrees("quantile", x, [0.5, 0.999], rtol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 3, 16, 17, 511, 512, 513])
@pytest.mark.parametrize("skipna", [False, True])
def test_quantiles_with_gaps(n, skipna):
    x = RNG.standard_normal((n, 40))
    x[RNG.random(x.shape) < 0.5 / n], x[:, 0] = np.nan, np.nan
    for q in (0.5, [0.0, 1.0], [0.5, 0.501, 0.999], np.linspace(0, 1, 9)):
        agrees("quantile", x, q, 0, skipna=skipna, rtol=1e-12)


@pytest.mark.parametrize("own_selection", [False, True])
def test_a_few_quantiles_of_long_slices(own_selection, monkeypatch):
    monkeypatch.setattr("topi._ops.order.words.has_slow_sort", lambda: own_selection)
    x = RNG.standard_normal((200, 1500))
    x[::7, 3], x[1::7, 5] = np.nan, -np.nan
    for data in (x, RNG.zipf(1.3, x.shape) % 1000):
        for q in (0.5, [0.0, 1.0], [0.1, 0.5, 0.9]):
            agrees("quantile", data, q, 1, kernel="quantile.select", rtol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_strays_go_back_in_stable_order(dtype):
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.integers(0, rng.choice([3, 300, 10**6]), 3000)).astype(dtype)
        for start in [0, 2990, *rng.integers(0, 3000, 3)][seed % 3 :]:
            x[start:][: rng.choice([1, 9])] = rng.choice([*rng.choice(x, 2), -1, 10**7])
        route, run = plan_order(Keys(x[:, None]), order := np.empty(len(x), np.int64))
        run()
        assert route.name == "permutation.strays" or (x[:-1] <= x[1:]).all()
        assert_same(order, np.argsort(x, kind="stable"))


def test_a_few_keys_do_not_convert_the_table():
    table = np.arange(2_000_000, dtype="i4")
    for keys in (np.array([2.5, 9]), [2.5, 9], 2.5, 7, np.float32(3), np.full(2000, 0.5)):
        got = within(table.nbytes // 16, lambda keys=keys: tnp.searchsorted(table, keys, "right"))
        assert_same(got, np.searchsorted(table, keys, "right"))
    assert not topi.explain(tnp.searchsorted, table, table[:2]).compiled


def test_a_float32_quantile_lands_on_numpys_place():
    x = np.where(np.arange(41_001) < 28_700, -1e30, 1)
    assert tnp.quantile(x, np.float32(0.7)) == np.quantile(x, np.float32(0.7)) == 1


def test_a_long_double_quantile():
    x, q = RNG.random(40_000), np.longdouble(0.5)
    assert_same(tnp.quantile(x, q), np.quantile(x, q))
    assert_same(topi.quantile(x, q), np.asarray(np.quantile(x, q)), 1e-15)


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["quantile", "nanquantile", "percentile", "nanpercentile"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_quantiles_are_numpys_in_detail(name, dtype):
    x = (RNG.random((20, 50, 40)) * 1e6).astype(dtype)
    gappy = x.copy()
    gappy[0, 0], gappy[0, :, 0], gappy[:, 0, 0] = [np.nan if dtype != "i8" else 0] * 3
    quantiles = 0.3, [0.3, 0.7], np.float64(0.3), np.float32(0.3), np.array([0.7, 1], "f4")
    for data, q, axis, keepdims in itertools.product(
        (x, gappy), quantiles, (None, 0, 1, (0, 2)), (False, True)
    ):
        got, expected = (getattr(m, name)(data, q, axis, keepdims=keepdims) for m in (tnp, np))
        assert_same(got, expected, 1e-14 if dtype == "f8" and expected.dtype == "f8" else 2e-7)
        assert np.squeeze(got).strides == np.squeeze(expected).strides, (q, axis)
    assert topi.explain(getattr(tnp, name), x, 0.3).compiled


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["quantile", "nanquantile", "percentile", "nanpercentile"])
@pytest.mark.parametrize("shape", [(1_000_003, 1), (501, 200)])
@pytest.mark.parametrize("kind", [float, np.float32])
def test_a_quantile_is_at_numpys_place(name, shape, kind):
    """At a step in the data, a place that is rounded otherwise gives another value."""
    q = kind(70.1 if "percentile" in name else 0.701)
    x = np.zeros(shape, "f4")
    x[int((len(x) - 1) * 0.701) + 1 :] = 1
    assert topi.explain(getattr(tnp, name), x, q, 0).compiled
    assert_same(getattr(tnp, name)(x, q, 0), getattr(np, name)(x, q, 0), 2e-7)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_a_place_that_rounds_past_the_end_stays_in_its_row(name):
    x = np.zeros((2, 2**24 + 4), "f4")  # In float32, the last place rounds up to this length.
    x[:, 5] = 1, 2
    assert topi.explain(getattr(tnp, name), x, np.float32(1), 1).compiled
    assert getattr(tnp, name)(x, np.float32(1), 1).tolist() == [1, 2]


@pytest.mark.parametrize("name, q", [("nanquantile", [0.5]), ("nanmedian", []), ("nanmax", [])])
def test_a_warning_names_the_callers_line(name, q):
    with pytest.warns(RuntimeWarning, match="All-NaN") as caught:
        getattr(tnp, name)(np.full((2, 70_000), np.nan), *q, axis=1)
    assert {warning.filename for warning in caught} == {__file__}


def test_isin_does_not_wrap_its_members():
    elements, members = np.tile(np.array([100, 5, -100], "i1"), 9000), np.tile([-100, 100, 261], 99)
    assert topi.explain(tnp.isin, elements, members).kernel == "member.table"
    assert_same(tnp.isin(elements, members), np.tile([True, False, True], 9000))
    for dtype in ("u8", "f8"):
        elements = troublesome((9000,), dtype)
        members = np.resize(np.unique(elements)[1::2], 99)
        assert topi.explain(tnp.isin, elements, members).kernel == "member.hash"
        assert_same(
            tnp.isin(elements, members, invert=True), np.isin(elements, members, invert=True)
        )


@pytest.mark.parametrize(
    "n", [GUIDED_LENGTH - 1, GUIDED_LENGTH, GUIDED_LENGTH + 7, 32**3, 32**3 + 33]
)
def test_a_guided_search(n):
    sequence = np.sort(RNG.integers(0, n // 3, n).astype("f8"))
    rule = "search.tree" if n >= GUIDED_LENGTH else "search.in_step"
    for right in (False, True):
        agrees("searchsorted", sequence, np.append(np.arange(-1, n), np.nan), right, kernel=rule)


@pytest.mark.thorough
@pytest.mark.parametrize("k", [1, 16, 17, MOST_RANKED, MOST_RANKED + 1])
def test_the_best_few(k):
    for x in (troublesome((3, 2999), "i4"), RNG.random((3, 2999)), np.arange(2999.0)):
        agrees("topk", x, k, kernel="order.filter" if k <= MOST_RANKED else "order.heap")
        agrees("topk", x, k, is_ascend=True)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["float32", "uint32", "int64", "float64"])
def test_the_vector_quicksort(dtype):
    sort, everywhere = quicksort(dtype).call, (np.empty(0, np.int64), 0)
    for n in [*range(NETWORK - 2, NETWORK + 35), 5000]:
        noise = np.frombuffer(RNG.bytes(8 * n), dtype)[:n]
        pipe = np.minimum(np.arange(n), np.arange(n)[::-1]).astype(dtype)
        rows = np.stack([noise, np.sort(noise)[::-1], pipe, pipe * 0, troublesome((n,), dtype)])
        got = rows.copy()
        assert not sort(got, *rows.shape, 3 * n * n.bit_length(), *everywhere)
        np.testing.assert_array_equal(got, np.sort(rows))
        places = RNG.integers(0, n, 3)
        assert not sort(got := rows.copy(), *rows.shape, 3 * n * n.bit_length(), places, 3)
        np.testing.assert_array_equal(got[:, places], np.sort(rows)[:, places])
    # Giving up loses no bit of any value.
    assert sort(got := rows.copy(), *rows.shape, n, *everywhere)
    assert_same(*(np.sort(x.view(f"u{x.itemsize}")) for x in (got, rows)))
