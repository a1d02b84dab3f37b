"""The public surface. Whatever is pinned here must keep working in every later release."""

import inspect
import pickle
import pydoc

import numpy as np
import pytest
from checks import run_script

import topi
import topi.dask
import topi.numpy

SCATTER = "data, indices, updates, axis=0, *, bounds='raise', out=None"
SLICE = "begin, end, strides=None, axes=None, slice_mode='end', assume_inbound=False"
REDUCE = "data, axis=None, keepdims=False"
FUSED = "fn, *operands, reducer='sum', axis=None, keepdims=False, dtype=None"

OPERATORS = {
    "scatter": SCATTER,
    "scatter_add": SCATTER,
    "scatter_elements": "data, indices, updates, axis=0, reduction='update', *, include_self=True, "
    "bounds='raise', out=None",
    "scatter_nd": "data, indices, updates, mode='update', *, index_axis=0, include_self=True, "
    "bounds='raise', layout=None, data_layout=None, updates_layout=None, out=None",
    "gather": "data, axis, indices, *, out=None",
    "gather_nd": "a, indices, batch_dims=0, *, index_axis=0, out=None",
    "take": "a, indices, axis=None, batch_dims=0, mode='raise', *, out=None",
    "layout_transform": "array, src_layout, dst_layout, *, out=None",
    "unique": "data, is_sorted=True, return_counts=False, *, axis=None",
    "strided_slice": f"a, {SLICE}, *, out=None",
    "strided_slice_shape": f"shape, {SLICE}",
    "dynamic_strided_slice": "a, begin, end, strides, output_shape=None, *, out=None",
    "strided_set": "a, v, begin, end, strides=None, *, out=None",
    "slice_scatter": "input_tensor, src, start, end, step, axis, *, out=None",
    **dict.fromkeys(["sum", "prod", "mean"], f"{REDUCE}, *, dtype=None, out=None"),
    **dict.fromkeys(["min", "max"], f"{REDUCE}, *, initial=None, out=None"),
    **dict.fromkeys(["all", "any"], f"{REDUCE}, *, out=None"),
    **dict.fromkeys(["argmin", "argmax"], f"{REDUCE}, select_last_index=False, *, out=None"),
    "collapse_sum": "data, target_shape, *, out=None",
    "broadcast_to": "data, shape, *, out=None",
    **dict.fromkeys(
        ["add", "subtract", "multiply", "divide", "power", "maximum", "minimum"],
        "lhs, rhs, *, out=None",
    ),
    "broadcast_reduce": f"{FUSED}, out=None",
}
SURFACE = {
    topi: {
        **OPERATORS,
        "explain": "operator, /, *args, **kwargs",
        "get_num_threads": "",
        "set_num_threads": "n",
    },
    topi.reference: OPERATORS,
    topi.kernels: {
        "scatter_into": "target, indices, updates",
        "scatter_add_into": "target, indices, updates",
        "take_into": "out, source, indices",
        "slice_into": "out, source, begin, strides",
        "sum_into": "out, data, axis",
        "unique_into": "values, inverse, data",
    },
    topi.dask: {
        "unique": "x, return_index=False, return_inverse=False, return_counts=False",
        "scatter_nd": "data, indices, updates, mode='update', *, index_axis=0, bounds='raise'",
        "broadcast_reduce": FUSED,
    },
}


def spelled(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))[1:-1]


@pytest.mark.parametrize("module", SURFACE, ids=lambda module: module.__name__)
def test_names_and_signatures(module):
    modules = {"kernels", "reference", "numpy", "dask"} if module is topi else set()
    public = {name for name in dir(module) if not name.startswith("_")} - modules
    assert public == set(module.__all__) - modules
    assert {name: spelled(getattr(module, name)) for name in public} == SURFACE[module]
    for name in public:
        function = getattr(module, name)
        assert pickle.loads(pickle.dumps(function)) is function
        assert name in repr(function) and name in pydoc.render_doc(function)
        assert "__call__" in dir(function)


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


def test_explain_computes_nothing():
    data = np.zeros((2000, 2000), "f4")
    plan = topi.explain(topi.scatter_add, data, np.zeros(data.shape, int), 1, axis=1, out=data)
    assert plan.threads == topi.get_num_threads() and not data.any()
    with pytest.raises(TypeError, match="operator"):
        topi.explain(np.sum, data)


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
