"""The native interpreter as a builtin function."""

import ctypes
import functools
from collections.abc import Callable

from ..._runtime import engine, pool, subset
from ..._runtime.helpers import WORD, lasting_words
from .native.interpreter import run_plan

NAME = engine.name_for(run_plan.__name__, ())

_METH_FASTCALL = 0x80

_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, WORD, ctypes.py_object, WORD)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


@functools.cache
def _method_definition() -> int:
    """CPython's `PyMethodDef`, and then the name that it points to."""
    pool.get_num_threads()  # The board has the limit from then on.
    definition, address = lasting_words(5), subset.compiled(run_plan)
    definition[:] = (
        definition[4:].ctypes.data,
        address,
        _METH_FASTCALL,
        0,
        int.from_bytes(b"run", "little"),
    )
    return definition.ctypes.data


def interpreter_of(plan: tuple[object, ...]) -> Callable[..., object]:
    """`run_plan`, bound to that tuple, which it keeps alive."""
    return _new_builtin(_method_definition(), plan, 0)
