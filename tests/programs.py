"""Seeded random array programs, fused and compared with plain NumPy.

    python tests/programs.py --programs 20000

Every step is exact, so the results and the arguments must have NumPy's values afterwards. Each
program is called again with other sizes, dtypes, constants, tuples, overlaps and globals. This uses
public names only, unless it is given `--low-limits`.
"""

import argparse
import contextlib
import importlib
import itertools
import random
import re
import traceback
import warnings

import numpy as np
import pytest
from variations import PARAMETERS, Variation, variations, with_names

import topi

DTYPES = "? u1 i2 i4 i8 u8 f2 f4 f8 c8 c16".split()
MOST_ELEMENTS = 400_000  # Of a value that a program keeps.


class Writer:
    """It runs each statement on real arrays, to know what the next may do."""

    def __init__(self, rng, arguments, dtypes):
        self.rng, self.dtypes, self.lines = rng, dtypes, []
        self.scope = {"np": np, **{f"v{k}": each for k, each in enumerate(arguments)}}
        self.names = [f"v{k}" for k in range(len(arguments))]

    def one(self, *choices):
        return self.rng.choice(choices)

    def value(self):
        name = self.rng.choice(self.one(self.names, self.names[-3:]))
        return name, self.scope[name]

    def beside(self, x):
        """Something that broadcasts to `x`."""
        fits = [name for name in self.names if _fits(self.scope[name].shape, x.shape)]
        return self.one(*fits, *fits, *fits, "2", "True", "np.int8(3)")

    def subscript(self, x):
        def item(n):
            k = self.rng.randrange(max(n, 1))
            return self.one(":", ":", "1:", ":-1", "1:-1", "::-1", "::2", f"{k}::-2", f"{k}", "-1")

        items = [item(n) for n in x.shape[: self.rng.randint(1, 3)]]
        return ", ".join([*self.one([], [], [], ["None"]), *items, *self.one([], ["..."])]) or "..."

    def arithmetic(self, a, x, axis):
        b = self.beside(x)
        return self.one(
            f"{a} + {b}", f"{b} - {a}", f"{a} * 2 + {b}", f"np.where({a} != 1, {a}, {b})",
            f"np.maximum({a}.real, 1)", f"{a} == {b}", f"-{a}", f"{a}.real // 3",
            f"({a}.real % 5).astype('{self.one(*self.dtypes)}')", f"{a}.copy()",
            f"np.zeros_like({a})", f"np.full_like({a}, 3)", f"{a} + np.arange({a}.size).reshape({a}.shape)",
        )  # fmt: skip

    def view(self, a, x, axis):
        return self.one(
            f"{a}[{self.subscript(x)}]", f"{a}[{self.subscript(x)}]", f"{a}.T", f"{a}.real",
            f"np.moveaxis({a}, {axis}, 0)", f"np.flip({a}, {axis})", f"{a}.ravel()",
            f"{a}.reshape({self.one(-1, (2, -1), (-1, 3), x.shape[::-1])})", f"np.squeeze({a})",
            f"np.expand_dims({a}, {axis})", f"np.broadcast_to({a}, (2, *{a}.shape))",
            f"{a}.imag" if x.dtype.kind == "c" else a,
        )  # fmt: skip

    def move(self, a, x, axis):
        mode = self.one("constant", "edge", "wrap", "reflect", "symmetric")
        alike = self.one(*(name for name in self.names if self.scope[name].shape == x.shape))
        # Each index picks a whole row, so that all of a large array's would take gigabytes.
        some = ".ravel()[:3]" * (x.ndim and x.size * x[:1].size >= MOST_ELEMENTS)
        return self.one(
            f"np.roll({a}, {self.one(1, -1, 2, 7)}, {self.one(axis, axis, None)})",
            f"np.pad({a}, {self.one(1, (0, 2))}, '{mode}')", f"np.diff({a}, axis={axis})",
            f"np.concatenate([{a}, {alike}], {axis})", f"np.stack([{alike}, {a}], {axis})",
            f"np.take({a}, [0, -1, 0], {axis})", f"{a}[np.array([-1, 0])]",
            f"{a}[{a}{some}.real.astype(int) % {x.shape[0] if x.ndim else 1}]",
            f"{a}[..., np.array([[0, -1, 0]] * 70)].real.astype('f8').round().clip(-9, 9).sum(-1)",
            f"np.add.outer({a}.ravel()[:5], {alike}.ravel()[:40])",
        )  # fmt: skip

    def reduction(self, a, x, axis):
        how = f"axis={self.one(axis, axis, -1, None)}, keepdims={self.one(True, True, False)}"
        return self.one(
            f"({a}.real % 3).astype('i4').sum({how})", f"{a}.real.max({how})", f"({a} != 0).all({how})",
            f"np.argmin({a}.real, {how})", f"{a}.real - {a}.real.min({axis}, keepdims=True)",
            f"np.cumsum({a} != 1, {axis})",
        )  # fmt: skip

    def write(self):
        a, x = self.value()
        items = self.subscript(x)
        try:
            part = eval(f"{a}[{items}]", self.scope)
        except IndexError:
            return "pass"
        b, c = self.beside(part), self.beside(x)
        return self.one(
            f"{a}[{items}] = np.real({b}) % 7", f"{a}[{items}] += {b}", f"{a} -= {c}",
            f"{a}[{a} == 1] = 4", f"np.add({a}, {c}, out={a})", f"{a}[1:] += {a}[:-1]",
            f"{a}[...] = np.flip({a})", f"{a}[:] = np.roll({a}, 1, 0)", f"{a}[0] = {a}[-1]",
        )  # fmt: skip

    def add_statement(self):
        (a, x), name = self.value(), f"v{len(self.names)}"
        kind = self.one(
            *[self.arithmetic] * 3, self.view, self.view, self.move, self.reduction, None, None
        )
        line = (
            f"{name} = {kind(a, x, self.rng.randrange(max(x.ndim, 1)))}" if kind else self.write()
        )
        try:
            exec(line, self.scope)
        except (TypeError, ValueError, IndexError, OverflowError, MemoryError):
            return
        if not kind or self.scope[name].size < MOST_ELEMENTS:
            self.lines.append(line)
            self.names += [name] * bool(kind)


def _fits(shape, target):
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(n in (1, m) for n, m in pairs)


FIRST = Variation()


def arguments_of(seed, dtypes, variation=FIRST, is_large=False):
    """Some are views of others. If `is_large`, they are large enough for `jit` to fuse."""
    rng, arrays = random.Random(seed), []
    extents = rng.choice([(1, 2, 3, 6), (2, 3, 6, 17), (6, 17, 40), (0, 2, 3)])
    shape = [rng.choice(extents) for _ in range(rng.randint(1, 3))]
    shape = rng.choice([shape] * 9 + [[300, 402]])
    if is_large:
        shape = [[90_003], [301, 290], [40, 47, 45]][len(shape) - 1]
    shape = [n + variation.longer * (n > 1) for n in shape]
    for k in range(rng.randint(1, 3)):
        own = [n if rng.random() < 0.85 else 1 for n in shape]
        array = np.random.default_rng([seed, k]).integers(0, 6, (2, *own))
        dtype = np.dtype(rng.choice(dtypes))
        dtype = dtype if k or not variation.dtype else np.dtype(variation.dtype)
        array = (array[0] + 1j * array[1] if dtype.kind == "c" else array[0]).astype(dtype)
        forms = [array] * 6 + [
            np.asfortranarray(array),
            array[::-1],
            np.repeat(array, 2, -1)[..., ::2],
        ]
        forms += [array.astype(dtype.newbyteorder())] * (rng.random() < 0.3)
        arrays.append(rng.choice(forms + arrays + [each[::-1] for each in arrays]))
    return variation.overlapped(arrays)


def source_of(seed, dtypes):
    rng = random.Random(seed)
    writer = Writer(rng, arguments_of(seed, dtypes), dtypes)
    parameters = ", ".join(writer.names)
    for _ in range(rng.choice([3, 6, 10, 16])):
        writer.add_statement()
    results = ", ".join([writer.names[-1], *rng.sample(writer.names, rng.randint(0, 1))])
    body = with_names("\n    ".join([*writer.lines, f"return {results},"]), seed)
    return f"def program({parameters}, *, {PARAMETERS}):\n    {body}"


@contextlib.contextmanager
def limited(limits):
    with warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("ignore")
        for limit in limits:
            patch.setattr(*limit)
        yield


# `fuse` gives these their natural meaning: a write to the `imag` of real numbers, `axis=(0,)` of a
# scalar, and an array of one element that is assigned to an element.
_ONLY_NUMPY_REFUSES = re.compile("read-only|array of dimension 0|with a sequence|0-dimensional")


def _outcome(function, arguments, variation):
    """What it raised, and then its results and its arguments afterwards."""
    try:
        return None, *function(*arguments, **dict(variation.constants)), *arguments
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        if "cannot be fused" in str(error):
            raise
        return error, *arguments


def check(seed, dtypes=DTYPES, limits=(), calls=None):
    """Whether the program was compared. It is not if `fuse` refuses a write in its first call."""
    with limited(limits):
        source, scope = source_of(seed, dtypes), {"np": np}
        exec(source, scope)
        fused = topi.fuse(scope["program"])
        for number, variation in enumerate(itertools.islice(variations(seed, dtypes), calls)):
            variation.install(scope)
            plain = arguments_of(seed, dtypes, variation)
            facts = [(each.shape, each.strides, each.dtype.str) for each in plain]
            refusal, *expected = _outcome(scope["program"], plain, variation)
            if _ONLY_NUMPY_REFUSES.search(str(refusal)):
                continue
            try:
                for _ in range(3):  # The last may take a shortcut.
                    given = arguments_of(seed, dtypes, variation)
                    raised, *got = _outcome(fused, given, variation)
                    assert bool(raised) == bool(refusal), (raised, refusal)
                    for own, right in zip(got, expected, strict=True):
                        assert (own.shape, own.dtype.name) == (right.shape, right.dtype.name)
                        np.testing.assert_array_equal(own, right)
            except Exception as error:
                if "might or might not have copied" not in str(error):
                    raise AssertionError(
                        f"seed {seed}, {variation} on {facts}\n{source}"
                    ) from error
                if not number:
                    return False
    return True


def main(check, description, dtypes=DTYPES):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first program's seed")
    parser.add_argument("--dtypes", nargs="+", default=dtypes)
    parser.add_argument("--low-limits", action="store_true", help="treat small arrays as large")
    options, compared, failed = parser.parse_args(), 0, 0
    for seed in range(options.first, options.first + options.programs):
        limits = importlib.import_module("low_limits").for_seed(seed) if options.low_limits else ()
        try:
            compared += check(seed, options.dtypes, limits)
        except AssertionError as error:
            failed += 1
            print(
                error,
                "".join(traceback.format_exception(error.__cause__ or error, limit=-2))[-700:],
                sep="\n",
                flush=True,
            )
    print(f"{compared} programs agree, and {failed} do not")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main(check, __doc__)
