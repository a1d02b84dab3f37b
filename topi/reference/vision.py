"""The operators of `topi.vision` in plain NumPy."""

from ._sample import roi_align
from ._suppress import nms

__all__ = ["nms", "roi_align"]
