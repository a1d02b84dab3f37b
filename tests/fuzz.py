"""Seeded valid and invalid calls of every operator and public kernel, against the reference.

NUMBA_BOUNDSCHECK=1 python tests/fuzz.py --calls 1000 --dtypes all --low-limits
"""

import argparse
import functools
import sys
import traceback
import warnings

import compiled
import numpy as np
import rare_calls
from checks import COMPUTED, MOVED, assert_same, find, rules_reached, sample
from draws import Draw, disguise
from numba.core.errors import TypingError
from operators import OPERATORS

import topi
import topi.numpy
from topi import reference
from topi._ops import copy
from topi._runtime import dispatch
from topi.numpy._handover import LEAST_SIZE

REFUSALS = (IndexError, ValueError, TypeError)
JUNK = [None, 1.5, "x", [[]], -99, 2**70, {}, np.ma.array([1]), np.zeros((2, 2, 2, 2, 2))]
RARE_EVERY = 400  # One seed in this many makes one of the `rare_calls`.

# Sizes at which topi changes its method, lowered so that small arrays reach threads, chunks and
# the kernels for large inputs.
LOW_LIMITS = {
    "WORK_PER_THREAD": 64,
    "THREADED_WORK": 128,
    "_THREADED_COPY": 256,
    "_LONGEST_BLOCK_BYTES": 256,
    "UNCACHED_BYTES": 4096,
    "_LEAST_UNCACHED_RUN_BYTES": 8,
    "DISTANT_REACH": 48,
    "LEAST_AHEAD_RUN": 16,
    "_OWNED_REACH": 96,
    "_POINT_BATCH": 24,
    "_NEAR_LAG": 3,
    "LEAST_SHARE_BYTES": 8,
    "TAILORED_SIZE": 2048,
    "CHUNKED_TERMS": 256,
    "_TERMS_PER_CHUNK": 64,
    "VECTORIZED_SIZE": 64,
    "DIVIDED_SIZE": 2,
    "CACHED_WORDS": 256,
    "PERIODIC_SIZE": 64,
    "TRANSPOSED_SIZE": 64,
    "SCRATCH_BYTES": 4096,
    "BAND_BYTES": 2048,
    "PIECE_ELEMENTS": 40,
    "MOST_CHANNELS": 6,
    "MOST_TAPS": 64,
    "BATCH_TAPS": 24,
    "SAMPLED_ROWS": 256,
    "CORE_ROWS": 1024,
    "SURVEYED_LENGTH": 256,
    "MOST_COMPARISONS": 200,
    "SELECTED_LENGTH": 16,
    "QUICKSORTED_LENGTH": 16,
    "BLOCK_SIZE": 512,
    "GUIDED_LENGTH": 33,
    "CHUNK_TERMS": 64,
    "CACHED_TABLE_BYTES": 256,
    "LEAST_SORTED_LABELS": 16,
    "TILE_TERMS": 256,
    "LEAST_TALL": 16,
    "LEAST_GAPS": 1,
    "SPLIT_LENGTH": 64,
    "LEAST_PIECE_BYTES": 4,
    "BLOCK_INDICES": 32,
    "LEAST_BUCKETED": 16,
    "LEAST_BUCKETED_REACH": 8,
    "_SORTING_COST": 1,
    "ROUND_POSITIONS": 200,
    "MOST_RANKED": 2,
    "CORE_SPAN": 64,
    "CACHED_SPAN": 32,
    "LONGEST_HEAP_SORT": 8,
    "TILE_BYTES": 1024,
    "CHUNK_BYTES": 1024,
    "LEAST_SQUARES": 1,
    "LONGEST_PADDING": 0,
    "LONGEST_EXCESS": 0,
    "NETWORK_RESULTS": 64,
    "MOST_SORTED_EACH": 2,
}


def lower_limits():
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("topi.")]
    for name, value in LOW_LIMITS.items():
        holders = [module for module in modules if name in module]
        assert holders, f"topi has no {name}"
        for module in holders:
            module[name] = value
    LEAST_SIZE.update(dict.fromkeys(LEAST_SIZE, 0))
    copy.vector_bytes = lambda: 64  # Every CPU takes every route.
    topi.set_num_threads(3)


def outcome(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except REFUSALS as error:
        return error


def assert_close(got, expected, terms=0):
    """`terms` is the size of what may have cancelled in a result, if that is known."""
    for mine, theirs in (
        zip(got, expected, strict=True) if isinstance(expected, tuple) else [(got, expected)]
    ):
        mine, theirs = (
            (np.asarray(x) for x in (mine, theirs)) if type(theirs) is int else (mine, theirs)
        )
        assert_same(mine, theirs, 1e-2 if theirs.itemsize == 2 else 4e-6, terms)


def check_operator(draw, name, args, options):
    """Returns whether there were results to compare."""
    function = find(topi, name)
    if draw.sometimes(0.05):  # Junk may be refused or understood, but nothing else may happen.
        args[draw.rng.randrange(len(args))] = draw.pick(JUNK)
        outcome(function, *args, **options)
        return False
    expected = outcome(find(reference, name), *args, **options)
    refused = isinstance(expected, Exception)
    if " out=" in OPERATORS[name].signature and type(expected) is not tuple and draw.sometimes(0.4):
        given = [x for arg in args for x in (arg if type(arg) is list else [arg])]
        arrays = [x for x in given if isinstance(x, np.ndarray)]
        like = arrays[0] if refused else expected
        fitting = [x for x in arrays if (x.shape, x.dtype) == (like.shape, like.dtype)]
        out = draw.pick([disguise(sample(like.shape, like.dtype), draw.rng), *fitting])
        if out.flags.writeable:
            options["out"], before = out, out.tobytes()
    got = outcome(function, *args, **options)
    assert isinstance(got, Exception) == refused, (got, expected)
    if "out" in options:
        assert out.tobytes() == before if refused else got is out
        got = got if refused else out.astype(expected.dtype)
    if not refused:  # A norm's beta can cancel a value near 1.
        assert_close(got, expected, terms=name.endswith("_norm"))
    if not refused and "out" not in options:  # The third of these calls may skip its planning.
        function(*args, **options)
        compiled.assert_same_bits(function(*args, **options), got)
    if name == "unique" and not refused and options.get("axis") is None:
        # Only the faces can ask for values without positions, which has rules of its own.
        found = reference.unique(args[0], True, True)
        if topi.explain(topi.numpy.unique, args[0], return_counts=True).compiled:
            got = topi.numpy.unique(args[0], return_counts=True)
            assert_close(got, (found.values, found.counts))
    return not refused


def check_compiled(draw, name, args, options):
    """Compiled code gives Python's bits. It alone may refuse a call, if it says why."""
    if not all(map(compiled.can_pass, (*args, *options.values()))):
        return
    expected = outcome(find(topi, name), *args, **options)
    try:
        got = outcome(compiled.call, name, *args, **options)
    except TypingError as error:
        assert isinstance(expected, Exception), error
        return
    if isinstance(expected, Exception):
        assert isinstance(got, Exception), (got, expected)
    elif "rank must be known" not in str(got if isinstance(got, Exception) else ""):
        compiled.assert_same_bits(got, expected)


def kernel_call(draw):
    """A public kernel's name, the buffer it writes, its other arguments, and the answer."""
    floats = functools.partial(draw.array, dtype=np.dtype("f8"))
    data, indices = floats(draw.shape(1)[:2]), draw.indices(3, (draw.pick([0, 4]),))
    rows, axis = floats(draw.narrowed((len(indices), *data.shape[1:]))), draw.axis(data.ndim)
    begin, steps = (
        np.array([draw.pick(c) for _ in data.shape]) for c in ([0, 1, 2, -1], [1, -1, 2, 0])
    )
    inverse = np.zeros(data.size + draw.sometimes(), np.int64)

    def window():
        return reference.strided_slice(
            data, begin, begin + steps * rows.shape, steps, assume_inbound=True
        )

    # fmt: off
    return draw.pick([
        ("scatter_into", data, (indices, rows), lambda: reference.scatter_nd(data, [indices], rows)),
        ("scatter_add_into", data, (indices, rows), lambda: reference.scatter_nd(data, [indices], rows, "add")),
        ("take_into", rows, (data, indices), lambda: reference.take(data, indices, 0)),
        ("sum_into", floats(data.shape[1:]), (data, axis), lambda: reference.sum(data, axis)),
        ("slice_into", rows, (data, begin, steps), window),
        ("unique_into", np.zeros(draw.pick([3, 20])), (inverse, data.ravel()), lambda: reference.unique(data).values),
    ])
    # fmt: on


def check_kernel(draw, compiling):
    name, out, args, answer = kernel_call(draw)
    arrays = [x for x in (out, *args) if isinstance(x, np.ndarray)]
    clean = out.flags.writeable and all(x.dtype.isnative and x.flags.aligned for x in arrays)
    function = getattr(topi.kernels, name)
    if compiling and clean:
        function = functools.partial(compiled.call, f"kernels.{name}")
    expected, before = outcome(answer), out.tobytes()
    got = outcome(function, out, *args)
    if isinstance(got, Exception):
        assert out.tobytes() == before, name
        valid = clean and getattr(expected, "shape", None) == out.shape
        assert not valid or name in ("slice_into", "unique_into"), (name, got)
    else:
        assert_same(out[:got] if name == "unique_into" else out, expected)


def fuzz(seeds, dtypes, compiling, names):
    """Returns how many calls from Python gave results."""
    compared, check = 0, check_compiled if compiling else check_operator
    records = [OPERATORS[name] for name in names for _ in range(OPERATORS[name].weight)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in seeds:
            draw, call = Draw(seed, dtypes), None
            try:
                if seed % RARE_EVERY == RARE_EVERY - 1 and len(names) > 1 and not compiling:
                    function, right, arguments = rare_calls.drawn(seed)
                    assert_close(function(*arguments), right(*arguments))
                elif draw.sometimes(0.06) and len(names) > 1:
                    check_kernel(draw, compiling)
                else:
                    record = draw.pick(records)
                    call = record.name, *record.draw(draw)
                    compared += bool(check(draw, *call))
            except Exception as error:
                raise AssertionError(f"seed {seed} fails: {call}") from error
    return compared


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--dtypes", nargs="+", default=["f4"], help="NumPy's codes, or `all`")
    parser.add_argument("--low-limits", action="store_true", help="treat small arrays as large")
    parser.add_argument("--every-rule", action="store_true", help="fail if a rule is not reached")
    parser.add_argument("--njit", action="store_true", help="make each call from compiled code")
    parser.add_argument("--only", nargs="+", default=list(OPERATORS), help="operators' names")
    options = parser.parse_args()
    chosen = COMPUTED + MOVED if options.dtypes == ["all"] else list(map(np.dtype, options.dtypes))
    if options.low_limits:
        lower_limits()
    reached = rules_reached()
    failed = 0
    for seed in range(options.first, options.first + options.calls):
        try:
            fuzz([seed], chosen, options.njit, options.only)
        except AssertionError as error:
            failed += 1
            print(error, *traceback.format_exception(error.__cause__, limit=-2), flush=True)
    if failed:
        sys.exit(f"{failed} calls fail")
    missed = {rule.name for family in dispatch.TABLE.values() for rule in family} - reached
    if missed and options.every_rule:
        sys.exit(f"rules not reached: {' '.join(sorted(missed))}")
    print(f"{options.calls} calls agree")
