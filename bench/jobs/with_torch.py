import torch

from .. import formulas
from ..formulas import BORDER, CROP, STEPS, react
from ..peers.with_torch import edge_softmax, on_tensors


@on_tensors
def attention(x, vectors, sources, targets, nodes):
    sent, received = torch.einsum("nhf,khf->knh", x, vectors).contiguous()
    scores = sent.index_select(0, sources).add_(received.index_select(0, targets))
    weights = edge_softmax(torch.nn.functional.leaky_relu_(scores, 0.2), targets, nodes)
    messages = x.index_select(0, sources).mul_(weights[..., None]).flatten(1)
    totals = torch.zeros_like(x).flatten(1)
    return totals.scatter_add_(0, targets[:, None].expand_as(messages), messages).view_as(x)


@on_tensors
def to_csr(rows, columns, values, nodes):
    rows, order = rows.sort(stable=True)
    offsets = torch.searchsorted(rows, torch.arange(nodes + 1))
    return offsets, columns.index_select(0, order), values.index_select(0, order)


@on_tensors
def voxel_centroids(points, side):
    x, y, z = (points * side).int().T
    keys = (x * (side + 1) + y) * (side + 1) + z
    _, labels, counts = keys.unique(return_inverse=True, return_counts=True)
    return points.new_zeros(len(counts), 3).index_add_(0, labels, points).div_(counts[:, None])


@on_tensors
def prepare_images(images, mean, scale):
    planes = images[:, CROP:-CROP, CROP:-CROP].permute(0, 3, 1, 2).contiguous()
    return (torch.nn.functional.pad(planes, [BORDER] * 4, "reflect") - mean).mul_(scale)


@on_tensors
def nucleus(logits):
    return logits.softmax(1).sort(1, descending=True).values.cumsum(1)


@on_tensors
def reaction(u, v):
    u, v = u.clone(), v.clone()
    for _ in range(STEPS):
        u[1:-1, 1:-1], v[1:-1, 1:-1] = react(u, v)
    return u, v


def resnet(images, layers):
    def last(x):
        return torch.from_numpy(x).contiguous(memory_format=torch.channels_last)

    def conv(x, filt, bias, stride):
        return torch.nn.functional.conv2d(x, filt, bias, stride, filt.shape[-1] // 2)

    own = formulas.each_layer(lambda w, bias, n: (last(w), torch.from_numpy(bias), n), layers)
    steps = conv, torch.relu_, torch.nn.MaxPool2d(3, 2, 1)
    return torch.inference_mode()(lambda: formulas.resnet18(last(images), own, *steps).mean((2, 3)))


@on_tensors
def photos(batch, mean, scale):
    options = {"size": formulas.RESIZED, "mode": "bilinear", "antialias": True}
    small = torch.nn.functional.interpolate(batch.permute(0, 3, 1, 2), **options)
    return (small[(..., *formulas.CENTRE)].contiguous() - mean).mul_(scale)
