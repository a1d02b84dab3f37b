import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import topi

onnxruntime.set_default_logger_severity(3)


def session(nodes, inputs, constants=None, outputs=("y",)):
    def declared(name, x):
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
        )

    graph = helper.make_graph(
        nodes,
        "workload",
        [declared(name, x) for name, x in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.array(v), name) for name, v in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = topi.get_num_threads()
    runner = onnxruntime.InferenceSession(model.SerializeToString(), options)
    if len(outputs) == 1:
        return lambda: runner.run(None, inputs)[0]
    return lambda: runner.run(None, inputs)


def _node(operator, *arrays, constants=None, **attributes):
    inputs = {f"x{k}": x for k, x in enumerate(arrays)}
    node = helper.make_node(operator, [*inputs, *(constants or ())], ["y"], **attributes)
    return session([node], inputs, constants)


def scatter_add(data, indices, updates, axis):
    return _node("ScatterElements", data, indices, updates, axis=axis, reduction="add")


def scatter(data, indices, updates, axis):
    return _node("ScatterElements", data, indices, updates, axis=axis)


def scatter_max(data, indices, updates, axis):
    return _node("ScatterElements", data, indices, updates, axis=axis, reduction="max")


def scatter_nd_add(data, indices, updates):
    return _node("ScatterND", data, indices.T.copy(), updates, reduction="add")


def gather(data, axis, indices):
    return _node("GatherElements", data, indices, axis=axis)


def take_rows(data, indices):
    return _node("Gather", data, indices)


def gather_nd(data, indices):
    return _node("GatherND", data, indices.T.copy())


def _unique(x, outputs, **attributes):
    node = helper.make_node("Unique", ["x"], ["y", "firsts", "inverse", "counts"], **attributes)
    return session([node], {"x": x}, outputs=outputs)


def unique_inverse(x):
    return None if x.dtype == np.int32 else _unique(x, ("y", "inverse"))


def unique_counts(x):
    return _unique(x, ("y", "counts"))


def unique_first_seen(x):
    return _unique(x, ("y", "inverse"), sorted=0)


def slice(x, subscript):
    bounds = [s.indices(n) for s, n in zip(subscript, x.shape, strict=True)]
    starts, ends, steps = zip(*bounds, strict=True)
    ends = [-(2**62) if end < 0 else end for end in ends]
    constants = {"starts": starts, "ends": ends, "axes": range(x.ndim), "steps": steps}
    return _node("Slice", x, constants=constants)


def to_nhwc(x):
    return _node("Transpose", x, perm=(0, 2, 3, 1))


def sum(x, axes):
    return _node("ReduceSum", x, constants={"axes": axes}, keepdims=0)


def argmax(x, axis):
    return _node("ArgMax", x, axis=axis, keepdims=0)


def scaled_sum(x, scale):
    nodes = [
        helper.make_node("Mul", ["x", "scale"], ["terms"]),
        helper.make_node("ReduceSum", ["terms"], ["y"], keepdims=0),
    ]
    return session(nodes, {"x": x, "scale": scale})


def distances(x, centres):
    nodes = [
        helper.make_node("Sub", ["x", "centres"], ["gaps"]),
        helper.make_node("ReduceSumSquare", ["gaps", "axes"], ["y"], keepdims=0),
    ]
    return session(nodes, {"x": x, "centres": centres}, {"axes": [-1]})


def whiten(x, mean, scale):
    nodes = [
        helper.make_node("Cast", ["x"], ["wide"], to=1),
        helper.make_node("Sub", ["wide", "mean"], ["centred"]),
        helper.make_node("Mul", ["centred", "scale"], ["y"]),
    ]
    return session(nodes, {"x": x, "mean": mean, "scale": scale})


def tanh(x):
    return _node("Tanh", x)


def where(*inputs):
    return _node("Where", *inputs)


def softmax(x, axis):
    return _node("Softmax", x, axis=axis)


def layer_norm(*inputs):
    return _node("LayerNormalization", *inputs)


def topk(x, k):
    node = helper.make_node("TopK", ["x", "k"], ["y", "indices"])
    both = session([node], {"x": x}, {"k": [k]}, ("y", "indices"))
    return lambda: both()[0]


def cumsum(x, axis):
    return _node("CumSum", x, constants={"axis": axis})


def compress(mask, x):
    return _node("Compress", x, mask)


def argwhere(mask):
    nonzero = _node("NonZero", mask)
    return lambda: nonzero().T


def stack_columns(*columns):
    return _node("Concat", *(x[:, None] for x in columns), axis=1)


def pad(x):
    return _node("Pad", x, constants={"pads": [0, 0, 1, 1] * 2})


def max_pool(x):
    return _node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def conv(x, weights, bias, stride, groups):
    sides = {"strides": [stride] * 2, "pads": [weights.shape[-1] // 2] * 4, "group": groups}
    return _node("Conv", x, constants={"w": weights, "b": bias}, **sides)


def conv_transpose(x, weights):
    return _node("ConvTranspose", x, constants={"w": weights}, strides=[2, 2], pads=[1] * 4)


def _resize(x, factor, **attributes):
    constants = {"roi": np.float32([]), "scales": np.float32([1, 1, factor, factor])}
    return _node("Resize", x, constants=constants, **attributes)


def enlarge(x):
    return _resize(x, 4, mode="linear")


def double(x):
    return _resize(x, 2, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


def grid_sample(x, grid):
    return _node("GridSample", x, np.moveaxis(grid, 1, -1).copy(), align_corners=1)


def roi_align(x, rois):
    bins = {"output_height": 7, "output_width": 7, "sampling_ratio": 2, "spatial_scale": 0.25}
    arrays = x, rois[:, 1:].copy(), rois[:, 0].astype(np.int64)
    return _node("RoiAlign", *arrays, coordinate_transformation_mode="output_half_pixel", **bins)


def nms(boxes, scores):
    limits = {"most": [len(boxes)], "overlap": np.float32([0.5])}
    suppress = _node("NonMaxSuppression", boxes[None], scores[None, None], constants=limits)
    return lambda: suppress()[:, 2]
