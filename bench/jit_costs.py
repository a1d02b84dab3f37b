"""Where `jit` could lose: small arrays, numbers that change, recursion, BLAS, and compiling."""

import statistics
import time
import types
from unittest import mock

import numpy as np

import topi
from topi._compiler.codegen import kernels
from topi._compiler.runtime import heads
from topi._compiler.runtime.commands import CommandWriter
from topi._runtime import engine

from . import programs, report
from .timing import best_times, duration
from .whole_programs import loaded

RNG = np.random.default_rng(0)
TURNS, WARMING_SECONDS = 500, 0.5


def formula(a, b):
    c = a
    for _ in range(TURNS):  # Each turn needs the last, so that none can be skipped.
        c = (c * 0.5 + b) * a - 1.0
    return c


def lengths(a):
    for n in range(1000, 1000 + TURNS):
        c = a[:n] * 2 + a[1 : n + 1]
    return c


def exponents(a):
    for k in range(TURNS):
        c = a ** (1.1 + k / 999) * 2 + 1
    return c


def shifts(a):
    for k in range(TURNS):
        c = np.roll(a, k) * 2 + a
    return c


def strided(a):
    for _ in range(TURNS):
        a[::2, ::2] += 0.25 * (a[1::2, ::2] - a[::2, 1::2])


def products(a):
    for _ in range(20):
        b = np.tanh(a @ a * 0.01) + 1
    return b


def repeated(function):
    def run(a):
        for _ in range(20):
            c = function(a) * 2
        return c

    return run


def fibonacci(decorate):
    @decorate
    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)

    return fib


def _case(function, *shapes):
    return lambda decorate: decorate(function), [RNG.random(shape) for shape in shapes]


CASES = {
    **{f"Four operations on {n} elements": _case(formula, n, n) for n in (10, 100, 1000)},
    "A new length on each turn": _case(lengths, 2000),
    "A new exponent on each turn": _case(exponents, 2000),
    "A new `roll` on each turn": _case(shifts, 2000),
    "`a[::2, ::2] += ...` on 32×32": _case(strided, (32, 32)),
    "Products of 300×300 matrices, with `tanh`": _case(products, (300, 300)),
    "`x**1.7 * 2` of 100,000": _case(repeated(lambda x: x**1.7), 100_000),
    **{
        f"`{f.__name__}(x) * 2` of 100,000": _case(repeated(f), 100_000)
        for f in (np.cbrt, np.log1p, np.arctanh)
    },
    "Fibonacci's numbers by recursion": (fibonacci, [20]),
}


def _times(make, arguments):
    plain, jitted = make(lambda function: function), make(topi.jit)
    deadline = time.perf_counter() + WARMING_SECONDS
    while time.perf_counter() < deadline:
        jitted(*arguments)
    return best_times(
        {"plain": lambda: plain(*arguments), "jit": lambda: jitted(*arguments)}, pause=0
    )


def _compile_times():
    """Of each kernel of the array programs, whether or not it is on disk."""
    found, write = {}, CommandWriter.__init__

    def noting(writer, graph, launches, *others):
        found.update(dict.fromkeys(nest.kernel for launch in launches for nest in launch.nests))
        write(writer, graph, launches, *others)

    CommandWriter.__init__ = noting
    for name in programs.SOLVERS + programs.OTHER_ARRAY_PROGRAMS:
        run, inputs = loaded(name)
        topi.jit(run)(*inputs)
    CommandWriter.__init__ = write
    for kernel in found:
        started = time.perf_counter()
        engine.object_code(kernels.module_of(kernel), 2)
        yield time.perf_counter() - started


def main(options):
    times = {name: _times(*case) for name, case in CASES.items()}
    rows = [[name, f"{own['plain'] / own['jit']:.2f}"] for name, own in times.items()]
    with mock.patch.object(heads, "HOT_SECONDS", np.inf):  # Then each turn enters a region.
        turn = (
            _times(*_case(types.FunctionType(formula.__code__.replace(), globals()), 10, 10))["jit"]
            / TURNS
        )
    compiles = list(_compile_times())
    text = (
        f"Entering a region of four operations, with its result, takes {duration(turn)}. "
        f"The {len(compiles)} passes of the array programs compile in a median of "
        f"{duration(statistics.median(compiles))}, and at most {duration(max(compiles))}."
    )
    report.publish(
        "costs", f"{report.table(['Case', 'Lead over NumPy'], rows)}\n\n{text}", options.write
    )
