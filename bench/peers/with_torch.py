import functools

import numpy as np
import torch

import topi

from .. import formulas

torch.set_num_threads(topi.get_num_threads())


def on_tensors(operation):
    @functools.wraps(operation)
    def prepare(*inputs):
        tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in inputs]
        return lambda: operation(*tensors)

    return prepare


@on_tensors
def scatter_add(data, indices, updates, axis):
    return data.scatter_add(axis, indices, updates)


@on_tensors
def scatter(data, indices, updates, axis):
    return data.scatter(axis, indices, updates)


@on_tensors
def scatter_max(data, indices, updates, axis):
    return data.scatter_reduce(axis, indices, updates, "amax")


@on_tensors
def scatter_nd_add(data, indices, updates):
    if len(indices) == 1:
        return data.scatter_add(0, indices[0, :, None].expand_as(updates), updates)
    return data.index_put(tuple(indices), updates, accumulate=True)


@on_tensors
def gather(data, axis, indices):
    return data.gather(axis, indices)


@on_tensors
def take_rows(data, indices):
    return data.index_select(0, indices)


@on_tensors
def gather_nd(data, indices):
    return data[tuple(indices)]


@on_tensors
def unique_inverse(x):
    return torch.unique(x, return_inverse=True)


@on_tensors
def unique_counts(x):
    return torch.unique(x, return_counts=True)


@on_tensors
def unique_rows(x):
    return torch.unique(x, dim=0)


@on_tensors
def slice(x, subscript):
    flipped = [axis for axis, s in enumerate(subscript) if s.step == -1]
    return x.flip(flipped) if flipped else x[subscript].contiguous()


@on_tensors
def to_nhwc(x):
    return x.permute(0, 2, 3, 1).contiguous()


@on_tensors
def sum(x, axes):
    return x.sum(axes)


@on_tensors
def argmax(x, axis):
    return x.max(axis).indices


@on_tensors
def scaled_sum(x, scale):
    return (x * scale).sum()


@on_tensors
def distances(x, centres):
    return (x - centres).square_().sum(-1)


def formula(function, *inputs):
    return on_tensors(functools.partial(function, torch))(*inputs)


haversine = functools.partial(formula, formulas.haversine)
whiten = on_tensors(lambda x, mean, scale: (x - mean).mul_(scale))
tanh, where, softmax, nanmean = map(
    on_tensors, (torch.tanh, torch.where, torch.softmax, torch.nanmean)
)
layer_norm = on_tensors(lambda x, gamma, beta: torch.layer_norm(x, gamma.shape, gamma, beta))
std = on_tensors(lambda x, axis: x.std(axis, correction=0))
argsort, searchsorted, isin = map(on_tensors, (torch.argsort, torch.searchsorted, torch.isin))
sort, topk = on_tensors(lambda x: x.sort().values), on_tensors(lambda x, k: x.topk(k).values)
median = on_tensors(lambda x: x.median(0).values)
cumsum, argwhere, compress = map(
    on_tensors, (torch.cumsum, torch.argwhere, lambda mask, x: x[mask])
)
histogram = on_tensors(lambda x, bins, ends: torch.histc(x, bins, *ends))


@on_tensors
def propagate(x, weights, sources, targets, nodes):
    edges = torch.stack([targets, sources])
    return torch.sparse_coo_tensor(edges, weights, (nodes, len(x)), check_invariants=False) @ x


@on_tensors
def embedding_bag(table, offsets, rows):
    return torch.nn.functional.embedding_bag(
        rows, table, offsets, mode="sum", include_last_offset=True
    )


def edge_softmax(x, labels, groups):
    spread, blank = labels[:, None].expand_as(x), x.new_zeros(groups, x.shape[1])
    tops = blank.scatter_reduce(0, spread, x, "amax", include_self=False)
    weights = (x - tops.index_select(0, labels)).exp_()
    return weights.div_(blank.scatter_add_(0, spread, weights).index_select(0, labels))


stack_columns, repeat = map(on_tensors, (lambda *x: torch.stack(x, 1), torch.repeat_interleave))
pad = on_tensors(lambda x: torch.nn.functional.pad(x, (1, 1, 1, 1)))


group_softmax = on_tensors(edge_softmax)


@on_tensors
def max_pool(x):
    return torch.nn.functional.max_pool2d(x, 3, 2, 1)


@on_tensors
def average_pool(x):
    return torch.nn.functional.avg_pool2d(x.permute(0, 3, 1, 2), 3, 1, 1).permute(0, 2, 3, 1)


@on_tensors
def conv(x, weights, bias, stride, groups):
    return torch.nn.functional.conv2d(x, weights, bias, stride, weights.shape[-1] // 2, 1, groups)


@on_tensors
def conv_transpose(x, weights):
    return torch.nn.functional.conv_transpose2d(x, weights, None, 2, 1)


def _resized_photo(photo, size, **options):
    images = photo[None].permute(0, 3, 1, 2)
    return torch.nn.functional.interpolate(images, size, **options)[0].permute(1, 2, 0)


enlarge = on_tensors(lambda x: torch.nn.functional.interpolate(x, scale_factor=4, mode="bilinear"))
double = on_tensors(lambda x: torch.nn.functional.interpolate(x, scale_factor=2))
shrink = on_tensors(lambda *given: _resized_photo(*given, mode="bilinear", antialias=True))
cubic = on_tensors(lambda *given: _resized_photo(*given, mode="bicubic"))


def grid_sample(x, grid):
    sample = on_tensors(lambda *given: torch.nn.functional.grid_sample(*given, align_corners=True))
    return sample(x, np.moveaxis(grid, 1, -1).copy())
