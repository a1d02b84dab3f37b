"""The records of words that Python and the native code share, as the places of their fields."""

import enum

from ...._runtime.subset import c_function


class Command(enum.IntEnum):
    """A command is this code, its length in words, and its operands, most of them registers."""

    ARRAY = enum.auto()  # Argument, first register, dtype's code or 0, rank, flags, their values.
    OBJECT = enum.auto()  # Argument, register.
    INTEGER = enum.auto()  # Argument, register.
    FLOAT32 = enum.auto()  # Argument, which is Python's float; register.
    NUMBER = enum.auto()  # Argument, register, words.
    MULTIPLY_ADD = enum.auto()  # Result, two factors, addend.
    DIVIDE = enum.auto()  # Result, dividend, divisor.
    EQUAL = enum.auto()  # Pairs of registers.
    UNEQUAL = enum.auto()  # Two registers.
    AT_MOST = enum.auto()  # Two registers.
    APART = enum.auto()  # Two ranges' ends.
    CHECKED = enum.auto()  # The plan's work. All conditions hold by now.
    ALLOCATE = enum.auto()  # Object, address, dtype itself, rank, has strides; extents, strides.
    FREE = enum.auto()  # Object.
    CALL = enum.auto()  # Object, address, function itself; the objects that it takes.
    LAUNCH = enum.auto()  # See `LaunchWords`.
    RETURN = enum.auto()  # Objects.


class LaunchWords:
    """Its `CallWords`s follow."""

    CODE, LENGTH, ROWS, TILE_ROWS, WORK, SCRATCH, IS_FINAL, CALLS = range(8)


class CallWords:
    """A register for each of the kernel's words follows, and then the `Patch`es."""

    LENGTH, KERNEL, NUMBER, SCRATCH, CAN_WARN, WORDS, PATCHES, FIRST = range(8)


class Patch:
    """A tile adds to a word its first row, rows and number, each times a register, and scratch."""

    WORD, PER_FIRST, PER_ROW, PER_TILE, IS_LOCAL, LENGTH = range(6)


class PlanWords:
    """The first values of the registers follow, and then the commands."""

    RUNS, DESCRIPTOR, NDARRAY, NONE, WORK_PER_THREAD, REGISTERS, OBJECTS, FIRST = range(8)


class Run:
    """One run's state. The registers follow. Register 0 holds their own address."""

    PROGRAM, DIAGNOSE, WATCHED, LAUNCH, IS_STOPPED, IS_FINAL, IS_DIAGNOSED = range(7)
    ERROR, ERROR_VALUE, ERROR_TRACEBACK, THREAD_STATE, UNPOLLED, SHARES, CURSORS = range(7, 14)
    SWAP = 14  # Of a queued run: the function that may give another array in place of a new one.
    REGISTERS = 15


# In place of the watched errors. The first only checks the conditions, and returns the work. The
# others end a queued run, with its launches or without.
MEASURE, LAUNCH_AND_FINISH, FINISH = -1, -2, -3

SPARE_REGISTERS = 128  # After a plan's own, for NumPy's most axes and their strides.

allocate, free = c_function("PyMem_RawMalloc"), c_function("PyMem_RawFree")
new_integer = c_function("PyLong_FromSsize_t")
set_item = c_function("PyTuple_SetItem", returns_int=True)
