"""Resizing, warps, regions and suppression."""

import numpy as np

from .record import NAN, Operator, X, Z
from .window import image

INF = np.inf
WILD = [NAN, INF, -INF, 1e30, -1e30, 3e9, -3e9, 1e12]
METHODS = ["nearest_neighbor", "linear", "linear", "cubic"]
COORDINATES = "half_pixel half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn tf_crop_and_resize".split()
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "round"]


def unrounded(data, method):
    """An `out_dtype`, since an integer at a tie may round either way."""
    return "f4" if data.dtype.kind in "iu" and "nearest" not in method else None


def places(draw, shape, low, high):
    """Sixteenths, whose sums are exact and so round alike. A few are far off, or NaN."""
    found = (
        np.random.default_rng(draw.rng.randrange(999)).integers(16 * low, 16 * high + 1, shape) / 16
    )
    for _ in range(draw.pick([0, 0, 1, 3]) * bool(found.size)):
        found.flat[draw.rng.randrange(found.size)] = draw.pick(WILD)
    return found.astype(draw.pick(["f4", "f4", "f8"]))


def resized(draw):
    data, method = draw.array(draw.shape(1) + draw.pick([(), (), (3,)])), draw.pick(METHODS)
    axes = draw.rng.sample(range(data.ndim), draw.rng.randint(1, data.ndim))
    sizes = [draw.pick([1, 2, 3, 7, 9, 40][: 8 - len(axes)]) - draw.sometimes(0.01) for _ in axes]
    scales = [draw.pick([0.5, 1 / 3, 1, 1.5, 0.7071]) for _ in axes]
    size, scale = draw.pick([(sizes, None)] * 3 + [(None, scales), (sizes, scales)])
    options = {
        "scale": scale,
        "antialias": draw.sometimes(0.4),
        "coordinates": draw.pick(COORDINATES),
        "rounding": draw.pick(ROUNDINGS),
        "alpha": draw.pick([-0.75, -0.5]),
        "exclude_outside": draw.pick([None, False] + [True] * (scale is None)),
        "roi": draw.pick([None, places(draw, 2 * len(axes), -0.25, 1.25)]),
        "extrapolation_value": draw.pick([0, 7.5]),
        "out_dtype": unrounded(data, method),
    }
    if options["coordinates"] != "tf_crop_and_resize" and not draw.sometimes():
        options["roi"] = None
    return [data, size, axes, method], options


def images(draw, rank=2):
    """Data, and its layout."""
    spatial, channels = "DHW"[-rank:], draw.pick([0, 1, 1, 3, 3, 5, 19])
    extents, batch = [draw.pick([1, 2, 3, 5, 9]) for _ in spatial], draw.pick([1, 2])
    if draw.sometimes(0.5):
        return draw.array((batch, channels, *extents)), f"NC{spatial}"
    return draw.array((batch, *extents, channels)), f"N{spatial}C"


def resized_in(rank):
    def call(draw):
        (data, layout), method = images(draw, rank), draw.pick(METHODS)
        roi, size = places(draw, 2 * rank, 0, 1.25), [draw.pick([1, 4, 11]) for _ in range(rank)]
        modes = method, draw.pick(COORDINATES), draw.pick(["", *ROUNDINGS])
        return [
            data,
            roi,
            size,
            layout,
            *modes,
            -0.5,
            draw.pick([0, 1]),
            2,
            unrounded(data, method),
        ], {}

    return call


def warped(draw):
    data, layout = images(draw, rank := draw.pick([2, 2, 3]))
    shape = (
        len(data) + draw.sometimes(),
        rank,
        *(draw.pick([0, 1, 3, 4, 18][rank - 2 : 7 - rank]) for _ in range(rank)),
    )
    method = draw.pick(["nearest", "bilinear"] + ["bicubic"] * (data.dtype.kind not in "iu"))
    edges = draw.pick(["zeros", "border", "reflection"]), draw.sometimes(0.5)
    return [data, places(draw, shape, -2, 4), method, layout, *edges], {}


def matrices(draw):
    rank = draw.pick([2, 3])
    sizes = [draw.pick([1, 2, 5, 9, 33]) - draw.sometimes(0.02) for _ in range(rank)]
    return [draw.array((draw.pick([0, 1, 2]), rank, rank + 1)), sizes, draw.sometimes(0.5)], {}


def cropped(draw):
    (data, layout), count = images(draw), draw.pick([0, 1, 4])
    method = draw.pick(["bilinear", "nearest_neighbor", "cubic"])
    size = [draw.pick([1, 2, 5, 17]) for _ in "HW"]
    indices = [draw.rng.randrange(len(data) + draw.sometimes()) for _ in range(count)]
    boxes, fill = places(draw, (count, 4), -0.25, 1.25), draw.pick([None, 3])
    return [data, boxes, indices, size, layout, method, fill, unrounded(data, method)], {}


def pooled(draw):
    data, layout = images(draw)
    rois = places(draw, (draw.pick([0, 1, 4]), 5), *draw.pick([(-2, 12), (0, 5), (-40, 90)]))
    rois[:, 0] = [draw.rng.randrange(len(data) + draw.sometimes()) for _ in rois]
    is_exact = data.dtype.kind in "iu"  # Sums by powers of two, so that ties round alike.
    size = draw.pick([1, (2, 4)] + [3] * (not is_exact))
    ratio = draw.pick([1, 2] + [-1, -1, 9] * (not is_exact))
    modes = draw.pick(["avg", "avg", "max"]), ratio, draw.sometimes(0.5), layout
    return [data, rois, size, draw.pick([1, 0.5]), *modes], {}


def suppressed(draw):
    count = draw.pick([0, 1, 5, 90])
    options = {
        "labels": draw.pick([None, np.arange(count) * 7 % 3]),
        "score_threshold": draw.pick([None, 0]),
        "max_output": draw.pick([None, None, 0, 3, -draw.sometimes(0.2)]),
    }
    boxes, scores = places(draw, (count, 4), -1, 2), draw.array((count + draw.sometimes(),))
    return [boxes, scores, draw.pick([0, 0.25, 0.5, 1])], options


def cycled(x, *shape):
    return np.resize(x.reshape(-1) if x.size else np.zeros(1, x.dtype), shape)


def one(rows):
    return np.array(rows, "f4")[None, None]


def at(*xs):
    """A grid of one row of points, at y = 0."""
    return np.array([[[xs], [[0] * len(xs)]]], "f4")


SQUARE = one(np.arange(16).reshape(4, 4))
SPIKE = [0.0, 0, 0, 84, 0, 0, 0, 0]
BOX = [[0, 1, 1, 3, 3]]
EDGE = np.uint8([[0, 0, 255, 255], [120, 120, 120, 120]])
TOUCHING = [[0, 0, 4, 4], [3, 3, 7, 7], [4, 4, 8, 8], [0, 4, 2, 6]]
GRID = np.linspace(-1.25, 1.25, 12).reshape(1, 2, 2, 3)
TOPI_S = "method='linear', coordinate_transformation_mode='half_pixel', rounding_method='', bicubic_alpha=-0.75, bicubic_exclude=0, extrapolation_value=0.0, out_dtype=None, output_shape=None, *, out=None"

# fmt: off
RECORDS = [
    Operator(
        "image.resize", "data, size=None, axis=None, method='linear', *, scale=None, antialias=False, coordinates='half_pixel', rounding='round_prefer_floor', alpha=-0.75, exclude_outside=None, roi=None, extrapolation_value=0.0, out_dtype=None, out=None",
        lambda x: (x, (2, 4), (0, -1)) if x.ndim > 1 else (x, 4), resized, weight=4,
        answers={
            "linear": (lambda t: t.image.resize([0.0, 4], 4), [0, 1, 3, 4]),
            "an exact tie": (lambda t: t.image.resize(np.arange(14), 9, method="nearest_neighbor", rounding="round_prefer_ceil"), [0, 2, 3, 5, 7, 8, 10, 11, 13]),
            "a scale means its fraction": (lambda t: t.image.resize(np.arange(30), None, 0, "nearest_neighbor", scale=0.1, coordinates="asymmetric", rounding="floor"), [0, 10, 20]),
            "large labels stay exact": (lambda t: t.image.resize([2**62 + 1, 1], 3, method="nearest_neighbor"), [2**62 + 1, 2**62 + 1, 1]),
            "bytes do not saturate between passes": (lambda t: t.image.resize(EDGE, (3, 6), method="cubic")[1, :5], [60, 48, 78, 169, 199]),
            "but do at the end": (lambda t: t.image.resize(EDGE[0], 6, method="cubic"), [0, 0, 37, 218, 255, 255]),
            "the edge of an antialiased filter": (lambda t: t.image.resize(SPIKE, 2, antialias=True), [15, 9]),
            "with its outside": (lambda t: t.image.resize(SPIKE, 2, antialias=True, exclude_outside=False), [13.125, 7.875]),
            "a weight of 0 spreads no NaN": (lambda t: t.image.resize([1, NAN, 3], 5, coordinates="align_corners"), [1, NAN, NAN, NAN, 3]),
            "nor down rows that grow": (lambda t: t.image.resize([[1, 1], [NAN, 0], [3, 3]], (5, 3), coordinates="align_corners")[:, 0], [1, NAN, NAN, NAN, 3]),
            "or that shrink": (lambda t: t.image.resize([[1, 1], [NAN, 0], [3, 3]], (2, 3), coordinates="align_corners")[:, 0], [1, 3]),
            "beyond a roi": (lambda t: t.image.resize(X * 1.0, 3, coordinates="tf_crop_and_resize", roi=[0.5, 1.5], extrapolation_value=9), [2, 4, 9]),
            "size and scale": (lambda t: t.image.resize(X * 1.0, 3, scale=2), [0, 0.25, 0.75]),
        },
        errors={
            "size": (lambda t: t.image.resize(X, 0), ValueError, "size is 0"),
            "a scale that leaves nothing": (lambda t: t.image.resize(X, scale=0.1), ValueError, "scale is 0.1"),
            "a scale of NaN": (lambda t: t.image.resize(X, scale=NAN), ValueError, "scale is nan"),
            "neither": (lambda t: t.image.resize(X), TypeError, "size or a scale"),
            "method": (lambda t: t.image.resize(X, 2, method="area"), ValueError, "'area'"),
            "coordinates": (lambda t: t.image.resize(X, 2, coordinates="centre"), ValueError, "'centre'"),
            "rounding": (lambda t: t.image.resize(X, 2, rounding="up"), ValueError, "'up'"),
            "alpha": (lambda t: t.image.resize(X, 2, alpha=NAN), ValueError, "alpha"),
            "roi": (lambda t: t.image.resize(X, 2, coordinates="tf_crop_and_resize", roi=[0]), ValueError, "roi"),
            "a roi that would do nothing": (lambda t: t.image.resize(X, 2, roi=[0, 0.5]), ValueError, "tf_crop_and_resize"),
            "too great a shrink": (lambda t: t.image.resize(Z(70_000), 1, antialias=True), ValueError, "two steps"),
            "no elements": (lambda t: t.image.resize(X[:0], 2), ValueError, "no elements"),
            "a filter far wider than the data": (lambda t: t.image.resize(X, 2, scale=1e-9, antialias=True), ValueError, "wider"),
            "bools": (lambda t: t.image.resize(X > 2, 2), TypeError, "bool"),
        },
    ),
    Operator(
        "image.resize1d", f"data, roi, size, layout='NCW', {TOPI_S}", lambda x: (image(x, 1), None, 4), resized_in(1),
        answers={"nearest rounds down": (lambda t: t.image.resize1d([[X]], None, 2, "NCW", "nearest_neighbor"), [[[0, 3]]])},
        errors={"output_shape": (lambda t: t.image.resize1d([[X]], None, 2, output_shape=(1, 1, 3)), ValueError, "output_shape")},
    ),
    Operator(
        "image.resize2d", f"data, roi, size, layout='NCHW', {TOPI_S}", lambda x: (image(x, 2), None, (2, 4)), resized_in(2),
        answers={"halved": (lambda t: t.image.resize2d(SQUARE, [0.0] * 4, (2, 2)), one([[2.5, 4.5], [10.5, 12.5]]))},
        errors={"layout": (lambda t: t.image.resize2d(SQUARE, None, 2, "NCW"), ValueError, "layout")},
    ),
    Operator(
        "image.resize3d", f"data, roi, size, layout='NCDHW', {TOPI_S}", lambda x: (image(x, 3), None, (2, 2, 4)), resized_in(3),
        answers={"to one": (lambda t: t.image.resize3d(np.arange(8.0).reshape(1, 1, 2, 2, 2), None, 1), [[[[[3.5]]]]])},
    ),
    Operator(
        "image.grid_sample", "data, grid, method='bilinear', layout='NCHW', padding_mode='zeros', align_corners=True, *, out=None",
        lambda x: (data := image(x, 2), GRID.repeat(len(data), 0)), warped, weight=2,
        answers={
            "x comes first": (lambda t: t.image.grid_sample(SQUARE, at(-1, 0, 1)), one([[6, 7.5, 9]])),
            "far off is outside": (lambda t: t.image.grid_sample(one([[1]]), at(0, 1e30, -INF, NAN)), one([[1, 0, 0, NAN]])),
            "or at the border": (lambda t: t.image.grid_sample(SQUARE, at(1e30, -INF), padding_mode="border"), one([[9, 6]])),
            "reflection": (lambda t: t.image.grid_sample(SQUARE, at(2), padding_mode="reflection"), one([[7.5]])),
        },
        errors={
            "a grid with x last": (lambda t: t.image.grid_sample(SQUARE, Z((1, 3, 3, 2))), ValueError, r"\(1, 3, 3, 2\).*\(1, 1, 4, 4\)"),
            "padding_mode": (lambda t: t.image.grid_sample(SQUARE, GRID, padding_mode="wrap"), ValueError, "'wrap'"),
        },
    ),
    Operator(
        "image.affine_grid", "data, target_shape, align_corners=True, *, out=None", lambda x: (cycled(x, 2, 2, 3), (2, 3)), matrices,
        answers={"a shift": (lambda t: t.image.affine_grid([[[1, 0, 5], [0, 1, 0]]], (1, 2), False), [[[[4.5, 5.5]], [[0, 0]]]])},
        errors={"shapes": (lambda t: t.image.affine_grid(Z((1, 2, 3)), (1, 1, 4, 4)), ValueError, "target_shape")},
    ),
    Operator(
        "image.crop_and_resize", "data, boxes, box_indices, crop_size, layout='NCHW', method='bilinear', extrapolation_value=None, out_dtype=None, *, out=None",
        lambda x: (np.concatenate([image(x, 2), -image(x, 2)]), np.array([[0, 0.25, 1, 0.75], [0.5, 0, 0.25, 1.5]]), [1, 0], (2, 3)), cropped,
        answers={
            "y comes first": (lambda t: t.image.crop_and_resize(SQUARE, [[0, 1, 1, 2]], [0], 2, extrapolation_value=-1), one([[3, -1], [15, -1]])),
            "one sample is central": (lambda t: t.image.crop_and_resize(SQUARE, [[0, 0, 1, 1]], [0], 1), one([[7.5]])),
        },
        errors={
            "image": (lambda t: t.image.crop_and_resize(SQUARE, [[0, 0, 1, 1]], [-1], 2), IndexError, "index -1"),
            "size": (lambda t: t.image.crop_and_resize(SQUARE, [[0, 0, 1, 1]], [0], 0), ValueError, "crop_size"),
        },
    ),
    Operator(
        "vision.roi_align", "data, rois, pooled_size, spatial_scale, mode='avg', sample_ratio=-1, aligned=False, layout='NCHW', *, out=None",
        lambda x: (image(x, 2), np.array([[0, 0, 0.5, 2, 3], [0, 1, 1, 9, 2]]), 2, 1.0), pooled, weight=2,
        answers={
            "one sample": (lambda t: t.vision.roi_align(SQUARE, BOX, 1, 1, "avg", 1), one([[10]])),
            "aligned": (lambda t: t.vision.roi_align(SQUARE, BOX, 1, 1, "avg", 1, True), one([[7.5]])),
            "max is of the samples": (lambda t: t.vision.roi_align(SQUARE, BOX, 1, 1, "max"), one([[12.5]])),
            "a vast roi takes no time": (lambda t: t.vision.roi_align(SQUARE, [[0, -1e11, -1e11, 1e11, 1e11]], 1, 1, "max"), one([[15]])),
            "infinity and NaN": (lambda t: t.vision.roi_align(SQUARE, [[0, 0, 0, INF, 2], [0, 0, NAN, 2, 2]], 1, 1).ravel(), [0, NAN]),
        },
        errors={
            "image": (lambda t: t.vision.roi_align(SQUARE, [[1, 0, 0, 1, 1]], 1, 1), IndexError, "index 1"),
            "an image of NaN": (lambda t: t.vision.roi_align(SQUARE, [[NAN, 0, 0, 1, 1]], 1, 1), IndexError, "index nan"),
            "mode": (lambda t: t.vision.roi_align(SQUARE, BOX, 1, 1, "sum"), ValueError, "'sum'"),
            "sample_ratio": (lambda t: t.vision.roi_align(SQUARE, BOX, 1, 1, "avg", 10**9), ValueError, "1024"),
        },
    ),
    Operator(
        "vision.nms", "boxes, scores, iou_threshold, *, labels=None, score_threshold=None, max_output=None",
        lambda x: (cycled(x, 9, 4), cycled(x, 9), 0.1), suppressed,
        answers={
            "boxes that only touch": (lambda t: t.vision.nms(TOUCHING, [4, 3, 2, 1], 0), [0, 2, 3]),
            "corners in either order": (lambda t: t.vision.nms([[0, 0, 4, 4], [4, 0, 0, 4]], [1, 2], 0.5), [1]),
            "labels": (lambda t: t.vision.nms(TOUCHING, [1, 1, 1, 2], 0, labels=[5, 6, 6, 5], max_output=3), [3, 0, 1]),
            "an overlap at the threshold stays": (lambda t: t.vision.nms([[0, 0, 1, 100], [0, 0, 1, 57]], [2, 1], 0.57), [0, 1]),
            "scores must exceed theirs": (lambda t: t.vision.nms(TOUCHING, [NAN, 1, 2, 3], 1, score_threshold=1), [3, 2]),
            "none": (lambda t: t.vision.nms([], [], 0.5), []),
        },
        errors={
            "shapes": (lambda t: t.vision.nms(TOUCHING, [1], 0.5), ValueError, r"\(4, 4\).*\(1,\)"),
            "threshold": (lambda t: t.vision.nms(TOUCHING, X[:4], 50), ValueError, "iou_threshold"),
        },
    ),
]
# fmt: on
