"""Activations and normalisations, as in TOPI's `nn`."""

from .._ops.map.operators import leaky_relu, relu
from .._ops.normalise import group_norm, instance_norm, layer_norm, log_softmax, rms_norm, softmax

__all__ = [
    "group_norm", "instance_norm", "layer_norm", "leaky_relu", "log_softmax", "relu", "rms_norm",
    "softmax",
]  # fmt: skip
