"""The operators of `topi.nn` in plain NumPy."""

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
    "group_norm", "instance_norm", "layer_norm", "leaky_relu", "log_softmax", "relu", "rms_norm",
    "softmax",
]  # fmt: skip
