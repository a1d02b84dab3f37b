"""ONNX's own node test cases."""

import functools
import warnings

import numpy as np
import onnx
import pytest
from checks import find
from onnx import helper
from onnx.backend.test.case.node import collect_testcases

import topi

pytestmark = pytest.mark.thorough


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


def running(name):
    return lambda t, x, axis, exclusive=0, reverse=0: getattr(t, name)(
        x, axis, x.dtype, exclusive, reverse=reverse
    )


def one_hot(t, indices, depth, values, axis=-1):
    """ONNX takes floats, and counts negative indices from the end."""
    indices, depth = indices.astype(int), int(depth.item())
    return t.one_hot(np.where(indices < 0, indices + depth, indices), *values[::-1], depth, axis)


def pad(t, x, pads, value=None, axes=None, mode=b"constant"):
    widths = np.zeros((2, x.ndim), int)
    widths[:, slice(None) if axes is None else axes] = pads.reshape(2, -1)
    return t.nn.pad(x, *widths, 0 if value is None else value, mode=mode.decode())


def space_to_depth(t, x, blocksize, mode=b"DCR"):
    deep = t.nn.space_to_depth(x, blocksize)
    channels = np.arange(deep.shape[1]).reshape(blocksize**2, -1)
    return t.take(deep, (channels if mode == b"DCR" else channels.T).ravel(), 1)


def mode(reduction):
    return reduction.decode().replace("none", "update")


def scatter(t, data, indices, updates, axis=0, reduction=b"none"):
    return t.scatter_elements(data, indices, updates, axis, mode(reduction))


def unique(t, x, sorted=1, axis=None):
    values, firsts, inverse, _, counts = t.unique(x, sorted, True, axis=axis)
    return values, firsts, inverse.reshape(-1), counts


def plain(name):
    return lambda t, *inputs: find(t, name)(*inputs)


def folded(name):
    return lambda t, first, *rest: functools.reduce(getattr(t, name), rest, first)


def divide(t, a, b):
    """ONNX truncates the quotient of integers."""
    return t.divide(a, b) if a.dtype.kind == "f" else t.floor_divide(t.subtract(a, t.mod(a, b)), b)


def is_infinite(t, x, detect_negative=1, detect_positive=1):
    return t.logical_and(t.isinf(x), t.where(t.less(x, 0), detect_negative, detect_positive))


def layer_norm(t, x, scale, bias=None, axis=-1, epsilon=1e-5):
    return t.nn.layer_norm(x, scale, bias, range(axis % x.ndim, x.ndim), epsilon)


def layout_of(x):
    return "NC" + "DHW"[2 - x.ndim :]


def padding_of(x, kernel, strides, dilations, auto_pad, pads):
    if auto_pad in (b"NOTSET", b"VALID"):
        return pads
    n, reach = np.array(x.shape[2:]), (np.array(kernel) - 1) * dilations + 1
    total = np.maximum((-(-n // strides) - 1) * strides + reach - n, 0)
    before = total // 2 if auto_pad == b"SAME_UPPER" else total - total // 2
    return [*before, *(total - before)]


def pool(pool_type):
    def run(t, x, kernel_shape, strides=1, dilations=1, pads=0, auto_pad=b"NOTSET", **options):
        sides = kernel_shape, strides, dilations
        return getattr(t.nn, f"pool{x.ndim - 2}d")(
            x, *sides, padding_of(x, *sides, auto_pad, pads), pool_type,
            options.get("ceil_mode", 0), count_include_pad=options.get("count_include_pad", 0),
        )  # fmt: skip

    return run


def conv(t, x, filt, bias=None, strides=1, dilations=1, pads=0, auto_pad=b"NOTSET", group=1, **_):
    padding = padding_of(x, filt.shape[2:], strides, dilations, auto_pad, pads)
    return t.nn.conv(x, filt, strides, padding, dilations, group, bias=bias)


def conv_transpose(t, x, filt, bias=None, strides=1, dilations=1, pads=0, group=1, **options):
    more = options.get("output_padding", 0)
    whole = t.nn.conv_transpose(x, filt, strides, pads, dilations, group, more, bias=bias)
    if "output_shape" not in options and "auto_pad" not in options:
        return whole
    wanted = options.get("output_shape", np.multiply(x.shape[2:], strides))
    cut = np.subtract(whole.shape[2:], wanted)
    over, more = np.maximum(cut, 0), np.maximum(-cut, 0) + more
    pads = [*over // 2, *(over - over // 2)]
    return t.nn.conv_transpose(x, filt, strides, pads, dilations, group, more, bias=bias)


def batch_norm(t, *arrays, epsilon=1e-5, momentum=0.9, training_mode=0):
    return t.nn.batch_norm(*arrays, 1, epsilon, training=training_mode, momentum=1 - momentum)


def resize(t, x, roi=None, scales=None, sizes=None, axes=None, mode=b"nearest", **given):
    axes, policy = axes or range(x.ndim), given.get("keep_aspect_ratio_policy")
    if policy:
        extents = np.take(x.shape, axes)
        scales = (max if policy == b"not_smaller" else min)(sizes / extents)
        sizes = (extents * scales + 0.5).astype(int)
    return t.image.resize(
        x, sizes, axes, mode.decode().replace("nearest", "nearest_neighbor"), scale=scales, roi=roi,
        antialias=given.get("antialias", 0), exclude_outside=given.get("exclude_outside", 0),
        coordinates=given.get("coordinate_transformation_mode", b"half_pixel").decode(),
        rounding=given.get("nearest_mode", b"round_prefer_floor").decode(),
        alpha=given.get("cubic_coeff_a", -0.75),
        extrapolation_value=given.get("extrapolation_value", 0),
    )  # fmt: skip


def grid_sample(t, x, grid, mode=b"linear", padding_mode=b"zeros", align_corners=0):
    method, edges = "bi" * (mode != b"nearest") + mode.decode(), padding_mode.decode()
    return t.image.grid_sample(
        x, np.moveaxis(grid, -1, 1), method, layout_of(x), edges, align_corners
    )


def roi_align(t, x, rois, images, sampling_ratio, spatial_scale, **given):
    is_aligned = given["coordinate_transformation_mode"] == b"half_pixel"
    rows, size = np.column_stack([images, rois]), (given["output_height"], given["output_width"])
    return t.vision.roi_align(x, rows, size, spatial_scale, "avg", sampling_ratio, is_aligned)


def suppress(t, boxes, scores, most, overlap, least, center_point_box=0):
    if center_point_box:
        boxes = np.tile(boxes[..., :2], 2) + np.tile(boxes[..., 2:], 2) * [-0.5, -0.5, 0.5, 0.5]
    options = {"score_threshold": least.item(), "max_output": most.item()}
    found = (
        (n, c, t.vision.nms(boxes[n], scores[n, c], overlap.item(), **options))
        for n, c in np.ndindex(scores.shape[:2])
    )
    return np.array([(n, c, k) for n, c, kept in found for k in kept])


# It counts the overhang, which its own specification does not.
LEFT_OUT = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}
LEFT_OUT.add("test_roialign_mode_max")  # Its maximum is of a sample's four weighted corners.
if np.lib.NumpyVersion(onnx.__version__) < "1.24.0":  # It aligned corners that were not there.
    LEFT_OUT |= {f"test_resize_downsample_scales_{x}_align_corners" for x in ("linear", "cubic")}

SAME_NAMES = (
    "Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Equal Erf Exp Floor Greater IsNaN Less "
    "Log Round Sigmoid Sign Sin Sinh Sqrt Tan Tanh Where"
)
# fmt: off
OTHER_NAMES = {
    "And": "logical_and", "Or": "logical_or", "Xor": "logical_xor", "Not": "logical_not",
    "BitwiseAnd": "bitwise_and", "BitwiseOr": "bitwise_or", "BitwiseXor": "bitwise_xor",
    "BitwiseNot": "bitwise_not", "GreaterOrEqual": "greater_equal", "LessOrEqual": "less_equal",
    "Mul": "multiply", "Sub": "subtract", "Neg": "negative", "Relu": "nn.relu", "PRelu": "nn.leaky_relu",
}
# fmt: on

OPERATORS = {
    **{name: plain(name.lower()) for name in SAME_NAMES.split()},
    **{name: plain(own) for name, own in OTHER_NAMES.items()},
    "Max": folded("maximum"),
    "Min": folded("minimum"),
    "Div": divide,
    "Pow": lambda t, x, y: t.cast(t.power(x, y), x.dtype),
    "Mod": lambda t, a, b, fmod=0: (t.mod if fmod else t.floor_mod)(a, b),
    "BitShift": lambda t, a, b, direction: getattr(t, f"{direction.decode().lower()}_shift")(a, b),
    "IsInf": is_infinite,
    "Clip": lambda t, x, low=None, high=None: t.clip(x, low, high),
    "LeakyRelu": lambda t, x, alpha=0.01: t.nn.leaky_relu(x, alpha),
    "Softmax": lambda t, x, axis=-1: t.nn.softmax(x, axis),
    "LogSoftmax": lambda t, x, axis=-1: t.nn.log_softmax(x, axis),
    "ReduceLogSumExp": reduction("logsumexp"),
    "LayerNormalization": layer_norm,
    "RMSNormalization": lambda t, x, scale, axis=-1, epsilon=1e-5: t.nn.rms_norm(
        x, scale, range(axis % x.ndim, x.ndim), epsilon
    ),
    "InstanceNormalization": lambda t, x, scale, bias, epsilon=1e-5: t.nn.instance_norm(
        x, scale, bias, 1, range(2, x.ndim), epsilon
    ),
    "GroupNormalization": lambda t, x, scale, bias, num_groups, epsilon=1e-5: t.nn.group_norm(
        x, scale, bias, num_groups, 1, range(2, x.ndim), epsilon
    ),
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
    "TopK": lambda t, x, k, axis=-1, largest=1, sorted=1: t.topk(
        x, k[0], axis, "both", not largest
    ),
    "CumSum": running("cumsum"),
    "CumProd": running("cumprod"),
    "Resize": resize,
    "GridSample": grid_sample,
    "AffineGrid": lambda t, theta, size, align_corners=0: np.moveaxis(
        t.image.affine_grid(theta, size[2:], align_corners), 1, -1
    ),
    "RoiAlign": roi_align,
    "NonMaxSuppression": suppress,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "BatchNormalization": batch_norm,
    "LRN": lambda t, x, size, alpha=1e-4, beta=0.75, bias=1: t.nn.lrn(
        x, size, 1, alpha, beta, bias
    ),
    "Softplus": lambda t, x: t.nn.softplus(x),
    "MaxPool": pool("max"),
    "AveragePool": pool("avg"),
    "GlobalMaxPool": lambda t, x: t.nn.global_pool(x, "max", layout_of(x)),
    "GlobalAveragePool": lambda t, x: t.nn.global_pool(x, "avg", layout_of(x)),
    "Concat": lambda t, *arrays, axis: t.concatenate(arrays, axis),
    "Transpose": lambda t, x, perm=None: t.transpose(x, perm),
    "Tile": plain("tile"),
    "Trilu": lambda t, x, k=0, upper=1: t.trilu(x, k, upper),
    "OneHot": one_hot,
    "ReverseSequence": lambda t, *x, batch_axis=1, time_axis=0: t.reverse_sequence(
        *x, time_axis, batch_axis
    ),
    "Pad": pad,
    "DepthToSpace": lambda t, x, blocksize, mode=b"DCR": t.nn.depth_to_space(
        x, blocksize, mode=mode.decode()
    ),
    "SpaceToDepth": space_to_depth,
    "ArgMax": search("argmax"),
    "ArgMin": search("argmin"),
    **{f"Reduce{name}": reduction(name.lower()) for name in ("Sum", "Prod", "Mean", "Min", "Max")},
}


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every = collect_testcases(None)
    single = [c for c in every if len(c.model.graph.node) == 1 and "expanded" not in c.name]
    return [
        c
        for c in single
        if c.model.graph.node[0].op_type != "Pad" or c.data_sets[0][0][1].min() >= 0
    ]


@pytest.mark.parametrize("library", [topi, topi.reference], ids=["topi", "reference"])
def test_node_cases(cases, library):
    seen = []
    for case in cases:
        (node,) = case.model.graph.node
        if node.op_type in OPERATORS and case.name not in LEFT_OUT:
            seen.append(node.op_type)
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            ((inputs, outputs),) = case.data_sets
            given = iter(inputs)  # An empty name marks an input that is left out.
            inputs = [next(given) if name else None for name in node.input]
            results = OPERATORS[node.op_type](library, *inputs, **attributes)
            for got, expected in zip(
                results if isinstance(results, tuple) else [results], outputs, strict=False
            ):
                assert (got.shape, got.dtype) == (expected.shape, expected.dtype), case.name
                got, expected = (
                    x.astype("f8") if x.dtype.kind == "V" else x for x in (got, expected)
                )
                np.testing.assert_allclose(got, expected, case.rtol, case.atol, err_msg=case.name)
    assert set(seen) == set(OPERATORS)
    print(f"{len(seen)} ONNX cases")
