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
