"""Seeded properties over rank, strides and dtype, and every rule with bounds checking."""

import numpy as np
import pytest
from checks import agrees, assert_same, run_script, sample
from draws import disguise
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import topi

pytestmark = pytest.mark.thorough


@st.composite
def tensors(draw, least_rank=0, dtypes=("f4", "i8")):
    shape = draw(arrays.array_shapes(min_dims=least_rank, max_dims=4, min_side=1, max_side=6))
    values = sample(shape, draw(st.sampled_from(dtypes)), draw(st.integers(0, 99)))
    return disguise(values, draw(st.randoms(use_true_random=True)))


@given(tensors(1, ("u1", "f8", "U2")), st.data())
def test_slices_are_pythons(a, data):
    subscript = [data.draw(st.slices(n)) for n in a.shape]
    bounds = zip(*((s.start, s.stop, s.step) for s in subscript), strict=True)
    assert (agrees("strided_slice", a, *bounds) == a[tuple(subscript)]).all()


@given(tensors(1), st.data())
def test_scatter_undoes_gather(a, data):
    axis = data.draw(st.integers(-a.ndim, a.ndim - 1))
    order = a.argsort(axis)
    assert (
        agrees("scatter", np.zeros_like(a), order, agrees("gather", a, axis, order), axis) == a
    ).all()


@given(tensors(0, ("f4", "i1", "S3")), st.booleans())
def test_unique_rebuilds_its_input(a, is_sorted):
    values, firsts, inverse, _, counts = agrees("unique", a, is_sorted, True)
    assert (values[inverse] == a).all() and (a.ravel()[firsts] == values).all()
    assert counts.sum() == a.size


@given(tensors(), st.sampled_from(["sum", "argmax"]), st.data())
def test_reductions(a, name, data):
    agrees(name, a, data.draw(arrays.valid_tuple_axes(a.ndim)), data.draw(st.booleans()))


@given(tensors(0, ("i8",)), st.data())
def test_collapse_sum_is_the_adjoint_of_broadcast_to(small, data):
    other = data.draw(arrays.broadcastable_shapes(small.shape))
    large = sample(np.broadcast_shapes(small.shape, other), "i8")
    spread = (agrees("broadcast_to", small, large.shape) * large).sum()
    assert_same(spread, (small * topi.collapse_sum(large, small.shape)).sum())


def test_uncached_copies_at_every_alignment_with_bounds_checking():
    script = """
        import fuzz
        fuzz.lower_limits()
        for dtype in ("u1", "f8"):
            a = np.random.default_rng(0).integers(1, 99, (7, 1001, 3)).astype(dtype)
            flat = a.reshape(7, -1)
            short = a.reshape(-1, 21)[:, :18:2]
            for view in (flat[:, 2:], flat[:, ::2], short, flat[::-1, ::-1], a[..., ::-1]):
                for skew in range(65):
                    memory = np.zeros(view.nbytes + 130, "u1")
                    out = memory[skew:][: view.nbytes].view(dtype).reshape(view.shape)
                    assert (topi.strided_slice(view, [], [], out=out) == view).all()
                    assert np.count_nonzero(memory) == np.count_nonzero(out.view("u1"))
                print(topi.explain(topi.strided_slice, view, [], [], out=out).kernel)
    """
    assert run_script(script, NUMBA_BOUNDSCHECK=1).split() == ["copy.uncached"] * 10


def test_every_rule_with_bounds_checking():
    script = """
        import checks, rules
        from topi._args.folding import Loop, iterator_table
        from topi._loops.copy import copy_blocks
        from topi._ops import copy
        copy.vector_bytes = lambda: 64  # Every CPU takes every route.
        for kernel, name, make in rules.CASES:
            checks.agrees(name, *make(), kernel=kernel, rtol=rules.rounding_of(name))
        try:  # The check itself must be able to fail.
            nest = iterator_table([Loop(4, (1, 1))], 2)
            copy_blocks(8).call(np.zeros(3), np.zeros(4), nest, 0, 0, 4)
        except AssertionError as error:
            print(error)
    """
    said = run_script(script, "import same_caches", NUMBA_BOUNDSCHECK=1, TOPI_NUM_THREADS=3)
    assert "outside an array" in said
