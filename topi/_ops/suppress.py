"""`nms`, and its dispatch rule. Boxes go best first, so each meets only better ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._args.arrays import as_array
from .._args.axes import as_integer, as_real
from .._loops.suppress import BLOCK, FIELDS, suppress
from .._runtime import pool
from .._runtime.calls import Call, by_rule, operator
from .._runtime.dispatch import Runner, rule
from .order.sorting import argsort
from .resample.pixels import as_reals


class Candidates(NamedTuple):
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray | None
    threshold: float
    least: float | None
    most: int

    @property
    def dtype(self) -> np.dtype:
        return self.boxes.dtype

    @property
    def rank(self) -> int:
        return 1


def _best_first(scores: np.ndarray, least: float | None) -> np.ndarray:
    """NaN comes last."""
    order = argsort(~scores if scores.dtype.kind in "biu" else -scores, dtype="int64")
    return order if least is None else order[: np.count_nonzero(scores > least)]


@rule("suppress.greedy")
def _greedy(problem: Candidates) -> Runner:
    def run() -> np.ndarray:
        order = _best_first(problem.scores, problem.least)
        labels = np.zeros(len(order), np.int8) if problem.labels is None else problem.labels[order]
        by_label = argsort(labels, dtype="int64")
        labels, corners = labels[by_label], problem.boxes[order[by_label]].astype(np.float64)
        starts = np.flatnonzero(np.concatenate([[True], labels[1:] != labels[:-1], [True]]))
        starts[-1], pairs = len(order), (corners[:, :2], corners[:, 2:])
        boxes = np.ascontiguousarray(np.hstack([np.minimum(*pairs), np.maximum(*pairs)]))
        stays = np.zeros(len(order), bool)
        kept = np.zeros((len(order) + BLOCK * len(starts), FIELDS))
        arguments = stays, boxes, starts, kept, np.array(problem.threshold), problem.most
        work = pool.shared(int(np.square(np.diff(starts)).sum()), len(starts) - 1)
        # Its work understates a long job, in which a caller should sleep and not spin.
        pool.run_split(suppress().call, arguments, len(starts) - 1, work)
        return order[np.sort(by_label[stays])[: problem.most]]

    return Runner(run, 0)


@operator
def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    *,
    labels: ArrayLike | None = None,
    score_threshold: float | None = None,
    max_output: int | None = None,
) -> Call[np.ndarray]:
    """Keep the boxes that no better one overlaps.

    Time grows with the boxes times those that are kept.

    Parameters
    ----------
    boxes : array_like
        A row for each: two opposite corners, in either order.
    scores : array_like
        One for each box. Ties keep their order, and NaN comes last.
    iou_threshold : float
        A box is dropped if its intersection over union with a kept one exceeds this.
    labels : array_like of int, optional
        Only boxes of one label are compared.
    score_threshold : float, optional
        What a score must exceed.
    max_output : int, optional
        The most boxes to keep.

    Returns
    -------
    ndarray
        The positions of the kept boxes, best first.

    Raises
    ------
    ValueError
        If the boxes have another shape, or there is not a score for each.

    Examples
    --------
    >>> topi.vision.nms([[0, 0, 4, 4], [1, 0, 5, 4], [6, 6, 8, 8]], [0.8, 0.9, 0.3], 0.5)
    array([1, 2])
    """
    boxes, scores = as_reals(boxes, "boxes"), as_reals(scores, "scores")
    boxes = boxes.reshape(0, 4) if boxes.shape == (0,) else boxes
    if scores.ndim != 1 or boxes.shape != (len(scores), 4):
        raise ValueError(
            f"boxes has shape {boxes.shape} and scores {scores.shape}; they must be (n, 4) and (n,)"
        )
    labels = None if labels is None else as_array(labels, "labels")
    if labels is not None and labels.shape != scores.shape:
        raise ValueError(f"labels has shape {labels.shape}; scores has shape {scores.shape}")
    if not 0 <= (threshold := as_real(iou_threshold, "iou_threshold")) <= 1:
        raise ValueError(f"iou_threshold is {threshold}; it must be from 0 to 1")
    least = None if score_threshold is None else as_real(score_threshold, "score_threshold")
    if (most := len(scores) if max_output is None else as_integer(max_output, "max_output")) < 0:
        raise ValueError(f"max_output is {most}; it cannot be negative")
    own = Candidates(boxes, scores, labels, threshold, least, min(most, len(scores)))
    return by_rule("suppress", own)
