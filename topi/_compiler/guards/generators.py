"""Where Python's and NumPy's random generators keep their states, found by trying them."""

import ctypes
import functools
import random
import sys
import types

import numpy as np

_HEAD = object.__basicsize__


@functools.cache
def _python_is_as_expected() -> bool:
    (own := random.Random(1)).random()
    *key, position = own.getstate()[1]
    return list((ctypes.c_uint32 * 625).from_address(id(own) + _HEAD)) == [position, *key]


def is_numpys(owner: object) -> bool:
    module = sys.modules.get("numpy.random")
    return module is not None and type(owner) in (module.RandomState, module.Generator)


def family_of(method: types.MethodType | types.BuiltinMethodType) -> str | None:
    """Of a method that is not Python."""
    owner, module = method.__self__, sys.modules.get("numpy.random")
    if isinstance(getattr(method, "__func__", None), types.FunctionType):
        return None
    if type(owner) is random.Random and _python_is_as_expected():
        return "python"
    return module and {module.RandomState: "legacy", module.Generator: "generator"}.get(type(owner))  # type: ignore[return-value]


@functools.cache
def _twister_is_as_expected() -> bool:
    (own := np.random.RandomState(1)).rand()
    _, key, position, *_ = own.get_state()
    words = (ctypes.c_uint32 * 625).from_address(own._bit_generator.ctypes.state_address)
    return list(words) == [*key, position]


def twister_of(state: "np.random.RandomState") -> int:
    """The address of its words, or 0 if it has another kind of generator."""
    source = state._bit_generator
    return (
        source.ctypes.state_address
        if type(source) is np.random.MT19937 and _twister_is_as_expected()
        else 0
    )


@functools.cache
def _pcg_is_as_expected() -> bool:
    (own := np.random.default_rng(1)).integers(9)
    source, state = own.bit_generator, own.bit_generator.state
    counter, spare = (ctypes.c_uint64 * 2).from_address(source.ctypes.state_address)
    halves = set((ctypes.c_uint64 * 2).from_address(counter))
    return spare == 1 + (state["uinteger"] << 32) and halves == set(
        divmod(state["state"]["state"], 1 << 64)
    )


def pcg_of(generator: "np.random.Generator") -> int:
    """The address of its `bitgen_t`, or 0 if it has another kind of generator."""
    source = generator.bit_generator
    return (
        source.ctypes.bit_generator.value
        if type(source) is np.random.PCG64 and _pcg_is_as_expected()
        else 0
    )


@functools.cache
def legacy_normal_offset() -> int | None:
    """Of the flag that says that a normal number is kept. That number follows."""
    (own := np.random.RandomState(1)).randn()
    raw, spare = (
        ctypes.string_at(id(own), type(own).__basicsize__),
        np.float64(own.get_state(legacy=False)["gauss"]),
    )
    offset = raw.find(spare.tobytes()) - 8
    return offset if offset > 0 and raw[offset] == 1 else None


@functools.cache
def standard(family: str) -> int | None:
    """The address of the function that NumPy exports for C's callers."""
    function = getattr(
        ctypes.CDLL(np.random._generator.__file__), f"random_standard_{family}", None
    )
    return function and ctypes.cast(function, ctypes.c_void_p).value


def has_long_integers() -> bool:
    return np.dtype("l").itemsize == 8


@functools.cache
def has_plain_arithmetic() -> bool:
    """A C compiler may have fused the multiplication and addition that scale a draw."""
    if "numpy.random" not in sys.modules:
        return True
    scaled, plain = (np.random.default_rng(1) for _ in range(2))
    return all(scaled.uniform(0.3, 1.7) == 0.3 + (1.7 - 0.3) * plain.random() for _ in range(64))
