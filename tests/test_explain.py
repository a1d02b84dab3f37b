"""`explain` reads a plan, and the plan is what runs."""

import numpy as np
import pytest
from checks import find, picks, sample
from operators import OPERATORS
from rules import CASES, into_bins, noise

import topi
import topi.numpy as tnp
from topi._runtime import pool


def rows_of(dtype):
    return sample((99, 300), dtype), picks(99, (1, 9000)), sample((9000, 300), dtype)


# fmt: off
COMPOSITES = {
    "mean": lambda call: call(topi.scatter_nd, *rows_of("f4"), "mean"),
    "integer mean": lambda call: call(topi.scatter_nd, *rows_of("i8"), "mean"),
    "widened": lambda call: call(topi.scatter_nd, *rows_of("f2"), "add"),
    "without self": lambda call: call(topi.scatter_nd, *rows_of("f4"), "max", include_self=False),
    "few into a large copy": lambda call: call(topi.scatter, noise(4_000_000), [0], 1),
    "checked first": lambda call: call(topi.scatter_add, *into_bins(9, 900_000), out=noise(9)),
    "set in a large copy": lambda call: call(topi.strided_set, noise(4_000_000), 1, [0], [1]),
    "flattened first": lambda call: call(topi.take, noise(1500, 1500).T, [0]),
    "padded": lambda call: call(topi.layout_transform, noise(3000, 1), "NC", "NC500c"),
    "one long row": lambda call: call(topi.take, noise(2, 4_000_000), [0], 0),
    "two long sums": lambda call: call(topi.prod, noise(2, 2_000_000), 1),
    "surveyed first": lambda call: call(tnp.unique, picks(200_000, 900_000)),
    "bincount": lambda call: call(tnp.bincount, abs(picks(9, 2_000_000))),
    **{f"{kernel} {k}": lambda call, n=name, m=make: call(find(topi, n), *m())
       for k, (kernel, name, make) in enumerate(CASES)},
}
# fmt: on


@pytest.mark.parametrize("name", COMPOSITES)
def test_a_call_uses_the_threads_that_are_explained(name):
    def compare(function, *args, **kwargs):
        with pool.watched() as used:
            function(*args, **kwargs)
        assert topi.explain(function, *args, **kwargs).threads == max(used, default=1)

    COMPOSITES[name](compare)


@pytest.mark.parametrize(
    "name", [k for k, record in OPERATORS.items() if "out=" in record.signature]
)
def test_explain_writes_nothing(name):
    function, args = find(topi, name), OPERATORS[name].on(sample((3, 3), OPERATORS[name].dtype))
    out = np.full_like(function(*args), 77)
    before = out.copy()
    assert topi.explain(function, *args, out=out).compiled and (out == before).all()


def test_only_operators_are_explained():
    with pytest.raises(TypeError, match="operator"):
        topi.explain(np.sum, [1])


def test_a_function_that_is_only_passed_on_reports_numpy():
    for function in (tnp.ravel, tnp.exp, tnp.add, tnp.add.reduce, tnp.linalg.norm, tnp.asarray):
        plan = topi.explain(function, np.ones(3))
        assert (plan.kernel, plan.compiled) == ("numpy", False)


def test_the_rank_of_a_join_or_a_quantile_counts_its_loops():
    x = np.ones((6, 50_000), "f4")
    assert [topi.explain(topi.concatenate, [x, x], axis).rank for axis in (0, 1)] == [1, 2]
    assert [topi.explain(topi.median, x, axis).rank for axis in (None, 0)] == [1, 2]
