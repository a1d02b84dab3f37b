from functools import partial

import jax
import jax.numpy as jnp

from ..formulas import BORDER, CROP, STEPS, react
from ..peers.with_jax import edge_softmax, jitted


def attention(*inputs):
    def apply(x, vectors, sources, targets):
        sent, received = (x * vectors[:, None]).sum(-1)
        scores = jax.nn.leaky_relu(sent[sources] + received[targets], 0.2)
        weights = edge_softmax(scores, targets, len(x))
        return jax.ops.segment_sum(x[sources] * weights[..., None], targets, len(x))

    return jitted(apply, *inputs[:-1])


def _prepared(images, mean, scale):
    planes = images[:, CROP:-CROP, CROP:-CROP].transpose(0, 3, 1, 2)
    widths = [(0, 0), (0, 0), (BORDER, BORDER), (BORDER, BORDER)]
    return (jnp.pad(planes, widths, "reflect") - mean) * scale


def _reacted(u, v):
    for _ in range(STEPS):
        u, v = (x.at[1:-1, 1:-1].set(new) for x, new in zip((u, v), react(u, v), strict=True))
    return u, v


prepare_images, reaction = partial(jitted, _prepared), partial(jitted, _reacted)
