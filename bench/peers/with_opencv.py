import cv2
import numpy as np

import topi

cv2.setNumThreads(topi.get_num_threads())


def rolling_max(x, window):
    rows, side = x.reshape(len(x), -1), np.ones((window, 1), np.uint8)
    return lambda: cv2.dilate(rows, side, anchor=(0, window - 1)).reshape(x.shape)


def median_filter(x, side):
    return lambda: cv2.medianBlur(x, side)


def correlate(x, weights):
    return lambda: cv2.filter2D(x, -1, weights)


def convolve(x, taps):
    kernel, edge = taps[None, ::-1].copy(), cv2.BORDER_CONSTANT
    return lambda: cv2.sepFilter2D(x[None], -1, kernel, np.ones(1), borderType=edge)[0]


def cubic(photo, size):
    return lambda: cv2.resize(photo, size[::-1], interpolation=cv2.INTER_CUBIC)


def _each_plane(x, factor, method):
    def call():
        out = np.empty((*x.shape[:2], factor * x.shape[2], factor * x.shape[3]), x.dtype)
        for place in np.ndindex(x.shape[:2]):
            cv2.resize(x[place], out.shape[:1:-1], out[place], interpolation=method)
        return out

    return call


def enlarge(x):
    return _each_plane(x, 4, cv2.INTER_LINEAR)


def double(x):
    return _each_plane(x, 2, cv2.INTER_NEAREST)
