"""The types in public signatures, so that a type checker knows each option's choices."""

from collections.abc import Sequence
from typing import Literal, SupportsIndex

from numpy.typing import ArrayLike

Integers = SupportsIndex | Sequence[SupportsIndex] | ArrayLike
Ends = Sequence[SupportsIndex | None] | ArrayLike | None
Out = ArrayLike | None

Bounds = Literal["raise", "drop", "clip", "wrap"]
ReducerName = Literal["sum", "prod", "mean", "min", "max", "all", "any", "argmin", "argmax"]
GroupReducerName = Literal[
    ReducerName, "count", "var", "std", "first", "last", "logsumexp", "median"
]
GroupReducer = GroupReducerName | Sequence[GroupReducerName]
ScatterReduction = Literal[
    "update", "add", "mul", "min", "max", "mean", "sum", "prod", "amin", "amax"
]
PadMode = Literal["constant", "edge", "reflect", "symmetric", "wrap"]
SliceMode = Literal["end", "size"]
TakeMode = Literal["raise", "fast", "clip", "wrap", "nan"]
