"""What the tests know of one operator."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

NAN, MAX, X, Z = np.nan, 2**63 - 1, np.arange(5), np.zeros


def steps(extent, start=1):
    """A parameter that differs at each position along an axis."""
    return np.arange(start, start + extent, dtype="f4")


def places(shape, extent):
    """Indices of an axis, with repeats, that are not all the same."""
    return np.arange(math.prod(shape)).reshape(shape) * 2 // 3 % max(extent, 1)


class Operator(NamedTuple):
    name: str  # In `topi` and in `topi.reference`, such as "sum" or "nn.relu".
    signature: str  # Released, so it may only grow.
    on: Callable  # From a square array of any rank above 0 to a call's arguments, which all vary.
    draw: Callable  # From a `Draw` to a random call's arguments and keywords.
    answers: dict  # Literal, so they pin the reference too: (call on a module, result).
    errors: dict = {}  # (call on a module, exception, pattern in topi's message)
    on_scalar: Callable = lambda x: []  # From an array of rank 0 to several calls' arguments.
    numpy: tuple = ()  # The functions of `topi.numpy` that it serves.
    plain: bool = False  # Whether a small call in @njit does without Python.
    returns_arrays: bool = True
    adds_axis: bool = False
    weight: int = 1  # Its share of the fuzzer's calls.
    dtype: str = "f4"  # One that `on` can take.
