"""A layer norm and a softmax, written out, on the scores of eight heads."""

import numpy as np


def inputs(rng):
    return rng.standard_normal((8, 512, 512), np.float32), *rng.random((2, 512), np.float32)


def layer_norm(x, gain, bias, epsilon=1e-5):
    mean = x.mean(axis=-1, keepdims=True)
    variance = ((x - mean) ** 2).mean(axis=-1, keepdims=True)
    return gain * (x - mean) / np.sqrt(variance + epsilon) + bias


def softmax(x):
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return e / np.sum(e, axis=-1, keepdims=True)


def run(scores, gain, bias):
    return softmax(layer_norm(scores, gain, bias))
