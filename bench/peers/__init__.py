"""Each contestant's best idiom for each operation.

A module has one function for each operation it supports. It takes the workload's NumPy inputs,
does any conversion or compilation, and returns the call to time (or None if it cannot do this
case). The call allocates its result.
"""

import importlib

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
    "numexpr": "with_numexpr",
    "numbagg": "with_numbagg",
    "bottleneck": "with_bottleneck",
    "flox": "with_flox",
    "numpy-groupies": "with_numpy_groupies",
    "fast-histogram": "with_fast_histogram",
}


def load(names):
    """The modules of the peers that are installed, and the names of the rest."""
    found, missing = {}, []
    for name in names:
        try:
            found[name] = importlib.import_module(f"{__name__}.{PEERS[name]}")
        except ModuleNotFoundError:
            missing.append(name)
    return found, missing
