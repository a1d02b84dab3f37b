"""What the tests of `jit` share: functions with a source, and a full comparison."""

import contextlib
import copy
import io
import itertools
import linecache
import textwrap
import traceback
import warnings

import numpy as np

import topi

WARMING_CALLS = 100  # After which `jit` has compiled what it will, on large arrays.

_cells = itertools.count()


def defined(source, **names):
    """The globals of a cell, which is registered as a notebook's is."""
    source, name = textwrap.dedent(source), f"<cell {next(_cells)}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), scope := {"np": np, "__name__": "cell", **names})
    return scope


def jit(body, parameters="a", before="", exact=True, **names):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return topi.jit(defined(f"{before}\ndef f({parameters}):\n{lines}", **names)["f"], exact=exact)


def has_compiled(function):
    return ": fused" in function.report(full=True)


def has_compiled_loop(function):
    """Alone, or with the whole of its function."""
    return ", compiled" in function.report(full=True)


def outcome(function, arguments):
    """What it returns, leaves in its arguments, prints, raises and warns of."""
    result = error = None
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        warnings.catch_warnings(record=True) as heard,
    ):
        warnings.simplefilter("always")
        try:
            if hasattr(result := function(*arguments), "__next__"):
                items, result = result, []
                result += items
        except Exception as raised:
            frames = traceback.extract_tb(raised.__traceback__)
            lines = [(f.name, f.lineno) for f in frames if f.filename.startswith("<cell")]
            # Once a function is warm, CPython 3.11 may put this error on the line before.
            error = type(raised), str(raised), type(raised) is UnboundLocalError or lines
    return [result, list(arguments)], output.getvalue(), error, set(map(_kind_and_line, heard))


def _kind_and_line(warning):
    line = warning.lineno if warning.filename.startswith("<cell") else None
    return warning.category, str(warning.message).partition(" encountered in ")[0], line


def _assert_same_warnings(got, expected):
    """One that NumPy's own Python gives may come from the user's line instead."""
    anywhere = {each[:2] for each in expected if each[2] is None}
    got, expected = (
        {each if each[:2] not in anywhere else each[:2] for each in own} for own in (got, expected)
    )
    assert got == expected, (got, expected)


def _assert_same_bits(got, expected):
    """But for a NaN's sign and payload."""
    np.testing.assert_array_equal(got, expected)
    for part in (np.real, np.imag) if expected.dtype.kind in "fc" else ():
        np.testing.assert_array_equal(part(got), part(expected))
        signs = (np.signbit(part(x)) & ~np.isnan(part(x)) for x in (got, expected))
        np.testing.assert_array_equal(*signs, "the signs of zeros differ")


def _leaves(value):
    if type(value) in (tuple, list):
        return [type(value), *(leaf for each in value for leaf in _leaves(each))]
    return [value]


def assert_same_outcome(got, expected, rtol=0):
    """With the same types, layouts and aliasing."""
    assert got[1:3] == expected[1:3], (got[1:3], expected[1:3])
    _assert_same_warnings(got[3], expected[3])
    got, expected = _leaves(got[0]), _leaves(expected[0])
    assert list(map(type, got)) == list(map(type, expected))
    for own, right in zip(got, expected, strict=True):
        if hasattr(right, "dtype"):
            assert (own.dtype, own.shape, _layout(own)) == (
                right.dtype,
                right.shape,
                _layout(right),
            )
            compare = np.testing.assert_allclose if rtol else _assert_same_bits
            compare(np.asarray(own), np.asarray(right), *[rtol] * bool(rtol))
        else:
            assert repr(own) == repr(right)
    assert _aliasing(got) == _aliasing(expected)


def _layout(x):
    if type(x) is not np.ndarray or not x.size:
        return None
    return x.flags.writeable, [s for n, s in zip(x.shape, x.strides, strict=True) if n > 1]


def _aliasing(leaves):
    arrays = [each for each in leaves if isinstance(each, np.ndarray)]
    return [(a is b, np.shares_memory(a, b)) for a, b in itertools.combinations(arrays, 2)]


def same_as_plain(jitted, *arguments, rtol=0, calls=2):
    for _ in range(calls):
        expected = outcome(jitted.__wrapped__, copy.deepcopy(arguments))
        assert_same_outcome(outcome(jitted, copy.deepcopy(arguments)), expected, rtol)
    return expected
