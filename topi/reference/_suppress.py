"""Suppression, by one box at a time."""

from __future__ import annotations

import operator

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import read, widened
from ._resize import reals


@np.errstate(all="ignore")
def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    labels: ArrayLike | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
) -> np.ndarray:
    boxes, count, scores = reals(boxes), reals(scores).size, read(scores)
    labels = np.zeros(count) if labels is None else read(labels)
    most = count if max_output is None else operator.index(max_output)
    if boxes.shape not in ((count, 4), (count * 4,) * (not count)) or {
        scores.shape,
        labels.shape,
    } != {(count,)}:
        raise ValueError("the shapes do not agree")
    if not 0 <= iou_threshold <= 1 or most < 0:
        raise ValueError("iou_threshold or max_output is out of range")
    pairs, ranks = boxes.reshape(-1, 2, 2), widened(scores).tolist()
    lows, highs = pairs.min(1), pairs.max(1)
    areas, kept = (highs - lows).prod(1), list[int]()
    for k in sorted(range(count), key=lambda k: (1, 0) if ranks[k] != ranks[k] else (0, -ranks[k])):
        if len(kept) < most and (score_threshold is None or scores[k] > float(score_threshold)):
            sides = np.minimum(highs[kept], highs[k]) - np.maximum(lows[kept], lows[k])
            shared = np.maximum(sides, 0).prod(1)
            overlaps = shared / (areas[k] + areas[kept] - shared)
            if not ((overlaps > iou_threshold) & (labels[kept] == labels[k])).any():
                kept.append(k)
    return np.array(kept, np.int64)
