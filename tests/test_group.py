"""Groups against pandas, their bits and memory, and topi.numpy's histograms and masks."""

import numpy as np
import pandas as pd
import pytest
from checks import COMPUTED, agrees, assert_same, picks, sample
from operators.group import REDUCERS
from test_memory import within

import topi
import topi.numpy as tnp
from topi._runtime import pool

pytestmark = pytest.mark.thorough

RNG = np.random.default_rng(0)
IN_PANDAS = {"argmin": "idxmin", "argmax": "idxmax"}
SHARED = tuple(name for name in REDUCERS if name != "logsumexp")


@pytest.mark.parametrize("width, sorts", [(1, False), (1, True), (9, False)])
def test_every_reducer_against_pandas(width, sorts):
    x = RNG.uniform(0.5, 1.5, (5000, width)).round(1) * (RNG.random((5000, 1)) < 0.995)
    labels = RNG.choice([-1, 0, 1, 3, 4, 5, 6], len(x))
    labels = np.sort(labels) if sorts else labels
    x[RNG.random(x.shape) < 0.2] = x[labels == 4] = np.nan
    found = topi.group_reduce(x, labels, SHARED, num_groups=8, skipna=True, ddof=1)
    groups = pd.DataFrame(x).groupby(pd.Categorical.from_codes(labels, range(8)), observed=False)
    filled = np.isin(labels, [0, 1, 3, 5, 6])  # pandas refuses a position in any other group.
    for name, got in zip(SHARED, found, strict=True):
        if name in IN_PANDAS:
            expected = pd.DataFrame(x)[filled].groupby(labels[filled]).agg(IN_PANDAS[name])
            expected = expected.reindex(range(8), fill_value=-1)
        else:
            expected = groups.agg(name)
        np.testing.assert_allclose(got, expected, 1e-12, err_msg=name)


@pytest.mark.parametrize(
    "dtype", [t for t in COMPUTED if t.name not in ("int16", "uint16", "uint32")], ids=str
)
def test_every_dtype(dtype):
    x, rtol = sample((70, 2), dtype), 1e-2 if dtype.itemsize == 2 else 1e-6
    agrees("segment_reduce", x, [0, 3, 70], ("sum", "mean", "max", "last"), rtol=rtol)
    agrees("cumsum", x, 0, rtol=rtol)


@pytest.mark.parametrize("dtype", ["i1", "u1", "u8"])
def test_labels_at_the_ends_of_their_dtype(dtype):
    top = min(np.iinfo(dtype).max, 300)
    for labels in (np.array([top, 0, top], dtype), np.repeat([0, top], 9999).astype(dtype)):
        agrees("group_reduce", np.ones(len(labels)), labels, num_groups=400)
        agrees("group_indices", labels)


@pytest.mark.parametrize(
    "shape, groups", [((400_001,), 7), ((400_001,), 300_000), ((99_999, 9), 7)]
)
@pytest.mark.parametrize("sorts", [False, True])
def test_the_same_bits_on_any_number_of_threads(shape, groups, sorts):
    x, labels, found = RNG.standard_normal(shape), RNG.zipf(1.5, shape[0]) % groups, set()
    for threads in (1, 2, 5):
        topi.set_num_threads(threads)
        found.add(topi.group_reduce(x, np.sort(labels) if sorts else labels, "var").tobytes())
    assert len(found) == 1


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("columns", [4, 70])
def test_threads_that_fill_tables_keep_off_each_others_cache_lines(axis, columns, monkeypatch):
    x, labels = RNG.standard_normal((columns, 100_003)), RNG.integers(0, 3, 100_003)
    tasks, run = [], pool._run_together
    monkeypatch.setattr(pool, "_run_together", lambda *a: tasks.extend(a[1]) or run(*a))
    topi.set_num_threads(4)
    agrees("group_reduce", x if axis else x.T, labels, axis=axis, rtol=1e-9)
    starts = {task[0].ctypes.data for task in tasks}
    assert np.diff(sorted(starts)).min() > 4096
    assert min(hi - lo for *_, lo, hi in tasks) >= min(columns, 4 if axis else 16)


@pytest.mark.parametrize("dtype, large", [("f4", 2**24), ("f8", 2**53)])
@pytest.mark.parametrize("width", [1, 9])
def test_sums_do_not_stall(dtype, large, width):
    x = np.ones((8192, width), dtype)
    x[:2] = large
    assert abs(topi.group_reduce(x, np.arange(8192) % 2) - (large + 4095)).max() <= 2


def test_a_float_product_takes_its_terms_in_turn():
    x = np.full(400_000, 1e30)
    x[0] = 0
    assert topi.segment_reduce(x, [0, len(x)], "prod") == 0
    assert topi.group_reduce(x, np.arange(len(x)) % 2, "prod").tolist() == [0, np.inf]


@pytest.mark.parametrize("reducer", ["sum", "median"])
def test_terms_are_never_built(reducer):
    topi.set_num_threads(1)  # Each thread holds a tile for a median.
    x, sources, targets = sample((500, 256)), picks(500, 40_000), abs(picks(499, 40_000, 2))
    options = {"indices": sources, "weights": sample(40_000)}
    got = within(
        len(sources) * x[0].nbytes // 4, lambda: topi.group_reduce(x, targets, reducer, **options)
    )
    assert_same(got, topi.group_reduce(x[sources] * options["weights"][:, None], targets, reducer))


@pytest.mark.parametrize("shape", [(400_001,), (400_001, 8), (3, 400_001)])
@pytest.mark.parametrize("groups", [9, 300_000])
def test_a_late_bad_label_is_named(shape, groups):
    for labels in (picks(groups, 400_001), np.zeros(400_001, int)):
        labels[-1] = groups
        with pytest.raises(IndexError, match=f"holds {groups};"):
            topi.group_reduce(
                np.zeros(shape, "f4"), labels, num_groups=groups, axis=int(np.argmax(shape))
            )


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_histograms_agree_at_their_edges(dtype):
    for bins, ends in [(10, (0, 1)), (333, (-0.7, 91.3)), (7, None), (5000, (3, 9))]:
        edges = np.linspace(*(ends or (0.1, 8)), bins + 1).astype(dtype)
        near = [np.nextafter(edges, side).astype(dtype) for side in (-np.inf, np.inf)]
        odd = [np.array([np.nan, np.inf, -np.inf], dtype)] if ends and dtype != "i2" else []
        x = RNG.choice(np.concatenate([edges, *near, *odd]), 300_001)
        weights = sample(len(x), "f8")
        assert topi.explain(tnp.histogram, x, bins, ends).compiled
        assert_same(tnp.histogram(x, bins, ends), np.histogram(x, bins, ends))
        assert_same(*(m.histogram(x, bins, ends, weights=weights) for m in (tnp, np)))
        assert_same(*(m.histogram2d(x, x[::-1], (bins, 3), ends and [ends] * 2) for m in (tnp, np)))


@pytest.mark.parametrize("dtype", ["u1", "f4", "i8", "c16", "U3"])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_selections(dtype, share):
    mask, x = RNG.random((7, 9, 19_999)) < share, sample(7 * 9 * 19_999, "i1").astype(dtype)
    assert topi.explain(tnp.extract, mask, x).compiled
    assert_same(tnp.extract(mask, x), np.extract(mask, x))
    assert_same(tnp.argwhere(mask), np.argwhere(mask))


@pytest.mark.parametrize("shape", [(4, 8), (3, 5), (17, 2)])
def test_a_weight_for_each_head(shape):
    x, labels = sample((999, *shape)), RNG.zipf(1.2, 80_000) % 50
    options = {"indices": picks(999, len(labels)), "weights": sample((len(labels), shape[0], 1))}
    agrees("group_reduce", x, labels, **options)


def test_histograms_with_mixed_limits_or_infinite_weights():
    x = np.tile([0.1, 0.3, 0.5, 0.7], 10_000)
    weights = np.append(np.nan, x[1:])
    for data, bins, ends, own in [
        (x, 2, (np.float32(0), 0.7), None),
        (x.astype("f4"), 2, (np.float64(0), 0.3), None),
        (x.astype("f4"), 2, (0, 0.7), None),
        (x, [0, 0.4, 0.8], None, weights),
    ]:
        assert_same(*(m.histogram(data, bins, ends, weights=own) for m in (tnp, np)))


@pytest.mark.parametrize("shape", [(600_000,), (60_000, 16)])
def test_a_group_that_starts_late_and_only_ties_with_the_identity(shape):
    x, labels = np.full(shape, np.inf, "f4"), np.arange(shape[0]) % 2
    labels[-5::2] = 2
    firsts, positions = topi.group_reduce(x, labels, ("first", "argmin"))
    assert (firsts == np.inf).all() and ([0, 1, len(x) - 5] == positions.T).all()
