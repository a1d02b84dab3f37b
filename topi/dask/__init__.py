"""topi's operators on Dask arrays: lazy, chunk by chunk, with topi's kernels in each task."""

try:
    import dask.array as _array  # noqa: F401
except ImportError as error:
    raise ImportError(
        'topi.dask needs Dask: run `pip install "dask[array]"`, '
        'or `pip install ".[dask]"` in topi\'s folder'
    ) from error

from ._group import group_reduce
from ._reduce import broadcast_reduce
from ._scatter import scatter_nd
from ._unique import unique
from ._windows import correlate, rolling

__all__ = ["broadcast_reduce", "correlate", "group_reduce", "rolling", "scatter_nd", "unique"]
