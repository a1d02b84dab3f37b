"""The public kernels, from Python and from @njit code."""

import re

import numpy as np
import pytest
from numba import njit

from topi import kernels
from topi.kernels import (
    scatter_add_into,
    scatter_into,
    slice_into,
    sum_into,
    take_into,
    unique_into,
)


def pipeline(grid):
    picked, sums, values = np.empty((3, 3)), np.empty(3), np.empty(3)
    inverse, rows = np.empty(3, np.int64), np.array([1, -1, 0])
    take_into(picked, grid, rows)
    scatter_add_into(grid, rows, picked)
    scatter_into(grid[:, 0], rows[:1], np.zeros(1))
    slice_into(picked[:2], grid, np.array([1, 0]), np.array([-1, 1]))
    sum_into(sums, picked[:2], 0)
    sums[2] = sums[0]
    count = unique_into(values, inverse, sums)
    return grid, picked, values[:count], inverse


compiled_pipeline = njit(pipeline)


@pytest.mark.parametrize("run", [pipeline, compiled_pipeline], ids=["python", "njit"])
def test_kernels(run):
    grid, picked, values, inverse = run(np.arange(6.0).reshape(2, 3))
    assert grid.tolist() == [[0, 2, 4], [0, 12, 15]]
    assert picked.tolist() == [[0, 12, 15], [0, 2, 4], [0, 1, 2]]
    assert (values.tolist(), inverse.tolist()) == ([0, 14], [0, 1, 0])


def test_compiled_kernels_never_take_the_gil():
    run = njit(nogil=True)(lambda grid: compiled_pipeline(grid)[0])
    run(np.arange(6.0).reshape(2, 3))
    functions = re.findall(r"^define .*?^}", run.inspect_llvm(run.signatures[0]), re.M | re.S)
    calling = [body for body in functions if "@PyGILState_Ensure" in body]
    assert len(functions) > 2 and all(re.match(r"[^\n]*(cpython|cfunc)", body) for body in calling)


ONE, TWO, INDEX = np.ones(1), np.ones(2), np.zeros(1, int)


@pytest.mark.parametrize(
    "name, arguments, error",
    [
        ("scatter_add_into", (np.array([0, 2]), TWO), IndexError),
        ("scatter_into", (INDEX, TWO), ValueError),
        ("scatter_into", (INDEX, ONE.astype("f4")), TypeError),
        ("take_into", (TWO, INDEX), ValueError),
        ("take_into", (TWO.astype(">f8"), np.zeros(2, int)), TypeError),
        ("take_into", (np.ma.array(TWO), np.zeros(2, int)), TypeError),
        ("take_into", (TWO, TWO), TypeError),
        ("slice_into", (TWO, INDEX + 1, INDEX + 1), IndexError),
        ("sum_into", (np.ones((2, 3)), 0), ValueError),
        ("sum_into", (np.ones((2, 3)), 2), np.exceptions.AxisError),
        ("unique_into", (np.zeros(3, int), np.arange(3.0)), ValueError),
    ],
)
def test_refusals_leave_the_buffer_alone(name, arguments, error):
    out = np.zeros(2)
    with pytest.raises(error):
        getattr(kernels, name)(out, *arguments)
    assert not out.any()
