"""The tests' own tools must be able to fail."""

import inspect

import numpy as np
import pytest
from checks import assert_same, find, sample
from numpy.typing import ArrayLike
from operators import OPERATORS

import topi

# These take one value for the whole call.
SINGLE = {"on_value", "off_value", "pad_value", "mask_value", "default_value", "initial", "q"}


@pytest.mark.parametrize("name", OPERATORS)
def test_each_array_of_a_sample_varies(name):
    """A kernel that read only the first element of one would pass otherwise."""
    record, signature = OPERATORS[name], inspect.signature(find(topi, name))
    given = signature.bind(*record.on(sample((9, 9), record.dtype))).arguments
    for parameter, value in given.items():
        takes_array = signature.parameters[parameter].annotation in (ArrayLike, ArrayLike | None)
        if takes_array and parameter not in SINGLE:
            assert len(np.unique(value)) > 1, parameter


@pytest.mark.parametrize("size", [1e-30, 1e-6, 1, 1e30])
def test_a_tolerance_scales_with_the_expected_values(size):
    expected = np.array([0, 1, 2, 3, 1e6, np.inf], "f4") * size
    assert_same(expected * (1 + 1e-6), expected, 1e-5)
    with pytest.raises(AssertionError):
        assert_same(expected * np.array([1, 1.01, 1, 1, 1, 1], "f4"), expected, 1e-5)
