"""broadcast_reduce with users' functions."""

import collections
import tracemalloc
import types

import numba
import numpy as np
import pytest
from checks import agrees, sample
from draws import Always, disguise

import topi
from topi._lang.glue import user_function as _user_function

X = np.arange(4.0)
SCALE = 1.0
settings = types.ModuleType("settings")


def total(fn, *operands):
    return topi.broadcast_reduce(fn, *(operands or [X])).item()


@pytest.mark.parametrize("width", [3, 20, 40])
def test_distances(width):
    x, centres = sample((70, 1, width)), sample((1, 20, width), seed=1)
    agrees("broadcast_reduce", lambda a, b: (a - b) ** 2, x, centres, axis=-1)


def test_kinds_of_function():
    a, b = sample((5, 7)), sample(7, "i1", 1)
    agrees("broadcast_reduce", np.hypot, a, b, reducer="argmax", axis=0)
    agrees("broadcast_reduce", np.greater, a, 0, reducer="mean")
    agrees("broadcast_reduce", "add", b, b, dtype="f4")
    assert total(numba.njit(lambda a, b, c: a * b + c), X, 2, np.array(1)) == 16
    assert total(lambda a, k=3: a * k) == 18


@numba.njit
def remainders(a, b):
    return np.remainder(np.full(40, a), np.full(40, b)).sum()


LEAST = np.iinfo(np.int64).min
DIVISIONS = {
    "remainder": (lambda a, b: np.remainder(a, b), [0, 0, -2, 2]),
    "fmod": (lambda a, b: np.fmod(a, b), [0, 0, 1, -1]),
    "floor_divide": (lambda a, b: np.floor_divide(a, b), [LEAST, 0, -3, -3]),
    "np.divmod": (lambda a, b: np.divmod(a, b)[0] + np.divmod(a, b)[1], [LEAST, 0, -5, -1]),
    "divmod": (lambda a, b: divmod(a, b)[0] + divmod(a, b)[1], [LEAST, 0, -5, -1]),
    "in a helper": (lambda a, b: remainders(a, b), [0, 0, -80, 80]),
    "%": (lambda a, b: a % b, [0, 0, -2, 2]),
    "//": (lambda a, b: a // b, [LEAST, 0, -3, -3]),
}


@pytest.mark.parametrize("name", DIVISIONS)
def test_no_division_kills_the_process(name):
    function, expected = DIVISIONS[name]
    a, b = np.array([[LEAST, -1], [5, 0], [7, -3], [-7, 3]]).T
    assert topi.broadcast_reduce(function, a, b, axis=()).tolist() == expected


def test_fresh_lambdas_with_new_numbers_compile_once():
    before = len(_user_function._compiled)
    for k in range(10_000):
        assert total(lambda a: a * k + SCALE) == 6 * k + 4  # noqa: B023
    assert len(_user_function._compiled) == before + 1


Range = collections.namedtuple("Range", "low high")


def with_array(k):
    table = np.full((k % 5 + 4, 2), k)
    return lambda a: table[int(a), 1] + len(table)


def with_strided_array(k):
    table = np.arange(k, k + 12.0)[::-3]
    return lambda a: table[int(a)] + table[1:].sum()


def with_default_array(k):
    return lambda a, table=np.arange(k, k + 4): table[int(a)]  # noqa: B008


def with_tuples(k):
    nested = Range(k, (0.5 * k, np.full(4, k, "f4")))
    return lambda a: nested.low + a * nested.high[0] + nested.high[1][int(a)]


def with_inner_functions(k):
    size = k % 5 + 1

    def outer(a):
        def scaled(b):
            return b * k + SCALE

        return scaled(a) + np.array([j * k for j in range(size)]).sum()

    return outer


@pytest.mark.thorough
@pytest.mark.parametrize(
    "make", [with_array, with_strided_array, with_default_array, with_tuples, with_inner_functions]
)
def test_fresh_functions_with_other_captures_compile_once(make, monkeypatch):
    before = len(_user_function._compiled)
    for k in range(300):
        monkeypatch.setitem(globals(), "SCALE", k / 2)
        assert total(make(k)) == sum(map(make(k), X))
        assert len(_user_function._compiled) == before + 1


def test_captured_arrays_as_users_have_them():
    clean = sample((4, 4), "f8")
    for kind in range(6):
        table = disguise(clean, Always(kind))
        assert total(lambda a: table[int(a), 1]) == clean[:, 1].sum()  # noqa: B023
    table = np.ma.array(clean)
    with pytest.raises(TypeError, match="MaskedArray"):
        total(lambda a: table[int(a), 1])


@pytest.mark.thorough
def test_captures_that_stay_frozen_are_never_stale(monkeypatch):
    apply = numba.njit(lambda f, a: f(a))
    for k in (1, 2):
        long, record = (k,) * 17, np.array([(k,)], [("field", "i8")])
        assert total(lambda a: long[int(a)] + record[0].field) == 8 * k  # noqa: B023
        mixed, places = (0.5, 3, 7), (k, 0)
        assert total(lambda a: mixed[places[0]] + mixed[k]) == 8 * mixed[k]  # noqa: B023
        monkeypatch.setitem(globals(), "SCALE", k)
        assert total(lambda a: apply(lambda b: b * SCALE, a)) == 6 * k


def test_changed_captures_are_never_stale(monkeypatch):
    table = np.zeros(4)
    for value in (1.0, 2.0):
        table[1] = settings.offset = value
        monkeypatch.setitem(globals(), "SCALE", value)
        assert total(lambda a: table[int(a)] + settings.offset * SCALE) == value + 4 * value**2


@pytest.mark.parametrize(
    "fn", [lambda a: object(), lambda a: (a, a), lambda a, b: a, print, np.add]
)
def test_unusable_functions_are_type_errors(fn):
    with pytest.raises(TypeError, match="fn"):
        total(fn)


def test_an_error_in_the_function_leaves_out_alone():
    table, out = np.ones(3), np.zeros(4)
    with pytest.raises(IndexError):
        topi.broadcast_reduce(lambda a: table[int(a)], X, axis=(), out=out)
    assert not out.any()


def test_no_array_of_the_broadcast_shape():
    column = np.ones((6000, 1), "f4")[::2]
    total("multiply", column, column.T)
    tracemalloc.start()
    assert total("multiply", column, column.T) == 3000**2
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "ufunc, operands",
    [
        (np.remainder, ([-(2**63)], [-1])),
        (np.floor_divide, ([-(2**63)], [-1])),
        (np.left_shift, (np.ones(2, "i4"), np.array([32, 40], "i4"))),
        (np.spacing, (np.ones(1, "f2"),)),
        (np.less, (np.ones(2, "u1"), 300)),
        (np.less, (np.array([2**63 - 1]), np.array([2**63], "u8"))),
        (np.square, (np.array([100], "i1"),)),
        (np.heaviside, (np.array([-1.0, 0.0, 2.0]), np.array([0.5]))),
    ],
)
def test_ufuncs_keep_numpys_edge_cases(ufunc, operands):
    assert total(ufunc, *operands) == ufunc(*operands).sum()


def test_a_captured_view_is_not_confused_with_an_equal_one():
    def look_up(table):
        return total(lambda a: table[int(a)])

    columns = np.ones((4, 2))
    assert look_up(columns[:, 0]) == 4
    columns[:, 0] = 7
    assert look_up(columns[:, 1]) == 4


def test_a_declared_signature_holds():
    assert total(numba.njit("f8(f8)")(lambda a: a * a), np.array([2**32])) == 2.0**64
