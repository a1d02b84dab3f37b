"""The public surface. Whatever is pinned here must keep working in every later release."""

import inspect
import pickle
import pydoc
import typing

import numpy as np
import pytest
from checks import find, run_script
from operators import OPERATORS

import topi
import topi.dask
import topi.numpy

SIGNATURES = {name: r.signature for name, r in OPERATORS.items() if "." not in name}
NN, IMAGE, VISION = (
    {name.removeprefix(home): r.signature for name, r in OPERATORS.items() if name.startswith(home)}
    for home in ("nn.", "image.", "vision.")
)
SURFACE = {
    topi: {
        **SIGNATURES,
        "explain": "operator, /, *args, **kwargs",
        "fuse": "function",
        "jit": "function=None, *, exact=True",
        "get_num_threads": "",
        "set_num_threads": "n",
    },
    topi.reference: SIGNATURES,
    topi.nn: NN,
    topi.reference.nn: NN,
    topi.image: IMAGE,
    topi.reference.image: IMAGE,
    topi.vision: VISION,
    topi.reference.vision: VISION,
    topi.kernels: {
        "scatter_into": "target, indices, updates",
        "scatter_add_into": "target, indices, updates",
        "take_into": "out, source, indices",
        "slice_into": "out, source, begin, strides",
        "sum_into": "out, data, axis",
        "unique_into": "values, inverse, data",
    },
    topi.dask: {
        **{name: SIGNATURES[name].removesuffix(", out=None") for name in ("rolling", "correlate")},
        "unique": "x, return_index=False, return_inverse=False, return_counts=False",
        "scatter_nd": "data, indices, updates, mode='update', *, index_axis=0, include_self=True, bounds='raise'",
        "group_reduce": "data, labels, reducer='sum', *, num_groups, axis=0, skipna=False, fill_value=None, ddof=0, dtype=None",
        "broadcast_reduce": "fn, *operands, reducer='sum', axis=None, keepdims=False, dtype=None",
    },
}


def spelled(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))[1:-1]


@pytest.mark.parametrize("module", SURFACE, ids=lambda module: module.__name__)
def test_names_and_signatures(module):
    modules = {"kernels", "reference", "numpy", "dask", "nn", "image", "vision"}
    hooks = {"load_ipython_extension", "unload_ipython_extension"}
    public = {name for name in dir(module) if not name.startswith("_")} - modules - hooks
    assert public - {"abs", "round"} == set(module.__all__) - modules
    assert {name: spelled(getattr(module, name)) for name in public} == SURFACE[module]
    for name in public:
        function = getattr(module, name)
        assert pickle.loads(pickle.dumps(function)) is function
        assert name in repr(function) and name in pydoc.render_doc(function)


@pytest.mark.parametrize("name", OPERATORS)
def test_signatures_have_real_types(name):
    signature = inspect.signature(find(topi, name))
    hints = [parameter.annotation for parameter in signature.parameters.values()]
    assert not {typing.Any, signature.empty} & {*hints, signature.return_annotation}
    assert "Route" not in str(signature)


def test_result_objects():
    plan, result = topi.explain(topi.sum, np.ones((2, 3), "f4")), topi.unique([1], True, True)
    assert vars(plan) == {
        "kernel": "reduce.along",
        "dtype": "f4",
        "rank": 1,
        "threads": 1,
        "compiled": True,
    }
    assert result._fields == ("values", "indices", "inverse_indices", "num_unique", "counts")
    assert topi.unique([1])._fields == result._fields[:4]
    for each, field in ((plan, "kernel"), (result, "values")):
        assert pickle.loads(pickle.dumps(each)) == each
        assert field in dir(each) and field in repr(each) and field in pydoc.render_doc(each)


def test_import_compiles_nothing_and_needs_no_extra(tmp_path):
    script = """
        import sys, numba.core.event
        for name in [name for name in sys.modules if name.startswith("topi")]:
            del sys.modules[name]
        with numba.core.event.install_recorder("numba:compile") as compilations:
            import topi.numpy
        extras = {"dask", "ml_dtypes", "pandas", "threadpoolctl", "torch"}
        print(len(compilations.buffer), sorted(extras & set(sys.modules)))
    """
    assert run_script(script, TOPI_CACHE_DIR=tmp_path) == "0 []"
    assert not list(tmp_path.iterdir())
