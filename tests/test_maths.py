"""The float functions' errors, and every elementwise operation against NumPy at its edges."""

import numpy as np
import pytest
from checks import BFLOAT16, COMPUTED, ROOT, assert_same
from llvmlite import ir

import topi
from bench import accuracy
from tools import derive_coefficients
from topi._lang.maths.operations import OPERATIONS
from topi._lang.maths.values import Value
from topi._runtime import target

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a wide long double")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", accuracy.FUNCTIONS)
def test_within_4_ulp(name, dtype):
    assert accuracy.worst_error(name, dtype, 30_000) <= 4


@pytest.mark.thorough
def test_every_float32_tanh_is_within_4_ulp():
    """Its worst is close to that, and too rare for a sample. Beyond these, it is x or 1."""
    for exponent in range(-14, 5):
        x = (np.arange(2**23, dtype="i4") + (127 + exponent << 23)).view("f4")
        found, exact = topi.tanh(x), np.tanh(x.astype("f8"))
        assert (abs(found - exact) <= np.ldexp(4.0, np.frexp(exact)[1] - 24)).all()
        assert found.max() <= 1
    assert found.min() == 1


@pytest.mark.thorough
def test_every_float32_tan_is_within_4_ulp():
    """Its worst is close to that too. Smaller angles need no reduction, and larger are libm's."""
    for exponent in range(-3, 20):
        x = (np.arange(2**23, dtype="i4") + (127 + exponent << 23)).view("f4")
        exact = topi.tan(x.astype("f8"))
        assert (abs(topi.tan(x) - exact) <= np.ldexp(4.0, np.frexp(exact)[1] - 24)).all()


def whole_numbers(limit, count=2000):
    return np.random.default_rng(0).integers(1, int(limit), count).astype(object)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_exact_result_is_found(dtype):
    info = np.finfo(dtype)
    most, twos = 2 ** (info.nmant + 1), np.arange(info.minexp - info.nmant, info.maxexp)
    tens = np.arange(11 if dtype == "f4" else 23).astype(object)
    cubed, fifths = whole_numbers(most ** (1 / 3)), whole_numbers(most**0.2)
    m, n = whole_numbers((most / 2) ** 0.5, (2, 20_000))

    def found(function, *arguments):
        arguments = [np.array(each, dtype) for each in arguments]
        return topi.fuse(lambda *x: function(*x))(*arguments).tolist()

    assert found(np.cbrt, -(cubed**3)) == list(-cubed)
    assert found(np.cbrt, 27 * 8.0 ** np.arange(-49, 40)) == list(3 * 2.0 ** np.arange(-49, 40))
    assert found(np.hypot, m * m - n * n, 2 * m * n) == list(m * m + n * n)
    assert found(np.log2, np.ldexp(1.0, twos)) == list(twos)
    assert found(np.exp2, twos) == list(np.ldexp(1.0, twos))
    assert found(np.log10, 10**tens) == list(tens)
    assert found(np.power, 10 + 0 * tens, tens) == list(10**tens)
    assert found(np.power, -fifths, 5 + 0 * fifths) == list(-(fifths**5))
    assert found(np.power, fifths**4, 1.25 + 0 * fifths) == list(fifths**5)


def test_the_coefficients_are_the_scripts():
    stored = (ROOT / "topi" / "_lang" / "maths" / "coefficients.py").read_text("utf-8")
    assert stored == derive_coefficients.source()


@pytest.mark.parametrize("name", ["sin", "exp", "tanh"])
def test_a_result_does_not_depend_on_where_it_lies(name):
    x, function = accuracy.arguments("f4", 100), getattr(topi, name)
    whole = function(x)
    for view in (np.s_[1:], np.s_[::-1], np.s_[::3], np.s_[5:8]):
        assert_same(function(x[view]), whole[view])


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_clip_gives_a_zero_numpys_sign(dtype):
    x = np.tile(np.array([-0.0, 0.0], dtype), 70_000)
    for ends in [(0.0, 1.0), (-0.0, 1.0), (-1.0, 0.0), (-1.0, -0.0)]:
        for clip in (topi.clip, topi.numpy.clip, topi.fuse(lambda x, *ends: x.clip(*ends))):
            assert clip(x, *ends).tobytes() == x.tobytes()
        arrays = [np.full_like(x, end) for end in ends]
        if np.lib.NumpyVersion(np.__version__) >= "2.4.0":
            assert topi.clip(x, *arrays).tobytes() == np.clip(x, *arrays).tobytes()


def test_hypot_needs_no_symbol_that_windows_lacks(monkeypatch):
    called, call = [], Value._call
    monkeypatch.setattr(Value, "_call", lambda *a: called.append(a[1]) or call(*a))
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [ir.FloatType()]), "f")
    x = Value(ir.IRBuilder(function.append_basic_block()), *function.args, "float32")
    OPERATIONS["hypot", "f"].emit(x, x)
    assert "hypot" in called and "hypotf" not in called


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = [
            0,
            1,
            2,
            3,
            7,
            8,
            31,
            64,
            100,
            -1,
            -2,
            -7,
            low,
            low + 1,
            high,
            high - 1,
            high // 3,
        ]
        return np.array([v for v in values if v >= low], dtype)
    reals = [
        0.0,
        1,
        0.1,
        0.5,
        1.5,
        2.5,
        3,
        255.5,
        65504,
        1e-7,
        2.0**31,
        2.0**63,
        1e30,
        np.inf,
        np.nan,
    ]
    reals = np.concatenate([reals, np.negative(reals)])
    return np.array(
        [complex(a, b) for a in reals[::3] for b in reals[:8]] if dtype.kind == "c" else reals
    ).astype(dtype)


# fmt: off
EXACT = [
    np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.fmod, np.maximum,
    np.minimum, np.fmax, np.fmin, np.copysign, np.left_shift, np.right_shift, np.bitwise_and,
    np.bitwise_or, np.bitwise_xor, np.equal, np.not_equal, np.less, np.less_equal, np.greater,
    np.greater_equal, np.logical_and, np.logical_or, np.logical_xor, np.logical_not, np.invert,
    np.negative, np.positive, np.sign, np.signbit, np.floor, np.ceil, np.trunc, np.rint, np.sqrt,
    np.square, np.conjugate, np.isnan, np.isinf, np.isfinite, np.reciprocal, np.gcd, np.heaviside,
]
# fmt: on


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", [t for t in COMPUTED if t != BFLOAT16], ids=str)
def test_exact_ufuncs_at_their_edges(dtype):
    def takes(ufunc):
        try:
            return ufunc.resolve_dtypes((*[dtype] * ufunc.nin, None))
        except TypeError:
            return False

    chosen = list(filter(takes, EXACT))
    if dtype.kind == "c" and not target.has_feature("fma"):  # NumPy may still use the CPU's.
        chosen = [ufunc for ufunc in chosen if ufunc not in (np.multiply, np.square)]
    x, y = np.meshgrid(edges(dtype), edges(dtype))

    def every(x, y):
        return tuple(ufunc(*(x, y)[: ufunc.nin]) for ufunc in chosen)

    for ufunc, got, expected in zip(chosen, topi.fuse(every)(x, y), every(x, y), strict=True):
        np.testing.assert_array_equal(got, expected, str(ufunc), strict=True)
        if got.dtype.kind == "f" and not ufunc.__name__.removeprefix("f").startswith(
            ("max", "min")
        ):
            assert (np.signbit(got) == np.signbit(expected))[got == 0].all(), ufunc


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_integer_division_at_every_scale(dtype):
    powers = np.ones(1, dtype) << np.arange(8 * np.dtype(dtype).itemsize, dtype=dtype)
    numbers = np.concatenate([powers - 1, powers, powers + 1, powers + powers // 2 + 1])
    x, y = np.meshgrid(*[np.concatenate([numbers, -numbers])] * 2)
    assert_same(topi.floor_divide(x, y), x // y)
    assert_same(topi.floor_mod(x, y), x % y)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", COMPUTED, ids=str)
def test_every_cast(dtype):
    x = edges(dtype)
    results = topi.fuse(lambda x: [topi.cast(x, wanted) for wanted in COMPUTED])(x)
    for got, wanted in zip(results, COMPUTED, strict=True):
        assert_same(got, topi.reference.cast(x, wanted))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_edge_in_one_lane_leaves_its_neighbours_bits_alone(dtype):
    """A vector of usual numbers takes a shortcut, and one with an edge does not."""
    usual = np.random.default_rng(0).uniform(1.1, 9, 640).astype(dtype)
    mixed = np.where(np.arange(640) % 4, usual, np.nan)
    every = topi.fuse(lambda x: [np.exp(x), np.log(x), np.log1p(x), np.cbrt(x), x**x])
    for got, expected in zip(every(mixed), every(usual), strict=True):
        assert_same(got, np.where(np.isnan(mixed), np.nan, expected))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a wide long double")
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_huge_exponent_does_not_magnify_a_power_s_error(dtype):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.5, 2, 50_000).astype(dtype)
    y = (rng.uniform(-0.68, 0.68, x.size) * np.finfo(dtype).maxexp / np.log(x)).astype(dtype)
    exact = x.astype(np.longdouble) ** y
    assert (abs(topi.power(x, y) - exact) <= 2 * np.spacing(exact.astype(dtype))).all()


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("function", [topi.subtract, topi.fuse(lambda a, b: a - b)])
def test_a_result_lies_as_numpy_s_does(function, axes):
    x = np.arange(240, dtype="f4").reshape(4, 6, 10).transpose(axes)
    for a, b in [(x, x * x), (x, 2), (x, x[0, 0]), (x[::-1, ::2], 2), (x, x.copy())]:
        for _ in range(3):  # Later calls skip planning.
            assert_same(got := function(a, b), a - b)
            assert got.strides == (a - b).strides
    assert_same(function(x, x * x, out=np.empty(x.shape, "f4")), x - x * x)


def test_a_repeated_power_still_looks_for_a_negative_exponent():
    base, exponent = np.arange(3), np.arange(3)
    assert [topi.power(base, exponent).tolist() for _ in range(3)] == [[1, 1, 4]] * 3
    with pytest.raises(ValueError, match="negative"):
        topi.power(base, -exponent)


def test_float32_angles_are_reduced_well_at_every_scale():
    x = np.geomspace(1, 2**20, 300_000, dtype="f4")
    exact = np.cos(x.astype("f8"))
    assert (abs(topi.cos(x) - exact) <= np.ldexp(2.0, np.frexp(exact)[1] - 24)).all()
