"""`@topi.fuse`."""

import collections
import inspect
import math
import operator
import pickle
import random
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import cloudpickle
import dask.array as da
import low_limits
import numpy as np
import programs
import pytest
import xarray as xr
from checks import assert_same, run_script, sample
from draws import disguise

import topi
import topi.numpy as tnp
from topi._fuse import tape
from topi._runtime import engine

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
GRID = np.random.default_rng(0).random((40, 37), "f4")


@topi.fuse
def step(u, rate=0.1):
    """One step of diffusion."""
    c = u[1:-1, 1:-1]
    return c + rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * c)


def same_as_plain(function, *args, rtol=0.0):
    expected = function(*args)
    expected = tuple(map(np.asarray, expected)) if type(expected) is tuple else np.asarray(expected)
    assert_same(topi.fuse(function)(*args), expected, rtol)


def agrees_with_low_limits(seed, **options):
    return programs.check(seed, limits=low_limits.for_seed(seed), **options)


@pytest.mark.parametrize("first", range(0, 40, 10))
def test_random_programs(first):
    seeds = range(first, first + 10)
    assert sum(agrees_with_low_limits(seed, dtypes=["i8"], calls=1) for seed in seeds) > 8


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(1000, 1080, 10))
def test_random_programs_of_every_dtype(first):
    assert sum(map(agrees_with_low_limits, range(first, first + 10))) > 7


# Each has NumPy's bits.
# fmt: off
STEPS = [
    operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod,
    operator.lt, operator.eq, operator.and_, operator.xor, np.maximum, tnp.minimum, np.logical_or,
    lambda a, b: np.where(a > 1, a, b), lambda a, b: np.clip(a, 0, b), lambda a, b: abs(a) - b,
    lambda a, b: np.sqrt(a), lambda a, b: -a, lambda a, b: a**2, lambda a, b: np.floor(a),
    lambda a, b: a.astype("f4") + b, lambda a, b: a - a.max(-1, keepdims=True),
    lambda a, b: (a > b).sum(0), lambda a, b: np.argmin(a, -1)[..., None] + b,
]
# fmt: on


def random_function(seed):
    def function(*values):
        rng, values = random.Random(seed), list(values)
        for _ in range(rng.randint(1, 6)):
            other = rng.choice([*values, *values, 2, 0.5, np.int16(3), True])
            values.append(rng.choice(STEPS)(rng.choice(values[-3:]), other))
        return tuple(values[-rng.choice([1, 1, 2]) :])

    return function


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(0, 120, 30))
def test_random_expressions(first):
    compared = 0
    for seed in range(first, first + 30):
        rng = random.Random(seed)
        shape = [rng.choice([2, 3, 17, 70]) for _ in range(rng.randint(2, 3))]
        shapes = ([n if rng.random() < 0.8 else 1 for n in shape] for _ in range(3))
        dtypes = "? u1 i2 i4 i8 u8 f2 f4 f4 f8".split()
        args = [
            disguise(sample(own, rng.choice(dtypes), seed + k), rng) for k, own in enumerate(shapes)
        ]
        try:
            expected = random_function(seed)(*args)
        except (TypeError, ValueError, OverflowError) as error:
            with pytest.raises(TypeError if isinstance(error, TypeError) else type(error)):
                topi.fuse(random_function(seed))(*args)
        else:
            expected = tuple(x.astype(x.dtype.newbyteorder("=")) for x in expected)
            assert_same(topi.fuse(random_function(seed))(*args), expected)
            compared += 1
    assert compared > 15


def augmented(x):
    t = alias = x * 2
    t += np.float64(0.1) * x
    np.multiply(t, t, out=t)
    total = t.max()
    total += x
    return alias, total


TABLE = np.arange(37.0)

# fmt: off
FUNCTIONS = {
    "stencil": step.__wrapped__,
    "views": lambda x: x.T[None, ::-2, 3] + np.transpose(x, (1, 0))[..., ::2, np.int64(0)],
    "other views": lambda x: np.einsum("ii->i", x[:9, :9] * 2) + np.broadcast_to(x[0, 0], 9),
    "unpacking": lambda x: operator.mul(*x[:2]),
    "facts": lambda x: x * len(x) / x.shape[1] + x.ndim * x.size + (x.dtype == np.float32),
    "captured": lambda x: TABLE * x + [1.0] * 37,
    "augmented": augmented,
    "nested": lambda x: step(x, 0.2) - step(x),
    "operators": lambda x: topi.nn.relu(topi.clip(topi.sigmoid(x), None, 0.6)) + topi.sum(x, 0),
    "statistics": lambda x: (x - x.mean(0)) / np.std(x, 1, ddof=1)[:, None] + x.var() + topi.logsumexp(x),
    "masks": lambda x: ((x > 0.5).any(1) & np.all(x < 0.99, 1), x.argmax(), np.prod(x, 0)),
    "powers": lambda x: x**2 + x**3 + x**0.5 + x**-1 + x**1.7 + 2**x + x.astype(int) ** 2,
    "no kernel": lambda x: np.heaviside(x - 0.5, 0) + np.modf(x * 9)[0] + divmod(x, 0.3)[0],
    "complex": lambda x: abs(np.exp(x * 1j) * (x + 2j)).real,
    "times": lambda x: (x * 99).astype(int) * np.timedelta64(1, "s") + np.datetime64("2020"),
    "integers beyond the dtype": lambda x: (x.astype("u1") < 300) & (x.astype("u1") > -(10**30)),
    "arguments themselves": lambda x: (x, x[0], x.copy()),
    "a scalar": lambda x: x[0, 0] + x.sum() + (x * 2)[3, 4][None],
}
MORE_FUNCTIONS = {
    "reshapes": lambda x: ((x * 2).T.reshape(-1, 8, order="F"), x.flatten("F"), (-x).swapaxes(0, 1).mT, np.squeeze(x[None] + 1)),
    "joins": lambda x: (np.vstack([x, TABLE]), np.hstack([x[0], 1]), np.column_stack([x, x[:, 0]]), np.concatenate([x, -x], None)),
    "rolls": lambda x: np.roll(x * 2, (1, -2), (0, 1)) + np.roll(x, 0) + np.roll(x, shift=41, axis=0),
    "pads": lambda x: (np.pad(x, 2, constant_values=7), np.pad(x[:2], 3, "wrap"), np.pad(x, 1, "mean")),
    "differences": lambda x: (np.diff(x, 2, 0, prepend=0), np.diff(x > 0.5), *np.gradient(x, 0.5), np.gradient(x, axis=1, edge_order=2)),
    "outer": lambda x: np.outer(x[0], TABLE) + np.subtract.outer(x[1], x[2]),
    "gathers": lambda x: (x[[3, -1]], x[:, x.argmax(1)], x[[0, 1], [2, 3]], topi.take(TABLE, x.argmin(1)), np.take(x, [[5], [-9]]), x.T[1:, None][..., [0]], x[None][[0], :, [1, 2]], x[x[:, 0].argmax()]),
    "choices": lambda x: (np.select([x < 0.2, x > 0.7], [x, 5], -1), np.nan_to_num(np.log(x - 0.5) + 1 / (x > 0.6), nan=2)),
    "constructors": lambda x: (np.zeros_like(x, int), np.ones_like(x, shape=3), np.full_like(x, x[0]), np.imag(x)),
    "norms": lambda x: (np.linalg.norm(x, axis=1), np.linalg.norm(x[0], 1), np.linalg.norm(x * 1j), np.linalg.norm(x, np.inf)),
    "skipping NaN": lambda x: tuple(f(np.where(x < 0.1, np.nan, x), 1) for f in (np.nansum, np.nanmax, np.nanstd, np.nanargmin)),
    "products": lambda x: np.tanh(x @ x.T / 9) + np.dot(x, TABLE) + np.einsum("ij,ij->i", x, x + 1) + (TABLE @ x.T),
    "by NumPy": lambda x: (np.fft.rfft(x * 2).real[:, 0], x.cumsum(1), np.add.accumulate(x), np.sum(x, where=x > 0.5), x.round(1)),
    "other operators": lambda x: (topi.nn.softmax(x * 2) + 1, *topi.topk(-x, 3), topi.take(x, [0], 1), topi.concatenate([x, -x])),
    "conversions": lambda x: np.asarray(x) + np.array(x * 2, "f8") + np.asanyarray(TABLE),
    "points": lambda x: ((x[:, :3][x.argmax(0)] - x[:, :3][x.argmin(0)]) ** 2).sum(1),
    "fortran": lambda x: (np.exp(x.T) / np.exp(x.T).sum(0))[1:, ::2].T + x.T.copy("F")[1:, ::2].T,
    "keywords": lambda x: (np.transpose(x, axes=(1, 0)).copy(order="F"), x.round(out=None), x.astype("f8", casting="safe"), np.real(val=x), np.add(x, 1, dtype="f8")),
    "type tests": lambda x: x * isinstance(x, np.ndarray) + isinstance(x.sum(), np.float32) + np.iscomplexobj(x),
    "promotion": lambda x: (np.where(x > 0.5, x.astype("u1"), 255), (x > 0.5).conj(), (x > 0.5).any() ** 2, (x > 0.5) ** 2),
    "columns": lambda x: (x.T[:6, None, :6] * x.T[:6, :6, None].T.copy().T).sum(1).T,
}
# fmt: on


@pytest.mark.thorough
def test_an_integer_that_where_cannot_hold():
    """NumPy wraps it before 2.5, and then raises."""

    def function(x):
        return np.where(x > 0.5, x.astype("u1"), -1)

    if np.lib.NumpyVersion(np.__version__) < "2.5.0":
        same_as_plain(function, GRID)
    else:
        with pytest.raises(OverflowError):
            topi.fuse(function)(GRID)


@pytest.mark.parametrize(
    "name", [*FUNCTIONS, *(pytest.param(n, marks=pytest.mark.thorough) for n in MORE_FUNCTIONS)]
)
def test_what_can_be_fused(name):
    same_as_plain((FUNCTIONS | MORE_FUNCTIONS)[name], GRID, rtol=1e-5)


@pytest.mark.parametrize(
    "function, first, second",
    [
        (lambda x, option: x.reshape(option), [2, 12], [8, 3]),
        (lambda x, option: np.reshape(x, (option, -1)), 2, 3),
        (lambda x, option: x.transpose(option), [1, 0], [0, 1]),
        (lambda x, option: np.transpose(x, axes=option), [1, 0], [0, 1]),
        (np.pad, [1, 2], [[1, 2], [0, 1]]),
        (np.broadcast_to, [2, 4, 6], [3, 4, 6]),
        (np.flip, [0], [0, 1]),
        (lambda x, option: np.moveaxis(x, option, np.array([1])), [0], [1]),
        (np.diff, 1, 2),
        (np.tile, [2], [2, 1]),
        (lambda x, option: np.repeat(x, option, 0), [1, 0, 2, 1], [2]),
        (lambda x, option: np.zeros_like(x, shape=option), [2, 6], [3]),
        (lambda x, option: (-x)[1:option], 2, 3),
        (lambda x, option: topi.strided_slice(x, [0], [4], option), [1], [2]),
    ],
)
def test_an_array_as_an_option_is_a_constant(function, first, second):
    x, options = GRID[:4, :6].copy(), []
    fused = topi.fuse(lambda x: function(x, options[-1]))
    for option in (first, first, first, second):
        options.append(np.array(option))
        assert_same(fused(x), function(x, options[-1]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x.argmax(), x.argmin(0), (x % 3).argmax(1), x.T.astype("u8").argmin()),
        lambda x: topi.argmax(x % 3, (0, 1), select_last_index=True),
        lambda x: (*np.gradient(x), np.nan_to_num(x)),
        lambda x: (np.diff(x[0], prepend=0, append=1.5), np.diff(x, 2, 0, append=x[:1])),
        lambda x: (np.take(x, [0, -1], 1), np.take(x, 2), x.take(1, axis=0)),
        lambda x: (x[0][x[0].argmax()], x[1, x[0].argmin()]),
        lambda x: (np.hstack([x[0], 1]), np.concatenate([x, x > 0], 1, dtype="f4")),
        lambda x: (np.ones_like(x, shape=3), np.full_like(x.T, 2, "f4", shape=(2, 3))),
        lambda x: ((x + x).ravel("F"), np.ravel(x.T, order="F")),
    ],
)
def test_what_needs_no_call_of_numpy(function):
    x = 2**62 + (GRID[:5, :12] * 9).astype("i8")
    same_as_plain(function, x)
    passes = topi.explain(topi.fuse(function), x).passes
    assert not [line for line in passes if "in Python" in line and "a check" not in line]


def test_a_call_with_no_arrays():
    doubled, from_table = topi.fuse(lambda n: 2 * n), topi.fuse(lambda: TABLE + 1)
    for _ in range(4):
        assert doubled(3) == 6
        assert_same(from_table(), TABLE + 1)


def test_an_empty_tuple_is_returned_every_time():
    fused = topi.fuse(lambda x: ())
    assert [fused(GRID) for _ in range(4)] == [()] * 4


@pytest.mark.parametrize("x", [GRID[0, 0, ...], GRID[0], GRID.T, GRID.reshape(4, 10, 37)])
def test_dstack(x):
    same_as_plain(lambda x: np.dstack([x, x + 1]), x)


def test_float32_sums_are_wide_on_request():
    assert topi.fuse(lambda x: x.sum(dtype="f8"))(np.array([1e8, 1, -1e8], "f4")) == 1
    same_as_plain(lambda x: x.mean(dtype="f8"), np.full(1000, 1e36, "f4"), rtol=1e-12)
    tenths = np.full((100_000, 4), 0.1, "f4")
    np.testing.assert_allclose(topi.fuse(lambda x: x.sum(0))(tenths), 10_000, 2e-6)


def same_values_as_plain(function, x):
    """An element keeps its array's dtype, so only the values are NumPy's."""
    fused, expected = topi.fuse(function), np.asarray(function(x.copy())).tolist()
    for _ in range(3):
        assert fused(x.copy()).tolist() == expected


def second_to_first(x):
    x[0] = x[1]
    return x


@pytest.mark.parametrize("dtype", ["U", "S", "T", object])
def test_an_element_of_strings_is_whole(dtype):
    for function in [
        lambda x: x[1],
        lambda x: x == x[1],
        lambda x: x[0] + x[1],
        lambda x: x[::-1] + x[0],
        lambda x: np.where(x == x[0], x[1], x),
        lambda x: x[x.argmax()],
        second_to_first,
    ]:
        same_values_as_plain(function, np.array(["a", "cde", "bb"], dtype))


@pytest.mark.parametrize("values", [[1.5, 2.5], [2**70, 3], [Fraction(1, 2), Fraction(2, 3)]])
def test_arithmetic_on_objects(values):
    for function in [
        lambda x: x[0] + 1,
        lambda x: x * x[0],
        lambda x: x.sum() * 1,
        lambda x: x - x.mean(),
        lambda x: x @ x,
        lambda x: x[0] > x[1],
        lambda x: 1 / x + x / x,
        lambda x: x.astype("U30"),
        lambda x: x.astype(float),
    ]:
        same_values_as_plain(function, np.array(values, object))


@pytest.mark.parametrize("element", [None, (1, 2), [3], np.datetime64(5, "ns")])
def test_any_object_can_be_moved(element):
    x = np.zeros(2, object)
    x[1] = element
    assert topi.fuse(second_to_first)(x)[0] is element


def test_what_zeros_could_not_do():
    same_as_plain(lambda x: x + "a", np.array(["b", "cd"], object))
    same_as_plain(np.sqrt, np.array([Decimal(4)]))
    same_as_plain(lambda x: x.astype("M8[D]"), np.array(["2020-01-02"], "U40"))
    for dtype in ["U30", "S3", "T", object]:
        same_as_plain(lambda x: (x.astype(int), x.astype("f4")), np.array(["1", "23"], dtype))
    with pytest.raises(ZeroDivisionError):
        topi.fuse(lambda x: 1 / x)(np.array([1, 0], object))


@pytest.mark.parametrize(
    "function, x, named",
    [
        (lambda x: x.astype(str), np.array([123, 4567], object), "no given length"),
        (lambda x: x.astype("M8"), np.array(["2020-01-02"]), "no given unit"),
        (lambda x: np.asarray(x, str), np.array([123, 4567], object), "no given length|dtype dep"),
    ],
)
def test_a_dtype_that_depends_on_values_is_refused(function, x, named):
    with pytest.raises(TypeError, match=named):
        topi.fuse(function)(x)


def test_power_is_its_operator():
    edges = np.array([-np.inf, -0.0, 1.1])
    same_as_plain(lambda x: (np.power(x, 0.5), np.power(x, 2), x[0] ** 0.5), edges)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_exp_and_abs_at_the_edges(dtype):
    parts = [0.0, -0.0, 1.5, -700.0, 88.9, 709.9, 1e30, np.inf, -np.inf, np.nan]
    z = np.array([complex(a, b) for a in parts for b in parts], dtype)
    with np.errstate(all="ignore"):
        expected = np.exp(z).real, np.exp(z).imag, abs(z)
    got = topi.fuse(lambda z: (np.exp(z).real, np.exp(z).imag, abs(z)))(z)
    for own, right in zip(got, expected, strict=True):
        np.testing.assert_allclose(own, right, 8 * np.finfo(dtype).eps, np.finfo(dtype).tiny)


@pytest.mark.parametrize(
    "function, named",
    [
        (lambda x: x if x.sum() > 0 else -x, "Branching"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: TABLE[x.astype(int)], "index"),
        (lambda x: np.add(x, 1, out=np.empty(x.shape)), "Writing"),
        (lambda x: operator.setitem(-x, [0], 1), "Assigning"),
        (lambda x: np.add.at(-x, 0, 1), "add.at"),
        (lambda x: np.unique(x), "numpy.unique"),
        (lambda x: topi.unique(x), "`unique`"),
        (lambda x: np.repeat(x[0], (x[0] > -1) * 2), "shape depends"),
        (lambda x: x.tolist(), "tolist"),
        (lambda x: math.sqrt(x[0, 0]), "Python number"),
        (lambda x: {"x": x}, "dict"),
        (lambda x: topi.fuse(lambda y: x + y)(TABLE), "another call"),
    ],
)
@pytest.mark.parametrize("size", [1, 37])
def test_what_cannot_be_fused_is_named(function, named, size):
    with pytest.raises(TypeError, match=f"{named}.*cannot be fused. [A-Z]"):
        topi.fuse(function)(GRID[:size, :size])


def test_numpys_own_errors():
    for function, error in [
        (lambda x: x + 300, OverflowError),
        (lambda x: x**-1, ValueError),
        (lambda x: 2 ** (x - 9), ValueError),
        (lambda x: x + x[:2], ValueError),
        (lambda x: x[9], IndexError),
    ]:
        with pytest.raises(error):
            topi.fuse(function)(np.arange(3, dtype="i1"))


def test_out():
    for out in (np.empty((38, 35), "f4"), np.empty((35, 76), ">f4").T[::2]):
        assert step(GRID, out=out) is out and (out == step(GRID)).all()
    u = GRID.copy()
    step(u, out=u[1:-1, 1:-1])
    assert_same(u[1:-1, 1:-1], step(GRID))
    a, b = GRID.copy(), -GRID
    assert topi.fuse(lambda a, b: (b, a + 1, a.sum(0) + b[0]))(a, b, out=(a, b, None))[1] is b
    assert (a == -GRID).all() and (b == GRID + 1).all()
    assert topi.fuse(lambda x, out: x * out)(GRID, out=2)[0, 0] == 2 * GRID[0, 0]
    with pytest.raises(ValueError, match="out has shape"):
        topi.fuse(lambda x: (x + 1, x.sum()))(GRID, out=(a, b))
    assert (a == -GRID).all()


def test_results_are_new_and_keep_their_container():
    Pair = collections.namedtuple("Pair", "a b c d")
    got = topi.fuse(lambda x: Pair(total := x.sum(0), total, x, "text"))(GRID)
    assert (
        got.d == "text" and not np.shares_memory(got.a, got.b) and not np.shares_memory(got.c, GRID)
    )


def test_a_captured_value_is_never_stale():
    table, fused = np.zeros(37), topi.fuse(lambda x, flip: (-x if flip else x) * number + table)
    for number in (1.0, 5.0):
        table += 1
        same_as_plain(fused.__wrapped__, GRID, number > 1)

    def refilling(x):
        scratch = np.zeros(37)
        first = x + scratch
        scratch[:] = 1
        return first + scratch

    same_as_plain(refilling, GRID)


@pytest.mark.thorough
def test_a_new_number_array_size_or_process_compiles_nothing(tmp_path):
    script = """
        import sys
        f = topi.fuse(lambda x, y, k: np.tanh(x * k) + y)
        f(np.ones(300_000), np.ones(300_000), 1.0)
        topi._runtime.engine.object_code = None
        for shape in [(40,), (999_999,), (9999, 3), (600, 600)]:
            f(np.ones(shape), np.ones(shape), 2.5), f(np.ones(shape), np.ones(shape), 7)
        print("done")
    """
    assert run_script(script, TOPI_CACHE_DIR=tmp_path) == "done"
    no_compiler = script.replace("import sys", "topi._runtime.engine.object_code = None")
    assert run_script(no_compiler, TOPI_CACHE_DIR=tmp_path) == "done"


def test_only_results_are_allocated():
    x, function = np.ones((1000, 1000)), topi.fuse(lambda x: np.exp(x - x.max(0)) * (x + 1))
    for options, allowed in [({}, 1.05 * x.nbytes), ({"out": x}, 0.05 * x.nbytes)]:
        function(x, **options)
        tracemalloc.start()
        function(x, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < allowed


def test_shared_steps_count_once_and_an_endless_function_is_refused(monkeypatch):
    def doubling(x, times):
        for _ in range(times):
            x = x + x
        return x

    same_as_plain(doubling, GRID.astype("f8"), 200)
    monkeypatch.setattr(engine, "address_of", None)
    with pytest.raises(ValueError, match="at most 3000 steps"):
        topi.fuse(doubling)(GRID, 10**12)


@pytest.mark.thorough
def test_a_wide_function_is_cut_into_passes():
    same_as_plain(lambda x: sum(x[k : k + 9] for k in range(200)), np.arange(300))


def test_ever_changing_shapes_are_forgotten(monkeypatch):
    monkeypatch.setattr(tape, "_MOST_STATES", 100)
    for n in range(3, 400):
        step(np.ones((3, n), "f4"))
    assert len(tape.START.following) < 100


def plain(x):
    return x + 1


class Model:
    scale = 2

    @topi.fuse
    def apply(self, x):
        return x * self.scale


def test_it_still_is_its_function():
    assert (step.__name__, step.__doc__) == ("step", "One step of diffusion.")
    assert str(inspect.signature(step)) == "(u, rate=0.1)"
    assert pickle.loads(pickle.dumps(step)) is step
    assert pickle.loads(pickle.dumps(topi.fuse(plain)))(np.ones(1)) == 2
    assert pickle.loads(cloudpickle.dumps(topi.fuse(lambda x: -x)))(np.ones(1)) == -1
    assert Model().apply(x=np.ones(1)) == 2
    assert topi.explain(step, GRID).kernel == "fuse.map"


@pytest.mark.thorough
def test_in_dask_and_xarray():
    square = topi.fuse(lambda x: x * x)
    assert_same(da.from_array(GRID, 9).map_blocks(square).compute(), GRID * GRID)
    assert_same(xr.apply_ufunc(square, xr.DataArray(GRID)).values, GRID * GRID)
    script = """
        import dask.array as da, distributed
        @topi.fuse
        def triple(x):
            return 3 * x
        with distributed.Client(n_workers=1, dashboard_address="127.0.0.1:0"):
            print(da.ones(4, chunks=2).map_blocks(triple).sum().compute())
    """
    assert run_script(script).startswith("12.0")
