"""NumPy's loops for products and small systems, each tried before a compiled loop relies on it."""

import ctypes
import functools
import itertools
from typing import NamedTuple

import numpy as np

from .numpy_behaviour import same_bits, scattered

_FUNCTIONS = (
    object.__basicsize__ + 16
)  # Bytes into a ufunc, after its four counts. Its data follow.

_Loop = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 4)


class CoreLoop(NamedTuple):
    function: int
    data: int


def _words(*numbers: int) -> ctypes.Array[ctypes.c_ssize_t]:
    return (ctypes.c_ssize_t * len(numbers))(*numbers)


def _sample(shape: tuple[int, ...], element: str, seed: int) -> np.ndarray:
    count = int(np.prod(shape))
    values = 9 * scattered(count, seed) + 1j * scattered(count, seed + 3)
    return (values if element[0] == "c" else values.real).astype(element).reshape(shape)


@functools.cache
@np.errstate(all="ignore")
def core_loop(name: str, elements: tuple[str, ...]) -> CoreLoop | None:
    """Of `matmul`, or of a function behind `linalg`."""
    ufunc = (
        np.matmul
        if name == "matmul"
        else getattr(getattr(np.linalg, "_umath_linalg", None), name, None)
    )
    *given, result = (np.dtype(element).char for element in elements)
    signature = f"{''.join(given)}->{result}"
    if (
        not isinstance(ufunc, np.ufunc)
        or signature not in ufunc.types
        or elements[0][0] not in "fci"
    ):
        return None
    lists = (ctypes.c_size_t * 2).from_address(id(ufunc) + _FUNCTIONS)
    place = 8 * ufunc.types.index(signature)
    loop = CoreLoop(*(each and ctypes.c_size_t.from_address(each + place).value for each in lists))
    shapes = [(3, 3), (3,) if name == "solve1" else (3, 3)][: ufunc.nin]
    operands = [_sample(shape, elements[0], k) ** 3 for k, shape in enumerate(shapes)]
    got = np.zeros_like(expected := ufunc(*operands))
    strides = itertools.chain(*(each.strides for each in (*operands, got)))
    addresses = _words(*(each.ctypes.data for each in (*operands, got)))
    _Loop(loop.function)(
        addresses, _words(1, 3, 3, 3), _words(*[0] * (ufunc.nin + 1), *strides), loop.data
    )
    return loop if same_bits(got, expected) else None


@functools.cache
def dot_is_matmul(element: str) -> bool:
    """On rows with forward strides, and contiguous matrices."""
    for m, n, p in ((2, 2, 2), (3, 4, 2), (7, 19, 5)):
        a, b = _sample((m, n), element, 1), _sample((n, p), element, 2)
        left, right = (
            [x, np.asfortranarray(x), x[0], np.asfortranarray(x)[0]] for x in (a, b.T.copy())
        )
        pairs = [*itertools.product(left, (each.T for each in right)), (a, a.T), (a.T, a)]
        if not all(
            same_bits(np.asarray(np.dot(*pair)), np.asarray(np.matmul(*pair))) for pair in pairs
        ):
            return False
    return True
