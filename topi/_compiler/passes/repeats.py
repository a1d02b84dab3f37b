"""Small operands that a large pass reads again and again are first copied into a better form.

In `image * scale`, where the last axis has three channels, the row `scale` is written out many
times over, so that the pass can take long runs. A small operand that is read with a stride, such
as each coordinate of a few centres, is made contiguous.
"""

import dataclasses
from collections.abc import Iterable, Iterator

from ..guards.sizes import hint, known_equal, product
from ..ir.indexing import Access
from ..ir.layout import dense_strides
from ..ir.loops import Pass, Place, place_of
from ..ir.nodes import Call, Positions, Temporary
from .nest import in_memory_order, with_joins
from .simple import copying

LEAST_SIZE = 1 << 13  # Of a pass that repays another before it.

# A row up to this long is written out to about this length.
_LONGEST_PERIOD, REPEATED_LENGTH = 63, 1024

_LEAST_REPEATS = 16  # Of a strided operand that is worth copying.


def _copy_of(source: Pass, read: int, access: Access) -> Pass:
    """Its one write is new memory with the elements of `access`, in C order."""
    dtype = source.expression.read_dtypes[read]
    copy = Temporary(access.shape, dtype, dense_strides(access.shape, dtype.itemsize), ())
    return copying(place_of(copy), Place(source.reads[read].memory, access), dtype)


def _rows_written_out(source: Pass) -> list[Pass] | None:
    *outer, rows, period = source.shape
    count, places = len(source.writes), (*source.writes, *source.reads)
    uneven = [
        k
        for k, (_, access) in enumerate(places)
        if not known_equal(access.strides[-2], access.strides[-1] * period)
    ]
    are_rows = all(k >= count and not any(map(hint, places[k].access.strides[:-1])) for k in uneven)
    if not (are_rows and isinstance(period, int) and isinstance(rows, int)):
        return None
    copies = REPEATED_LENGTH // period & -16  # So that runs end on whole vectors.
    if period > _LONGEST_PERIOD or not 0 < copies <= rows // 2:
        return None
    if not all(all(stride == 0 for stride in places[k].access.strides[:-1]) for k in uneven):
        return None
    shape, passes, moved = (*outer, rows // copies, copies * period), [], []
    for k, (memory, access) in enumerate(places):
        *leaps, leap, step = access.strides
        if k in uneven:
            passes.append(
                _copy_of(
                    source, k - count, access._replace(shape=(copies, period), strides=(0, step))
                )
            )
            (memory, access), step = passes[-1].writes[0], access.itemsize
        moved.append(
            Place(memory, access._replace(shape=shape, strides=(*leaps, leap * copies, step)))
        )
    passes.append(
        dataclasses.replace(
            source, shape=shape, writes=tuple(moved[:count]), reads=tuple(moved[count:])
        )
    )
    if left := rows % copies:
        shape = (*outer, left, period)
        rest = [
            Place(memory, x._replace(offset=x.offset + (rows - left) * x.strides[-2], shape=shape))
            for memory, x in places
        ]
        passes.append(
            dataclasses.replace(
                source, shape=shape, writes=tuple(rest[:count]), reads=tuple(rest[count:])
            )
        )
    return passes


def _made_contiguous(source: Pass) -> Iterator[Pass]:
    reads = list(source.reads)
    for k, (memory, access) in enumerate(source.reads):
        is_strided = hint(access.strides[-1]) not in (0, access.itemsize)
        repeats = product(
            n for n, step in zip(source.shape, access.strides, strict=True) if not hint(step)
        )
        is_copyable = k not in source.overwritten and not isinstance(memory, Positions)
        if is_strided and hint(repeats) >= _LEAST_REPEATS and is_copyable:
            shape = tuple(
                n if step else 1 for n, step in zip(source.shape, access.strides, strict=True)
            )
            yield (copy := _copy_of(source, k, access._replace(shape=shape)))
            reads[k] = Place(
                copy.writes[0].memory, copy.writes[0].access._replace(shape=source.shape)
            )
    yield dataclasses.replace(source, reads=tuple(reads))


def prepare_repeats(passes: Iterable[Pass | Call]) -> Iterator[Pass | Call]:
    for each in passes:
        if isinstance(each, Call) or hint(product(each.shape)) < LEAST_SIZE:
            yield each
            continue
        joined, _ = with_joins(ordered := in_memory_order(each))
        is_plain = not (each.reduction or any(isinstance(x.memory, Positions) for x in each.reads))
        written_out = len(joined.shape) > 1 and is_plain and _rows_written_out(joined)
        yield from written_out or _made_contiguous(ordered)
