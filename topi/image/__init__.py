"""Resizing and warping, as in TOPI's `image`."""

from .._ops.resample.by_layout import resize1d, resize2d, resize3d
from .._ops.resample.regions import crop_and_resize
from .._ops.resample.resize import resize
from .._ops.resample.warps import affine_grid, grid_sample

__all__ = [
    "affine_grid", "crop_and_resize", "grid_sample", "resize", "resize1d", "resize2d", "resize3d",
]  # fmt: skip
