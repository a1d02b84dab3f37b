import numbagg
import numpy as np

from .. import formulas
from ..peers import calling
from .with_numpy import median_without_nan


@calling
def climatology(x, months):
    means = numbagg.group_nanmean(x, months, axis=0, num_labels=12)
    spreads = numbagg.group_nanstd(x, months, axis=0, num_labels=12, ddof=0)
    medians = np.stack([median_without_nan(x[months == month]) for month in range(12)])
    return np.moveaxis(means, -1, 0), np.moveaxis(spreads, -1, 0), medians


@calling
def prices(x):
    mean, deviation = (
        f(x, window=formulas.DAYS, axis=0) for f in (numbagg.move_mean, numbagg.move_std)
    )
    return formulas.signal(x, mean, deviation, np.maximum.accumulate(x))
