"""Seeded random time loops over small grids, tiled over their turns and as they are.

    python tests/time_loops.py --programs 2000

They swap, copy and overlap their grids, set edges, look at the arrays now and then, warn, raise
and break off. Each is called again with other sizes and layouts.
"""

import random

import jitted
import low_limits
import numpy as np
import programs

PARAMETERS = "a, b, c, source, steps"


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.one, self.rank = (
            lambda *options: self.rng.choice(options),
            self.rng.choice([1, 2, 2, 3]),
        )

    def grid(self):
        return self.one("a", "a", "b", "b", "c")

    def inner(self, grid, is_shifted=True):
        shifts = [self.rng.randint(-2, 2) * is_shifted for _ in range(self.rank)]
        return f"{grid}[{', '.join(f'{2 + k}:{k - 2 or str()}' for k in shifts)}]"

    def stencil(self):
        grid = self.grid()
        terms = [
            self.inner(self.one(grid, grid, self.grid())) for _ in range(self.rng.randint(2, 4))
        ]
        factor = self.one("0.3", "0.2", "rate", "source[k % 5]", "np.cos(t) / 4", "source[0]")
        return f"{factor} * ({' + '.join(terms)})"

    def edge(self):
        before = ":, " * self.rng.randrange(self.rank)
        return f"{self.grid()}[{before}{self.one(0, 1, -1, -2)}]", before

    def step(self):
        x, y = self.grid(), self.grid()
        target, (edge, before) = self.inner(x, False), self.edge()
        return self.one(
            *[f"{target} {self.one('=', '=', '-=')} {self.stencil()}"] * 8,
            f"{edge} = {y}[{before}{self.one(1, -2, 2)}] * 0.5", f"{edge} = t", f"{edge} += 1",
            "a, b = b, a", "a, b, c = b, c, a", f"{x} = {y}.copy()", f"{x} = 0.5 * {x} + {y} / 3",
            f"{x} = np.roll({y}, {self.one(1, -1)}, {self.rng.randrange(self.rank)}) * 0.9",
            f"{x}[::-1] -= {y} / 4", f"{x}[2::2] = {y}[:-2:2] / 2 + 1", f"{x} -= {y}.mean(0) / 2",
            f"{x}[{', '.join('3' * self.rank)}] += source[k % 5]", f"{x}[{y} > 0.9] = 0.1",
            f"source[0] = {y}[{', '.join('2' * self.rank)}] / 9", f"smooth({x}, {y})",
            "t += 0.25", "rate = 1 / (t + 4)", f"{target} /= {self.inner(y)} * (k - 17)",
        )  # fmt: skip

    def aside(self):
        action = self.one(
            f"print({self.grid()}.sum())", "break", "continue", "a = b", "return a, t", "1 / 0",
            f"seen.append({self.grid()})", "pass", "b = b.T.copy().T", "rate = np.float32(rate)",
        )  # fmt: skip
        return self.one(
            *[f"if {self.one('k % 13 == 12', 'k == 29', 'k and not k % 21')}: {action}"] * 4,
            "if k > 40 and missing: pass", "t = t + 1 / (k - 31)",
            f"if {self.grid()}.max() > 9: break",
        )  # fmt: skip

    def body(self):
        lines = [f"{self.inner('b', False)} = {self.stencil()}"]
        lines += [self.step() for _ in range(self.rng.randint(0, 4))]
        for _ in range(self.one(0, 0, 1, 1, 2)):
            lines.insert(self.rng.randint(0, len(lines)), self.aside())
        head = self.one(*["for k in range(steps):"] * 3, "while k < steps:\n    k += 1")
        ending = ["else: print(a.sum())"] * (self.rng.random() < 0.2)
        start, turn = "k, t, rate, seen = 0, 0.0, 0.25, []", (f"    {each}" for each in lines)
        return "\n".join([start, head, *turn, *ending, "return a, b, c, k, t, seen"])

    def arguments(self, call):
        rng = np.random.default_rng(call)
        shape = [[400 + 37 * call], [70 + call, 9], [50, 6 + call, 7]][self.rank - 1]
        a, b, c = (rng.random(shape) for _ in range(3))
        whole = rng.random([shape[0] + 1, *shape[1:]])
        grids = [(a, b, c)] * 3 + [
            (a, a, c),
            (whole[1:], whole[:-1], c),
            (a, b[::-1], c.T.copy().T),
        ]
        return *random.Random(call).choice(grids), rng.random(5) / 4, 45 + call % 7


def check(seed, dtypes=(), limits=(), calls=5):
    """Whether any turns were tiled."""
    writer = Writer(seed)
    helper = "def smooth(x, y):\n    x[1:] = (x[1:] + y[:-1]) / 2"
    with programs.limited([*low_limits.for_seed(seed), *low_limits.tiled(seed)]):
        function = jitted.jit(body := writer.body(), PARAMETERS, helper)
        for call in (0, *range(seed, seed + calls - 1)):
            plain, own = (
                jitted.outcome(each, writer.arguments(call % 11))
                for each in (function.__wrapped__, function)
            )
            try:
                jitted.assert_same_outcome(own, plain)
            except AssertionError as error:
                raise AssertionError(f"seed {seed}, call {call}\n{body}") from error
    assert "compiler failed" not in (report := function.report(full=True)), (seed, body, report)
    return "tiled over several turns" in report


if __name__ == "__main__":
    programs.main(check, __doc__, ())
