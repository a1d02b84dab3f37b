"""The steps around a detector, as in TOPI's `vision`."""

from .._ops.resample.regions import roi_align
from .._ops.suppress import nms

__all__ = ["nms", "roi_align"]
