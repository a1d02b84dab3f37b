"""Make a call to topi from @njit code."""

import contextlib
import functools
import inspect
import operator

import numba
import numpy as np

import topi
from topi._nopython.sites import Site


def can_pass(value):
    """Whether Numba has a type for it."""
    if isinstance(value, np.ndarray | np.generic):
        known = value.dtype.kind in "biufcmM" and value.dtype.name != "float16"
        return known and value.dtype.isnative and value.flags.aligned
    return all(map(can_pass, value)) if type(value) is list else not callable(value)


@functools.cache
def _function(source):
    return numba.njit(eval(source, {"topi": topi}))


def call(name, *args, **kwargs):
    """`topi.<name>(*args, **kwargs)`, with options written out as literals."""
    parameters = list(inspect.signature(operator.attrgetter(name)(topi)).parameters)
    passed, spelled = {}, []
    for k, (key, value) in enumerate(
        [*zip([None] * len(args), args, strict=True), *kwargs.items()]
    ):
        items = value if type(value) is tuple and value else [value]
        is_literal = value is None or all(isinstance(item, str | bool) for item in items)
        if is_literal or parameters[k : k + 1] == ["batch_dims"]:
            text = repr(value)
        else:
            passed[text := f"v{k}"] = tuple(value) if type(value) is list else value
        spelled.append(f"{key}={text}" if key else text)
    source = f"lambda {', '.join(passed)}: topi.{name}({', '.join(spelled)})"
    return _function(source)(*passed.values())


def assert_same_bits(got, expected):
    pairs = zip(got, expected, strict=True) if isinstance(expected, tuple) else [(got, expected)]
    for mine, theirs in pairs:
        assert isinstance(mine, np.ndarray) == isinstance(theirs, np.ndarray), (mine, theirs)
        mine, theirs = np.asarray(mine), np.asarray(theirs)
        assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape)
        assert mine.tobytes() == theirs.tobytes(), (mine, theirs)


@contextlib.contextmanager
def callbacks():
    """List the calls that compiled code leaves to Python."""
    made, run = [], Site.__call__
    Site.__call__ = lambda site, *values: made.append(values) or run(site, *values)
    try:
        yield made
    finally:
        Site.__call__ = run
