"""The native runtime's functions as Python's builtins."""

import ctypes
import functools
from collections.abc import Callable

from . import pool, subset
from .workers import WORD, lasting_words

_METH_FASTCALL = 0x80

_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, WORD, ctypes.py_object, WORD)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


@functools.cache
def _method_definition(function: Callable[..., int]) -> int:
    """CPython's `PyMethodDef`, and then the name that it points to."""
    pool.get_num_threads()  # The descriptor has the limit from then on.
    definition, address = lasting_words(5), subset.compiled(function)
    definition[:] = (
        definition[4:].ctypes.data,
        address,
        _METH_FASTCALL,
        0,
        int.from_bytes(b"run", "little"),
    )
    return definition.ctypes.data


def bound(function: Callable[..., int], plan: tuple[object, ...]) -> Callable[..., object]:
    """That function, bound to that tuple, which it keeps alive."""
    return _new_builtin(_method_definition(function), plan, 0)
