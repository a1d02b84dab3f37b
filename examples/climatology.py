"""The mean, spread and median of each month, from ten years of daily grids with gaps."""

import numpy as np
from beside_numpy import compare

import topi


def with_topi(days, months):
    return topi.group_reduce(days, months, ("mean", "std", "median"), skipna=True)


def with_numpy(days, months):
    statistics = np.nanmean, np.nanstd, np.nanmedian
    return [
        [statistic(days[months == month], 0) for month in range(12)] for statistic in statistics
    ]


if __name__ == "__main__":
    rng, dates = np.random.default_rng(0), np.arange("2001", "2011", dtype="M8[D]")
    days = rng.standard_normal((len(dates), 18, 36), np.float32)
    days[rng.random(days.shape) < 0.1] = np.nan
    compare(with_topi, with_numpy, days, dates.astype("M8[M]").astype(int) % 12)
