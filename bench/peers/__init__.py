"""Each contestant's best idiom for each operation.

A module has one function for each operation it supports. It takes the workload's NumPy inputs,
does any conversion or compilation, and returns the call to time (or None if it cannot do this
case). The call allocates its result. `formula` serves all of the `graphs` group, which are written
once in `formulas`.
"""

import functools
from importlib import import_module
from importlib.util import find_spec

from .. import formulas

PEERS = {
    "NumPy": "with_numpy",
    "PyTorch": "with_torch",
    "JAX": "with_jax",
    "ONNX Runtime": "with_onnxruntime",
    "TVM": "with_tvm",
    "pandas": "with_pandas",
    "Polars": "with_polars",
    "PyArrow": "with_pyarrow",
    "fastremap": "with_fastremap",
    "SciPy": "with_scipy",
    "OpenCV": "with_opencv",
    "Pillow": "with_pillow",
    "numexpr": "with_numexpr",
    "numbagg": "with_numbagg",
    "bottleneck": "with_bottleneck",
    "flox": "with_flox",
    "numpy-groupies": "with_numpy_groupies",
    "fast-histogram": "with_fast_histogram",
}


def calling(function):
    return lambda *inputs: functools.partial(function, *inputs)


def prepare(name, workload, inputs):
    """A contestant's call, or None if it lacks this workload."""
    package = "bench.jobs" if workload.is_whole else __name__
    module = f"{package}.{PEERS.get(name, 'with_topi')}"
    operation = workload.operation
    if workload.group == "graphs":
        operation, inputs = "formula", (getattr(formulas, operation), *inputs)
    function = find_spec(module) and getattr(import_module(module), operation, None)
    return function and function(*inputs)


def installed(name):
    try:
        return bool(import_module(f"{__name__}.{PEERS[name]}"))
    except ModuleNotFoundError:
        return False
