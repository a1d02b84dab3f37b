"""How a reduction accumulates: its combiner, identity, precision and outputs."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from .buffer import reads, writes
from .elements import value_type
from .scalars import from_parts, parts
from .terms import FIRST_OPERAND, Term
from .walk import WalkType

COMBINERS = {
    "sum": "add",
    "mean": "add",
    "prod": "mul",
    "min": "min",
    "max": "max",
    "all": "min",
    "any": "max",
    "argmin": "min",
    "argmax": "max",
}


class Reducer(NamedTuple):
    combiner: str
    accumulator: str
    stored: str | None  # The element of the values written, or None for positions alone.
    tie: str | None = None  # "first" or "last" in an arg reduction.
    divides: bool = False
    compensated: bool = False

    @property
    def identity(self) -> Any:
        dtype = np.dtype(self.accumulator)
        if self.combiner in ("add", "mul"):
            return dtype.type(self.combiner == "mul")
        if dtype.kind in "iu":
            return dtype.type(getattr(np.iinfo(dtype), "max" if self.combiner == "min" else "min"))
        if dtype.kind == "b":
            return self.combiner == "min"
        far = np.inf if self.combiner == "min" else -np.inf
        return dtype.type(complex(far, far) if dtype.kind == "c" else far)

    @property
    def inexact(self) -> bool:
        return np.dtype(self.accumulator).kind in "fc"


def reducer_for(name: str, element: str, tie: str = "first") -> Reducer:
    """Choose how reduction `name` accumulates terms of type `element`.

    Long float sums keep about twice the precision of their terms, so their error does not grow
    with their length: narrow types in 64 bits, and 64-bit ones with a running correction.
    """
    accumulator = str(value_type(element))
    if name.startswith("arg"):
        return Reducer(COMBINERS[name], accumulator, None, tie)
    wide = {"f": "float64", "c": "complex128"}.get(np.dtype(accumulator).kind)
    if COMBINERS[name] != "add" or wide is None:
        return Reducer(COMBINERS[name], accumulator, element, divides=name == "mean")
    return Reducer("add", wide, element, divides=name == "mean", compensated=wide == element)


def signature(term: Term, reducer: Reducer) -> tuple[Any, ...]:
    """`out, positions, operands, kept, reduced, chunk, divisor, lo, hi`, for every reduction."""
    walk = WalkType(FIRST_OPERAND + len(term.operands))
    operands = types.Tuple([reads(element) for element in term.operands])
    outputs = writes(reducer.stored or reducer.accumulator), writes("int64")
    return (*outputs, operands, walk, walk, *[types.intp] * 4)


@intrinsic
def rounding_error(typing: Any, kind: Any, _: Any) -> Any:
    """What `a + b` loses to rounding, exactly (Knuth's two-sum)."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        errors = []
        for a, b in zip(*(parts(builder, kind, value) for value in arguments), strict=True):
            total = builder.fadd(a, b)
            b_kept = builder.fsub(total, a)
            a_kept = builder.fsub(total, b_kept)
            errors.append(builder.fadd(builder.fsub(a, a_kept), builder.fsub(b, b_kept)))
        return from_parts(builder, errors)

    return kind(kind, kind), emit


@functools.cache
def finisher(reducer: Reducer) -> Any:
    """Make `finish(total, correction, divisor)`."""

    @intrinsic
    def finish(typing: Any, kind: Any, _: Any, divisor: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            results = []
            for total, error in zip(*(parts(builder, kind, v) for v in arguments[:2]), strict=True):
                if reducer.compensated:  # An infinite total leaves NaN as its correction.
                    usable = builder.fcmp_ordered("ord", error, error)
                    total = builder.select(usable, builder.fadd(total, error), total)
                if reducer.divides:
                    total = builder.fdiv(total, builder.sitofp(arguments[2], total.type))
                results.append(total)
            return from_parts(builder, results)

        return kind(kind, kind, types.intp), emit

    return finish
