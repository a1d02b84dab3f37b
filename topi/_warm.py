"""Calls that reach the common kernels, for `python -m topi warm`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import topi
import topi.numpy

DTYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["bool", "float16", "float32", "float64", "complex64", "complex128"]


def _each(function: Callable[..., Any], *argument_lists: tuple[Any, ...]) -> None:
    for arguments in argument_lists:
        function(*arguments)


def _window_calls(images: np.ndarray) -> dict[Any, list[tuple[Any, ...]]]:
    """Those of windows, convolution and resampling."""
    plane, photo, filt = images[0, 0], images[0, :3].T.copy(), images.reshape(-1, 64, 4, 4)[:32]
    calls: dict[Any, list[tuple[Any, ...]]] = {
        topi.rolling: [(plane, 3, name) for name in ("mean", "std", "min", "max", "median")],
        topi.cummax: [(plane, 0), (plane, 1)],
        topi.correlate: [(plane, plane[:3, :3])],
        topi.image.resize: [
            (x, (9, 9), (0, 1), method)
            for x in (plane, photo)
            for method in ("linear", "nearest_neighbor")
        ],
    }
    if images.dtype.kind == "f":
        layers = [
            (images, filt[..., :n, :n], stride, "SAME") for n, stride in ((1, 1), (3, 1), (3, 2))
        ]
        calls |= {
            topi.nn.conv: [*layers, (images, filt.reshape(64, -1, 4, 4)[:, :1], 1, 1, 1, 64)],
            topi.nn.pool2d: [(images, 3, 2, 1, 1, name) for name in ("max", "avg")],
            topi.image.grid_sample: [(images, images[:, :2])],
            topi.vision.roi_align: [(images, [[0, 0, 0, 9, 9]], 2, 1.0)],
            topi.vision.nms: [(plane[:, :4], plane[0], 0.5)],
        }
    return calls


def steps(dtype: str) -> Iterator[tuple[str, Callable[[], None]]]:
    """Labelled calls, on inputs small and large, since size picks the kernel."""
    flat = (
        np.random.default_rng(0)
        .integers(60_000 if dtype == "float16" else 1 << 30, size=1 << 20)
        .astype(dtype)
    )
    large, small = flat.reshape(1024, -1), flat[:1024].reshape(32, -1)
    picks = np.zeros(small.shape, np.int64)
    row, points, labels = picks[0], picks[:2], np.arange(len(flat)) % 3
    along = [
        (small[0], row, small[0]),
        (flat, row, small[0]),
        (small, picks, small, 0),
        (small, picks, small, 1),
    ]
    by_coordinates = [
        (small, points[:1], small),
        (small, points, small[0]),
        (large, points, small[0]),
    ]
    reductions = [(x, axis) for x in (small, large) for axis in (None, 0, 1)]
    reductions += [(flat[:100], None)]
    keys = [small[0], flat, np.tile(flat[:1000], 64), np.tile(np.arange(100).astype(dtype), 64)]
    calls: dict[Any, list[tuple[Any, ...]]] = {
        topi.scatter: along,
        topi.scatter_add: along,
        topi.scatter_nd: [(*each, mode) for each in by_coordinates for mode in ("update", "add")],
        topi.gather: [(small, 0, picks), (small, 1, picks)],
        topi.take: [(small, row), (flat, row), (small, row, 0)],
        topi.gather_nd: [(small, points), (large, points)],
        topi.strided_slice: [
            (x, [0, 1], [], [1, step]) for x in (small, large) for step in (1, 2, -1)
        ],
        topi.layout_transform: [(large, "HW", "WH")],
        topi.unique: [(x, True, counts) for x in keys for counts in (False, True)],
        topi.numpy.unique: [(x, False, False, counts) for x in keys for counts in (False, True)],
        **{getattr(topi, name): reductions for name in ("sum", "mean", "min", "max", "argmax")},
        topi.add: [(small, small), (small, 1)],
        topi.multiply: [(small, small), (small, 1)],
        topi.where: [(small != 0, small, small)],
        topi.argsort: [(x,) for x in (*keys, small, large)],
        topi.sort: [(x,) for x in (flat, large)],
        topi.topk: [(large, 5)],
        topi.group_reduce: [
            (x, labels[: len(x)], name) for x in (flat, small) for name in ("sum", "mean")
        ],
        topi.segment_reduce: [(x, [0, 9]) for x in (flat, small)],
        topi.group_indices: [(labels * 9999,)],
        topi.cumsum: [(large, 0), (large, 1)],
        topi.stack: [([flat] * count, 1) for count in (2, 3)],
        topi.repeat: [(flat, labels, 0)],
        topi.nn.pad: [(small, 1), (flat, 1)],
    }
    if not dtype.startswith("complex"):
        calls |= {
            topi.exp: [(small,)],
            topi.std: reductions,
            topi.nn.softmax: [(large, 0), (large, 1)],
            topi.nn.layer_norm: [(large, large[0], large[0], 1)],
            topi.searchsorted: [(np.sort(x), x) for x in (small[0], flat)],
            topi.median: [(small, 0), (flat,)],
        }
    if not dtype.startswith(("complex", "bool")):
        calls |= _window_calls(flat[: 1 << 17].reshape(2, 64, 32, 32))
    for function, argument_lists in calls.items():
        label = f"{'numpy.' * (function is topi.numpy.unique)}{function.__name__} {dtype}"
        yield label, partial(_each, function, *argument_lists)
