"""`group_softmax`: each group's greatest term and total, then a map in cached blocks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import reference
from ..._args.dtypes import is_half, is_real
from ..._args.indexing import blocks
from ..._runtime import pool
from ..._runtime.calls import Call, deferred, followed_by, operator, uncompiled
from ..fuse import fuse
from ..gather import take
from .labels import as_group_count, as_vector, implied_groups
from .planning import plan_pass
from .reducers import Options, plan_reducers
from .terms import as_terms

SOFTMAX_BLOCK = 1 << 17  # ("group_softmax")


@fuse
def _shares(x: Any, top: Any, factor: Any, dtype: np.dtype) -> Any:
    return (np.exp(x.astype(top.dtype) - top) * factor).astype(dtype)


@operator
def group_softmax(
    data: ArrayLike, labels: ArrayLike, *, num_groups: int | None = None, axis: int = 0
) -> Call[np.ndarray]:
    """Softmax among the terms along `axis` that share a label. A negative label gives NaN."""
    terms, vector, groups = (
        as_terms(data, axis),
        as_vector(labels, "labels"),
        as_group_count(num_groups),
    )
    terms.require_length(vector)
    x, axis = terms.data, terms.axis
    if not is_real(x.dtype):
        return uncompiled(
            x, lambda: reference.group_softmax(x, vector, num_groups=groups, axis=axis)
        )
    dtype = np.dtype(np.float64) if x.dtype.kind in "biu" else x.dtype
    options = Options(False, None, 0.0, np.dtype(np.float32) if is_half(dtype) else dtype)
    reducers: Any = plan_reducers(("max", "softmax_factor"), (x,), options)

    def spread(statistics: tuple[np.ndarray, ...]) -> np.ndarray:
        result = np.empty(x.shape, dtype)

        def block(part: Any) -> None:
            part = (*part[:-1], *[slice(None)] * (x.ndim + 1 - len(part)))
            whole, own = (*part[:axis], slice(None), *part[axis + 1 :]), vector[part[axis]]
            top, factor = (take(each[whole], own, axis, mode="nan") for each in statistics)
            _shares(x[part], top, factor, dtype, out=result[part])

        tasks = [(block, part) for part in blocks(x.shape, SOFTMAX_BLOCK)]
        pool.run_tasks(pool.serially, tasks, pool.threads_for(8 * x.size))
        return result

    def plan() -> Call[Any]:
        count = implied_groups(vector, terms.columns) if groups is None else groups
        return followed_by(plan_pass(terms, vector, count, reducers, None), spread)

    return deferred(plan)
