"""topi.dask against the one-machine operators."""

import time

import dask
import dask.array as da
import numpy as np
import pytest
from checks import assert_same, picks, run_script, sample
from distributed import Client, LocalCluster

import topi
import topi.dask
from topi.dask._graph import FAN_IN

pytestmark = pytest.mark.thorough


def chunked(array, rng):
    """Chunked at random, with empty chunks, or now and then left as NumPy."""
    if rng.random() < 0.15:
        return array
    cuts = [np.sort(rng.integers(0, n + 1, rng.integers(0, 5))) for n in array.shape]
    chunks = [tuple(np.diff([0, *c, n]).tolist()) for c, n in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(chunks))


def with_nan(array, rng):
    return np.where(rng.random(array.shape) < 0.05, np.nan, array).astype(array.dtype)


def computed(lazy):
    return np.asarray(lazy.compute())


@pytest.mark.parametrize("seed", range(16))
def test_unique(seed):
    rng = np.random.default_rng(seed)
    x = sample([(200,), (9, 11), (), (0, 3)][seed % 4], "U2" if seed > 11 else "f4", seed)
    x = x if seed > 11 else with_nan(x, rng)
    got = dask.compute(*topi.dask.unique(chunked(x, rng), True, True, True))
    values, firsts, inverse, _, counts = topi.unique(x, True, True)
    assert_same(tuple(map(np.asarray, got)), (values, firsts, inverse, counts))


@pytest.mark.parametrize("mode", ["update", "add", "mul", "min", "max", "mean"])
@pytest.mark.parametrize("seed", range(12))
def test_scatter_nd(mode, seed):
    rng, dtype = np.random.default_rng(seed), ["f4", "i8", "f2"][seed % 3 if mode == "mean" else 0]
    data, count = sample((7, 6, 3)[: 1 + seed % 3], dtype), min(seed % 4, 1 + seed % 3)
    positions = [(40,), (5, 6), (), (0,)][seed // 3]
    bounds, index_axis = ["raise", "drop", "clip", "wrap"][seed % 4], -(seed % 2)
    indices = np.moveaxis(picks(3 if bounds == "raise" else 9, (count, *positions)), 0, index_axis)
    updates = sample(() if seed == 4 else positions + data.shape[count:], dtype, 3, 2)
    updates = with_nan(updates, rng) if dtype == "f4" else updates
    options = {"index_axis": index_axis, "bounds": bounds}
    lazy = topi.dask.scatter_nd(
        *(chunked(x, rng) for x in (data, indices, updates)), mode, **options
    )
    assert_same(computed(lazy), topi.scatter_nd(data, indices, updates, mode, **options), 1e-3)


@pytest.mark.parametrize("reducer", ["sum", "mean", "max", "any", "argmax"])
@pytest.mark.parametrize("seed", range(8))
def test_broadcast_reduce(reducer, seed):
    rng = np.random.default_rng(seed)
    a = with_nan(sample((6, 1, 7)), rng)
    b = [sample((5, 7), seed=1), np.array(2, "f4"), 3][seed % 3]
    options = {"reducer": reducer, "axis": [None, 0, (0, 2), -1][seed % 4], "keepdims": seed > 3}
    lazy = topi.dask.broadcast_reduce(
        "multiply", chunked(a, rng), b if seed % 3 == 2 else chunked(b, rng), **options
    )
    assert_same(computed(lazy), topi.broadcast_reduce("multiply", a, b, **options), 1e-6)


def test_building_computes_nothing():
    def explode(chunk):
        raise RuntimeError("computed")

    x = da.zeros(10, dtype=int, chunks=3).map_blocks(explode, meta=np.empty(0, int))
    for lazy in (
        topi.dask.unique(x),
        topi.dask.scatter_nd(x, x[None], x),
        topi.dask.broadcast_reduce("add", x, 1),
    ):
        with pytest.raises(RuntimeError, match="computed"):
            lazy.compute()


@pytest.mark.parametrize("mode", ["add", "update"])
def test_a_bad_index_is_named_at_compute_time(mode):
    lazy = topi.dask.scatter_nd(
        da.zeros(3, chunks=2), da.arange(9, chunks=4)[None] // 8 * 77, 1.0, mode
    )
    with pytest.raises(IndexError, match="77"):
        lazy.compute()


def test_unknown_chunk_sizes():
    x = da.arange(10, chunks=3)
    odd = x[x % 2 == 1] // 4
    values, inverse = dask.compute(*topi.dask.unique(odd, return_inverse=True))
    assert (values.tolist(), inverse.tolist()) == ([0, 1, 2], [0, 0, 1, 1, 2])
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        topi.dask.scatter_nd(x, odd[None], 1)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        topi.dask.broadcast_reduce("add", odd, 1)


def test_the_graph_stays_small_and_tasks_take_few_chunks():
    indices = da.arange(2560, chunks=10)[::-1]
    lazy = topi.dask.scatter_nd(da.zeros(2560, chunks=10), indices[None], indices)
    graph = dict(lazy.dask)
    assert len(graph) < 16 * 256
    assert max(len(dask.core.get_dependencies(graph, key)) for key in graph) <= FAN_IN
    assert_same(computed(lazy), np.arange(2560.0))


def test_tasks_stay_off_the_pool():
    script = """
        import dask.array as da, topi.dask
        x = da.ones(4_000_000, dtype="f4", chunks=2_000_000)
        topi.dask.broadcast_reduce("multiply", x, 2).compute()
        print(bool(topi._runtime.workers.descriptor[topi._runtime.workers.JobDescriptor.WORKERS]))
    """
    assert run_script(script, TOPI_NUM_THREADS=4) == "False"


def test_the_import_says_how_to_install_dask():
    script = """
        import sys
        sys.modules["dask"] = None
        try:
            import topi.dask
        except ImportError as error:
            print(error)
    """
    assert "pip install" in run_script(script)


def test_on_a_cluster_that_loses_a_worker():
    def slowly(chunk):
        time.sleep(0.1)
        return chunk

    keys = abs(picks(499, 20_000))
    x = da.from_array(keys, 500)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        counts = topi.dask.unique(x, return_counts=True)[1]
        squares = topi.dask.broadcast_reduce(lambda a, b: (a - b) ** 2, x, 3)
        assert_same(computed(counts), np.unique(keys, return_counts=True)[1])
        assert squares.compute() == ((keys - 3) ** 2).sum()

        slow = x.map_blocks(slowly, meta=x._meta)
        future = client.compute(
            topi.dask.scatter_nd(da.zeros(500, chunks=50), slow[None], da.arange(20_000))
        )
        while not any(len(held) > 2 for held in client.has_what().values()):
            time.sleep(0.02)
        assert not future.done()
        victim = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
        client.sync(client.scheduler.remove_worker, address=victim, stimulus_id="test")
        assert_same(future.result(120), topi.scatter(np.zeros(500), keys, np.arange(20_000)))


def test_captures_are_those_of_the_call():
    lazy = [topi.dask.broadcast_reduce(lambda a: a * k, np.ones(2)) for k in (1, 2)]  # noqa: B023
    assert dask.compute(*lazy) == (2, 4)


def test_durations():
    x = da.from_array(np.arange(4).astype("m8[s]"), 1)
    assert topi.dask.broadcast_reduce("add", x, x).compute() == np.timedelta64(12, "s")


@pytest.mark.parametrize("mode", ["sum", "prod", "amin", "amax", "mean", "update"])
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_scatter_without_the_old_value(mode, dtype):
    args = sample((9, 2), dtype), picks(5, (1, 20)), sample((20, 2), dtype, 1, reach=2)
    lazy = topi.dask.scatter_nd(*(da.from_array(x, 4) for x in args), mode, include_self=False)
    assert_same(computed(lazy), topi.scatter_nd(*args, mode, include_self=False), 1e-6)


def test_equal_calls_share_their_work():
    x = da.arange(6, chunks=2)

    def names(number=1, mode="add", counts=False):
        return {
            topi.dask.unique(x, True, False, counts)[0].name,
            topi.dask.scatter_nd(x, [[0]], 1, mode).name,
            topi.dask.broadcast_reduce(lambda a: a * number, x).name,
        }

    assert names() == names() and not names() & names(2, "max", True)
    both = [topi.dask.broadcast_reduce("divide", x + 1, zero) for zero in (0.0, -0.0)]
    assert da.compute(*both) == (np.inf, -np.inf)


def test_calls_that_differ_in_a_last_digit_do_not_share_it():
    x, fills = da.ones(4, chunks=2), [0.1234567891, 0.1234567892]
    for call in (
        lambda fill: topi.dask.group_reduce(x, [0] * 4, num_groups=2, fill_value=fill)[1],
        lambda fill: topi.dask.broadcast_reduce("multiply", x, fill, reducer="max"),
        lambda fill: topi.dask.scatter_nd(x, [[0]], fill)[0],
    ):
        assert dask.compute(*(call(np.array(fill)) for fill in fills)) == tuple(fills)


def test_a_fill_is_that_of_the_call():
    lazy = topi.dask.group_reduce(np.ones(1), [0], num_groups=2, fill_value=(fill := np.array(7.0)))
    fill[...] = 8
    assert lazy.compute()[1] == 7


def test_a_scripts_own_compiled_functions():
    script = """
        import dask.array as da, distributed, numba, numba.extending, topi.dask
        from topi._lang.glue import user_function
        twice = numba.extending.register_jitable(lambda a: 2 * a)
        thrice = numba.vectorize(lambda a: 3 * a)
        x = da.ones(12, chunks=2)
        def totals():
            lazy = [topi.dask.broadcast_reduce(f, x) for f in (lambda a: twice(a), thrice)]
            return [float(each.compute()) for each in lazy]
        def compiled():
            return len(__import__("topi")._lang.glue.user_function._compiled)
        print(totals(), compiled())
        with distributed.Client(n_workers=1, dashboard_address="127.0.0.1:0") as client:
            print(totals(), totals(), *client.run(compiled).values())
    """
    assert run_script(script).splitlines()[:2] == ["[24.0, 36.0] 2", "[24.0, 36.0] [24.0, 36.0] 2"]


def test_query_planning_is_refused_by_name():
    with pytest.raises(AssertionError, match="NotImplementedError: .*array.query-planning"):
        run_script("import topi.dask; topi.dask.unique([1])", DASK_ARRAY__QUERY_PLANNING=True)


@pytest.mark.parametrize("seed", range(12))
def test_group_reduce(seed):
    rng, shape = np.random.default_rng(seed), [(90,), (40, 9), (3, 50), (0, 2)][seed % 4]
    x, axis = with_nan(sample(shape, "f8", seed), rng), int(seed % 4 == 2)
    reducers, labels = ("sum", "argmax", "first", "count", "var"), picks(5, shape[axis], seed)
    options = {"num_groups": 6, "axis": axis, "skipna": seed % 3 == 0}
    got = dask.compute(
        *topi.dask.group_reduce(chunked(x, rng), chunked(labels, rng), reducers, **options)
    )
    assert_same(got, topi.group_reduce(x, labels, reducers, **options), 1e-12)


def test_group_reduce_checks_its_labels_and_its_empty_groups():
    x = da.arange(1000, chunks=10)
    assert len(topi.dask.group_reduce(x, x, num_groups=1000).dask) < 3 * x.npartitions
    with pytest.raises(IndexError, match="holds 999"):
        topi.dask.group_reduce(x, x, num_groups=999).compute()
    with pytest.raises(ValueError, match="fill_value"):
        topi.dask.group_reduce(x, x % 2, "max", num_groups=3).compute()
    filled = topi.dask.group_reduce(x, x % 2, "max", num_groups=3, fill_value=-7)
    assert filled.compute().tolist() == [998, 999, -7]
    with pytest.raises(ValueError, match="median"):
        topi.dask.group_reduce(x, x, "median", num_groups=3)
    for module, terms in ((topi, np.ones(1000)), (topi.dask, x / 2)):
        with pytest.raises(TypeError, match="hold NaN"):
            module.group_reduce(terms, np.arange(1000), num_groups=1000, skipna=True, dtype=int)
