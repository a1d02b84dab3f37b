"""From `begin`, `end` and `strides` to Python slices and lengths."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import as_source
from .axes import as_choice, as_integer, as_integers, several_axes

Entries = tuple[int | None, ...]


class Taken(NamedTuple):
    """What is taken of each axis. A length is None where it depends on an unknown extent."""

    slices: tuple[slice, ...]
    lengths: Entries


def as_entries(values: Any, name: str) -> Entries:
    if type(values) is not list and type(values) is not tuple:
        if values is None:
            return ()
        if np.ndim(values) != 1:
            raise TypeError(f"{name} must be a sequence of integers, not {values!r}")
        values = as_source(values, name).tolist()
    for value in values:
        if type(value) is not int and value is not None:
            return tuple([v if v is None else as_integer(v, name) for v in values])
    return tuple(values)


class Slicing(NamedTuple):
    """The arguments of a slice, checked and hashable."""

    begin: Entries
    end: Entries
    strides: Entries | None
    axes: tuple[int, ...] | None
    by_size: bool
    inbound: bool


def as_slicing(begin: Any, end: Any, strides: Any, axes: Any, mode: Any, inbound: Any) -> Slicing:
    fields = (
        as_entries(begin, "begin"),
        as_entries(end, "end"),
        None if strides is None or mode == "size" else as_entries(strides, "strides"),
        None if axes is None else as_integers(axes, "axes"),
        mode != "end" and as_choice(mode, "slice_mode", ("end", "size")) == "size",
        bool(inbound),
    )
    return tuple.__new__(Slicing, fields)  # Spares small calls a Python frame.


def taken_from(shape: Sequence[int | None], slicing: Slicing) -> Taken:
    begin, end, strides, axes, by_size, inbound = slicing
    named = {"begin": begin, "end": end, **({} if strides is None else {"strides": strides})}
    for name, values in named.items():
        if axes is None and len(values) > len(shape):
            raise ValueError(f"{name} has {len(values)} entries; the array has {len(shape)} axes")
        if axes is not None and len(values) != len(axes):
            raise ValueError(f"{name} has {len(values)} entries; axes has {len(axes)}")
    order = range(len(shape)) if axes is None else several_axes(axes, len(shape), "axes")
    starts, stops, steps = (dict(zip(order, v or (), strict=False)) for v in (begin, end, strides))
    taken = []
    for axis, extent in enumerate(shape):
        start, stop, step = starts.get(axis), stops.get(axis), steps.get(axis)
        if step == 0:
            raise ValueError(f"strides holds 0 for axis {axis}; a stride must not be zero")
        if by_size:
            start, stop = _ends_from_size(axis, extent, start, stop, inbound)
        if inbound:
            taken.append(_literal(axis, extent, start, stop, step or 1))
        else:
            taken.append(None if extent is None else range(extent)[start:stop:step])
    return Taken(
        tuple(_as_slice(positions) for positions in taken),
        tuple(None if positions is None else _length(positions) for positions in taken),
    )


def _ends_from_size(
    axis: int, extent: int | None, start: int | None, size: int | None, inbound: bool
) -> tuple[int, int | None]:
    if size is not None and size < -1:
        raise ValueError(f"end holds size {size} for axis {axis}; a size is -1 or more")
    start = start or 0
    if not inbound and extent is not None:
        start = slice(start, None).indices(extent)[0]
    return start, None if size is None or size == -1 else start + size


def _literal(
    axis: int, extent: int | None, start: int | None, stop: int | None, step: int
) -> range | None:
    last = None if extent is None else extent - 1
    start = (0 if step > 0 else last) if start is None else start
    stop = (extent if step > 0 else -1) if stop is None else stop
    if start is None or stop is None:
        return None
    positions, length = range(start, stop, step), -((start - stop) // step)
    ends = (positions[0], positions[-1]) if length > 0 else ()
    if length < 0 or any(at < 0 or (last is not None and at > last) for at in ends):
        raise IndexError(
            f"begin {start}, end {stop} and stride {step} are not in bounds for axis {axis} of "
            f"size {extent}; assume_inbound=False wraps negative indices and clamps the rest"
        )
    return positions


def _length(positions: range) -> int:
    return max(0, -((positions.start - positions.stop) // positions.step))  # `len` overflows.


def _as_slice(positions: range | None) -> slice:
    if not positions:
        return slice(0, 0)
    step = positions.step if _length(positions) > 1 else 1
    stop = positions[-1] + (1 if step > 0 else -1)
    return slice(positions[0], stop if stop >= 0 else None, step)
