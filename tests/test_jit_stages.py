"""Each pass of the compiler decides as it should, as seen in its printed output."""

import numpy as np
import pytest
from jitted import defined

from topi._compiler.guards.sizes import Sizes
from topi._compiler.stages import stages_of

GRID = np.ones((400, 300))


def stages(body, *calls):
    function = defined(f"def f(a):\n    {body}")["f"]
    return stages_of(function, *([(a,) for a in calls] or [(GRID.copy(),)]))


@pytest.mark.parametrize(
    "body, launches, passes",
    [
        ("b = a * 2 + 1; return b * b", 1, 1),
        ("b = a * a; return b[1:] - b[:-1]", 1, 1),
        ("b = np.exp(a); return b[1:] - b[:-1]", 2, 2),
        ("b = a * a; return b[1:] + 1", 2, 2),
        ("b = -a; return b[1:] + 1", 1, 1),
        ("b = np.exp(a); return b / b.sum(1, keepdims=True)", 1, 3),
        ("a += a * 2", 1, 1),
        ("a[1:] += a[:-1] * 2", 2, 2),
        ("a[::2] += a[1::2] * 2", 1, 1),
        ("return np.roll(a, 1, 0) * 2", 2, 2),
        ("return (a > 2).sum()", 2, 2),
    ],
)
def test_what_is_stored_and_what_runs_together(body, launches, passes):
    text = stages(body).launches
    assert (text.count("launch of"), text.count("loops (")) == (launches, passes), text


def test_a_value_that_one_launch_uses_has_only_a_tile():
    text = stages("b = np.exp(a); return b / b.sum(1, keepdims=True)").launches
    assert "allocates %2; keeps a tile of %0, %1" in text


def test_a_size_is_a_symbol_only_once_it_has_changed():
    assert "float64[400, 300]" in stages("return a * 2 + 1").graph
    assert "float64[p0.shape0, 300]" in stages("return a * 2 + 1", GRID, GRID[1:]).graph


def test_comparing_sizes_records_what_it_relied_on():
    n = (sizes := Sizes()).symbol("n", 100)
    assert (n - 2 > 0, n > 1, n * n + n != 0, (2 * n + 1) // 2 - n) == (True, True, True, 0)
    assert (n > 200, n == 7, range(n % 3)) == (False, False, range(1))
    assert [f"{each.size} {each.relation}" for each in sizes.conditions.values()] == [
        "n - 3 >= 0",
        "-1 * n + 200 >= 0",
        "n - 7 != 0",
        "-3 * ((n) // (3)) + n - 1 == 0",
    ]


def test_a_tighter_bound_replaces_a_looser_one():
    n = (sizes := Sizes()).symbol("n", 100)
    assert n > 1 and n > 50 and n < 900 and n < 200 and n < 500
    found = [str(each.size) for each in sizes.conditions.values()]
    assert found == ["n - 51", "-1 * n + 199"]
