"""Draw the picture that compares the methods of `topi.image.resize`. It needs matplotlib."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from topi import image

METHODS = {
    "nearest_neighbor": {"method": "nearest_neighbor"},
    "linear": {},
    "cubic": {"method": "cubic"},
    "linear, antialias": {"antialias": True},
}


def main():
    squares = np.linspace(-1, 1, 512) ** 2
    rings = np.uint8(127.5 + 127.5 * np.cos(150 * (squares + squares[:, None])))
    figure = Figure(figsize=(8, 4.3), layout="constrained")
    cases = {"enlarged 12x": (rings[200:280:8, 200:280:8], 120), "shrunk to 1/6": (rings, 85)}
    for row, (label, (data, size)) in zip(figure.subplots(2, 4), cases.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, (name, options) in zip(row, METHODS.items(), strict=True):
            pixels = image.resize(data, (size, size), **options)
            axes.imshow(pixels, "gray", vmin=0, vmax=255, interpolation="nearest")
            axes.set(title=name * (data is not rings), xticks=[], yticks=[])
    figure.savefig(Path(__file__).parent.parent / "docs/operators/resize.png", dpi=90)


if __name__ == "__main__":
    main()
