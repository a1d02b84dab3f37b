"""Every layer of ResNet-50 and MobileNetV2, at two batches and in both layouts, against PyTorch."""

import functools
import itertools
import sys

import numpy as np

import topi

from . import report
from .timing import best_times, duration, geometric_mean
from .workloads import WORKLOADS, Inputs, check

FLOOR = 0.7


def resnet():
    """Each is its channels, the result's, the image's side, the filter's, its stride and groups."""
    yield 3, 64, 224, 7, 2, 1
    given, side = 64, 56
    for width, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        yield from [(given, width, side, 1, 1, 1), (width, width, side, 3, stride, 1)]
        yield given, 4 * width, side, 1, stride, 1
        given, side = 4 * width, side // stride
        yield from [
            (width, given, side, 1, 1, 1),
            (given, width, side, 1, 1, 1),
            (width, width, side, 3, 1, 1),
        ]


def mobilenet():
    yield from [(3, 32, 224, 3, 2, 1), (32, 32, 112, 3, 1, 32), (32, 16, 112, 1, 1, 1)]
    given, side = 16, 112
    for channels, strides in (
        (24, "21"),
        (32, "21"),
        (64, "21"),
        (96, "11"),
        (160, "21"),
        (320, "1"),
    ):
        for stride in map(int, strides):
            yield from [
                (given, wide := 6 * given, side, 1, 1, 1),
                (wide, wide, side, 3, stride, wide),
            ]
            given, side = channels, side // stride
            yield wide, channels, side, 1, 1, 1
    yield 320, 1280, 7, 1, 1, 1


def _calls(layer, batch, layout):
    import torch

    torch.set_num_threads(topi.get_num_threads())
    (given, channels, side, size, stride, groups), rng = layer, np.random.default_rng(0)
    shapes = (batch, given, side, side), (channels, given // groups, size, size), channels
    x, weights, bias = (rng.random(shape, np.float32) for shape in shapes)
    kept = torch.contiguous_format if layout == "NCHW" else torch.channels_last
    tensors = [torch.from_numpy(each).contiguous(memory_format=kept) for each in (x, weights)]
    theirs = functools.partial(
        torch.nn.functional.conv2d, *tensors, torch.from_numpy(bias), stride, size // 2, 1, groups
    )
    order = tuple(map("NCHW".index, layout))
    if layout == "NHWC":
        x, weights = x.transpose(order).copy(), weights.transpose(2, 3, 1, 0).copy()
    ours = functools.partial(topi.nn.conv, x, weights, stride, "SAME", 1, groups, layout, bias=bias)
    check(ours(), theirs().permute(order))
    return {"topi": ours, "PyTorch": theirs}


def _rates():
    """Beside BLAS's best on a large product."""
    square = np.ones((2000, 2000), np.float32)
    blas = len(square) ** 3 / best_times({"": lambda: square @ square})[""]
    for workload in (each for each in WORKLOADS if each.operation == "conv"):
        x, weights, bias, stride, groups = workload.make(Inputs())
        call = functools.partial(topi.nn.conv, x, weights, stride, "SAME", 1, groups, bias=bias)
        if groups == 1:
            rate = call().size * weights[0].size / best_times({"": call}, pause=0.2)[""]
            yield f"`{workload.name}`", f"{2 * rate / 1e9:.0f}", f"{rate / blas:.0%}"


def main(options):
    summary, losses = [], []
    for network, batch, layout in itertools.product((resnet, mobilenet), (1, 8), ("NCHW", "NHWC")):
        leads = []
        for layer in dict.fromkeys(network()):
            name = "{3}x{3}, stride {4}, {0}x{2}x{2} to {1}".format(*layer)
            name = f"{'depthwise ' * (layer[-1] > 1)}{name}, batch {batch}, {layout}"
            if options.only not in name:
                continue
            times = best_times(calls := _calls(layer, batch, layout), 2, 0.01, 0.02)
            if times["PyTorch"] < FLOOR * times["topi"]:  # Look again, for longer.
                times = best_times(calls, 4, 0.02)
            leads.append(lead := times["PyTorch"] / times["topi"])
            losses += [[f"`{name}`", *map(duration, times.values()), f"{lead:.2f}"]] * (
                lead < FLOOR
            )
            print(f"{name}: {duration(times['topi'])}, {lead:.2f}x", file=sys.stderr)
        if leads:
            summary.append(
                [
                    network.__name__,
                    batch,
                    layout,
                    f"{geometric_mean(leads):.2f}",
                    f"{min(leads):.2f}",
                ]
            )
    parts = [
        report.table(
            ["Layer", "GFLOP/s, counted as direct sums", "Share of BLAS's rate"], _rates()
        ),
        report.table(["Network", "Batch", "Layout", "Lead over PyTorch", "Least"], summary),
        report.table([f"Below {FLOOR}x", "topi", "PyTorch", "Lead"], losses) * bool(losses),
    ]
    report.publish("layers", "\n\n".join(filter(None, parts)), options.write)
