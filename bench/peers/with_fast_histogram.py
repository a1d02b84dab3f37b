import fast_histogram


def histogram(*inputs):
    return lambda: fast_histogram.histogram1d(*inputs)
