import numpy as np
import scipy.ndimage
import scipy.signal
import scipy.sparse
import scipy.special


def softmax(x, axis):
    return lambda: scipy.special.softmax(x, axis)


def propagate(x, weights, sources, targets, nodes):
    return lambda: scipy.sparse.coo_array((weights, (targets, sources)), (nodes, len(x))) @ x


def embedding_bag(table, offsets, rows):
    ones, shape = np.ones(len(rows), table.dtype), (len(offsets) - 1, len(table))
    return lambda: scipy.sparse.csr_array((ones, rows, offsets), shape) @ table


def rolling_max(x, window):
    return lambda: scipy.ndimage.maximum_filter1d(
        x, window, 0, mode="nearest", origin=(window - 1) // 2
    )


def median_filter(x, side):
    return lambda: scipy.ndimage.median_filter(x, side, mode="nearest")


def mean_filter(x, side):
    return lambda: scipy.ndimage.uniform_filter(x, side)


def correlate(x, weights):
    return lambda: scipy.ndimage.correlate(x, weights, mode="mirror")


def convolve(x, taps):
    return lambda: scipy.signal.oaconvolve(x, taps, "same")
