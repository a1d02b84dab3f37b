"""topi's operators in plain NumPy, with the same signatures. Slow, and simple enough to trust."""

from . import image, nn, vision
from ._broadcast import broadcast_to
from ._broadcast_reduce import broadcast_reduce
from ._convolution import correlate
from ._elementwise import (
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
from ._gather import gather, gather_nd, take
from ._group import group_indices, group_reduce, group_softmax, segment_reduce
from ._layout import layout_transform
from ._move import (
    adv_index,
    concatenate,
    flip,
    index_put,
    index_tensor,
    one_hot,
    repeat,
    reverse_sequence,
    sequence_mask,
    sparse_to_dense,
    stack,
    tile,
    transpose,
    trilu,
    unravel_index,
)
from ._order import argsort, median, quantile, searchsorted, sort, topk
from ._reduce import all, any, argmax, argmin, collapse_sum, max, mean, min, prod, sum
from ._scan import cummax, cummin, cumprod, cumsum
from ._scatter import scatter, scatter_add, scatter_elements, scatter_nd
from ._slice import (
    dynamic_strided_slice,
    slice_scatter,
    strided_set,
    strided_slice,
    strided_slice_shape,
)
from ._statistics import logsumexp, std, var
from ._unique import unique
from ._window import rolling

__all__ = [
    "acos", "acosh", "add", "adv_index", "all", "any", "argmax", "argmin", "argsort", "asin",
    "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor",
    "broadcast_reduce", "broadcast_to", "cast", "ceil", "clip", "collapse_sum", "concatenate",
    "correlate", "cos", "cosh", "cummax", "cummin", "cumprod", "cumsum", "divide",
    "dynamic_strided_slice", "equal", "erf", "exp", "flip", "floor", "floor_divide", "floor_mod",
    "gather", "gather_nd", "greater", "greater_equal", "group_indices", "group_reduce",
    "group_softmax", "index_put", "index_tensor", "isfinite", "isinf", "isnan", "layout_transform",
    "left_shift", "less", "less_equal", "log", "log10", "log2", "log_add_exp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logsumexp", "max", "maximum", "mean", "median",
    "min", "minimum", "mod", "multiply", "negative", "nn", "not_equal", "one_hot", "power", "prod",
    "quantile", "repeat", "reverse_sequence", "right_shift", "rolling", "rsqrt", "scatter",
    "scatter_add", "scatter_elements", "scatter_nd", "searchsorted", "segment_reduce",
    "sequence_mask", "sigmoid", "sign", "sin", "sinh", "slice_scatter", "sort", "sparse_to_dense",
    "sqrt", "stack", "std", "strided_set", "strided_slice", "strided_slice_shape", "subtract",
    "sum", "take", "tan", "tanh", "tile", "topk", "transpose", "trilu", "trunc", "unique",
    "unravel_index", "var", "where",
]  # fmt: skip
