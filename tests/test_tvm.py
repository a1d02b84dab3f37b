"""Each operator with a name from TOPI, against TVM's own. It needs the bench extra."""

import inspect
import re

import numpy as np
import pytest
from checks import ROOT, assert_same, find, picks, sample

import topi

tvm = pytest.importorskip("tvm")
tvm_topi = pytest.importorskip("tvm.topi")

pytestmark = pytest.mark.thorough

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(0.1, 0.9, (2, 4, 6)).astype("f4")
IMAGE, SCALE = RNG.standard_normal((2, 8, 4, 4), "f4"), RNG.random(8, "f4")
WHOLE, SMALL = sample((4, 6), "i4", reach=99), abs(sample((4, 6), "i4", 1, 3)) + 1
FILTER = RNG.standard_normal((5, 8, 3, 2), "f4")
PICKS, ROWS, MASK = abs(picks(3, (4, 6))), np.array([3, 0, 2, 1]), X > 0.5
UNARY = "abs negative sign floor ceil trunc round sqrt rsqrt exp log log2 log10 sigmoid erf sin cos tan asin acos atan sinh cosh tanh asinh atanh isnan isinf isfinite nn.relu nn.softmax nn.log_softmax transpose flip cumsum cumprod sort"
MODES = "half_pixel align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize"
BINARY = "add subtract multiply divide power maximum minimum atan2 log_add_exp equal not_equal less less_equal greater greater_equal"

# fmt: off
CALLS = [
    *[(name, X) for name in UNARY.split()],
    *[(name, X, Y) for name in BINARY.split()],
    *[(name, WHOLE, SMALL) for name in "floor_divide floor_mod mod left_shift right_shift bitwise_and bitwise_or bitwise_xor".split()],
    *[(name, MASK, Y > 0.5) for name in ("logical_and", "logical_or", "logical_xor")],
    *[(name, X, 1, True) for name in ("sum", "prod", "min", "max")],
    ("all", MASK, 0), ("any", MASK, 0), ("logical_not", MASK), ("bitwise_not", WHOLE), ("acosh", X + 1),
    ("where", MASK, X, Y), ("clip", X, 0.3, 0.6), ("cast", X * 9, "int32"), ("nn.leaky_relu", X - 0.5, 0.25),
    ("broadcast_to", X[0], (4, 6)), ("collapse_sum", X, (1, 6)),
    ("take", X, ROWS, 1), ("gather", X, 1, PICKS), ("gather_nd", X, PICKS[:2]),
    ("scatter_elements", X, PICKS, Y, 1, "add"), ("scatter_nd", X, ROWS[None], Y, "add"),
    ("strided_slice", X, [1, 0], [3, 6], [1, 2], [0, 1]), ("slice_scatter", X, Y[:2], 0, 4, 2, 0),
    ("layout_transform", IMAGE, "NCHW", "NCHW4c"), ("searchsorted", np.sort(X[0]), Y),
    ("topk", X, 2, 1, "values"), ("cumsum", X, 1, None, True),
    ("concatenate", [X, Y], 1), ("stack", [X, Y], 1), ("tile", X, (2, 1, 2)), ("repeat", X, 2, 1),
    ("one_hot", ROWS, np.array(5, "f4"), np.array(1, "f4"), 3, 0, "float32"), ("trilu", X, np.int32(1), True),
    ("unravel_index", ROWS, np.array([2, 3])), ("sequence_mask", X, ROWS, 9.0, 1), ("reverse_sequence", X, ROWS),
    ("sparse_to_dense", ROWS, [6], X[0, :4], np.array(7, "f4")),
    ("adv_index", X, [ROWS[:, None], ROWS]), ("index_tensor", X, [ROWS]), ("index_put", X, [ROWS, ROWS], Y[0, :4], True),
    ("nn.pad", X, [1, 0], [0, 2], 3.0), ("nn.space_to_depth", IMAGE, 2),
    *[("nn.depth_to_space", IMAGE, 2, layout, mode) for layout in ("NCHW", "NHWC") for mode in ("DCR", "CRD")],
    ("nn.conv2d", IMAGE, FILTER, (2, 1), (1, 0, 2, 1), 1), ("nn.conv2d", IMAGE, FILTER.reshape(2, 3, 4, 10), 2, "SAME", (2, 1), "NHWC"),
    ("nn.conv1d", IMAGE[..., 0], FILTER[:4, :4, 0], 1, "SAME", 1, 2), ("nn.pool2d", IMAGE, (3, 2), (2, 1), (1, 1), (1, 0, 1, 1), "avg"),
    ("nn.batch_norm", IMAGE, SCALE, -SCALE, SCALE / 2, SCALE + 1), ("nn.lrn", IMAGE, 3, 1, 0.5), ("nn.prelu", IMAGE, SCALE), ("nn.softplus", X, 2.0, 1.0),
    *[("image.resize2d", IMAGE, [0.25, 0.0, 1.25, 0.75], (7, 3), layout, method, mode) for layout, method in [("NCHW", "nearest_neighbor"), ("NHWC", "linear"), ("NCHW", "cubic")] for mode in MODES.split()],
    ("image.resize1d", IMAGE[..., 0], [0.0, 0.0], [9], "NCW", "cubic", "half_pixel", "", -0.5, 1), ("image.resize3d", IMAGE[None], [0.0] * 6, [3, 5, 9]),
    *[("image.grid_sample", abs(IMAGE) + 1, 2 * IMAGE[:, :2], method, "NCHW", edges, edges == "border") for method in ("nearest", "bilinear", "bicubic") for edges in ("zeros", "border", "reflection")],
    ("image.affine_grid", X.reshape(4, 2, 3), (3, 5)), ("image.affine_grid", X.reshape(2, 3, 4), (2, 3, 5), False),
    *[("image.crop_and_resize", IMAGE, np.vstack([X[:3, :4] * 1.3, np.float32([[0, 0, 1, 1]])]), ROWS.astype("i4") % 2, (7, 5), "NCHW", method, 9.0) for method in ("bilinear", "nearest_neighbor", "cubic")],
    *[("vision.roi_align", IMAGE, X[:, :5] * np.float32([0, 3, 3, 12, 9]), (2, 3), 0.5, mode, ratio) for mode in ("avg", "max") for ratio in (-1, 2)],
    ("nn.layer_norm", IMAGE, SCALE, SCALE, [1]), ("nn.rms_norm", X, Y[0], [1]),
    ("nn.instance_norm", IMAGE, SCALE, SCALE, 1, [2, 3]), ("nn.group_norm", IMAGE, SCALE, SCALE, 2, 1, [2, 3]),
]
# TVM's positions have other dtypes.
POSITIONS = [("argmin", X, 1), ("argmax", X, 0), ("argsort", X)]
# fmt: on


def in_tvm(name, *args):
    arrays, tensors = [], []

    def placed(value):
        if isinstance(value, np.ndarray):
            arrays.append(tvm.runtime.tensor(value.copy()))
            tensors.append(tvm.te.placeholder(value.shape, value.dtype.name))
            return tensors[-1]
        if isinstance(value, np.generic):
            return tvm.runtime.const(value.item(), value.dtype.name)
        return list(map(placed, value)) if type(value) is list else value

    output = find(tvm_topi, name)(*map(placed, args))
    output = output[0] if isinstance(output, list) else output
    result = tvm.runtime.empty([int(n) for n in output.shape], str(output.dtype))
    tvm.compile(tvm.te.create_prim_func([*tensors, output]), "llvm").jit()["main"](*arrays, result)
    return result.numpy()


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_the_same_result(call):
    got = find(topi, call[0])(*call[1:])
    assert_same(got[0] if call[0] == "nn.batch_norm" else got, in_tvm(*call), 1e-5)


def test_the_index_names_all_of_topi():
    named = re.findall(r"`(?:\w+\.)?(\w+)", (ROOT / "docs/operators.md").read_text("utf-8"))
    for module in (tvm_topi, tvm_topi.nn, tvm_topi.image, tvm_topi.vision):
        functions = inspect.getmembers(module, inspect.isfunction)
        own = {name for name, each in functions if each.__module__.startswith("tvm.topi")}
        assert {name for name in own if name[0] != "_"} - set(named) == set()


V = np.array([3, 1, 2], "f4")


@pytest.mark.parametrize(
    "call, theirs, ours",
    [
        (("topk", V, 0, 0, "values"), [3, 2, 1], []),
        (("clip", V, 5.0, 4.0), [5, 5, 5], [4, 4, 4]),
        (
            ("sparse_to_dense", np.array([-1, 0, 1]), [3], V, np.array(0, "f4")),
            [1, 2, 0],
            [1, 2, 3],
        ),
        (("nn.pad", V, [-1], [0]), [1, 2], ValueError),
        (("cumsum", V, 0, None, None), [3, 4, 6], TypeError),
        (("sequence_mask", V[:, None], V[2:]), [[3], [1], [0]], TypeError),
    ],
)
def test_the_documented_differences(call, theirs, ours):
    assert in_tvm(*call).tolist() == theirs
    if isinstance(ours, list):
        assert find(topi, call[0])(*call[1:]).tolist() == ours
    else:
        with pytest.raises(ours):
            find(topi, call[0])(*call[1:])


@pytest.mark.parametrize("call", POSITIONS, ids=lambda call: call[0])
def test_the_same_positions(call):
    assert (find(topi, call[0])(*call[1:]) == in_tvm(*call)).all()
