"""Small calls that repeat an earlier one, and so can skip their checks and their planning.

The earlier call is written down as words, which `_runtime/repeated_calls.py` reads.
"""

import itertools
import types
from collections.abc import Callable, Iterable, Sequence
from operator import index, is_
from typing import NamedTuple

import numpy as np

from .._lang.glue.words import flat, recipe_for
from .._runtime import builtin, pool
from .._runtime.calls import Args, Arguments, Call, Kwargs, Repeated, Result, operator
from .._runtime.dispatch import RESULT, Operand, Route, SerialLaunch
from .._runtime.repeated_calls import MOST_VALUES, MOST_WORDS, RepeatWords, run_repeat

_MOST_REPEATS = 8  # For each operator. They are tried in turn, and keep their plans alive.
_MOST_COUNTED = 64  # Routes.
_PLAIN_KINDS = "biufcmMSU"  # Their elements are bytes alone, and their dtypes cannot change.
_MOST_UNDER_GIL = 1000  # Elements. Fewer take about as long as to free the GIL and take it again.


def _counts_by_bits(value: object) -> bool:
    """Whether it is a number that lies in the word after its object's head."""
    is_numpys = isinstance(value, np.generic) and type(value) is value.dtype.type
    return type(value) is float or (is_numpys and value.dtype.kind in "biufc" and value.nbytes <= 8)  # type: ignore[attr-defined]


def _is_option(value: object) -> bool:
    """Whether it cannot change, so that its bits or its identity vouch for it."""
    if type(value) is tuple:
        return all(map(_is_option, value))
    if isinstance(value, np.dtype):
        return value.kind in "biufc"
    if _counts_by_bits(value):
        return True
    return value is None or type(value) in (int, bool, str, type, _Length)


class _Length(NamedTuple):
    """Among a call's values, it stands for a list or tuple whose items follow."""

    container: type
    items: int


def _values_of(arguments: Iterable[object]) -> list[object]:
    values: list[object] = []
    for each in arguments:
        if type(each) is list or type(each) is tuple:
            values += _Length(type(each), len(each)), *each
        else:
            values.append(each)
    return values


def _signature(value: object) -> list[int]:
    if type(value) is _Length:
        return [id(value.container), -1, value.items]
    if type(value) is np.ndarray:
        return [id(np.ndarray), id(value.dtype), value.ndim, *value.shape, *value.strides]
    if not _counts_by_bits(value):
        return [id(type(value)), 0, id(value)]
    own = np.asarray(value).tobytes()
    words = (each.ljust(8, b"\0") for each in (b"\xff" * len(own), own))
    return [id(type(value)), *np.frombuffer(b"".join(words), np.int64).tolist()]


def _kernel_word(argument: object) -> tuple[int, int]:
    """A number, and whose address to add to it."""
    if isinstance(argument, Operand):
        return argument.offset, 1 + argument.place - RESULT.place
    return argument.ctypes.data if isinstance(argument, np.ndarray) else index(argument), 0  # type: ignore[arg-type]


def _launch_words(launches: Sequence[SerialLaunch]) -> list[int]:
    """Empty if words cannot carry them all."""
    words: list[int] = []
    for kernel, arguments, checks_indices in launches:
        if not (recipe := recipe_for(kernel)) or len(recipe.places) + 2 > MOST_WORDS:
            return []
        values = flat(arguments)
        passed = [values[place] for place in (*recipe.places, -2, -1)]
        words += recipe.address, len(passed), checks_indices
        words += itertools.chain(*map(_kernel_word, passed))
    return words


class _Repeat(NamedTuple):
    words: np.ndarray
    kept: object  # All that the words point to. None of the caller's arrays is among it.


def _repeat_of(
    args: Args, kwargs: Kwargs, route: Route, call: Callable[[], object], result: object
) -> _Repeat | None:
    """None unless `call` is bound to the call's very arrays, and all else in it is constant."""
    if type(call) is not types.MethodType or type(arrays := call.__self__) is not tuple:
        return None
    positional = _values_of(args)
    values = positional + _values_of(itertools.chain(*kwargs.items()))
    places = [k for k, value in enumerate(positional) if type(value) is np.ndarray]
    given = [values[k] for k in places]
    options = [value for k, value in enumerate(values) if k not in places]
    is_given = [any(array is each for each in given) for array in arrays]
    if not (
        type(result) is np.ndarray
        and len(values) <= MOST_VALUES
        and all(map(_is_option, options))
        and all(array.dtype.kind in _PLAIN_KINDS for array in arrays)
        and sum(is_given) == len(given)
        and all(map(is_, itertools.compress(arrays, is_given), given))
    ):
        return None
    constants = [array for array, own in zip(arrays, is_given, strict=True) if not own]
    operands = [places.pop(0) if own else id(x) for x, own in zip(arrays, is_given, strict=True)]
    launch_words = _launch_words(launches := [*route.launches])
    is_large = max(x.size for x in (result, *arrays)) > _MOST_UNDER_GIL
    lists = {
        RepeatWords.SIGNATURE: [word for value in values for word in _signature(value)],
        RepeatWords.OPERANDS: operands,
        RepeatWords.LAUNCHES: launch_words,
        RepeatWords.SHAPE: result.shape,
        RepeatWords.STRIDES: result.strides,
    }
    tables = {field: np.array(own, np.int64) for field, own in lists.items()}
    fields = {field: table.ctypes.data for field, table in tables.items()} | {
        RepeatWords.NDARRAY: id(np.ndarray),
        RepeatWords.POSITIONAL: len(args),
        RepeatWords.VALUES: len(values),
        RepeatWords.OPERAND_COUNT: len(arrays),
        RepeatWords.RUN: id(call.__func__),
        RepeatWords.LAUNCH_COUNT: len(launches) if launch_words else 0,
        RepeatWords.DTYPE: id(result.dtype),
        RepeatWords.RANK: result.ndim,
        # Another thread could take an operand from its list, and free it.
        RepeatWords.FREES_GIL: is_large and list not in map(type, args),
    }
    words = np.array([fields[field] for field in range(RepeatWords.SIZE)], np.int64)
    dtypes = [array.dtype for array in (result, *arrays)]
    return _Repeat(words, (tables, options, constants, dtypes, launches, call.__func__))


class _RepeatTable:
    """Those of one operator, newest first."""

    def __init__(self) -> None:
        self._kept: tuple[_Repeat, ...] = ()
        self._planned: dict[int, tuple[Route, int]] = {}  # How often, by the id of each route.

    def after(
        self, args: Args, kwargs: Kwargs, route: object, call: Callable[[], object], result: object
    ) -> Repeated | None:
        """Note a call that was planned. It may give the function that now runs them all.

        A lone call pays for no repeat. Nor do many with ever-changing options, since a route gets
        one only at its second, fourth and eighth call, and so on.
        """
        if type(route) is not Route or route.work >= pool.THREADED_WORK:
            return None
        if len(self._planned) >= _MOST_COUNTED:
            self._planned = {}
        count = self._planned.get(id(route), (route, 0))[1] + 1
        self._planned[id(route)] = route, count
        if count == 1 or count & (count - 1):
            return None
        if (repeat := _repeat_of(args, kwargs, route, call, result)) is None:
            return None
        self._kept = kept = repeat, *self._kept[: _MOST_REPEATS - 1]
        table = np.array([each.words.ctypes.data for each in kept], np.int64)
        return builtin.bound(run_repeat, (None, table, list, kept))


def repeatable(plan: Callable[Arguments, Call[Result]]) -> Callable[Arguments, Result]:
    """An `operator` whose small calls skip planning once they have been seen.

    For that, its plan must read no element, and be `bound` to the tuple of its arrays, in the
    order of its parameters. If its route has `launches`, they must be all that the call does.
    """
    return operator(plan, _RepeatTable().after)
