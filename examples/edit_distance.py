"""The edit distance of two texts: a plain loop over letters, under `jit` and as it is."""

import keyword

import numpy as np
from beside_numpy import compare

import topi


def distance(a, b):
    row = np.arange(len(b) + 1)
    for i, x in enumerate(a, 1):
        corner, row[0] = row[0], i
        for j, y in enumerate(b, 1):
            corner, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, corner + (x != y))
    return row[-1]


if __name__ == "__main__":
    text, fast = " ".join(keyword.kwlist * 4), topi.jit(distance)
    print(f"The edits that turn {len(text)} letters around: a plain loop, and the same under jit")
    compare(fast, distance, text, text[::-1])
    print(fast.report())
