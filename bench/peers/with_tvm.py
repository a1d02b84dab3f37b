"""TOPI operators compiled for this CPU, unscheduled, with inputs already placed."""

import os

import numpy as np
import tvm
from tvm import te
from tvm import topi as tvm_topi

import topi

os.environ["TVM_NUM_THREADS"] = str(topi.get_num_threads())
os.environ["TVM_BIND_THREADS"] = (
    "0"  # Or TVM specialised_strides the thread that every contestant runs on.
)


class _Result:
    def __init__(self, tensor):
        self.tensor = tensor

    def __array__(self, dtype=None, copy=None):
        return self.tensor.numpy()


def _compiled(compute, *arrays):
    inputs = [te.placeholder(x.shape, x.dtype.name) for x in arrays]
    output = compute(*inputs)
    target = tvm.target.Target({"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()})
    function = tvm.compile(te.create_prim_func([*inputs, output]), target=target).jit()["main"]
    placed = [tvm.runtime.tensor(np.asarray(x)) for x in arrays]
    shape, dtype = tuple(int(n) for n in output.shape), str(output.dtype)

    def call():
        result = tvm.runtime.empty(shape, dtype)
        function(*placed, result)
        return _Result(result)

    return call


def _scatter(reduction, data, indices, updates, axis):
    return _compiled(
        lambda *x: tvm_topi.scatter_elements(*x, axis, reduction), data, indices, updates
    )


def scatter_add(*inputs):
    return _scatter("add", *inputs)


def scatter(*inputs):
    return _scatter("update", *inputs)


def scatter_max(*inputs):
    return _scatter("max", *inputs)


def scatter_nd_add(*inputs):
    return _compiled(lambda *x: tvm_topi.scatter_nd(*x, "add"), *inputs)


def gather(data, axis, indices):
    return _compiled(lambda data, indices: tvm_topi.gather(data, axis, indices), data, indices)


def take_rows(*inputs):
    return _compiled(lambda data, indices: tvm_topi.take(data, indices, 0), *inputs)


def gather_nd(*inputs):
    return _compiled(tvm_topi.gather_nd, *inputs)


def slice(x, subscript):
    bounds = [s.indices(n) for s, n in zip(subscript, x.shape, strict=True)]
    bounds = [(a, b if b >= 0 else -max(x.shape) - 1, step) for a, b, step in bounds]
    begin, end, strides = map(list, zip(*bounds, strict=True))
    return _compiled(
        lambda x: tvm_topi.strided_slice(x, begin, end, strides, list(range(x.ndim))), x
    )


def to_nhwc(x):
    return _compiled(lambda x: tvm_topi.transpose(x, (0, 2, 3, 1)), x)


def sum(x, axes):
    return _compiled(lambda x: tvm_topi.sum(x, list(axes)), x)


def argmax(x, axis):
    return _compiled(lambda x: tvm_topi.argmax(x, axis), x)


def scaled_sum(x, scale):
    def compute(x, scale):
        k = te.reduce_axis((0, x.shape[0]))
        return te.compute((), lambda: te.sum(x[k] * scale(), axis=k))

    return _compiled(compute, x, scale)


def distances(x, centres):
    def compute(x, c):
        k = te.reduce_axis((0, x.shape[2]))
        shape = x.shape[0], c.shape[1]
        return te.compute(
            shape, lambda i, j: te.sum((x[i, 0, k] - c[0, j, k]) * (x[i, 0, k] - c[0, j, k]), k)
        )

    return _compiled(compute, x, centres)


def stack_columns(*columns):
    return _compiled(lambda *x: tvm_topi.stack(x, 1), *columns)


def pad(x):
    return _compiled(lambda x: tvm_topi.nn.pad(x, (0, 0, 1, 1)), x)
