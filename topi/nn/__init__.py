"""Activations, normalisations, pooling and convolution, as in TOPI's `nn`."""

from .._ops.contract.conv import conv, conv1d, conv2d
from .._ops.contract.transposed import conv_transpose
from .._ops.map.operators import leaky_relu, relu
from .._ops.move.pad import pad
from .._ops.move.views import depth_to_space, space_to_depth
from .._ops.normalise import group_norm, instance_norm, layer_norm, log_softmax, rms_norm, softmax
from .._ops.normalise.channels import batch_norm, lrn, prelu, softplus
from .._ops.window.pooling import (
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
