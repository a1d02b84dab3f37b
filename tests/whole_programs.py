"""Seeded random programs with Python's control flow, under `jit` and as they are.

    python tests/whole_programs.py --programs 2000

Their results' bits, arguments, output, warnings and exceptions must be the same. Many raise. Each
is called again with other sizes, dtypes, constants, tuples, overlaps and globals. This uses public
names only, on large arrays, unless it is given `--low-limits`.
"""

import contextlib
import functools
import itertools
import random
import textwrap

import jitted
import low_limits
import numpy as np
import programs
from variations import PARAMETERS, variations, with_names

import topi

DTYPES = [*programs.DTYPES, *["f8", "f4"] * 4]
FUNCTIONS = (
    "exp log sqrt sin tan tanh arcsin arctanh cbrt log1p log10 floor rint sign reciprocal".split()
)
PAIR_FUNCTIONS = "arctan2 hypot maximum minimum fmax fmod logaddexp power copysign less".split()


class Subclass(np.ndarray):
    def __add__(self, other):
        print("added")
        return np.asarray(self) - other


class Holder:
    def __init__(self, value):
        self.value = value

    @property
    def loud(self):
        print("read")
        return self.value


def _indented(lines):
    return textwrap.indent("\n".join(lines), "    ")


class Writer(programs.Writer):
    """It wraps the statements of an array program, most often in ways that keep their meaning."""

    helpers = ()

    def arithmetic(self, a, x, axis):
        b, mask = self.beside(x), f"{a}.real > 1"
        return self.one(
            *[super().arithmetic(a, x, axis)] * 6, *[self.inexact(a, x, axis)] * 14,
            f"{a} * count + {b}", f"{a}[count % 2] - 1",
            f"{a}[{mask}].real.astype(int).sum()", f"{a}[{mask}].max()", f"{a}[{mask}] + 1",
            f"{a} + shown({b}) * 2", f"{a} * 2 - bumped({a})", f"Holder({a}).loud + {a}",
            f"np.where({a} == count, {a}, count)", f"{a} * 3 if count else {a} - 1",
        )  # fmt: skip

    def inexact(self, a, x, axis):
        """What rounds, overflows or warns."""
        b, function = self.beside(x), self.one(*FUNCTIONS)
        how = f"axis={self.one(axis, axis, -1, None)}, keepdims={self.one(True, False)}"
        return self.one(
            f"np.{function}({a} * 0.37 - 0.8)", f"np.{function}({a}) * {b}", f"{a} / 7 + {b} / 3",
            f"np.{self.one(*PAIR_FUNCTIONS)}({a} * 0.3, {b})", f"{b} / {a}", f"{a} * 1e30 * {b}",
            f"({a} * 1.1) ** {self.one(2, 3, 0.5, -1, 1.7, 2.0, b)}", f"1.3 ** {a}", f"{a} ** 2",
            f"({a} / 7).{self.one('sum', 'sum', 'mean', 'var', 'std', 'max')}({how})",
            f"{a}.{self.one('sum', 'mean', 'min', 'any')}({how})",
            f"({a} * 0.7 + 0.3j) * ({b} - 1.1j)",
            f"np.where({a} != 2, 1 / ({a} - 2), {b})", f"np.log({a} * 1.0)[1:] + 1",
            f"({a} * -0.0).clip(0, 2)",
            f"({a} / 3).astype('{self.one(*self.dtypes)}') + 1", f"{a} // {b} + {a} % 3",
            f"abs({a} - 2.5)", f"np.array([{a}, {a} + {a}])[1]", f"np.array({a}) + 1",
            f"({a} // 2).{self.one('argmin', 'argmax')}(axis={self.one(axis, -1, None)})",
            f"np.count_nonzero({a} - 1, axis={axis})",
            f"np.linalg.norm({a} / 3, axis={axis})", f"{a} - ({a} / 3).mean({how})",
        )  # fmt: skip

    def write(self):
        a, x = self.value()
        b, mask = self.beside(x), f"{a}.real > 2"
        return self.one(
            *[super().write()] * 6, f"{a}[{mask}] = {a}[{mask}] * 2 - 1", f"{a}[{mask}] += count",
            f"{a}[count % 2] += {a}[-1] * 2 + 1", f"{a} += twice({b})", f"{a}[count:] -= twice(1)",
            f"box = Holder({a}); box.value += {a} * 2 - {b}", f"box = [{a}]; box[0] -= -{b} * 2",
            f"{a}[count % 2] = count", f"{a}[1:] = {a}[:-1] * 2 - {a}[0]",
            f"{a} /= {b} - 1", f"{a} *= np.exp({b} * 40.0)", f"np.sqrt({a} - 2, out={a})",
            f"{a}[{mask}] = np.log({a}[{mask}] - 3) / 3", f"{a} += ({a} / 3).sum(0)",
            f"{a} **= 1.5",
        )  # fmt: skip

    def wrapped(self, lines, known):
        """`known` are the names before these lines."""
        a, last, name = self.rng.choice(known), self.names[-1], f"f{len(self.helpers)}"
        bound = [each for each in self.names if each not in known]
        body, given, results = _indented(lines), ", ".join(known), ", ".join([*bound, a])
        helper = f"def {name}({given}, count=1):\n{body}\n    return {results},"
        self.helpers += (helper,)
        return self.one(
            *["\n".join(lines)] * 4,
            *[f"{results}, = {name}({given}, count=count)"] * 2,
            f"{helper}\n{results}, = {name}({given})",
            f"for count in range({self.one(2, 3, 12)}):\n{body}\n"
            "    if count == 10: break\nelse: print(count)",
            f"while count < 3:\n    count += 1\n{body}",
            f"if count >= 0 and ({a}.real * 2 > -1).any():\n{body}\nelse:\n    print('no')",
            f"try:\n{body}\n    {a}[99, 99, 99] += 1\nexcept Exception:\n"
            f"    print(np.shape({last}))",
            f"try:\n    junk = {a} == 1\n{body}\n    del junk\nfinally:\n    print(count)",
            f"with np.errstate(all='{self.one('raise', 'ignore')}'):\n{body}",
            f"seen = lambda: {last}\n" + "\n".join(lines) + "\nprint(type(seen()))",
            "\n".join(lines) + f"\nprint(np.asarray({last} == 1).sum() * 2 + 1)",
        )


PRELUDE = """
def twice(x):
    return x * 2
def shown(x):
    print(np.shape(x))
    return x
def bumped(x):
    x[...] = 1
    return 1
"""


def source_of(seed, dtypes, is_large):
    rng = random.Random(seed)
    writer = Writer(rng, programs.arguments_of(seed, dtypes, is_large=is_large), dtypes)
    parameters, parts = ", ".join(writer.names), []
    writer.scope = jitted.defined(PRELUDE, **writer.scope, Holder=Holder, count=1, print=str)
    yields = rng.random() < 0.1
    for _ in range(rng.randint(1, 4)):
        known, writer.lines = list(writer.names), ["pass"]
        for _ in range(rng.randint(1, 5)):
            writer.add_statement()
        parts.append(writer.wrapped(writer.lines[1:] or writer.lines, known))
        parts += [f"yield {writer.names[-1]}"] * yields
    results = rng.sample(writer.names, min(rng.randint(0, 3), len(writer.names)))
    parts.append(f"return {', '.join([writer.names[-1], *results])},")
    program = f"def program({parameters}, count=1, *, {PARAMETERS}):\n{_indented(parts)}\n"
    return with_names("\n".join([PRELUDE, *writer.helpers, program]), seed)


def _arguments(seed, dtypes, is_large, variation):
    arrays, rng = programs.arguments_of(seed, dtypes, variation, is_large), random.Random(seed)
    for x in arrays if seed % 3 == 0 else ():
        if x.dtype.kind in "fc" and x.size and variation.gap is None:
            x *= 0.731
            x.flat[rng.randrange(x.size)] = rng.choice([1, -0.0, np.nan, np.inf, -7.5])
    if rng.random() < 0.15:
        foreign = rng.choice([lambda x: x.view(Subclass), np.ma.masked_array, np.ndarray.tolist])
        arrays[-1] = foreign(arrays[-1])
    return arrays


def check(seed, dtypes=DTYPES, limits=(), calls=None):
    """Whether anything was fused."""
    with programs.limited(limits or low_limits.PATIENT):
        with contextlib.redirect_stdout(None):
            source = source_of(seed, dtypes, is_large=not limits)
        plain = jitted.defined(source, Holder=Holder)["program"]
        program = topi.jit(plain)

        def outcome(function, variation):
            given = _arguments(seed, dtypes, not limits, variation)
            return jitted.outcome(functools.partial(function, **dict(variation.constants)), given)

        for number, variation in enumerate(itertools.islice(variations(seed, dtypes), calls)):
            variation.install(plain.__globals__)
            for _ in range(0 if number or limits else jitted.WARMING_CALLS):
                outcome(program, variation)
            expected = outcome(plain, variation)
            try:
                for _ in range(2):
                    jitted.assert_same_outcome(got := outcome(program, variation), expected)
            except AssertionError as error:
                facts = [(np.shape(x), getattr(x, "strides", 0), type(x)) for x in got[0][1]]
                own = f"{source[len(PRELUDE) :]}\n{program.report(full=True)}"
                raise AssertionError(f"seed {seed}, {variation} on {facts}\n{own}") from error
    assert "compiler failed" not in program.report(full=True), (
        f"seed {seed}\n{source}\n{program.report(full=True)}"
    )
    return jitted.has_compiled(program)


if __name__ == "__main__":
    programs.main(check, __doc__, DTYPES)
