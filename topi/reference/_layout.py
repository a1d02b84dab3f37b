"""Layout changes, such as NCHW to NCHW16c, as reshapes and a transpose."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import ArrayLike

from .._args.hints import Out
from ._arrays import deliver, read


def split_factors(layout: str) -> dict[str, int]:
    return {letter.upper(): int(n) for n, letter in re.findall(r"(\d+)([a-z])", layout)}


def _letters(layout: str) -> list[str]:
    letters = re.findall("[A-Za-z]", layout)
    valid = re.fullmatch(r"([A-Z]|[1-9][0-9]*[a-z])*", layout) and len(set(letters)) == len(letters)
    if not valid or not set(split_factors(layout)) <= set(letters):
        raise ValueError(f"{layout!r} is not a layout")
    return letters


def layout_transform(
    array: ArrayLike, src_layout: str, dst_layout: str, *, out: Out = None
) -> np.ndarray:
    array, source, target = read(array), _letters(src_layout), _letters(dst_layout)
    capitals = sorted(filter(str.isupper, source))
    if capitals != sorted(filter(str.isupper, target)) or array.ndim != len(source):
        raise ValueError(f"cannot take shape {array.shape} from {src_layout} to {dst_layout}")
    stored = dict(zip(source, array.shape, strict=True))
    if any(stored[c.lower()] != factor for c, factor in split_factors(src_layout).items()):
        raise ValueError(f"shape {array.shape} does not have the factors of {src_layout}")

    def paired(letters: list[str]) -> list[str]:
        return [letter for c in capitals for letter in (c, c.lower()) if letter in letters]

    extents = [stored[c] * stored.get(c.lower(), 1) for c in capitals]
    logical = array.transpose([source.index(letter) for letter in paired(source)]).reshape(extents)

    factors, sizes = split_factors(dst_layout), {}
    for c, extent in zip(capitals, extents, strict=True):
        sizes[c.lower()] = factors.get(c, 1)
        sizes[c] = -(-extent // sizes[c.lower()])
    padded = np.zeros([sizes[c] * sizes[c.lower()] for c in capitals], array.dtype)
    padded[tuple(slice(n) for n in extents)] = logical
    order = paired(target)
    blocked = padded.reshape([sizes[letter] for letter in order])
    return deliver(blocked.transpose([order.index(letter) for letter in target]), out)
