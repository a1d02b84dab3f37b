"""Activations and normalisations, as in TOPI's `nn`."""

from .._ops.map.operators import leaky_relu, relu
from .._ops.move.pad import pad
from .._ops.move.views import depth_to_space, space_to_depth
from .._ops.normalise import group_norm, instance_norm, layer_norm, log_softmax, rms_norm, softmax

__all__ = [
    "depth_to_space", "group_norm", "instance_norm", "layer_norm", "leaky_relu", "log_softmax",
    "pad", "relu", "rms_norm", "softmax", "space_to_depth",
]  # fmt: skip
