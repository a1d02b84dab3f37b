"""NumPy, with some functions running on topi's kernels: `import topi.numpy as np`.

Every other name is NumPy's own.
"""

import sys as _sys
from typing import Any as _Any

import numpy as _numpy

from .._runtime.internals import optional as _optional
from . import _submodules
from ._convolution import convolve, correlate
from ._groups import (
    argwhere,
    compress,
    cumprod,
    cumsum,
    extract,
    flatnonzero,
    histogram,
    histogram2d,
    nonzero,
)
from ._indexing import ascontiguousarray, bincount, put_along_axis, take, take_along_axis
from ._moving import column_stack, concatenate, pad, repeat, roll, stack, tile
from ._order import argsort, digitize, isin, lexsort, searchsorted, sort
from ._quantiles import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from ._reductions import all, amax, amin, any, argmax, argmin, max, mean, min, prod, sum
from ._statistics import (
    clip,
    count_nonzero,
    nanargmax,
    nanargmin,
    nanmax,
    nanmean,
    nanmin,
    nanstd,
    nansum,
    nanvar,
    std,
    var,
    where,
)
from ._ufuncs import add, maximum, minimum, multiply, subtract
from ._unique import unique, unique_all, unique_counts, unique_inverse, unique_values

with _optional("topi.numpy inside @njit"):
    from . import _nopython

__all__ = list(_numpy.__all__)

_sys.meta_path.insert(0, _submodules.NumPySubmodules())  # type: ignore[arg-type]

# Plain globals are found faster than through `__getattr__`, which serves NumPy's lazy names.
globals().update(
    {
        name: value
        for name, value in vars(_numpy).items()
        if name in __all__ and name not in globals()
    }
)


def __getattr__(name: str) -> _Any:
    return getattr(_numpy, name)


def __dir__() -> list[str]:
    return dir(_numpy)
