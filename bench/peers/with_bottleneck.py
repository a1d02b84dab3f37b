import bottleneck


def std(x, axis):
    return lambda: bottleneck.nanstd(x, axis)


def nanmean(x, axis):
    return lambda: bottleneck.nanmean(x, axis)


def median(x):
    return lambda: bottleneck.median(x, 0)
