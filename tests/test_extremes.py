"""Every float operator and rule on values that mild samples never hold."""

import numpy as np
import pytest
from checks import agrees, assert_same, find
from operators import OPERATORS
from rules import CASES, IDS

import topi

# Squares of float64 overflow from 1e154 on, as they do in NumPy.
LARGE = {"float32": 2.0**100, "float64": 2.0**500}


def special(x):
    """Rare enough that some slices hold only one kind, and others none."""
    kinds = [np.inf, -np.inf, np.nan, 0.0, -0.0, np.finfo(x.dtype).smallest_subnormal]
    x = x.copy("K")
    x.flat[np.random.default_rng(0).integers(0, x.size, 2 * len(kinds))] = kinds * 2
    return x


EXTREMES = {
    "high": lambda x: x + 1000,  # Its exponential overflows, and its mean dwarfs its deviations.
    "low": lambda x: x - 1000,
    "steep": lambda x: (x * 100).round(),  # Whole numbers, whose differences are exact.
    "huge": lambda x: x * LARGE[x.dtype.name],
    "tiny": lambda x: x / LARGE[x.dtype.name],
    "special": special,
    "masked": lambda x: np.where(x < 0, -np.inf, x),
}

OF_FLOATS = [name for name, r in OPERATORS.items() if r.dtype == "f4" and r.returns_arrays]


@pytest.mark.parametrize("dtype", ["f4", pytest.param("f8", marks=pytest.mark.thorough)])
@pytest.mark.parametrize("name", OF_FLOATS)
def test_operator(name, dtype):
    mild = np.random.default_rng(0).standard_normal((21, 21), dtype)
    for kind, extreme in EXTREMES.items():
        has_infinite_squares = kind in ("special", "masked") or (kind, dtype) == ("huge", "f4")
        kernel = "reference" if name == "nn.lrn" and has_infinite_squares else None
        agrees(
            name, *OPERATORS[name].on(extreme(mild)), kernel=kernel, rtol=32 * np.finfo(dtype).eps
        )


def computes(rule, _, make):
    """Rules of other families move, compare or map their data, one element as any other."""
    families = "normalise", "group", "reduce", "quantile", "scan"
    return rule.startswith(families) and make()[0].dtype.kind == "f"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "rule, name, make",
    [pytest.param(*case, id=own) for case, own in zip(CASES, IDS, strict=True) if computes(*case)],
)
def test_rule(rule, name, make):
    data, *others = make()
    for kind in ("high", "huge", "special"):
        agrees(name, EXTREMES[kind](data), *others, kernel=rule, rtol=1e-5)


SHAPES = [((5,), 0), ((3, 1500), 1), ((70, 40), 0), ((600_000,), 0), ((20_000, 17), 0)]


@pytest.mark.thorough
@pytest.mark.parametrize("shape, axis", SHAPES)
def test_equal_values_have_no_variance(shape, axis):
    labels = np.zeros(shape[axis], int)
    for value in (1e18 + 128, 0.1, 1e297, -1.7e308):
        x = np.full(shape, value)
        gappy = np.where(np.arange(x.size).reshape(shape) % 3, x, np.nan)
        for got in (
            topi.nn.layer_norm(x, None, None, axis),
            topi.var(x, axis),
            topi.var(x, axis, skipna=True),
            topi.std(gappy, axis, skipna=True),
            topi.group_reduce(gappy, labels, "var", axis=axis, skipna=True),
        ):
            assert not got.any(), value
    assert topi.numpy.nanvar(np.full(600_000, 1e297)) == 0


@pytest.mark.thorough
@pytest.mark.parametrize("shape, axis", SHAPES)
def test_a_mean_between_two_floats(shape, axis):
    steps = np.random.default_rng(0).integers(0, 3, shape) * 128.0
    for name, args in [("nn.layer_norm", (None, None, axis)), ("var", (axis,))]:
        expected = find(topi.reference, name)(steps, *args)
        assert_same(find(topi, name)(1e18 + steps, *args), expected, 1e-11)


def test_an_extreme_that_skips_nan_tells_infinities_from_no_terms():
    x = np.full((3, 1500), np.nan, "f4")
    x[0, 700], x[1] = -np.inf, -np.inf
    np.testing.assert_array_equal(topi.max(x, 1, skipna=True), [-np.inf, -np.inf, np.nan])
    np.testing.assert_array_equal(topi.min(-x, 1, skipna=True), [np.inf, np.inf, np.nan])


@pytest.mark.thorough
def test_a_large_norm_with_only_a_scale_or_only_a_shift():
    x = np.random.default_rng(0).standard_normal((5000, 67), "f4")
    for gamma, beta in (x[0], None), (None, x[0]):
        agrees("nn.layer_norm", x, gamma, beta, 1, kernel="normalise.along", rtol=1e-5)
