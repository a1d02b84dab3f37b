import numbagg


def std(x, axis):
    return lambda: numbagg.nanstd(x, axis=axis, ddof=0)


def nanmean(x, axis):
    return lambda: numbagg.nanmean(x, axis=axis)
