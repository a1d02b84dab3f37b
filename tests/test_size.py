"""Huge arrays, impossible results, and many shapes."""

import gc
import tracemalloc

import numpy as np
import pytest
from checks import run_script

import topi
import topi.numpy
from topi._runtime import compiler

pytestmark = pytest.mark.thorough

HUGE = 2**31 + 11


@pytest.mark.slow
def test_more_than_2_to_the_31_elements():
    x = np.zeros(HUGE, np.uint8)
    topi.scatter_add(x, [HUGE - 2, -2], [4, 5], out=x)
    assert topi.scatter_nd(x, [[2**31]], 3)[2**31] == 3
    assert topi.take(x, [HUGE - 2]).tolist() == [9]
    assert topi.take(x[-2:], x, mode="clip")[-3:].tolist() == [9, 0, 9]
    assert topi.scatter_add(np.zeros(10, np.int64), x, 1)[0] == HUGE - 1
    assert topi.strided_slice(x, [], [], [-1])[1] == 9
    assert (topi.sum(x), topi.argmax(x)) == (9, HUGE - 2)
    assert topi.broadcast_reduce("add", x, 1) == HUGE + 9
    assert topi.add(x, x)[-2] == 18
    result = topi.numpy.unique(x, return_index=True, return_counts=True)
    assert np.array(result).tolist() == [[0, 9], [0, HUGE - 2], [HUGE - 1, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, HUGE), (HUGE, 2)])
def test_coordinates_and_strides_beyond_32_bits(shape):
    x, corner = np.zeros(shape, np.uint8), np.array(shape) - 1
    topi.scatter_nd(x, np.tile(corner[:, None], 99), 1, "add", out=x)
    assert x[-1, -1] == 99


def test_results_too_large_to_allocate():
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
        vast, zeros = np.broadcast_to(1.0, (10**6, 10**6)), np.broadcast_to(0, (10**6, 10**6))
        for call in (
            lambda: topi.broadcast_to(1, (10**10, 10**10)),
            lambda: topi.strided_slice(vast, [1], []),
            lambda: topi.scatter(vast, [[0]], 1),
            lambda: topi.take(vast, zeros, 0),
            lambda: topi.unique(vast),
            lambda: topi.sum(vast, ()),
            lambda: topi.add(vast[:1], vast[:, :1]),
            lambda: topi.power(2, zeros),
            lambda: topi.layout_transform([1], "C", "C1000000000000c"),
            lambda: topi.broadcast_reduce("add", vast, vast[..., None, None]),
        ):
            try:
                call()
            except (MemoryError, ValueError):
                print(end="refused ")
    """
    assert run_script(script).split() == ["refused"] * 10


def test_ten_thousand_shapes_need_bounded_memory_and_kernels(monkeypatch):
    memory, indices = np.ones(20_000, "f4"), np.zeros(20_000, int)

    def calls(sizes):
        for n in sizes:
            x = memory[: n // 20 * 20].reshape(20, -1)[: n % 20 + 1]
            topi.sum(x, 1)
            topi.strided_slice(x, [], [], [1, n % 50 + 1])
            topi.scatter_add(memory[:n], indices[:n], 1.0)

    made = []
    build = compiler.Kernel.__init__
    monkeypatch.setattr(compiler.Kernel, "__init__", lambda *a: made.append(build(*a)))
    calls(range(20, 7000))
    tracemalloc.start()
    calls(range(7000, 9700))  # Until every memo has replaced its table.
    gc.collect()
    settled = tracemalloc.get_traced_memory()[0]
    calls(range(9700, 10_400))
    gc.collect()
    growth = tracemalloc.get_traced_memory()[0] - settled
    tracemalloc.stop()
    assert growth < 200_000 and len(made) < 40
