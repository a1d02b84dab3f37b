"""A small call that repeats an earlier one skips its planner, and still sees every change."""

import gc
import sys
import weakref

import numpy as np
import pytest
from checks import assert_same, sample

import topi
from topi._ops import repeats
from topi._ops.move import join
from topi._runtime.calls import planner

X, Y, PICKS = sample((20, 4)), sample((20, 4)) + 1, np.array([3, 0, 0, 1])

CALLS = [
    ("add", (X, Y), {}),
    ("add", (X.T, Y.T), {}),
    ("add", (sample((3000, 2)), X[0, :2]), {}),
    ("subtract", (2.5, X[::-2]), {}),
    ("where", (X > 0, 0.5, Y), {}),
    ("clip", (X, -0.5), {"a_max": 1}),
    ("cast", (X, np.int32), {}),
    ("sum", (X,), {}),
    ("sum", (X,), {"axis": (0,), "keepdims": True}),
    ("argmax", (X, 1), {}),
    ("any", (sample((3, 200)) > 0, 1), {}),
    ("std", (X,), {"ddof": 1}),
    ("one_hot", (PICKS, np.int8(-1), np.int8(0), 5, 0), {}),
    ("trilu", (X, 1, True), {}),
    ("cumsum", (X, 0), {}),
    ("take", (X, PICKS), {"axis": 1}),
    ("take", (X, PICKS + 9, 1), {"mode": "nan"}),
    ("gather", (X, 0, PICKS[None]), {}),
    ("sort", (X,), {}),
    ("sort", (X[:3].reshape(1, 3, 4),), {}),
    ("argsort", (X,), {"is_ascend": False}),
    ("scatter_add", (X, PICKS[None], Y[:1], 0), {}),
    ("sort", (X.ravel(),), {}),
    ("sort", (sample(300),), {}),
    ("cumsum", (X,), {}),
    ("sum", (X, [0]), {}),
    ("strided_slice", (X[::-1], [7, -1], [2, 0]), {"strides": [-2, -1]}),
    ("strided_slice", (X, [30], [40]), {}),
    ("flip", (X.T, (0, 1)), {}),
    ("transpose", (X[::-2],), {}),
    ("broadcast_to", (X[:, 1:2], (2, 20, 3)), {}),
    ("tile", (X, [2, 1, 3]), {}),
    ("repeat", (X, 3, None), {}),
    ("concatenate", ([X, Y[:0], Y[::-3]],), {}),
    ("concatenate", ((X.T, Y.T[:, :5]), -1), {}),
    ("concatenate", ([X[0], PICKS],), {}),
    ("concatenate", ([X.astype(">f4"), Y.astype(">f4")],), {}),
    ("stack", ([X, Y, X],), {"axis": 1}),
    ("take", (X.astype("S6"), PICKS, 0), {}),
    ("flip", (PICKS.astype("M8[s]"),), {}),
    ("group_reduce", (X, PICKS, "max"), {"num_groups": 5, "axis": 1, "fill_value": 7}),
]


@pytest.fixture(autouse=True)
def small_joins(three_threads, monkeypatch):
    monkeypatch.setattr(join, "LEAST_PIECE_BYTES", 1 << 17)


def counting(name):
    """A new operator of that name, and a list that gets an item for each call of its planner."""
    plan, planned = planner(getattr(topi, name)), []

    def counted(*args, **kwargs):
        planned.append(name)
        return plan(*args, **kwargs)

    counted.__annotations__ = plan.__annotations__
    return repeats.repeatable(counted), planned


def with_other_elements(x):
    if type(x) in (list, tuple):
        return type(x)(map(with_other_elements, x))
    if type(x) is not np.ndarray:
        return x
    other = np.ndarray(x.shape, x.dtype, bytearray(8 * x.nbytes), 4 * x.nbytes, x.strides)
    other[...] = np.roll(x, 1)
    return other


@pytest.mark.parametrize("name, args, kwargs", CALLS)
def test_the_third_call_is_not_planned(name, args, kwargs):
    operator, planned = counting(name)
    first, others = operator(*args, **kwargs), [*map(with_other_elements, args)]
    operator(*args, **kwargs)
    result = operator(*others, **kwargs)
    assert len(planned) == 2
    assert_same(result, planner(getattr(topi, name))(*others, **kwargs)[1]())
    assert (result.strides, result.flags.owndata) == (first.strides, True)
    assert sys.getrefcount(result) == sys.getrefcount(first)


def test_every_change_is_seen():
    x = sample((4, 4))
    arrays = [x.T, x[:, :3], x[:3], x[None], x.view("i4"), x.astype(">f4"), x.tolist()]
    changes = [((each,), {"axis": 1}) for each in arrays]
    changes += [((x,), {"axis": 0}), ((x,), {"keepdims": 1}), ((x, 0), {}), ((x,), {})]
    changes += [((x, 1, True), {}), ((x, [0]), {})]
    for args, kwargs in changes:
        operator, _ = counting("sum")
        for _ in range(3):
            assert_same(operator(x, axis=1), x.sum(1))
        assert_same(operator(*args, **kwargs), topi.reference.sum(*args, **kwargs))
    with pytest.raises((TypeError, ValueError)):
        operator(x, "axis", 1)


def test_numbers_count_by_their_bits_and_types():
    operator, _ = counting("multiply")
    for x in (X, PICKS):
        own = [*map(np.float32, [2] * 9 + [3]), *map(np.int8, [-1] * 40 + [1]), np.uint8(255)]
        for number in [*[0.0] * 3, -0.0, 2.0, *[2] * 9, 3, True, *own]:
            assert operator(x, number).tobytes() == (x * number).tobytes()


def test_what_can_change_or_is_converted_is_not_kept():
    add, _ = counting("add")
    row, swapped = [1.0, 2.0, 3.0, 4.0], np.array(1, ">f4")
    for k in range(5):
        row[0] = swapped[()] = k
        assert_same(add(X, row), X + row)
        assert_same(add(X, swapped), X + k)


def test_every_change_in_a_list_is_seen():
    (joined, _), (cut, _) = counting("concatenate"), counting("strided_slice")
    for changed in ([X], [X, Y, X], [X, Y[:3]], [X, Y[::-1]], [X, Y.tolist()], [X] * 40):
        pieces = [X, Y]
        for _ in range(3):
            assert_same(joined(pieces), np.concatenate(pieces))
        pieces[:] = changed
        assert_same(joined(pieces), np.concatenate(pieces))
    begin = [0]
    for begin[0] in [1] * 3 + [2] * 3 + [1]:
        assert_same(cut(X, begin, [9]), X[begin[0] : 9])


def test_an_item_moved_out_of_its_list_is_seen():
    where, planned = counting("where")
    for _ in range(3):
        assert where([True, False], [3], 4).tolist() == [3, 4]
    assert len(planned) == 2
    assert where([True], False, [3, 4]).tolist() == [0, 0]


def test_one_array_twice_does_not_stand_for_two():
    operator, planned = counting("subtract")
    for _ in range(2):
        operator(X, X)
    assert_same(operator(X, Y), X - Y)
    assert len(planned) == 2


@pytest.mark.parametrize("name, others", [("take", (0,)), ("scatter_add", (Y[:1], 0))])
def test_a_bad_index_is_still_named(name, others):
    (operator, _), indices = counting(name), np.array([PICKS])
    for _ in range(3):
        operator(X, indices, *others)
    indices += 17
    with pytest.raises(IndexError, match="20"):
        operator(X, indices, *others)


def test_groups_follow_labels_that_change():
    (reduce, planned), labels, terms = counting("group_reduce"), PICKS.copy(), X[0].copy()
    for _ in range(3):
        reduce(terms, labels, num_groups=4)
    labels[:] = 2
    assert reduce(terms, labels, num_groups=4).tolist() == [0, 0, terms.sum(), 0]
    labels[1] = 4
    with pytest.raises(IndexError, match="labels holds 4"):
        reduce(terms, labels, num_groups=4)
    assert len(planned) == 2
    alive = [weakref.ref(terms), weakref.ref(labels)]
    del terms, labels
    gc.collect()
    assert not any(each() is not None for each in alive)


def test_calls_that_alternate_are_all_kept_and_changing_numbers_make_few(monkeypatch):
    operator, planned = counting("add")
    for k in range(40):
        operator(X[: 1 + k % 5], 1.0)
    assert len(planned) == 10
    made, make = [], repeats._repeat_of
    monkeypatch.setattr(repeats, "_repeat_of", lambda *args: made.append(1) or make(*args))
    for k in range(1000):
        assert operator(X, k / 2)[0, 0] == X[0, 0] + k / 2
    assert len(made) == 9


@pytest.mark.parametrize(
    "name, arrange",
    [("add", lambda x: (x, x)), ("stack", lambda x: ([x, x],)), ("stack", lambda x: ([x, X > 0],))],
)
def test_no_array_is_kept_alive(name, arrange):
    operator, _ = counting(name)
    x = X.copy()
    alive = [weakref.ref(each) for each in (x, *(operator(*arrange(x)) for _ in range(4)))]
    del x
    gc.collect()
    assert not any(each() is not None for each in alive)


def test_too_many_arguments_are_refused_as_ever():
    for _ in range(3):
        topi.add(X, Y)
    for args, kwargs in [((X,) * 40, {}), ((X, Y), {f"k{k}": k for k in range(40)})]:
        with pytest.raises(TypeError):
            topi.add(*args, **kwargs)
