"""The strided copy behind slices, layout changes and broadcasts, and its dispatch rules."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._args.arrays import native
from .._args.dtypes import is_movable
from .._args.folding import (
    SPECIALISED_SIZE,
    Described,
    Loop,
    Shape,
    c_strides,
    in_units,
    inner_strides,
    iterator_table,
    loops_over,
    size_of,
    specialised_strides,
)
from .._args.hints import Out
from .._loops.copy import SQUARE_SIDES, copy_blocks, copy_groups, copy_transposed, copy_uncached
from .._runtime import pool
from .._runtime.calls import Call, bound
from .._runtime.compiler import Kernel
from .._runtime.dispatch import (
    FIRST,
    REFERENCE,
    RESULT,
    Operand,
    Route,
    Runner,
    SerialLaunch,
    choose,
    memoised,
    rule,
)
from .._runtime.target import LINE_BYTES, target, vector_bytes
from .results import deliver, elementwise_target, overlaps
from .sharing import run_kernel

WIDEST_GROUP = 8
_LARGEST_SPECIALISED = 4

# A copy that reads and writes this many bytes outgrows the cache. In long enough runs it pays to
# write past the cache, and to fetch the source this far ahead ("crop", "[::2, ::2]").
UNCACHED_BYTES = target().shared_cache_bytes * 5 // 4
_LEAST_UNCACHED_RUN_BYTES = 256
_AHEAD_BYTES = 1 << 14

# Longer blocks are cut up between threads.
_LONGEST_BLOCK_BYTES = 1 << 20

_THREADED_COPY = 4 * pool.WORK_PER_THREAD


class Copy(NamedTuple):
    """Loops over (out, source), in units of `unit` bytes, with `out`'s fastest innermost."""

    dtype: np.dtype
    loops: list[Loop]
    unit: int

    @property
    def rank(self) -> int:
        return len(self.loops)

    @property
    def large(self) -> bool:
        return size_of(self.loops) >= SPECIALISED_SIZE

    def specialised_strides(
        self, strides: Shape, largest: int = _LARGEST_SPECIALISED
    ) -> tuple[int | None, ...]:
        return specialised_strides(strides, size_of(self.loops), largest)

    def in_groups(self) -> tuple[list[Loop], Loop]:
        """The loops over groups, and the short loop within one."""
        if self.rank > 1 and self.loops[-1].extent <= WIDEST_GROUP:
            return self.loops[:-1], self.loops[-1]
        return self.loops, Loop(1, (0, 0))

    def outgrows_cache(self) -> bool:
        """Whether a large contiguous result comes from long runs of small steps."""
        if not self.large or self.loops[0].strides == (1, 1):  # memcpy knows best for one block.
            return False
        outer, (width, (_, lane)) = self.in_groups()
        extent, (_, step) = outer[-1]
        return (
            size_of(outer) * (width + abs(step)) * self.unit >= UNCACHED_BYTES
            and extent * width * self.unit >= _LEAST_UNCACHED_RUN_BYTES
            and all(loop.strides[1] for loop in outer)  # A broadcast reads little ("nearest 2x").
            and None
            not in (*self.specialised_strides((step,)), *self.specialised_strides((lane,), 1))
            and c_strides([k.extent for k in self.loops]) == tuple(k.strides[0] for k in self.loops)
            # Where no store fills a line, it gains only if much of the source is skipped.
            and (abs(step) > width or vector_bytes() >= LINE_BYTES)
        )

    def transposed_loop(self) -> Loop | None:
        """The loop along which the source is contiguous, if it and the innermost fill squares."""
        side = SQUARE_SIDES.get(self.unit)
        if not (side and self.large and self.loops[-1].strides[0] == 1):
            return None
        if self.loops[-1].extent < side or abs(self.loops[-1].strides[1]) < side:
            return None
        return next((k for k in self.loops[:-1] if k.strides[1] == 1 and k.extent >= side), None)

    def launch(self, kernel: Kernel, loops: list[Loop], *extras: int) -> Runner:
        arguments, count = (iterator_table(loops, 2), *extras), size_of(loops)
        work = 2 * size_of(self.loops) * self.unit
        if inner_strides(self.loops, 2) == (1, 1):
            work = pool.streamed(work)
        work, whole = pool.shared(work, count), (*arguments, 0, count)

        def run(out: np.ndarray, source: np.ndarray) -> None:
            if work < pool.THREADED_WORK:
                kernel.call(out, source, *whole)
            else:
                run_kernel(kernel, (out, source, *arguments), count, work)

        return Runner(run, work, (SerialLaunch(kernel, (RESULT, FIRST, *whole)),))


def _offset_ahead(loops: list[Loop], elements: int) -> int:
    """How far the source has moved about `elements` later, judged by a loop well longer."""
    covered = max(abs(loops[-1].strides[1]), 1)
    for loop in reversed(loops):
        steps = -(-elements // covered)
        if 4 * steps <= loop.extent:
            break
        covered *= loop.extent
    return steps * loop.strides[1]


@rule("copy.uncached", when=Copy.outgrows_cache)
def _uncached(copy: Copy) -> Runner:
    outer, (width, (_, lane)) = copy.in_groups()
    kernel = copy_uncached(copy.unit, width, outer[-1].strides[1], lane)
    return copy.launch(kernel, outer, _offset_ahead(outer, _AHEAD_BYTES // copy.unit))


@rule("copy.groups", when=lambda copy: copy.large and copy.in_groups()[1].extent > 1)
def _groups(copy: Copy) -> Runner:
    outer, (width, lanes) = copy.in_groups()
    kernel = copy_groups(
        copy.unit,
        width,
        copy.specialised_strides(outer[-1].strides),
        copy.specialised_strides(lanes, 1),
    )
    return copy.launch(kernel, outer, *lanes)


@rule("copy.blocks", when=lambda copy: not copy.loops or copy.loops[-1].strides == (1, 1))
def _blocks(copy: Copy) -> Runner:
    if copy.rank > 1 and copy.loops[-1].extent * copy.unit <= _LONGEST_BLOCK_BYTES:
        return copy.launch(copy_blocks(copy.unit), copy.loops[:-1], copy.loops[-1].extent)
    return copy.launch(copy_blocks(copy.unit), copy.loops, 0)


@rule("copy.transposed", when=Copy.transposed_loop)
def _transposed(copy: Copy) -> Runner:
    *outer, (width, (_, pitch)) = copy.loops
    outer.sort(key=lambda loop: loop is copy.transposed_loop())
    return copy.launch(copy_transposed(copy.unit), outer, width, pitch)


@rule("copy.strided")
def _strided(copy: Copy) -> Runner:
    steps = copy.specialised_strides(copy.loops[-1].strides)
    return copy.launch(copy_groups(copy.unit, 1, steps, (0, 0)), copy.loops, 0, 0)


@memoised
def copy_route(shape: Shape, out: Shape, source: Shape, dtype: np.dtype) -> Route:
    """`dtype` is the source's. `out` has the same in native byte order."""
    if not is_movable(dtype):
        return Route(REFERENCE, dtype, len(shape), np.copyto)
    if not dtype.isnative:
        route = copy_route(shape, out, source, native(dtype))

        def run(out: np.ndarray, source: np.ndarray) -> None:
            route.run(out, source)
            out.byteswap(inplace=True)

        return Route(route.name, route.dtype, route.rank, run, route.work)
    if 0 in shape:
        return choose("copy", Copy(dtype, [Loop(0, (1, 1))], 1))
    loops = sorted(loops_over(shape, out, source), key=lambda loop: -abs(loop.strides[0]))
    return choose("copy", Copy(dtype, *in_units(loops, dtype.itemsize, (0, 1))))


def launches_between(route: Route, out: Operand, source: Operand) -> list[SerialLaunch]:
    """Those of a copy's route, for other operands than a call's result and first array."""
    return [each._replace(arguments=(out, source, *each.arguments[2:])) for each in route.launches]


def route_between(out: np.ndarray, source: np.ndarray) -> Route:
    """For a copy between arrays of one shape and dtype that do not overlap."""
    return copy_route(out.shape, out.strides, source.strides, source.dtype)


def copy_into(out: np.ndarray, source: np.ndarray) -> None:
    route_between(out, source).run(out, source)


def copier(source: Described) -> tuple[Callable[[np.ndarray], np.ndarray], int]:
    """A function that gives new C-contiguous copies of such arrays, and its work."""
    shape, strides, dtype = source
    own = c_strides(shape, dtype.itemsize)
    if source.nbytes < _THREADED_COPY and strides == own:
        return np.ndarray.copy, 0
    route = copy_route(shape, own, strides, dtype)

    def copy(array: np.ndarray) -> np.ndarray:
        result = np.empty(shape, array.dtype)
        route.run(result, array)
        return result

    return copy, route.work


def contiguous(source: np.ndarray) -> np.ndarray:
    return source if source.flags.c_contiguous else materialise(source, None)[1]()


@memoised
def _plan_reading(
    shape: Shape, extents: Shape, strides: Shape, dtype: np.dtype
) -> tuple[Route, Callable[[tuple[np.ndarray]], np.ndarray]]:
    route = copy_route(extents, c_strides(extents, dtype.itemsize), strides, dtype)

    def run(arrays: tuple[np.ndarray]) -> np.ndarray:
        route.run(result := np.empty(shape, arrays[0].dtype), arrays[0])
        return result

    return route, run


def read_strided(
    data: np.ndarray, extents: Shape, strides: Shape, shape: Shape
) -> Call[np.ndarray]:
    """Fill a new array of `shape` by loops that start at the first element of `data`.

    Its dtype is native and movable.
    """
    route, run = _plan_reading(shape, extents, strides, data.dtype)
    return route, bound(run, (data,))


def materialise_from(data: np.ndarray, view: np.ndarray, out: Out) -> Call[Any]:
    """`materialise` a view that starts where `data` does, in a way that is `repeatable`."""
    if out is None and data.dtype.isnative and is_movable(data.dtype):
        return read_strided(data, view.shape, view.strides, view.shape)
    return materialise(view, out)


def materialise(view: np.ndarray, out: Out) -> Call[Any]:
    """Plan an operator whose result is a view of its input."""
    shape, dtype = view.shape, native(view.dtype)
    result = np.empty(shape, dtype) if out is None else elementwise_target(out, shape, dtype, view)
    route = copy_route(shape, result.strides, view.strides, view.dtype)

    def run() -> np.ndarray:
        if out is None or not overlaps(result, view):
            route.run(result, view)
        return result if out is None else deliver(result, out)

    return route, run
