"""The warnings of a region that can no longer give up, because it has begun to write.

A kernel only says that some operation in a tile raised a flag. NumPy then computes that tile again,
one operation at a time, and whatever it complains of is repeated from that operation's own line.
"""

import collections
import ctypes
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..guards.float_errors import DIVIDE, INVALID, OVERFLOW
from ..guards.numpy_behaviour import ufunc_named
from ..ir.loops import KernelSpec, Nest, Reduction
from ..ir.nodes import Location, Operation
from .native.records import Run

_FLAGS = {"divide by zero": DIVIDE, "overflow": OVERFLOW, "invalid value": INVALID}

_PLAIN: dict[str, Callable[..., np.ndarray]] = {"where": np.where, "real": np.real, "imag": np.imag}


# The warnings that were shown, for code that belongs to no module.
_REGISTRY: dict[str | tuple[str, type[Warning], int], int] = {}


class _KernelCall(NamedTuple):
    """What a diagnosis needs of a nest. The nest itself would keep the traced arrays alive."""

    kernel: KernelSpec
    saved: tuple[int, ...]
    locations: tuple[tuple[Location, ...], ...]
    reduction: Reduction | None


class _RawArray:
    def __init__(
        self, address: int, shape: Sequence[int], strides: Sequence[int], dtype: np.dtype
    ) -> None:
        facts = {"shape": tuple(shape), "strides": tuple(strides), "typestr": dtype.str}
        self.__array_interface__ = dict(facts, data=(address, True))


def _words_at(address: int) -> Iterator[int]:
    while True:
        yield ctypes.c_int64.from_address(address).value
        address += 8


def _arrays(call: _KernelCall, words: Iterator[int]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Views of the tile's writes, and of its reads as they were before it ran."""
    kernel, expression = call.kernel, call.kernel.expression
    shape = [next(words) for _ in range(kernel.depth)]
    dtypes = [
        *(np.dtype(expression.steps[k].operation.result) for k in expression.results),
        *expression.read_dtypes,
    ]
    arrays = []
    for dtype, stepping in zip(dtypes, kernel.writes + kernel.reads, strict=True):
        address, *strides = (
            next(words),
            *(0 if stepping == "constant" else next(words) for _ in shape),
        )
        arrays.append(np.asarray(_RawArray(address, shape, strides, dtype)))
    writes, reads = arrays[: len(kernel.writes)], arrays[len(kernel.writes) :]
    for read, saved in zip(call.saved[::-1], writes[::-1], strict=False):
        reads[read] = saved
    return writes, reads


def _looked_up(table: int, offsets: np.ndarray, element: str) -> np.ndarray:
    """Through a view with an element at every byte."""
    first = offsets.min()
    memory = _RawArray(table + int(first), [int(offsets.max() - first) + 1], [1], np.dtype(element))
    return np.asarray(memory)[offsets - first]


def _applied(operation: Operation, operands: list[np.ndarray]) -> np.ndarray:
    if operation.name == "cast":
        return operands[0].astype(operation.result)
    name = operation.name.partition(" ")[0]  # A short power has its exponent after that.
    return (_PLAIN.get(name) or ufunc_named(name))(
        *(x.flat[0] if k in operation.scalars else x for k, x in enumerate(operands))
    )


def _complaints(call: _KernelCall, words: Iterator[int]) -> Iterator[tuple[Location, str, str]]:
    """Each is a line, a kind of error, and the name of the operation."""
    (writes, reads), heard = _arrays(call, words), list[str]()
    tables = [next(words) for _ in range(call.kernel.tables)]
    steps, reduction = call.kernel.expression.steps, call.reduction
    accumulates = reduction is not None and reduction.form == "accumulate"
    values: list[np.ndarray] = []
    with np.errstate(all="call", call=lambda kind, _: heard.append(kind)):
        for (operation, arguments), locations in zip(
            steps[: -2 if accumulates else None], call.locations, strict=False
        ):
            if operation.name == "read":
                values.append(reads[arguments[0]])
            elif operation.name == "lookup":
                values.append(
                    _looked_up(tables[arguments[0]], values[arguments[1]], operation.result)
                )
            else:
                values.append(_applied(operation, [values[k] for k in arguments]))
            yield from (
                (at, kind, operation.name.partition(" ")[0]) for at in locations for kind in heard
            )
            heard.clear()
        if reduction and reduction.operation.can_warn:
            terms = values[
                steps[-1].arguments[1] if accumulates else call.kernel.expression.results[0]
            ]
            np.add.reduce(
                terms, tuple(k for k, stride in enumerate(writes[0].strides) if not stride)
            )
            yield from ((reduction.location, kind, "reduce") for kind in heard)


def _warn(message: str, location: Location) -> None:
    module = sys.modules.get(location.module)
    registry = vars(module).setdefault("__warningregistry__", {}) if module else _REGISTRY
    warnings.warn_explicit(
        message, RuntimeWarning, location.filename, location.line, location.module, registry
    )


class Diagnosis:
    """The native code calls this for each flagged tile of a run, and at the end with no words."""

    def __init__(self, nests: Sequence[Nest], on_setback: Callable[[], object]) -> None:
        self._calls = [
            _KernelCall(x.kernel, x.saved, x.source.locations, x.source.reduction) for x in nests
        ]
        self._on_setback = on_setback
        self._found: dict[int, dict[tuple[Location, str, str], None]] = collections.defaultdict(
            dict
        )

    def __call__(self, run: int, number: int, words: int) -> None:
        if words:
            self._found[run].update(
                dict.fromkeys(_complaints(self._calls[number], _words_at(words)))
            )
            return
        watched = next(_words_at(run + 8 * Run.WATCHED))
        for location, kind, name in self._found.pop(run, ()):
            if _FLAGS.get(kind, 0) & watched:
                _warn(f"{kind} encountered in {location.operation or name}", location)
        self._on_setback()
