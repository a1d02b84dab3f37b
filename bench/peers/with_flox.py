import flox
import numpy as np


def _grouped(name):
    def prepare(x, labels, groups):
        along_last, expected = np.moveaxis(x, 0, -1), np.arange(groups)

        def call():
            found, _ = flox.groupby_reduce(along_last, labels, func=name, expected_groups=expected)
            return np.moveaxis(found, -1, 0)

        return call

    return prepare


group_std, group_nanmean = _grouped("std"), _grouped("nanmean")
