"""A catalogue of 2M made-up earthquakes: a histogram, a map, quantiles, and waiting times."""

import numpy as np


def inputs(rng):
    n = 2_000_000
    return rng.exponential(0.45, n) + 2, *rng.random((3, n)), rng.integers(0, 500, n)


def run(magnitude, time, east, north, region):
    counts, _ = np.histogram(magnitude, bins=80, range=(2, 10))
    energy = 10 ** (1.5 * magnitude + 4.8)
    chart, _, _ = np.histogram2d(east, north, bins=100, range=[[0, 1], [0, 1]], weights=energy)
    order = np.argsort(time)
    waits = np.diff(time[order])
    regions, events = np.unique(region, return_counts=True)
    return counts, chart, np.percentile(waits, [5, 50, 95]), regions[np.argmax(events)]
