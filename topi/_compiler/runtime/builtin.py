"""The native interpreter as a builtin function, and the board that its threads share."""

import ctypes
import functools
import os
from collections.abc import Callable

import numpy as np

from ..._runtime import engine, pool, subset
from ..._runtime.cpus import cpus
from .native.interpreter import run_plan
from .native.records import Board

NAME = engine.name_for("interpreter", ())

_SPINS = 6000  # Turns that a worker waits for the next job: about 150 µs.
_METH_FASTCALL = 0x80

_WORD = ctypes.c_size_t
_calloc = ctypes.PYFUNCTYPE(_WORD, _WORD, _WORD)(("PyMem_RawCalloc", ctypes.pythonapi))
_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, _WORD, ctypes.py_object, _WORD)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def _lasting_words(count: int) -> np.ndarray:
    """Never freed, since a worker may still be reading them as Python exits."""
    return np.ctypeslib.as_array((ctypes.c_int64 * count).from_address(_calloc(count, 8)))


board = _lasting_words(Board.SEATS + pool.MAX_THREADS)


def _post_threads() -> None:
    """With more threads than CPUs, a spin would keep another from its work."""
    board[Board.THREADS] = threads = pool.get_num_threads()
    board[Board.SPINS] = _SPINS * (threads <= cpus())


def _forget_workers() -> None:
    board[: Board.SPINS] = board[Board.INSIDE :] = 0


pool.on_resize.append(_post_threads)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


@functools.cache
def _method_definition() -> int:
    """CPython's `PyMethodDef`, and then the name that it points to."""
    _post_threads()
    emit, definition = functools.partial(subset.module_of, run_plan), _lasting_words(5)
    address = engine.address_of(NAME, emit, tuple(subset.IMPORTS), effort=1)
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
