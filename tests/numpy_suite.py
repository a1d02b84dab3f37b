"""Run NumPy's own tests of the accelerated functions with topi.numpy in place of numpy.

python tests/numpy_suite.py [--no-handover]
"""

import functools
import sys
import tempfile
from pathlib import Path

import numpy
import pytest
from checks import rules_reached

import topi.numpy
from topi._ops.move import join
from topi.numpy import _handover

SELECTION = {
    "lib/tests/test_arraysetops.py": "TestUnique or test_isin",
    "lib/tests/test_shape_base.py": "TestTakeAlongAxis or TestPutAlongAxis or TestTile or TestColumnStack",
    "lib/tests/test_arraypad.py": "TestConstant or TestEdge or TestReflect or TestSymmetric or TestWrap or TestPadWidth or TestEmptyArray",
    "_core/tests/test_shape_base.py": "TestConcatenate or test_stack",
    "lib/tests/test_function_base.py": "TestBincount or TestAm or TestAny or TestAll or TestProd or TestDigitize or TestMedian or TestQuantile or TestPercentile or TestCumsum or TestCumprod or TestExtins",
    "_core/tests/test_item_selection.py": "TestTake",
    "_core/tests/test_ufunc.py": "test_ufunc_at or test_at_ or test_sum or test_reduceat",
    "_core/tests/test_multiarray.py": "TestArgmax or TestArgmin or TestMinMax or TestTake or TestWhere or TestLexsort or test_sort or test_argsort or test_searchsorted or TestRepeat or TestCompress",
    "_core/tests/test_numeric.py": "TestNonarrayArgs or TestClip or TestStdVar or TestNonzero or TestArgwhere or TestRoll::",
    "lib/tests/test_histograms.py": "TestHistogram::",
    "lib/tests/test_twodim_base.py": "TestHistogram2d",
    "_core/tests/test_umath.py": "test_reduceat",
    "lib/tests/test_nanfunctions.py": "MinMax or ArgminArgmax or SumProd or MeanVarStd or Median or Percentile or Quantile",
}

# Each dtype compiles its own kernels, and tests/test_rules.py has them all.
SPARED_DTYPES = {*"bhiHILqQpPnN", *(str(numpy.dtype(code).type) for code in "bhHIL")}


def ours(value):
    name = getattr(value, "__name__", "")
    return (
        getattr(topi.numpy, name)
        if name in numpy.__all__ and value is getattr(numpy, name)
        else value
    )


class Swap:
    """Rebind what each test module imported from numpy."""

    @pytest.fixture(autouse=True)
    def repeatable(self, request, monkeypatch):
        numpy.random.seed(0)
        if "_with_mean_keyword" in request.node.name:  # These want the very bits of NumPy's mean.
            close = functools.partial(numpy.testing.assert_allclose, rtol=1e-14)
            monkeypatch.setattr(request.module, "assert_equal", close)
        # This test's random products may overflow. It then wants a warning, which is a documented
        # difference; with the warning off, its values are still compared.
        silenced = request.node.originalname == "test_ufunc_at_inner_loops"
        with numpy.errstate(over="ignore" if silenced else None):
            yield

    def pytest_collection_modifyitems(self, items):
        def wanted(item):
            names = next(v for k, v in SELECTION.items() if item.path.match(k)).split(" or ")
            # Some have thousands of cases: every method of quantile, and every length of a sort.
            given = getattr(getattr(item, "callspec", None), "params", {})
            other_method = (
                given.get("method", "linear") != "linear" and "function_base" in item.nodeid
            )
            if other_method or given.get("N", 1) % 37 != 1:
                return False
            if str(given.get("dtype")) in SPARED_DTYPES:
                return False
            if item.name == "test_huge_list_error":  # It calls a private attribute of NumPy's.
                return False
            return any(name in item.nodeid for name in names) and not item.get_closest_marker(
                "slow"
            )

        # With the hand-over, tiny arrays only pass through to NumPy, so a sample is enough.
        items[:] = list(filter(wanted, items))[:: 1 if "--no-handover" in sys.argv else 5]
        for item in items:
            parameters = getattr(getattr(item, "callspec", None), "params", {})
            for name, value in parameters.items():
                parameters[name] = ours(value)
        for owner in {item.cls for item in items} - {None}:
            for name, value in vars(owner).items():
                if type(value) is list:
                    setattr(owner, name, list(map(ours, value)))
        for module in {item.module for item in items}:
            for name, value in vars(module).items():
                if value is numpy:
                    setattr(module, name, topi.numpy)
                elif name in numpy.__all__ and value is getattr(numpy, name):
                    setattr(module, name, getattr(topi.numpy, name))


if __name__ == "__main__":
    if "--no-handover" in sys.argv:
        _handover.LEAST_SIZE.update(dict.fromkeys(_handover.LEAST_SIZE, 0))
        join.LEAST_PIECE_BYTES = 0
    chosen = rules_reached()
    files = [str(Path(numpy.__file__).parent / name) for name in SELECTION]
    with tempfile.TemporaryDirectory() as empty:
        Path(empty, "pytest.ini").touch()
        options = [
            "-q",
            "--tb=short",
            "--assert=plain",
            "-c",
            f"{empty}/pytest.ini",
            "--rootdir",
            Path(numpy.__file__).parent,
        ]
        status = pytest.main(
            [*map(str, options), "-p", "no:cacheprovider", "--disable-warnings", *files], [Swap()]
        )
    print("families:", *sorted({name.partition(".")[0] for name in chosen}))
    sys.exit(status)
