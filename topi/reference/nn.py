"""The operators of `topi.nn` in plain NumPy."""

from ._move import depth_to_space, pad, space_to_depth
from ._nn import (
    group_norm,
    instance_norm,
    layer_norm,
    leaky_relu,
    log_softmax,
    relu,
    rms_norm,
    softmax,
)

__all__ = [
    "depth_to_space", "group_norm", "instance_norm", "layer_norm", "leaky_relu", "log_softmax",
    "pad", "relu", "rms_norm", "softmax", "space_to_depth",
]  # fmt: skip
