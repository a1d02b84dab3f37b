"""What compiled loops need of Python's objects, and the builtin function that runs every one."""

from ...._runtime.subset import Word, c_function, call, copy_bytes
from ...guards.object_layout import HEAD, TUPLE_ITEMS
from ...ir.frame import SOFT_WORK, ArrayWords, Frame, Temporary, Undo
from .interpreter import DATA, WRITABLE, as_integer, new_array
from .records import decref, incref, new_tuple, set_item
from .tiles import call_object, check_signals, clear_error, fetch_error

set_base = c_function("PyArray_SetBaseObject", returns_int=True)
get_key, get_attribute = c_function("PyObject_GetItem"), c_function("PyObject_GetAttr")
set_attribute = c_function("PyObject_SetAttr", returns_int=True)
set_key, append = (
    c_function(name, returns_int=True) for name in ("PyDict_SetItem", "PyList_Append")
)
stop_collecting, start_collecting = (
    c_function(f"PyGC_{x}", returns_int=True) for x in ("Disable", "Enable")
)
has_error, normalise_error = c_function("PyErr_Occurred"), c_function("PyErr_NormalizeException")
set_traceback = c_function("PyException_SetTraceback", returns_int=True)

LENGTH, ITEMS = range(2)  # Words after a list's head.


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


def write_back(owner: int, name: int, value: int, is_dict: int) -> None:
    if value and is_dict:
        set_key(owner, name, value)
    elif value:
        set_attribute(owner, name, value)
    decref(value)


def real_array(frame: Word, temporary: Word, dtype: int) -> Word:
    """One array for each temporary, however many values refer to it."""
    if not temporary[Temporary.OBJECT]:
        incref(dtype)
        extents, rank = temporary + 8 * Temporary.EXTENTS, temporary[Temporary.RANK]
        made = new_array(frame[Frame.NDARRAY], dtype, rank, extents, 0, 0, 0, 0)
        if made:
            copy_bytes((made + HEAD)[DATA], extents + 8 * rank, temporary[Temporary.BYTES])
            frame[Frame.KEEP][frame[Frame.KEPT]], temporary[Temporary.OBJECT] = made, made
            frame[Frame.KEPT] += 1
            if frame[Frame.LOGGED]:  # The copy has writes that may yet be undone.
                entry = frame[Frame.LOG] + 8 * Undo.LENGTH * frame[Frame.LOGGED]
                entry[Undo.HOW], entry[Undo.OLD] = 8, 0
                entry[Undo.WHERE] = temporary + 8 * Temporary.OBJECT
                frame[Frame.LOGGED] += 1
    return temporary[Temporary.OBJECT]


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
            (owner + HEAD)[DATA] - temporary - 8 * (Temporary.EXTENTS + temporary[Temporary.RANK])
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


def undo(frame: Word) -> None:
    """What the statement that has exited had done, last first."""
    clear_error()
    while frame[Frame.LOGGED]:
        frame[Frame.LOGGED] -= 1
        entry = frame[Frame.LOG] + 8 * Undo.LENGTH * frame[Frame.LOGGED]
        how, own = entry[Undo.HOW], entry[Undo.WHERE] + HEAD
        if how > 0:
            copy_bytes(entry[Undo.WHERE], entry + 8 * Undo.OLD, how)
        elif how == Undo.APPEND:
            own[LENGTH] -= 1
            decref(own[ITEMS][own[LENGTH]])
        elif how == Undo.POP:
            append(entry[Undo.WHERE], entry[Undo.OLD])  # A later append may have shrunk its room.
        else:
            incref(entry[Undo.OLD])
            decref(own[ITEMS][entry[Undo.INDEX]])
            own[ITEMS][entry[Undo.INDEX]] = entry[Undo.OLD]


def hand_over_error(frame: Word, errors: int) -> None:
    """Instrumented code raises it once it has set the variables, so that those are not stale."""
    kind, error, traceback = (
        frame + 8 * Frame.LOGGED,
        frame + 8 * Frame.KEPT,
        frame + 8 * Frame.ALLOCATED,
    )
    fetch_error(kind, error, traceback)
    normalise_error(kind, error, traceback)
    if traceback[0]:
        set_traceback(error[0], traceback[0])
    append(errors, error[0])
    for k in range(3):
        decref(kind[k])


def run_loop(plan: Word, arguments: Word, _: int) -> int:
    """`plan` is a tuple that starts with the frame's words, and None.

    The arguments are a list for a signal handler's error, the watched errors, the floor, the depth
    that calls may reach, and then the plan's own. It returns a tuple, or None if it did not run.
    """
    frame, results = ((plan + TUPLE_ITEMS)[0] + HEAD)[DATA], 0
    if not frame[Frame.IS_BUSY][0]:  # Releasing an object may run Python, and so another loop.
        frame[Frame.IS_BUSY][0], frame[Frame.SOFT_LIMIT] = 1, SOFT_WORK
        frame[Frame.WATCHED], frame[Frame.FLOOR] = (
            as_integer(arguments[1]),
            as_integer(arguments[2]),
        )
        frame[Frame.WORK], frame[Frame.DEPTH] = 0, as_integer(arguments[3])
        frame[Frame.LOGGED], frame[Frame.KEPT], frame[Frame.ALLOCATED] = 0, 0, 0
        was_collecting = stop_collecting()  # A collection may run any Python at all.
        results = call(frame[Frame.ENTRY], frame, arguments + 32)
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
    if check_signals():
        hand_over_error(frame, arguments[0])
    return results
