"""A graph attention layer: scores on the edges, a softmax at each node, and a weighted sum."""

import numpy as np
from beside_numpy import compare

import topi


def with_topi(features, sent, received, sources, targets):
    scores = topi.take(sent, sources, 0) + topi.take(received, targets, 0)
    weights = topi.group_softmax(topi.nn.leaky_relu(scores, 0.2), targets)
    options = {"indices": sources, "weights": weights[..., None], "num_groups": len(features)}
    return topi.group_reduce(features, targets, **options)


def with_numpy(features, sent, received, sources, targets):
    scores = sent[sources] + received[targets]
    scores = np.maximum(scores, 0.2 * scores)
    np.maximum.at(tops := np.full_like(sent, -np.inf), targets, scores)
    weights = np.exp(scores - tops[targets])
    np.add.at(totals := np.zeros_like(sent), targets, weights)
    messages = features[sources] * (weights / totals[targets])[..., None]
    np.add.at(result := np.zeros_like(features), targets, messages)
    return result


if __name__ == "__main__":
    rng, nodes, heads = np.random.default_rng(0), 20_000, 4
    features = rng.random((nodes, heads, 8), "f4")
    scores = rng.standard_normal((2, nodes, heads), "f4")
    compare(with_topi, with_numpy, features, *scores, *rng.integers(0, nodes, (2, 200_000)))
