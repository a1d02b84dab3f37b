"""Jitted, with inputs already placed. `unique` has a data-dependent shape and cannot be jitted."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from .. import formulas

jax.config.update("jax_enable_x64", True)


def jitted(function, *arrays):
    compiled, placed = jax.jit(function), [jax.device_put(x) for x in arrays]
    return lambda: jax.block_until_ready(compiled(*placed))


def _scatter(method, data, indices, updates, axis, **hints):
    def apply(data, indices, updates):
        subscript = list(jnp.indices(indices.shape, sparse=True))
        subscript[axis] = indices
        return getattr(data.at[tuple(subscript)], method)(updates, **hints)

    return jitted(apply, data, indices, updates)


def scatter_add(*inputs):
    return _scatter("add", *inputs)


def scatter(*inputs):
    return _scatter("set", *inputs, unique_indices=True)


def scatter_max(*inputs):
    return _scatter("max", *inputs)


def scatter_nd_add(*inputs):
    return jitted(lambda data, indices, updates: data.at[tuple(indices)].add(updates), *inputs)


def gather(data, axis, indices):
    return jitted(lambda data, indices: jnp.take_along_axis(data, indices, axis), data, indices)


def take_rows(*inputs):
    return jitted(lambda data, indices: data[indices], *inputs)


def gather_nd(*inputs):
    return jitted(lambda data, indices: data[tuple(indices)], *inputs)


def _unique(x, **options):
    placed = jax.device_put(x)
    return lambda: tuple(map(np.asarray, jnp.unique(placed, **options)))


def unique_inverse(x):
    return _unique(x, return_inverse=True)


def unique_counts(x):
    return _unique(x, return_counts=True)


def slice(x, subscript):
    def apply(x):
        flipped = [axis for axis, s in enumerate(subscript) if s.step == -1]
        if flipped:
            return jnp.flip(x, flipped)
        bounds = [s.indices(n) for s, n in zip(subscript, x.shape, strict=True)]
        return jax.lax.slice(x, *zip(*bounds, strict=True))

    return jitted(apply, x)


def to_nhwc(x):
    return jitted(lambda x: x.transpose(0, 2, 3, 1), x)


def sum(x, axes):
    return jitted(lambda x: x.sum(axes), x)


def argmax(x, axis):
    return jitted(lambda x: x.argmax(axis), x)


def scaled_sum(*inputs):
    return jitted(lambda x, scale: (x * scale).sum(), *inputs)


def distances(*inputs):
    return jitted(lambda x, centres: ((x - centres) ** 2).sum(-1), *inputs)


def formula(function, *inputs):
    return jitted(partial(function, jnp), *inputs)


haversine = partial(formula, formulas.haversine)
whiten, tanh, where = (partial(jitted, f) for f in (formulas.whiten, jnp.tanh, jnp.where))


def _along(function):
    return lambda x, axis: jitted(lambda x: function(x, axis=axis), x)


softmax, std, nanmean = map(_along, (jax.nn.softmax, jnp.std, jnp.nanmean))


def layer_norm(*inputs):
    return jitted(lambda x, gamma, beta: jax.nn.standardize(x) * gamma + beta, *inputs)


def topk(x, k):
    return jitted(lambda x: jax.lax.top_k(x, k)[0], x)


def searchsorted(*inputs):
    return jitted(jnp.searchsorted, *inputs)


cumsum = _along(jnp.cumsum)


def group_std(x, labels, groups):
    def apply(x, labels):
        counts = jnp.bincount(labels, length=groups)
        gaps = x - (jax.ops.segment_sum(x, labels, groups) / counts)[labels]
        return jnp.sqrt(jax.ops.segment_sum(gaps * gaps, labels, groups) / counts)

    return jitted(apply, x, labels)


def group_nanmean(x, labels, groups):
    def apply(x, labels):
        terms = jnp.where(x == x, x, 0), (x == x).astype(x.dtype)
        return jnp.divide(*(jax.ops.segment_sum(each, labels, groups) for each in terms))

    return jitted(apply, x, labels)


def propagate(*inputs):
    def apply(x, weights, sources, targets):
        return jax.ops.segment_sum(x[sources] * weights[:, None], targets, inputs[-1])

    return jitted(apply, *inputs[:-1])


def edge_softmax(x, labels, groups):
    weights = jnp.exp(x - jax.ops.segment_max(x, labels, groups)[labels])
    return weights / jax.ops.segment_sum(weights, labels, groups)[labels]


def group_softmax(x, labels, groups):
    return jitted(partial(edge_softmax, groups=groups), x, labels)


stack_columns = partial(jitted, lambda *columns: jnp.stack(columns, 1))
pad = partial(jitted, lambda x: jnp.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]))


def repeat(x, counts):
    return jitted(partial(jnp.repeat, total_repeat_length=int(counts.sum())), x, counts)


def max_pool(x):
    sides = (1, 1, 3, 3), (1, 1, 2, 2), [(0, 0), (0, 0), (1, 1), (1, 1)]
    return jitted(lambda x: jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, *sides), x)


def average_pool(x):
    sides = (1, 3, 3, 1), (1, 1, 1, 1), "SAME"
    return jitted(lambda x: jax.lax.reduce_window(x, 0.0, jax.lax.add, *sides) / 9, x)


def conv(x, weights, bias, stride, groups):
    sides = (stride, stride), [(weights.shape[-1] // 2,) * 2] * 2

    def apply(x, weights, bias):
        summed = jax.lax.conv_general_dilated(x, weights, *sides, feature_group_count=groups)
        return summed + bias[:, None, None]

    return jitted(apply, x, weights, bias)


def enlarge(x):
    return jitted(lambda x: jax.image.resize(x, np.multiply(x.shape, [1, 1, 4, 4]), "linear"), x)


def double(x):
    return jitted(lambda x: x.repeat(2, 2).repeat(2, 3), x)
