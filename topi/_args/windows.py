"""Windows along one axis, as rolling, pooling and convolution all describe them."""

from typing import Any, NamedTuple

from .axes import as_integers
from .folding import Shape


class Window(NamedTuple):
    """Result `i` takes `size` elements, `dilation` apart, from `i * stride - before` on."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def count(self, n: int, ceil_mode: bool = False) -> int:
        """How many fit `n` elements. With `ceil_mode`, the last may hang over the padding's end."""
        room = self.before + n + self.after - self.reach
        if not ceil_mode:
            return room // self.stride + 1
        return min(-(-room // self.stride), (self.before + n - 1) // self.stride) + 1


def per_axis(values: Any, name: str, rank: int, least: int = 1) -> Shape:
    """From one number, or one for each axis."""
    found = as_integers(values, name)
    if len(found) not in (1, rank):
        raise ValueError(f"{name} is {found}; it needs one number, or one for each of {rank} axes")
    if min(found, default=least) < least:
        raise ValueError(f"{name} is {values!r}; it cannot be below {least}")
    return found * rank if len(found) == 1 else found


def as_padding(padding: Any, rank: int) -> tuple[Shape, Shape]:
    """The befores and the afters."""
    found = as_integers(padding, "padding")
    if len(found) not in (1, rank, 2 * rank):
        raise ValueError(f"padding is {found}; it needs 1, {rank} or {2 * rank} numbers")
    every = per_axis(found * (2 if len(found) == rank else 1), "padding", 2 * rank, 0)
    return every[:rank], every[rank:]
