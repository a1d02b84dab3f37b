"""Layout strings such as "NCHW4c": capital axes, and sub-axes split from them."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .folding import Shape

_AXIS = r"[A-Z]|[1-9][0-9]*[a-z]"


class Layout(NamedTuple):
    text: str
    letters: tuple[str, ...]  # One per stored axis.
    factors: dict[str, int]  # By capital, for those that are split.

    @property
    def capitals(self) -> list[str]:
        return [letter for letter in self.letters if letter.isupper()]

    def extents(self, shape: Shape, name: str) -> dict[str, int]:
        """Each capital's extent, padding included, in an array stored with this layout."""
        if len(shape) != len(self.letters):
            raise ValueError(
                f"{name} has shape {shape}; layout {self.text!r} has {len(self.letters)} axes"
            )
        stored = dict(zip(self.letters, shape, strict=True))
        for capital, factor in self.factors.items():
            if stored[capital.lower()] != factor:
                raise ValueError(
                    f"{name} has shape {shape}; layout {self.text!r} needs extent {factor} "
                    f"on axis {capital.lower()}"
                )
        return {
            capital: stored[capital] * self.factors.get(capital, 1) for capital in self.capitals
        }

    def shape(self, extents: dict[str, int]) -> Shape:
        return tuple(
            -(-extents[letter] // self.factors.get(letter, 1))
            if letter.isupper()
            else self.factors[letter.upper()]
            for letter in self.letters
        )

    def unsplit(self) -> "Layout":
        return Layout("".join(self.capitals), tuple(self.capitals), {})


def parse(text: object, name: str) -> Layout:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a string such as 'NCHW', not {text!r}")
    axes = re.findall(_AXIS, text)
    letters = tuple(axis[-1] for axis in axes)
    factors = {axis[-1].upper(): int(axis[:-1]) for axis in axes if axis[-1].islower()}
    if "".join(axes) != text or len(set(letters)) < len(letters) or set(factors) - set(letters):
        raise ValueError(
            f"{name} is {text!r}; a layout is distinct capitals, each with at most one sub-axis "
            "written as a factor and its lower-case letter, as in 'NCHW4c'"
        )
    return Layout(text, letters, factors)


def require_same_axes(first: Layout, second: Layout) -> None:
    if set(first.capitals) != set(second.capitals):
        raise ValueError(f"layouts {first.text!r} and {second.text!r} must name the same axes")


def nested_factors(first: Layout, second: Layout) -> bool:
    """Whether, on every axis, one layout's factor divides the other's."""
    pairs = ((first.factors.get(c, 1), second.factors.get(c, 1)) for c in first.capitals)
    return all(max(pair) % min(pair) == 0 for pair in pairs)


def _boxes(extent: int, small: int, large: int) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """Cover `range(extent)` with boxes `(start, [(count, step), ...])` that are even in blocks
    of both sizes: whole large blocks, whole small ones, then single elements."""
    levels = [(large // small, small), (small, 1)]
    start = 0
    for depth, step in enumerate((large, small, 1)):
        if count := (extent - start) // step:
            yield start, [(count, step), *levels[depth:]]
            start += count * step


def matching_views(
    extents: dict[str, int], *stored: tuple[np.ndarray, Layout]
) -> Iterator[list[np.ndarray]]:
    """Cover `extents` with views of equal shape into two arrays whose factors are nested."""
    capitals = list(extents)
    covers = [
        _boxes(extents[c], *sorted(layout.factors.get(c, 1) for _, layout in stored))
        for c in capitals
    ]
    for boxes in itertools.product(*covers):
        yield [_view(*each, dict(zip(capitals, boxes, strict=True))) for each in stored]


def _view(array: np.ndarray, layout: Layout, boxes: dict[str, Any]) -> np.ndarray:
    stride_of = dict(zip(layout.letters, array.strides, strict=True))
    corner, shape, strides = {}, [], []
    for capital, (start, levels) in boxes.items():
        factor = layout.factors.get(capital, 1)
        corner[capital], corner[capital.lower()] = divmod(start, factor)
        for count, step in levels:
            if count > 1:
                blocks, within = divmod(step, factor)
                shape.append(count)
                strides.append(
                    blocks * stride_of[capital] + within * stride_of.get(capital.lower(), 0)
                )
    first = array[tuple(slice(corner[letter], None) for letter in layout.letters)]
    # As raw bytes, because `as_strided` cannot describe every dtype.
    return as_strided(first.view(f"V{array.itemsize}"), shape, strides).view(array.dtype)
