"""The steps of a fused function, in a form that holds no array and no changing number.

A step is a tuple: a function, and a *form* for each argument. So `x[1:] * 0.5`, where `x` was
computed, is `(getitem, x, ((slice, 1, None, None),))`, in outline, and then `(mul, view, float)`.
An array of the call is a step too: its shape, strides and dtype.
"""

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._compiler.ir.indexing import Access
from .labels import ArrayLabels

if TYPE_CHECKING:
    from .._compiler.runtime.plans import ExecutionPlan
    from .trials import ZerosTrial

Step = tuple[Hashable, ...]


@dataclasses.dataclass(eq=False, slots=True)
class Outline:
    """What the function can learn of an array. As a form, it stands for that array."""

    shape: tuple[int, ...]
    dtype: np.dtype
    is_scalar: bool = False
    labels: ArrayLabels | None = None
    base: "Outline | None" = None  # What it is a view of.
    is_read_only: bool = False  # As a broadcast view is, whatever its base.
    source: int | None = None  # If it lies in an array of the call: that array's place,
    access: Access | None = None  # and where it lies there.


class Constant(NamedTuple):
    value: Hashable
    text: str  # 0, 0.0, -0.0 and False are equal, but not the same.


class Classed(NamedTuple):
    """A number of which more than its type decides a dtype or an error, such as a large `int`."""

    kind: type
    facts: Hashable


class Nested(NamedTuple):
    """A tuple, a list, a slice, or the pairs of a dict."""

    kind: type
    forms: tuple[Hashable, ...]


class Keywords(NamedTuple):
    """The last form of a step that has some."""

    pairs: Nested


def is_given(step: Step) -> bool:
    return type(step[0]) is tuple


def leaves(forms: tuple[Hashable, ...]) -> Iterator[Hashable]:
    for form in forms:
        if type(form) in (Nested, Keywords):
            yield from leaves(form.forms if type(form) is Nested else form)  # type: ignore[arg-type]
        else:
            yield form


def arguments_of(
    step: Step, fill: Callable[[Hashable], object]
) -> tuple[list[object], dict[str, object]]:
    """With what `fill` makes of each outline, number and constant, in order."""

    def filled(form: Hashable) -> object:
        if type(form) is Keywords:
            return {name.value: filled(each) for _, (name, each) in form.pairs.forms}  # type: ignore[misc, has-type]
        if type(form) is not Nested:
            return fill(form)
        parts = list(map(filled, form.forms))
        return slice(*parts) if form.kind is slice else form.kind(parts)

    args = list(map(filled, step[1:]))
    return (args[:-1], args[-1]) if type(step[-1]) is Keywords else (args, {})  # type: ignore[return-value]


class Several(NamedTuple):
    """The results of a step that gives a tuple."""

    container: Callable[[list[object]], object]
    outlines: tuple[Outline, ...]


class State:
    __slots__ = (
        "depth", "earlier", "early_plans", "following", "outline", "plans", "runs", "step", "taken",
        "trials", "written",
    )  # fmt: skip
    outline: Outline  # Or `Several`, or None after a write.

    def __init__(self, earlier: "State | None" = None, step: Step = ()) -> None:
        self.earlier, self.step = earlier, step
        self.depth: int = earlier.depth + 1 if earlier else 0
        self.taken = 0  # Arrays and numbers, by the steps so far.
        self.written: frozenset[int] = earlier.written if earlier else frozenset()
        self.following: dict[Step, State] = {}
        self.trials: dict[Hashable, ZerosTrial] = {}  # Of its step, if Python has to run that.
        # For calls that end here, by their results.
        self.plans: dict[Hashable, list[ExecutionPlan]] = {}
        self.runs = 0
        # For calls that must do their writes here, with each live array's result and place in it.
        self.early_plans: dict[Hashable, tuple[ExecutionPlan | None, list[tuple[int, Access]]]] = {}
