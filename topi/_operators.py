"""The names of `topi` that need Numba. The package imports them when the first is used."""

# ruff: noqa: F401
from . import image, nn, vision
from ._explain import explain
from ._fuse.fused import fuse
from ._ops.broadcast import broadcast_to
from ._ops.broadcast_reduce import broadcast_reduce
from ._ops.contract.correlate import correlate
from ._ops.gather import gather, gather_nd, take
from ._ops.group import group_indices, group_reduce, segment_reduce
from ._ops.group.softmax import group_softmax
from ._ops.layout import layout_transform
from ._ops.map.operators import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    bitwise_xor,
    cast,
    ceil,
    clip,
    cos,
    cosh,
    divide,
    equal,
    erf,
    exp,
    floor,
    floor_divide,
    floor_mod,
    greater,
    greater_equal,
    isfinite,
    isinf,
    isnan,
    left_shift,
    less,
    less_equal,
    log,
    log2,
    log10,
    log_add_exp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    mod,
    multiply,
    negative,
    not_equal,
    power,
    right_shift,
    round,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    subtract,
    tan,
    tanh,
    trunc,
    where,
)
from ._ops.move.indexing import (
    adv_index,
    index_put,
    index_tensor,
    reverse_sequence,
    sparse_to_dense,
    unravel_index,
)
from ._ops.move.join import concatenate, stack
from ._ops.move.masks import one_hot, sequence_mask, trilu
from ._ops.move.repeat import repeat
from ._ops.move.views import flip, tile, transpose
from ._ops.order.quantiles import median, quantile
from ._ops.order.searching import searchsorted
from ._ops.order.sorting import argsort, sort, topk
from ._ops.reduce import all, any, argmax, argmin, collapse_sum, max, mean, min, prod, sum
from ._ops.reduce.statistics import logsumexp, std, var
from ._ops.scan import cummax, cummin, cumprod, cumsum
from ._ops.scatter import scatter, scatter_add, scatter_elements, scatter_nd
from ._ops.slices import (
    dynamic_strided_slice,
    slice_scatter,
    strided_set,
    strided_slice,
    strided_slice_shape,
)
from ._ops.unique import unique
from ._ops.window.rolling import rolling
