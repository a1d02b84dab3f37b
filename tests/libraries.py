"""Run SciPy's and scikit-learn's own tests, with `jit` on every plain function of some modules.

    python tests/libraries.py [module ...]

The limits are off, so every loop and small array is compiled, and that takes most of the time.
"""

import importlib
import inspect
import os
import sys
import types

import low_limits
import pytest

import topi

# Each module, and its tests.
MODULES = {
    "scipy.signal._waveforms": "scipy.signal.tests.test_waveforms",
    "scipy.signal.windows._windows": "scipy.signal.tests.test_windows",
    "scipy.integrate._quadrature": "scipy.integrate.tests.test_quadrature",
    "scipy.optimize._lsq.common": "scipy.optimize.tests.test_lsq_common",
    "scipy.spatial.distance": "scipy.spatial.tests.test_distance",
    "scipy.interpolate._cubic": "scipy.interpolate.tests.test_polyint",
    "sklearn.metrics._regression": "sklearn.metrics.tests.test_regression",
    "sklearn.utils.extmath": "sklearn.utils.tests.test_extmath",
    "sklearn.gaussian_process.kernels": "sklearn.gaussian_process.tests.test_kernels",
    "sklearn.mixture._gaussian_mixture": "sklearn.mixture.tests.test_gaussian_mixture",
    "sklearn.naive_bayes": "sklearn.tests.test_naive_bayes",
}


def decorate(names):
    """Each function is replaced under every name that a module or its class has for it."""
    modules, new = list(map(importlib.import_module, names)), {}
    classes = [c for m in modules for c in vars(m).values() if inspect.isclass(c)]
    for owner in [*sys.modules.values(), *classes]:
        for name, value in list(getattr(owner, "__dict__", {}).items()):
            is_plain = type(value) is types.FunctionType and not name.startswith("__i")
            if is_plain and value.__module__ in names:
                setattr(owner, name, new.setdefault(value, topi.jit(value)))
    # SciPy's tests look each function up here.
    table = importlib.import_module("scipy._lib._array_api").xp_capabilities_table
    table.update({own: table[plain] for plain, own in new.items() if plain in table})
    # `get_window` compares what it finds here with its own globals.
    windows = importlib.import_module("scipy.signal.windows._windows")._WIN_FUNCS
    windows.update({name: (new.get(f, f), *rest) for name, (f, *rest) in windows.items()})
    return list(new.values())


if __name__ == "__main__":
    chosen = sys.argv[1:] or list(MODULES)
    for module, name, value in low_limits.EAGER + low_limits.EAGER_LOOPS:
        setattr(module, name, value)
    functions = decorate(chosen)
    tests = map(MODULES.get, chosen)
    status = pytest.main(
        ["-q", "--tb=line", "-c", os.devnull, "-p", "no:cacheprovider", "--pyargs", *tests]
    )
    lines = {line for function in functions for line in function.report(full=True).splitlines()}
    fused = sum(": fused" in line for line in lines)
    failures = [line for line in lines if "compiler failed" in line]
    print(*failures, sep="\n")
    print(f"{len(functions)} functions were decorated, and {fused} regions fused")
    sys.exit(status or bool(failures))
