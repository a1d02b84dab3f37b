"""NumPy's functions on short rows, in the Python that loops compile. `prelude.py` has the rules."""

import copy

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .prelude import stands_for

Row = NDArray[np.number]

_COUNT = type(np.count_nonzero([1]))  # It depends on NumPy's version.


def _row(a: ArrayLike) -> Row:
    row = np.asarray(a)
    assert row.ndim == 1
    return row


def _wide_row(a: ArrayLike) -> Row:
    """Narrower numbers are accumulated in other ways."""
    row = _row(a)
    assert isinstance(row[0], (np.float64, np.int64))
    return row


@stands_for(copy.copy)
def _copy(x: list[object] | Row, /) -> object:
    assert isinstance(x, (list, np.ndarray))
    return np.array(x) if isinstance(x, np.ndarray) else x.copy()


@stands_for(np.ndarray.tolist)
def _to_list(a: Row, /) -> list[object]:
    return [x.item() for x in _row(a)]


@stands_for(np.ndarray.fill)
def _fill(a: Row, value: float, /) -> None:
    assert np.isscalar(value)
    a[:] = value


@stands_for(np.ndarray.flatten)
def _flatten(a: Row, /) -> Row:
    result = np.empty(a.size, a.dtype)
    result.reshape(a.shape)[...] = a
    return result


@stands_for(np.flip)
def _flip(m: ArrayLike) -> Row:
    return _row(m)[::-1]


@stands_for(np.diff)
def _differences(a: ArrayLike) -> Row:
    row = _row(a)
    return row[1:] - row[:-1]


@stands_for(np.roll)
def _roll(a: ArrayLike, shift: int) -> Row:
    row = _row(a)
    cut = len(row) - int(shift) % len(row)
    assert isinstance(shift, int)
    return np.concatenate((row[cut:], row[:cut]))


@stands_for(np.append)
def _append(arr: ArrayLike, values: ArrayLike) -> Row:
    return np.hstack((_row(arr), values if np.isscalar(values) else _row(values)))


@stands_for(np.pad)
def _pad(array: ArrayLike, pad_width: int | tuple[int, int], mode: str = "constant") -> Row:
    before, after = (pad_width, pad_width) if isinstance(pad_width, int) else pad_width
    assert mode == "constant" and before >= 0 and after >= 0
    row = _row(array)
    result = np.zeros(before + len(row) + after, row.dtype)
    result[before : before + len(row)] = row
    return result


@stands_for(np.cumsum, np.ndarray.cumsum)
def _running_sums(a: ArrayLike) -> Row:
    result = _wide_row(a).copy()
    for k in range(1, len(result)):
        result[k] = result[k - 1] + result[k]
    return result


@stands_for(np.prod, np.ndarray.prod)
def _product(a: ArrayLike) -> np.number:
    row = _wide_row(a)
    total = row[0]
    for x in row[1:]:
        total = total * x
    return total


@stands_for(np.var, np.ndarray.var)
def _variance(a: ArrayLike) -> np.number:
    row = _wide_row(a)
    gaps = row - row.mean()
    return (gaps * gaps).sum() / len(row)


@stands_for(np.std, np.ndarray.std)
def _deviation(a: ArrayLike) -> np.number:
    return np.sqrt(_variance(a))


@stands_for(np.trace, np.ndarray.trace)
def _trace(a: Row) -> np.number:
    assert a.ndim == 2
    return np.array([a[k, k] for k in range(min(a.shape))]).sum()


@stands_for(np.count_nonzero)
def _count_nonzero(a: ArrayLike) -> object:
    return _COUNT((np.asarray(a) != 0).sum())


@stands_for(np.array_equal)
def _are_equal(a1: ArrayLike, a2: ArrayLike) -> bool:
    left, right = np.asarray(a1), np.asarray(a2)
    return left.shape == right.shape and bool((left == right).all())
