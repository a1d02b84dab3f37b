"""What the installed NumPy does on this CPU, found by trying it before any plan relies on it.

Nothing here is promised by NumPy. Where a trial fails, the operation is left to NumPy.
"""

import ctypes
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .float_errors import USUAL_BUFFER_SIZE

# NumPy adds up to this many terms with eight running sums, and halves a longer run.
PAIRWISE_BLOCK, PAIRWISE_SUMS = 128, 8

_SPECIAL = 0.0, -0.0, 1.0, -1.5, np.inf, np.nan

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_StridedLoop = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 5)


def ufunc_named(name: str) -> np.ufunc:
    return dispatched(np.ndarray.clip, "f8", 0, 1)[0] if name == "clip" else getattr(np, name)


class _Spy(np.ndarray):
    def __array_ufunc__(self, ufunc: np.ufunc, _: str, *inputs: object, **__: object) -> object:  # type: ignore[override]
        return ufunc, inputs


def dispatched(
    function: Callable[..., object], dtype: np.dtype | str, *others: object
) -> tuple[np.ufunc, tuple[object, ...]]:
    """The ufunc to which an operator or a method hands an array, and its inputs."""
    return function(np.ones(2, dtype).view(_Spy), *others)  # type: ignore[return-value]


class InnerLoop(NamedTuple):
    """The compiled loop of a ufunc, as `ufunc._get_strided_loop` documents it."""

    function: int
    context: int
    auxiliary: int
    owner: object
    is_uniform: bool  # Whether an operand with no stride gives the bits that copies of it would.


def same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    """But for a NaN's sign and payload."""
    if a.dtype.kind in "fc":
        parts = (np.ascontiguousarray(x).view(x.real.dtype) for x in (a, b))
        a, b = (np.where(np.isnan(x), np.nan, x) for x in parts)
    return a.tobytes() == b.tobytes()


def scattered(count: int, seed: int) -> np.ndarray:
    """Numbers from -1 to 1 with busy mantissas. `numpy.random` would take longer to import."""
    return np.sin(np.arange(count) * (12.9898 + seed) + 0.7)


def _samples(dtypes: Sequence[np.dtype]) -> list[np.ndarray]:
    """Every pair of special values, and then ordinary ones."""
    pairs, operands = np.array(list(itertools.product(_SPECIAL, repeat=2))), []
    for k, dtype in enumerate(dtypes):
        ordinary = scattered(400, k) * 3.0 ** (np.arange(400) % 4)
        values = np.concatenate([pairs[:, min(k, 1)], ordinary])
        if dtype.kind == "c":
            values = values + 1j * scattered(len(values), 5 + k)
        elif dtype.kind != "f":
            values = np.arange(len(values)) * (3 + k) % 11
        operands.append(values.astype(dtype))
    return operands


def _run(loop: InnerLoop, operands: Sequence[np.ndarray], out: np.ndarray, cuts: list[int]) -> None:
    arrays, words = [*operands, out], ctypes.c_ssize_t * (len(operands) + 1)
    firsts, steps = [x.ctypes.data for x in arrays], [x.itemsize * x.ndim for x in arrays]
    for lo, hi in itertools.pairwise(cuts):
        starts = words(*(first + lo * step for first, step in zip(firsts, steps, strict=True)))
        _StridedLoop(loop.function)(
            loop.context, starts, words(hi - lo), words(*steps), loop.auxiliary
        )


@functools.cache
@np.errstate(all="ignore")
def inner_loop(name: str, elements: tuple[str, ...]) -> InnerLoop | None:
    """The loop for these operands and result, if its bits do not depend on how it is called."""
    ufunc, dtypes = ufunc_named(name), tuple(map(np.dtype, elements))
    try:
        resolved, capsule = ufunc._resolve_dtypes_and_context(dtypes, signature=dtypes)  # type: ignore[attr-defined]
        ufunc._get_strided_loop(capsule)  # type: ignore[attr-defined]
        record = _capsule_pointer(capsule, b"numpy_1.24_ufunc_call_info")
    except (AttributeError, TypeError, ValueError):
        return None
    if resolved != dtypes or ctypes.c_bool.from_address(record + 24).value:  # It needs the GIL.
        return None
    loop = InnerLoop(*(ctypes.c_size_t * 3).from_address(record), capsule, True)  # type: ignore[call-arg]
    operands = _samples(dtypes[:-1])
    expected = ufunc(*operands)
    _run(loop, operands, got := np.empty_like(expected), [*range(48), 51, 60, 135, len(expected)])
    strided = ufunc(*(np.repeat(x, 3)[::3] for x in operands))
    singly = np.array([ufunc(*(x[k] for x in operands)) for k in range(48)])
    if not (same_bits(got, expected) and same_bits(strided, expected)):
        return None
    is_uniform = same_bits(singly, expected[:48])
    for k, at in itertools.product(range(len(operands) * (len(operands) > 1)), (0, 1, 6, 40)):
        lone = [x if j == k else x[at, ...] for j, x in enumerate(operands)]
        _run(loop, lone, got, [0, 1, 60, len(got)])
        if not same_bits(got, ufunc(*lone)):
            return None
        is_uniform &= same_bits(got, ufunc(*map(np.array, np.broadcast_arrays(*lone))))
    return loop._replace(is_uniform=is_uniform)


@functools.cache
@np.errstate(all="ignore")
def buffers_keep_scalars() -> bool:
    """Whether a scalar reaches a loop with no stride even where NumPy copies other operands.

    A scalar exponent of a half is then a square root, which keeps the sign of a zero.
    """
    zeros = -np.zeros((40, 7), np.float32)
    roots = np.power(zeros[:, :3], 0.5), np.power(zeros[:, :3], np.float64(0.5))
    return all(np.signbit(each).all() for each in roots)


@functools.cache
def takes_second_zero(name: str, element: str) -> bool:
    """Whether `maximum` or `minimum` of two zeros is always the second, as on x86."""
    zeros, ufunc = np.array([0.0, -0.0] * 67, element), ufunc_named(name)
    pairs = [(zeros[:-1], zeros[1:]), (zeros[:-1:3], zeros[1::3]), (zeros[0], zeros[1])]
    pairs += [(zeros, zeros[0]), (zeros, zeros[1]), (zeros[0], zeros), (zeros[1], zeros)]
    return all((np.signbit(ufunc(a, b)) == np.signbit(b)).all() for a, b in pairs)


@functools.cache
@np.errstate(all="ignore")
def power_takes_roots() -> bool:
    """Whether `np.power(x, 0.5)` is a square root, as `x ** 0.5` is. They differ at -inf and -0."""
    return bool(np.isnan(np.power(np.full(2, -np.inf), 0.5)[0]))


def _pairwise(terms: np.ndarray) -> np.ndarray:
    """The sums along the last axis, in the order that topi's kernels add."""
    n = terms.shape[-1]
    if n > PAIRWISE_BLOCK:
        half = n // 2 - n // 2 % PAIRWISE_SUMS
        return _pairwise(terms[:, :half]) + _pairwise(terms[:, half:])
    whole = n - n % PAIRWISE_SUMS
    sums = terms[:, :whole].reshape(len(terms), -1, PAIRWISE_SUMS).cumsum(1)[:, -1:].sum(1)
    while sums.shape[1] > 1:
        sums = sums[:, ::2] + sums[:, 1::2]
    return np.concatenate([sums, terms[:, whole:]], 1).cumsum(1)[:, -1]


@functools.cache
@np.errstate(all="ignore")
def longest_pairwise_run(element: str) -> int | None:
    """NumPy adds the sums of runs this long in order. None if it adds in some other way."""
    rows, n = 6, USUAL_BUFFER_SIZE + 1003
    terms = (scattered(rows * n, 0) * 1.7 ** (np.arange(rows * n) % 23)).astype(element)
    terms = terms.reshape(rows, n)
    short = [np.ascontiguousarray(terms[:, :length]) for length in (7, 8, 100, 1001)]
    in_order = same_bits(terms.sum(0), terms.cumsum(0)[-1]) and not np.signbit(
        np.sum(-0.0 * abs(terms[0]))
    )
    if not (in_order and all(same_bits(each.sum(1), _pairwise(each)) for each in short)):
        return None
    for longest in (1 << 62, USUAL_BUFFER_SIZE):
        sums = sum(_pairwise(terms[:, at : at + longest]) for at in range(0, n, longest))
        if same_bits(terms.sum(1), sums) and same_bits(np.array([*map(np.sum, terms)]), sums):  # type: ignore[arg-type]
            return longest
    return None
