"""The operators of `topi.image` in plain NumPy."""

from ._resize import resize, resize1d, resize2d, resize3d
from ._sample import affine_grid, crop_and_resize, grid_sample

__all__ = [
    "affine_grid", "crop_and_resize", "grid_sample", "resize", "resize1d", "resize2d", "resize3d",
]  # fmt: skip
