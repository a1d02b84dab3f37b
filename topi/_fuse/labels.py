"""Arguments of pandas, xarray, `numpy.matrix` and PyTorch, which are read as plain arrays.

Their values carry labels, so that a step which their own library would mean otherwise is refused.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .errors import refuse


class LabelledAxis(NamedTuple):
    name: Any = None
    ticks: Any = None  # Equal for equal indexes. None if it has none.
    counts: bool = True  # Whether the labels are the positions.


class ArrayLabels(NamedTuple):
    library: str
    axes: tuple[LabelledAxis, ...] = ()

    @property
    def skips_nan(self) -> bool:
        return self.library in ("pandas", "xarray")

    def refuse(self, operation: str) -> NoReturn:
        refuse(
            f"{operation}, which {self.library} means otherwise than NumPy,",
            "Pass `numpy.asarray` of the argument for NumPy's meaning",
        )

    def indexed(self, items: tuple[Any, ...], shape: tuple[int, ...]) -> "ArrayLabels | None":
        """`items` are slices, integers, None and one `...`."""
        if self.library == "torch":
            return self
        sliced = all(type(item) is slice or item is ... for item in items)
        if self.library == "matrix":
            scalar = all(type(item) is int for item in items[:-1]) and len(items) == 3
            return (
                self
                if sliced
                else None
                if scalar
                else self.refuse("A subscript that drops an axis")
            )
        if None in items:
            return None  # They have no meaning of their own for it.
        if self.library == "pandas" and not sliced and (len(shape) > 1 or not self.axes[0].counts):
            self.refuse("A subscript by label")
        at = items.index(...)
        every = (*items[:at], *[slice(None)] * (len(shape) + 1 - len(items)), *items[at + 1 :])
        kept = []
        for axis, item, n in zip(self.axes, every, shape, strict=True):
            if type(item) is slice and (taken := range(n)[item]) != range(n) and axis.ticks:
                from_first = taken == range(len(taken))
                kept.append(
                    LabelledAxis(axis.name, (axis.ticks, taken), axis.counts and from_first)
                )
            elif type(item) is slice:
                kept.append(axis)
        return self._replace(axes=tuple(kept)) if kept else None

    def transposed(self, order: Sequence[int]) -> "ArrayLabels":
        return self._replace(axes=tuple(self.axes[k] for k in order)) if self.axes else self

    def reduced(self, axes: Sequence[int], rank: int, keepdims: bool) -> "ArrayLabels | None":
        if self.library == "torch":
            return self
        if self.library == "matrix" and len(axes) < rank and not keepdims:
            self.refuse("A reduction along an axis")
        kept = tuple(axis for k, axis in enumerate(self.axes) if k not in axes)
        return self._replace(axes=kept) if kept and not keepdims else None

    def check_method(self, name: str, given: list[str], rank: int) -> None:
        """A reduction's method has other defaults. `given` names the arguments that it got."""
        spread = name in ("var", "std") and not {"ddof", "correction"} & set(given)
        if spread and self.library in ("pandas", "torch"):
            self.refuse(f"`{name}` with no `ddof`")
        if self.library == "pandas" and rank > 1 and "axis" not in given:
            self.refuse(f"`{name}` with no axis")
        if self.library == "torch" and name in ("min", "max") and "axis" in given:
            self.refuse(f"`{name}` along an axis")


def labels_of(value: Any, indexes: list[Any]) -> ArrayLabels | None:
    """`indexes` gathers the distinct ones of a call."""

    def axis(name: "str | None", index: Any) -> LabelledAxis:
        if index is None:
            return LabelledAxis(name)
        if (k := next((k for k, own in enumerate(indexes, 1) if own.equals(index)), 0)) == 0:
            indexes.append(index)
        counts = index.dtype.kind not in "iuf" or index.equals(
            sys.modules["pandas"].RangeIndex(len(index))
        )
        return LabelledAxis(name, k or len(indexes), counts)

    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "axes"):
        return ArrayLabels(library, tuple(axis(None, index) for index in value.axes))
    if library == "xarray":
        own = getattr(value, "indexes", {})
        return ArrayLabels(library, tuple(axis(name, own.get(name)) for name in value.dims))
    if isinstance(value, np.matrix):
        return ArrayLabels("matrix")
    return ArrayLabels(library) if library == "torch" else None


def aligned(every: Sequence[ArrayLabels | None]) -> ArrayLabels | None:
    """Of an elementwise result, if aligning by label is the same as broadcasting."""
    found = [labels for labels in every if labels]
    if not (named := [labels for labels in found if labels.axes]):
        return found[0] if found else None
    longest = max(named, key=lambda labels: len(labels.axes))
    if longest.library == "xarray" and len(named[0].axes) < len(longest.axes):
        longest.refuse("Broadcasting that reorders dimensions")
    for labels in named:
        for a, b in zip(labels.axes[::-1], longest.axes[::-1], strict=False):
            if a.name != b.name or (a.ticks and b.ticks and a.ticks != b.ticks):
                labels.refuse("Combining arrays whose labels differ")
    return longest
