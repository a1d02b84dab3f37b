"""Under `jit`, results have NumPy's very bits. With `exact=False` they are within a few ulp."""

import itertools
import mmap

import numpy as np
import pytest
from checks import finish, start_python
from jitted import has_compiled, jit, same_as_plain

from topi._compiler.passes import reductions, sums, tile
from topi._compiler.runtime import plans

pytestmark = pytest.mark.usefixtures("eager")

UFUNCS = sorted(
    {
        f.__name__
        for f in vars(np).values()
        if type(f) is np.ufunc and f.nout == 1 and not f.signature
    }
)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 3.0, 1e-40, 1e30, np.inf, -np.inf, np.nan]


def noise(shape, dtype="f8", seed=0):
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((2, *np.atleast_1d(shape))) * 10.0 ** rng.integers(-2, 3, shape)
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_fused_alike(body, *arguments, **options):
    function = jit(body, ", ".join("abcd"[: len(arguments)]), exact="rtol" not in options)
    assert same_as_plain(function, *arguments, **options)[2] is None
    assert has_compiled(function), function.report(full=True)


def operands(ufunc, dtype):
    with np.errstate(all="ignore"):
        pairs = np.array(list(itertools.product(SPECIAL, repeat=2))).T
        wide = np.concatenate([pairs, noise((2, 150))], 1)
        wide = wide + 1j * wide[::-1, ::-1] if dtype[0] == "c" else wide
        return list(wide.astype("i8" if dtype[0] in "iu" else dtype).astype(dtype)[: ufunc.nin])


@pytest.mark.parametrize(
    "dtype",
    ["f8", *(pytest.param(x, marks=pytest.mark.thorough) for x in "f4 f2 c16 i4 u1 ?".split())],
)
def test_every_ufunc(dtype):
    fused = tried = 0
    for ufunc in map(np.__dict__.get, UFUNCS):
        function = jit(
            f"return np.{ufunc.__name__}(*{'ab'[: ufunc.nin]})".replace("*ab", "a, b").replace(
                "*a", "a"
            ),
            "a, b=0",
        )
        with np.errstate(all="ignore"):
            raised = same_as_plain(function, *operands(ufunc, dtype), calls=1)[2]
        tried, fused = tried + (not raised), fused + has_compiled(function)
    assert fused > 0.8 * tried


@pytest.fixture(params=[False, True], ids=["alone", "threads"])
def tiles(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(plans, "WORK_PER_THREAD", 256)
        monkeypatch.setattr(tile, "TILE_WORK", 512)
        monkeypatch.setattr(sums, "LEAST_SHARED_TERMS", 4)
        monkeypatch.setattr(reductions, "RUN_TERMS", 64)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sums_of_every_length(dtype, tiles):
    for n in [*range(2, 20), 127, 128, 129, 135, 136, 1000, 2047, 2048, 8193, 8199, 70_001]:
        assert_fused_alike("return (a * 3).sum(), (a * a).mean()", noise(n, dtype), calls=1)


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 1), (1, 2), (0, 2)])
@pytest.mark.parametrize("shape", [(9, 20, 33), (40, 5, 3), (3, 2, 9001)])
def test_reductions_along_any_axes(shape, axis, tiles):
    a = noise(shape, "f4")
    for given in (a, a.T, a.transpose(1, 0, 2)[:, 1:]):
        body = f"b = a * 3; return b.sum({axis}), b.std({axis}), b.max({axis}), (b > 9).any({axis})"
        assert_fused_alike(body, given, calls=1)


def test_a_sum_of_uneven_rows_is_left_to_numpy():
    function = jit("return (a[1:, 1:].sum() + a[0] * 2)")
    same_as_plain(function, noise((200, 200)))


@pytest.mark.parametrize("exponent", [2, 2.0, 3, 0.5, -1, 1, 1.7, -1.5, np.float32(0.5)])
@pytest.mark.parametrize("power", ["a ** b", "np.power(a, b)", "b ** a", "a[:, 1:] ** b"])
def test_powers(power, exponent):
    with np.errstate(all="ignore"):
        same_as_plain(
            jit(f"return {power} * 2", "a, b"),
            operands(np.sqrt, "f8")[0][1:].reshape(9, 30),
            exponent,
        )


def test_one_plan_takes_any_ordinary_exponent_and_no_other():
    function, a = jit("return a ** b * 2", "a, b"), abs(noise(300))
    for exponent in (1.7, 2.3, 2.0, 0.5, -1.0, 1.7):
        same_as_plain(function, a, exponent)
    whole = jit("return a ** b * 2", "a, b")
    assert [bool(same_as_plain(whole, np.arange(99), k)[2]) for k in (3, 4, -3)] == [0, 0, 1]


def test_a_reversed_operand_takes_numpys_other_route():
    function = jit("return np.exp(a) * 2, np.arctan2(a, a + 1) * 2")
    for given in (noise(999), noise(999)[::-1], noise(999)[::3]):
        same_as_plain(function, given)


@pytest.mark.parametrize("n", [100, 40_000])
def test_numpys_reuse_of_a_temporary_shows_nowhere(n):
    z, w = noise((2, n), "c16")
    same_as_plain(jit("return a * (b + 1), (a + 1) * b, (1 + 2j) * (a - b)", "a, b"), z, w)
    square = noise((int(n**0.5),) * 2)
    same_as_plain(jit("return a.T * 2 + a, a + a.T * 2"), square)


@pytest.mark.parametrize(
    "body",
    [
        "a[::2] *= a[1::2]",
        "np.square(a[::2], out=a[1::2])",
        "m = a == a[7]; a[m] *= b[m]",
        "a[:1] *= b[:1]",
    ],
)
def test_an_update_that_takes_another_route_in_numpys_loop(body):
    for seed in range(12):
        same_as_plain(jit(f"{body}; return a + 1", "a, b"), *noise((2, 200), "c16", seed), calls=1)


def test_a_cast_of_nan_is_numpys():
    body = "b = (a * 10).astype(int); return b, ((b >= 0) & (b < 10)).sum()"
    function, a = jit(body), abs(noise(500)) % 1
    same_as_plain(function, a)
    assert has_compiled(function)
    for stray in (np.nan, 1e300, -np.inf):
        a[77] = stray
        assert same_as_plain(function, a)[3]


def test_a_maximum_is_found_again():
    function = jit("return np.tanh(a).max()")
    for seed in range(10):
        assert (np.tanh(a := noise(999, seed=seed) / 900) == function(a)).any()
    assert has_compiled(function)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_signed_zeros(dtype):
    zeros = np.array([0.0, -0.0, -0.0, 0.0, 0.0] * 40, dtype)
    assert_fused_alike(
        "return np.minimum(a, b) * 2, np.maximum(a, b) * 2", zeros, zeros[::-1].copy()
    )
    for start in range(5):
        same_as_plain(jit("return (a * 2).max(), (a * 2).min(), (-abs(a)).sum()"), zeros[start:])


def test_two_maps_of_one_file(tmp_path):
    (path := tmp_path / "data").write_bytes(np.arange(4000.0).tobytes())
    function, found = jit("a += b * 2 + 1; return b * 2 + 1", "a, b"), []
    for each in (function.__wrapped__, function, function):
        with path.open("r+b") as file:
            a, b = (np.frombuffer(mmap.mmap(file.fileno(), 0)) for _ in range(2))
        a[:] = 1
        function(np.ones(4000), np.ones(4000))
        found.append(each(a, b).tolist())
    assert found == [[9.0] * 4000] * 3 and has_compiled(function)


def test_a_copy_between_lines_of_different_strides():
    same_as_plain(jit("a[::2] = a[:50]; return a * 2 + 1"), np.arange(100.0))


@pytest.mark.parametrize("exponent", [3, 4, -2, 1.5, -0.5, -1.5])
def test_short_powers_when_inexact(exponent):
    edges = np.array([-np.inf, -1, -0.0, 0, 1e-200, 0.3, 7, 1e160, np.inf, np.nan])
    with np.errstate(all="ignore"):
        assert_fused_alike(f"return a**{exponent} * 1", edges, rtol=1e-15)
    assert same_as_plain(jit(f"return a**{exponent} * 1", exact=False), edges, rtol=1e-15)[3]


def test_own_maths_and_masked_sums_when_inexact():
    a = abs(noise((40, 50))) % 3
    assert_fused_alike(
        "return a[a > 0.5].mean(), np.sum(a[a > 0.5]), np.exp(a).std(0)", a, rtol=1e-14
    )
    assert_fused_alike("a += np.log(a - 1) * np.sin(a)", a, rtol=1e-12)


HIDING = """
import numpy as np
{damage}
import jitted, low_limits
for limit in low_limits.EAGER:
    setattr(*limit)
a = np.random.default_rng(0).random(20_000)
for body in "return np.exp(a * 2)", "return (a * 3).sum()", "a /= a - a[5]; return a * 2 + 1":
    jitted.same_as_plain(function := jitted.jit(body), a)
    print(jitted.has_compiled(function), end=" ")
with np.errstate(divide="raise"):
    print(jitted.same_as_plain(function, a)[2][0].__name__)
"""

# A builtin type's dictionary is only reached through the collector.
FORGET = """import ctypes, gc
del gc.get_referents(np.ufunc.__dict__)[0][{!r}]
ctypes.pythonapi.PyType_Modified(ctypes.py_object(np.ufunc))"""
OTHER_ORDER = """from topi._compiler.guards import numpy_behaviour
numpy_behaviour._pairwise = lambda terms: terms.cumsum(1)[:, -1]"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    "damage, fused",
    [
        ("import numba; del np._core.umath._extobj_contextvar", "True True True"),
        (FORGET.format("_get_strided_loop"), "False True True"),
        (FORGET.format("_resolve_dtypes_and_context"), "False True True"),
        (OTHER_ORDER, "True False True"),
    ],
    ids=["error state", "loop", "context", "sum"],
)
def test_results_stay_right_where_numpy_is_not_as_assumed(damage, fused):
    output = finish(start_python("-c", HIDING.format(damage=damage)))
    assert output == f"{fused} FloatingPointError"
