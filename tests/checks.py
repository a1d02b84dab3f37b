"""Comparisons, sample arrays and subprocesses shared by the tests."""

import os
import subprocess
import sys
import textwrap
import tracemalloc
import warnings
from operator import attrgetter
from pathlib import Path

import ml_dtypes
import numpy as np

import topi
import topi.numpy
from topi._ops.map.operators import OPERATORS
from topi._runtime import dispatch

ROOT = Path(__file__).parent.parent
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(code) for code in "i1 i2 i4 i8 u1 u2 u4 u8".split()]
COMPUTED = [np.dtype("?"), *INTEGERS, *map(np.dtype, "f2 f4 f8 c8 c16".split()), BFLOAT16]
MOVED = [np.dtype(code) for code in "M8[s] m8[ms] S3 U2".split()]


def find(module, name):
    """An operator, such as "sum" or "nn.relu"."""
    return attrgetter(name)(module)


def reference_of(name):
    """NumPy is the reference of a name such as "numpy.isin"."""
    module, _, own = name.partition(".")
    return find(np, own) if module == "numpy" else find(topi.reference, name)


def sample(shape, dtype="f4", seed=0, reach=5):
    """Small whole numbers, whose sums are exact in any order, as any dtype."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    values = np.asarray(rng.integers(0 if dtype.kind in "ub" else -reach, reach, shape))
    if dtype.kind == "c":
        values = np.asarray(values + 1j * rng.integers(-2, 2, shape))
    return np.asarray(values % 2 if dtype.kind == "b" else values).astype(dtype)


def picks(extent, shape, seed=1):
    return np.asarray(np.random.default_rng(seed).integers(-extent, extent, shape))


def typical_size(values):
    """What an error is measured against, where terms cancel: most results' magnitude."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return float(np.quantile(sizes, 0.5, method="higher")) if sizes.size else 0.0


def assert_same(got, expected, rtol=0.0, terms=0):
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair, rtol, terms)
        return
    assert type(got) is type(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if got.dtype == BFLOAT16:
        got, expected = got.astype("f4"), expected.astype("f4")
    got, expected = got.reshape(-1), expected.reshape(-1)
    if rtol and got.dtype.kind in "fc":
        size = max(typical_size(expected), terms)
        atol = rtol * size + 2 * float(np.finfo(got.dtype).smallest_subnormal)
        np.testing.assert_allclose(got, expected, rtol=rtol, atol=atol)
    else:
        np.testing.assert_array_equal(got, expected)


def keeps_order(name):
    return name.removeprefix("nn.") in {*OPERATORS, "prelu", "softplus", "batch_norm"}


def agrees(name, *args, kernel=None, rtol=0.0, **kwargs):
    """Check an operator against its reference, and that the expected rule ran."""
    plan = topi.explain(find(topi, name), *args, **kwargs)
    assert plan.kernel == kernel if kernel else plan.compiled, plan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = reference_of(name)(*args, **kwargs)
    got = find(topi, name)(*args, **kwargs)
    assert_same(got, expected, rtol)
    for array in got if isinstance(got, tuple) else [got]:
        order = np.argsort(array.strides)[::-1] if keeps_order(name) else range(array.ndim)
        assert array.transpose(order).flags.c_contiguous
        assert array.flags.writeable and array.dtype.isnative
        assert not any(np.may_share_memory(array, x) for x in args if isinstance(x, np.ndarray))
    return got


def peak_bytes(function, *args, **kwargs):
    """The result of a call that has run before, and the most memory that it took."""
    function(*args, **kwargs)
    tracemalloc.start()
    try:
        return function(*args, **kwargs), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def rules_reached():
    """A set that collects the name of each rule chosen from now on, for the rest of the process."""
    reached, make = set(), dispatch.Route.__init__
    dispatch.Route.__init__ = lambda self, name, *rest: reached.add(name) or make(self, name, *rest)
    return reached


def start_python(*arguments, cwd=ROOT, **environment):
    path = os.pathsep.join([str(Path(topi.__file__).parent.parent), str(ROOT / "tests")])
    every = {**os.environ, "PYTHONPATH": path, **environment}
    environment = {name: str(value) for name, value in every.items() if value is not None}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=environment, **pipes
    )


def finish(process, timeout=900):
    try:
        output, _ = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output.strip()


def run_script(source, first="", **options):
    """The output of a script that must succeed. It starts with `np` and all of `topi`."""
    script = f"{first}\nimport numpy as np, topi.kernels\n" + textwrap.dedent(source)
    return finish(start_python("-c", script, **options))
