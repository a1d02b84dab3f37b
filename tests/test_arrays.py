"""Arrays as users really have them, and other libraries' arrays."""

import array

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from checks import BFLOAT16, agrees, assert_same, find, sample
from draws import Always, disguise
from fuzz import REFUSALS
from operators import OPERATORS

import topi
from topi._args.arrays import as_array


def calls(x):
    """One call of every operator on an array of any rank above 0."""
    records = (record for record in OPERATORS.values() if record.returns_arrays)
    return [(r.name, r.on(x if r.dtype == "f4" else x.astype(r.dtype))) for r in records]


CLEAN = sample((3, 3))


@pytest.mark.thorough
@pytest.mark.parametrize("kind", range(7))
def test_odd_memory_gives_the_same_values(kind):
    odd = disguise(CLEAN, Always(kind)) if kind < 6 else np.broadcast_to(CLEAN[0], (3, 3))
    for (name, args), (_, clean) in zip(
        calls(odd), calls(np.array(odd, "f4", order="C")), strict=True
    ):
        expected = find(topi, name)(*clean)
        assert_same(agrees(name, *args, rtol=1e-6), expected, 1e-6)


def test_an_array_that_owns_overlapping_elements():
    x = np.ndarray(4, "i8", strides=(4,))
    x[:] = [1, 2, 3, 4]
    agrees("sum", x)
    agrees("scatter_add", np.zeros(4, "i8"), np.arange(4), x)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_empty_axes(shape):
    for name, args in calls(sample(shape)):
        try:
            expected = find(topi.reference, name)(*args)
        except REFUSALS as error:
            with pytest.raises(type(error)):
                find(topi, name)(*args)
        else:
            assert_same(find(topi, name)(*args), expected)


def test_rank_64():
    deep = CLEAN.reshape(3, *[1] * 62, 3)
    for (name, args), (_, flat) in zip(calls(deep), calls(CLEAN), strict=True):
        if OPERATORS[name].adds_axis:
            continue
        got, expected = find(topi, name)(*args), find(topi, name)(*flat)
        got, expected = (x[0] if isinstance(x, tuple) else x for x in (got, expected))
        assert_same(got.reshape(expected.shape), expected, 1e-6)


def test_rank_0():
    for name, record in OPERATORS.items():
        for args in record.on_scalar(np.array(3, record.dtype)):
            agrees(name, *args, rtol=1e-6)


@pytest.mark.parametrize(
    "view", [lambda m: m[:9], lambda m: m[1:10], lambda m: m[::-2], lambda m: m[8::-1]]
)
def test_out_may_overlap_the_inputs(view):
    for k, (name, _) in enumerate(calls(CLEAN)):
        memory = sample(18)
        args = calls(memory[:9].reshape(3, 3))[k][1]
        expected = find(topi, name)(*args)
        if (
            "out=" in OPERATORS[name].signature
            and expected.dtype == memory.dtype
            and expected.size <= 9
        ):
            out = view(memory)[: expected.size].reshape(expected.shape)
            assert find(topi, name)(*args, out=out) is out
            assert_same(out, expected)


def test_out_may_be_the_indices():
    for call in (
        lambda i: topi.take([5, 6, 7], i, out=i),
        lambda i: topi.scatter([5, 6, 7], i, [7, 5, 6], out=i)[[2, 0, 1]],
    ):
        assert call(np.array([2, 0, 1])).tolist() == [7, 5, 6]


def test_a_late_bad_index_leaves_out_unchanged():
    indices, out = np.zeros(600_000, int), np.zeros(600_000, "f4")
    indices[-1] = len(out)
    for call in (
        lambda: topi.scatter_add(out, indices, 1, out=out),
        lambda: topi.take(out + 1, indices, out=out),
    ):
        with pytest.raises(IndexError, match="600000"):
            call()
    assert not out.any()


@pytest.mark.parametrize(
    "shape, axis, rule", [((5, 40), 0, "rows"), ((9999, 5), 1, "interchanged")]
)
def test_a_gather_of_rows_names_a_bad_index(shape, axis, rule):
    data, indices = np.ones(shape, "f4"), np.array([0, 1, 5])
    assert topi.explain(topi.take, data, indices, axis).kernel == f"gather.{rule}"
    with pytest.raises(IndexError, match="5"):
        topi.take(data, indices, axis)


def test_a_swapped_array_is_reduced_by_a_kernel():
    assert topi.explain(topi.sum, np.ones(9, ">f4")).compiled


class OnlyDLPack:
    def __init__(self, x, device=1):
        self.x, self.device = x, device

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


@pytest.mark.parametrize(
    "wrap", [lambda x: pd.Series(x, copy=False), pa.array, memoryview, OnlyDLPack]
)
def test_foreign_memory_is_not_copied(wrap):
    x = np.arange(5.0)
    assert np.shares_memory(as_array(wrap(x), "x"), x)
    assert topi.sum(wrap(x)) == 10


def test_writable_buffers_serve_as_out(tmp_path):
    for out in (array.array("d", [0, 0]), np.memmap(tmp_path / "out", "f8", "w+", shape=2)):
        assert topi.scatter_add(out, [1, 1], 2, out=out) is out
        assert list(out) == [0, 4]
    with pytest.raises(TypeError, match="out must be a writable array"):
        topi.add([1], [1], out=[0])


def test_other_devices_are_refused_with_advice():
    with pytest.raises(TypeError, match=r"data\.cpu\(\)"):
        topi.sum(OnlyDLPack(np.ones(1), device=2))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torch(dtype):
    torch = pytest.importorskip("torch")
    x = torch.zeros(3, 2, dtype=getattr(torch, dtype)).T
    assert topi.scatter_add(x, torch.tensor([[1, 1]]), 2, 1, out=x) is x
    assert x.tolist() == [[0, 4, 0], [0, 0, 0]]
    assert topi.sum(torch.tensor([1j]).conj()) == -1j
    with pytest.raises(TypeError, match=r"data\.detach\(\)"):
        topi.sum(x.requires_grad_())
    with pytest.raises(TypeError, match=r"data\.cpu\(\)"):
        topi.sum(torch.empty(1, device="meta"))


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.arange(5, dtype=jnp.bfloat16)
    assert as_array(x, "x").ctypes.data == x.unsafe_buffer_pointer()
    assert_same(topi.sum(x), np.array(10, BFLOAT16))
    with pytest.raises(ValueError, match="read-only"):
        topi.add(x, x, out=x)


class Copying:
    def __array__(self, dtype=None, copy=None):
        return np.zeros(2)


@pytest.mark.parametrize("make", [lambda: da.zeros(2), lambda: xr.DataArray(da.zeros(2)), Copying])
def test_out_is_never_a_hidden_copy(make):
    for call in (
        lambda out: topi.scatter_add(np.zeros(2), [0, 1], 5.0, out=out),
        lambda out: topi.add(np.zeros(2), 1, out=out),
        lambda out: topi.sum(np.zeros((2, 2)), 0, out=out),
    ):
        with pytest.raises(TypeError, match="out must be a writable array"):
            call(make())
        assert call(loaded := xr.DataArray(np.full(2, 9.0))) is loaded and loaded[0] != 9


def test_autograd_learns_of_a_write():
    torch = pytest.importorskip("torch")
    for name, args in calls(CLEAN):
        if "out=" in OPERATORS[name].signature:
            out = torch.tensor(find(topi, name)(*args))
            loss = (torch.ones(out.shape, requires_grad=True) * out).sum()
            topi.explain(find(topi, name), *args, out=out)
            loss.backward(retain_graph=True)
            find(topi, name)(*args, out=out)
            with pytest.raises(RuntimeError, match="modified by an inplace operation"):
                loss.backward()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_tensor_that_was_read_can_be_resized(dtype):
    torch = pytest.importorskip("torch")
    x, ends = torch.ones(3, dtype=getattr(torch, dtype)), torch.tensor([2])
    topi.sum(x), topi.take(x, ends), topi.strided_slice(x, [], ends)
    assert len(x.resize_(100)) == len(ends.resize_(100)) == 100
    with pytest.raises(TypeError, match="cannot view"):
        topi.sum(torch.ones(2).to_sparse())


@pytest.mark.thorough
def test_a_plan_does_not_pass_on_an_equal_dtype():
    tagged = np.dtype("i8", metadata={"unit": "m"})
    for first in (np.longlong, tagged):
        size = 7 if first is tagged else 8
        for dtype in (first, np.int64):
            results = [find(topi, n)(*args) for n, args in calls(np.ones((size, size), dtype))]
        for result in results:
            dtype = (result[0] if isinstance(result, tuple) else result).dtype
            assert dtype.type is np.dtype(dtype.name).type and not dtype.metadata


@pytest.mark.parametrize("dtype", ["V3", "V24"])
def test_plain_bytes_are_moved_and_ordered(dtype):
    x = np.frombuffer(sample(24 * 3000, "u1", reach=2).tobytes(), dtype)
    agrees("unique", x, True, True)
    agrees("take", x, [3, 1])
