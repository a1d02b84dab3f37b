"""`x[mask]`, whose size is unknown. It is computed everywhere, and picked out where it is used."""

import dataclasses
from typing import Any

import numpy as np

from ..._graph.stand_in import StandIn, is_scalar
from ..._graph.vocabulary.gathers import check
from .reading import is_number, unsupported


@dataclasses.dataclass(eq=False)
class Masked:
    whole: Any
    mask: Any
    key: Any  # Equal only for equal masks.
    has_views: bool = False


def shared_mask(operands: Any) -> Masked | None:
    """One of the masked operands, if they can be combined element by element."""
    masked = [each for each in operands if type(each) is Masked]
    for each in operands if masked else ():
        is_single = is_number(each) or (type(each) is StandIn and is_scalar(each))
        if not (is_single or (type(each) is Masked and each.key == masked[0].key)):
            unsupported("a selection by a mask")
    return masked[0] if masked else None


def _require_some(count: np.ndarray) -> None:
    if not count:
        raise ValueError  # NumPy has an error or a warning of its own for this.


def reduced(x: Masked, name: str) -> Any:
    whole, dtype = x.whole, x.whole.dtype
    if name not in ("sum", "mean", "min", "max") or dtype.kind not in "iuf" or dtype == np.float16:
        unsupported(f"`{name}` of a selection by a mask")
    if name != "sum":
        check(count := x.mask.sum(), _require_some)
    if name in ("min", "max"):
        limits: Any = dtype.kind != "f" and np.iinfo(dtype)
        ends = (limits.min, limits.max) if limits else (-np.inf, np.inf)
        return getattr(np.where(x.mask, whole, dtype.type(ends[name == "min"])), name)()
    terms = np.where(x.mask, whole, dtype.type(0))
    if name == "sum":
        return terms.sum()
    mean = dtype if dtype.kind == "f" else np.dtype(float)
    return (terms.sum(dtype=mean) / count).astype(mean, copy=False)
