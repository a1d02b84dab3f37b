"""ONNX's own node test cases."""

import warnings

import numpy as np
import pytest
from onnx import helper
from onnx.backend.test.case.node import collect_testcases

import topi


def reduction(name):
    def run(t, data, axes=(), keepdims=1, noop_with_empty_axes=0):
        axes = list(axes) if len(axes) or noop_with_empty_axes else None
        options = {"dtype": data.dtype} if name in ("sum", "prod") else {}
        if name in ("min", "max") and data.size == 0:  # ONNX starts from the far end of the dtype.
            far = name == "min" if data.dtype == bool else np.inf if name == "min" else -np.inf
            options["initial"] = far
        return getattr(t, name)(data, axes, keepdims, **options)

    return run


def search(name):
    return lambda t, data, axis=0, keepdims=1, select_last_index=0: getattr(t, name)(
        data, axis, keepdims, select_last_index
    )


def mode(reduction):
    return reduction.decode().replace("none", "update")


def scatter(t, data, indices, updates, axis=0, reduction=b"none"):
    return t.scatter_elements(data, indices, updates, axis, mode(reduction))


def unique(t, x, sorted=1, axis=None):
    values, firsts, inverse, _, counts = t.unique(x, sorted, True, axis=axis)
    return values, firsts, inverse.reshape(-1), counts


OPERATORS = {
    "Scatter": scatter,
    "ScatterElements": scatter,
    "ScatterND": lambda t, *x, reduction=b"none": t.scatter_nd(*x, mode(reduction), index_axis=-1),
    "Gather": lambda t, data, indices, axis=0: t.take(data, indices, axis),
    "GatherElements": lambda t, data, indices, axis=0: t.gather(data, axis, indices),
    "GatherND": lambda t, *x, batch_dims=0: t.gather_nd(*x, batch_dims, index_axis=-1),
    "Slice": lambda t, x, starts, ends, axes=None, steps=None: t.strided_slice(
        x, starts, ends, steps, axes
    ),
    "Unique": unique,
    "ArgMax": search("argmax"),
    "ArgMin": search("argmin"),
    **{f"Reduce{name}": reduction(name.lower()) for name in ("Sum", "Prod", "Mean", "Min", "Max")},
}


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every = collect_testcases(None)
    return [c for c in every if len(c.model.graph.node) == 1 and "expanded" not in c.name]


@pytest.mark.parametrize("library", [topi, topi.reference], ids=["topi", "reference"])
def test_node_cases(cases, library):
    seen = []
    for case in cases:
        (node,) = case.model.graph.node
        if node.op_type in OPERATORS:
            seen.append(node.op_type)
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            ((inputs, outputs),) = case.data_sets
            results = OPERATORS[node.op_type](library, *inputs, **attributes)
            for got, expected in zip(
                results if type(results) is tuple else [results], outputs, strict=False
            ):
                assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case.name
                np.testing.assert_allclose(got, expected, case.rtol, case.atol, err_msg=case.name)
    assert set(seen) == set(OPERATORS)
    print(f"{len(seen)} ONNX cases")
