import bottleneck


def std(x, axis):
    return lambda: bottleneck.nanstd(x, axis)


def nanmean(x, axis):
    return lambda: bottleneck.nanmean(x, axis)


def median(x):
    return lambda: bottleneck.median(x, 0)


def rolling_mean(x, window, least):
    return lambda: bottleneck.move_mean(x, window, least)


def rolling_std(x, window):
    return lambda: bottleneck.move_std(x, window)


def rolling_max(x, window):
    return lambda: bottleneck.move_max(x, window, 1, 0)


def rolling_median(x, window):
    return lambda: bottleneck.move_median(x, window)
