"""Run other packages' own tests under `python -m topi run -m pytest`, with the limits off.

    python tests/libraries.py [package ...]

This file is also the plugin that turns them off. It has every function of some modules adopted at
once, and then every loop and small array is compiled, which takes most of the time.
"""

import gc
import os
import subprocess
import sys
import types

# For each package: its modules that are adopted, and their tests.
PACKAGES = {
    "scipy": {
        "signal._waveforms": "signal.tests.test_waveforms",
        "signal.windows._windows": "signal.tests.test_windows",
        "integrate._quadrature": "integrate.tests.test_quadrature",
        "optimize._lsq.common": "optimize.tests.test_lsq_common",
        "spatial.distance": "spatial.tests.test_distance",
        "interpolate._cubic": "interpolate.tests.test_polyint",
    },
    "sklearn": {
        "metrics._regression": "metrics.tests.test_regression",
        "utils.extmath": "utils.tests.test_extmath",
        "gaussian_process.kernels": "gaussian_process.tests.test_kernels",
        "mixture._gaussian_mixture": "mixture.tests.test_gaussian_mixture",
        "naive_bayes": "tests.test_naive_bayes",
    },
    "emcee": {"": "tests.unit"},
    "colour": {"appearance": "appearance.tests", "difference": "difference.tests"},
}
ADOPTED = "TOPI_TEST_ADOPTED"


def pytest_collection_finish():
    import low_limits

    from topi._compiler.runtime import adoption, functions, sampler

    for module, name, value in low_limits.EAGER + low_limits.EAGER_LOOPS:
        setattr(module, name, value)
    prefixes, profiles = tuple(os.environ[ADOPTED].split()), sampler.whole_program.adopter.profiles
    for each in gc.get_objects():
        module = each.__globals__.get("__name__", "") if type(each) is types.FunctionType else ""
        if module.startswith(prefixes) and ".tests" not in module:
            profiles[profile := functions.PROFILES[True](each)] = None
            adoption.adopt(each, profile)


def has_passed(adopted, *tests):
    options = "-q", "--tb=line", "-c", os.devnull, "-p", "no:cacheprovider", "-p", "libraries"
    command = sys.executable, "-m", "topi", "run", "--full-report", "-m", "pytest", *options, *tests
    settings = {
        ADOPTED: " ".join(adopted),
        "PYTHONPATH": os.path.dirname(os.path.abspath(__file__)),
    }
    done = subprocess.run(command, env=os.environ | settings, stderr=subprocess.PIPE, text=True)
    failures = [line for line in done.stderr.splitlines() if "compiler failed" in line]
    fused, compiled = done.stderr.count(": fused"), done.stderr.count(", compiled")
    print(
        *failures,
        f"{fused} regions were fused, and {compiled} loops or functions compiled",
        sep="\n",
    )
    return not (done.returncode or failures) and fused > 0


if __name__ == "__main__":
    outcomes = [
        has_passed(
            [f"{name}.{module}" for module in PACKAGES[name]],
            "--pyargs",
            *(f"{name}.{tests}" for tests in PACKAGES[name].values()),
        )
        for name in sys.argv[1:] or PACKAGES
    ]
    sys.exit(not all(outcomes))
