"""What compiled loops need of Python's objects, and the builtin function that runs every one."""

from ...._runtime.c_api import (
    DATA,
    HEAD,
    TUPLE_ITEMS,
    call_object,
    decref,
    incref,
    new_array,
    new_tuple,
)
from ...._runtime.subset import Word, c_function, call, copy_bytes, shared_words
from ...ir.frame import LATE_WORK, SOFT_WORK, ArenaArray, ArrayWords, Frame
from .changes import append, find_key, has_error, keep, log, set_attribute, set_key, taken_error
from .interpreter import WRITABLE, as_integer
from .records import set_item
from .tiles import check_signals, clear_error

set_base = c_function("PyArray_SetBaseObject", returns_int=True)
get_key, get_attribute = c_function("PyObject_GetItem"), c_function("PyObject_GetAttr")
stop_collecting, start_collecting = (
    c_function(f"PyGC_{x}", returns_int=True) for x in ("Disable", "Enable")
)


set_error = c_function("PyErr_NoMemory")  # The one error that it takes no object to raise.
this_interpreter, this_thread = (
    c_function("PyInterpreterState_Get"),
    c_function("PyThreadState_Get"),
)
get_evaluator, set_evaluator = (
    c_function(f"_PyInterpreterState_{verb}EvalFrameFunc") for verb in ("Get", "Set")
)

# The thread that is running a loop or else 0, and Python's own function for running a frame.
busy_words = shared_words("busy")


def tuple_of(items: Word, count: int) -> int:
    """It takes their references. 0 if any is missing."""
    made = new_tuple(count)
    for k in range(count):
        if made and items[k]:
            set_item(made, k, items[k])
        else:
            decref(made)
            decref(items[k])
            made = 0  # type: ignore[assignment]
    return made


def call_builtin(function: int, arguments: int) -> int:
    if not arguments:
        return 0
    result = call_object(function, arguments)
    decref(arguments)
    return result


def still_holds(owner: int, name: int, value: int, is_dict: int) -> int:
    """Another thread may have assigned it since the guard function read it."""
    found = get_key(owner, name) if is_dict else get_attribute(owner, name)
    clear_error()
    decref(found)
    return 1 if found == value else 0


def write_back(frame: Word, owner: int, name: int, value: int, is_dict: int) -> None:
    if value and is_dict:
        old = find_key(owner, name)
        if old:
            keep(frame, old)
        set_key(owner, name, value)
    elif value:
        set_attribute(owner, name, value)
    decref(value)


def real_array(frame: Word, temporary: Word, dtype: int) -> Word:
    """One array for each temporary, however many values refer to it."""
    if not temporary[ArenaArray.OBJECT]:
        incref(dtype)
        extents, rank = temporary + 8 * ArenaArray.EXTENTS, temporary[ArenaArray.RANK]
        made = new_array(frame[Frame.NDARRAY], dtype, rank, extents, 0, 0, 0, 0)
        if made:
            copy_bytes((made + HEAD)[DATA], extents + 8 * rank, temporary[ArenaArray.BYTES])
            temporary[ArenaArray.OBJECT] = made
            keep(frame, made)
            decref(made)
            if frame[Frame.LOGGED]:  # The copy has writes that may yet be undone.
                log(frame, 8, temporary + 8 * ArenaArray.OBJECT, 0, 0)
    return temporary[ArenaArray.OBJECT]


def array_object(frame: Word, words: Word, rank: int, dtype: int) -> int:
    """A new reference."""
    owner, address, whole = (
        words[ArrayWords.OWNER],
        words[ArrayWords.ADDRESS],
        words[ArrayWords.OBJECT],
    )
    if owner & 1:
        temporary = owner + -1
        owner = real_array(frame, temporary, dtype)
        if not owner:
            return 0
        address += (
            (owner + HEAD)[DATA] - temporary - 8 * (ArenaArray.EXTENTS + temporary[ArenaArray.RANK])
        )
    if whole:
        incref(owner)
        return owner
    incref(dtype)
    extents, flags = (
        words + 8 * ArrayWords.EXTENTS,
        WRITABLE if words[ArrayWords.IS_WRITABLE] else 0,
    )
    view = new_array(
        frame[Frame.NDARRAY], dtype, rank, extents, extents + 8 * rank, address, flags, 0
    )
    if view:
        incref(owner)
        set_base(view, owner)
    return view


def is_among(item: int, every: Word) -> int:
    """By identity, in a tuple."""
    for k in range((every + HEAD)[0]):
        if (every + TUPLE_ITEMS)[k] == item:
            return 1
    return 0


def refuse_frame(thread: int, python_frame: int, throws: int) -> int:
    """In place of Python's evaluator, so that a loop runs no `__eq__` or `__hash__` of a user's.

    The frame ends with an error before its first instruction, and the loop then exits.
    """
    words = busy_words()
    if thread == words[0]:
        set_error()
    return call(words[1], thread, python_frame, throws | (thread == words[0]))


def run_loop(plan: Word, arguments: Word, _: int) -> int:
    """`plan` is a tuple that starts with the frame's words, and None.

    The arguments are a list, the watched errors, the floor, the depth that calls may reach, and
    then the plan's own. It returns a tuple, or None if it did not run. The list gets that tuple
    too, since a signal's handler may raise before Python has stored it; and then any such error.
    """
    frame, results = ((plan + TUPLE_ITEMS)[0] + HEAD)[DATA], 0
    if not frame[Frame.IS_BUSY][0]:  # Releasing an object may run Python, and so another loop.
        frame[Frame.IS_BUSY][0], frame[Frame.SOFT_LIMIT] = this_thread(), SOFT_WORK
        frame[Frame.HANDLED], frame[Frame.SAFE_WORK], frame[Frame.LATE_LIMIT] = 0, -1, LATE_WORK
        frame[Frame.WATCHED], frame[Frame.FLOOR] = (
            as_integer(arguments[1]),
            as_integer(arguments[2]),
        )
        frame[Frame.WORK], frame[Frame.TURNS], frame[Frame.DEPTH] = 0, 0, as_integer(arguments[3])
        frame[Frame.LOGGED], frame[Frame.KEPT], frame[Frame.ALLOCATED] = 0, 0, 0
        was_collecting = stop_collecting()  # A collection may run any Python at all.
        if frame[Frame.REFUSAL]:
            frame[Frame.IS_BUSY][1] = get_evaluator(this_interpreter())
            set_evaluator(this_interpreter(), frame[Frame.REFUSAL])
        results = call(frame[Frame.ENTRY], frame, arguments + 32)
        if frame[Frame.REFUSAL]:
            set_evaluator(this_interpreter(), frame[Frame.IS_BUSY][1])
        if was_collecting:
            start_collecting()
        for k in range(frame[Frame.KEPT]):
            decref(frame[Frame.KEEP][k])
        frame[Frame.IS_BUSY][0] = 0
    if has_error():
        decref(results)
        return 0
    if not results:
        incref((plan + TUPLE_ITEMS)[1])
        return (plan + TUPLE_ITEMS)[1]
    append(arguments[0], results)
    if check_signals():
        error = taken_error()  # Instrumented code raises it once it has set the variables.
        append(arguments[0], error)
        decref(error)
    return results
