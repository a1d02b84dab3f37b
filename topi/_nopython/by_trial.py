"""Operators with no plain plan, whose result's type is found by trying the reference."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof, types
from numba.np.numpy_support import as_dtype

from .. import reference
from .._ops import group, normalise, scan
from .._ops.contract import conv, correlate, transposed
from .._ops.group.softmax import group_softmax
from .._ops.map.operators import OPERATORS
from .._ops.move import indexing, join, masks, pad, repeat, views
from .._ops.normalise import channels
from .._ops.order import quantiles, searching, sorting
from .._ops.reduce import statistics
from .._ops.resample import by_layout, regions, resize, warps
from .._ops.suppress import nms
from .._ops.window import pooling, rolling
from .._runtime.compiler import Function
from .arguments import WEAK, array_type, literal, new_array
from .sites import Binding, binds

# These decide a result's rank or dtype.
_LITERALS = ("keepdims",)

_SHAPES = ("reps", "output_shape", "target_shape")

# For parameters at which a zero would be refused, or would hide an axis.
_EXAMPLES: dict[str, Any] = {"num_groups": 1}


def _example(kind: Any, name: str) -> Any:
    """A value of this type, with one element."""
    if not isinstance(kind, types.Type) or name in _LITERALS:
        return literal(kind, name)
    kind = types.unliteral(kind)
    if isinstance(kind, types.Boolean):
        return False
    if kind in WEAK:
        return _EXAMPLES.get(name, WEAK[kind]())
    if isinstance(kind, types.Number):
        return as_dtype(kind).type(_EXAMPLES.get(name, 0))
    if isinstance(kind, types.BaseTuple) and name in ("axis", "axes"):
        return tuple(range(len(kind)))
    if isinstance(kind, types.BaseTuple) and name in _SHAPES:
        return (1,) * len(kind)
    if name in ("axis", "axes", *_SHAPES):
        raise TypeError(f"{name} must be an integer or a tuple, to fix the rank; got {kind}")
    array = array_type(kind, name)
    return np.zeros((1,) * array.ndim, as_dtype(array.dtype))


def _type_of(result: Any) -> Any:
    if isinstance(result, tuple):
        named = type(result) if hasattr(result, "_fields") else None
        return types.BaseTuple.from_types(list(map(_type_of, result)), named)
    return (
        new_array(result.dtype, result.ndim) if isinstance(result, np.ndarray) else typeof(result)
    )


def _items(kind: Any, name: str) -> list[Any]:
    if isinstance(kind, types.BaseTuple):
        return [_example(item, name) for item in kind]
    if isinstance(kind, types.List) and name != "indices":  # Their number decides a rank.
        return [_example(kind.dtype, name)]
    raise TypeError(f"{name} must be a tuple of arrays, not {kind}")


def _bind(twin: Any, sequence: str | None, fixed: dict[str, Any], /, **given: Any) -> Binding:
    given.pop("out", None)
    examples = {
        name: (_items if name == sequence else _example)(kind, name)
        for name, kind in given.items()
        if name not in fixed
    }
    own = {name: value(given) if callable(value) else value for name, value in fixed.items()}
    return Binding(_type_of(twin(**examples | own)))


def by_trial(operator: Function, sequence: str | None = None, **fixed: Any) -> None:
    """`fixed` are arguments for the trial, in place of some that do not affect the type.

    One may be a function of the arguments' types. `sequence` names one that holds several arrays.
    """
    name = operator.__name__
    homes = {
        "": reference,
        "nn.": reference.nn,
        "image.": reference.image,
        "vision.": reference.vision,
    }
    label = next(label for label, home in homes.items() if hasattr(home, name))
    binds(operator, name=f"topi.{label}{name}")(
        functools.partial(_bind, getattr(homes[label], name), sequence, fixed)
    )


def _grid_for(given: dict[str, Any]) -> np.ndarray:
    rank = array_type(given["data"], "data").ndim - 2
    return np.zeros((1, max(rank, 0), *[1] * rank))


def _matrices_for(given: dict[str, Any]) -> np.ndarray:
    rank = len(_example(given["target_shape"], "target_shape"))
    return np.zeros((1, rank, rank + 1), _example(given["data"], "data").dtype)


_operator: Callable[..., object]
for _operator in (*OPERATORS.values(), statistics.var, statistics.std, statistics.logsumexp):
    by_trial(_operator)
for _operator in (normalise.softmax, normalise.log_softmax):
    by_trial(_operator, axis=())
by_trial(normalise.rms_norm, weight=None, axis=())
by_trial(normalise.layer_norm, gamma=None, beta=None, axis=())
by_trial(normalise.instance_norm, gamma=None, beta=None, axis=())
by_trial(normalise.group_norm, gamma=None, beta=None, axes=())
for _operator in (sorting.sort, sorting.argsort, sorting.topk, searching.searchsorted):
    by_trial(_operator)
for _operator in (quantiles.median, quantiles.quantile):
    by_trial(_operator)
for _operator in (group.group_reduce, group.segment_reduce, group.group_indices, group_softmax):
    by_trial(_operator)
for _operator in (scan.cumsum, scan.cumprod, scan.cummax, scan.cummin, pooling.global_pool):
    by_trial(_operator)
for _operator in (views.transpose, views.flip, views.tile, masks.one_hot, masks.trilu):
    by_trial(_operator)
for _operator in (indexing.adv_index, indexing.index_tensor, indexing.index_put):
    by_trial(_operator, "indices")
for _operator in (views.depth_to_space, views.space_to_depth):
    by_trial(_operator, block_size=1)
for _operator in (pooling.pool1d, pooling.pool2d, pooling.pool3d):
    by_trial(_operator, kernel=1, stride=1, dilation=1, padding=0)
for _operator in (pooling.adaptive_pool1d, pooling.adaptive_pool, pooling.adaptive_pool3d):
    by_trial(_operator, output_size=1)
by_trial(rolling.rolling, window=2, axis=None)
by_trial(correlate.correlate, axis=None)
by_trial(conv.conv, stride=1, padding=0, dilation=1, groups=1)
by_trial(conv.conv1d, strides=1, padding=0, dilation=1, groups=1)
by_trial(conv.conv2d, strides=1, padding=0, dilation=1)
by_trial(transposed.conv_transpose, stride=1, padding=0, dilation=1, groups=1, output_padding=0)
by_trial(resize.resize, size=1, axis=None, scale=None, roi=None)
for _operator in (by_layout.resize1d, by_layout.resize2d, by_layout.resize3d):
    by_trial(_operator, roi=None, size=1, output_shape=None)
by_trial(warps.grid_sample, grid=_grid_for)
by_trial(warps.affine_grid, data=_matrices_for)
by_trial(regions.crop_and_resize, boxes=[], box_indices=[], crop_size=1)
by_trial(regions.roi_align, rois=[], pooled_size=1)
by_trial(nms, boxes=[], scores=[], labels=None)
by_trial(channels.softplus)
for _operator in (channels.prelu, channels.batch_norm):
    by_trial(_operator, axis=0)
by_trial(channels.lrn, size=1, axis=0)
by_trial(join.concatenate, "a_tuple")
by_trial(join.stack, "tensors")
by_trial(repeat.repeat, repeats=1)
by_trial(masks.sequence_mask)
by_trial(indexing.reverse_sequence, seq_axis=1, batch_axis=0)
by_trial(indexing.unravel_index, shape=1)
by_trial(indexing.sparse_to_dense, sparse_indices=[])
by_trial(pad.pad, pad_before=0, pad_after=0)
