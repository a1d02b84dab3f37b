import numbagg
import numpy as np


def std(x, axis):
    return lambda: numbagg.nanstd(x, axis=axis, ddof=0)


def nanmean(x, axis):
    return lambda: numbagg.nanmean(x, axis=axis)


def group_std(x, labels, groups):
    return lambda: numbagg.group_nanstd(x, labels, ddof=0, num_labels=groups)


def group_nanmean(x, labels, groups):
    return lambda: np.moveaxis(numbagg.group_nanmean(x, labels, axis=0, num_labels=groups), -1, 0)


def rolling_mean(x, window, least):
    return lambda: numbagg.move_mean(x, window=window, min_count=least)


def rolling_std(x, window):
    """Its `ddof` is always 1."""
    return lambda: numbagg.move_std(x, window=window) * np.sqrt(1 - 1 / window)
