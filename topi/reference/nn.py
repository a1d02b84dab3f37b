"""The operators of `topi.nn` in plain NumPy."""

from ._convolution import batch_norm, conv, conv1d, conv2d, conv_transpose, lrn, prelu, softplus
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
from ._window import (
    adaptive_pool,
    adaptive_pool1d,
    adaptive_pool3d,
    global_pool,
    pool1d,
    pool2d,
    pool3d,
)

__all__ = [
    "adaptive_pool", "adaptive_pool1d", "adaptive_pool3d", "batch_norm", "conv", "conv1d", "conv2d",
    "conv_transpose", "depth_to_space", "global_pool", "group_norm", "instance_norm", "layer_norm",
    "leaky_relu", "log_softmax", "lrn", "pad", "pool1d", "pool2d", "pool3d", "prelu", "relu",
    "rms_norm", "softmax", "softplus", "space_to_depth",
]  # fmt: skip
