"""Run a small call that is like an earlier one. This is machine code (`subset.py`).

Python would take longer to compare the arguments than NumPy takes over a tiny call.
`_ops/repeats.py` writes the words that are read here.
"""

from .c_api import (
    DATA,
    DTYPE,
    HEAD,
    LENGTH,
    LIST_ITEMS,
    RANK,
    SHAPE,
    STRIDES,
    TUPLE_ITEMS,
    TYPE,
    call_object,
    decref,
    incref,
    new_array,
    new_tuple,
    restore_thread,
    save_thread,
)
from .shares import RETURNED_NONE
from .subset import Word, c_function, call_on_words, half_word_at, local_words

# Of a call: its arguments and the names of its keywords. A list or tuple is followed by its items.
MOST_VALUES = 32
MOST_WORDS = 32  # Of a kernel's arguments.

_HIDDEN_WORDS = 2  # Numba passes places for a result and an error. See `shares.py`.

next_entry = c_function("PyDict_Next", returns_int=True)
call_kernel = call_on_words(_HIDDEN_WORDS + MOST_WORDS)
some_words, kernel_words = local_words(MOST_VALUES + 2), local_words(_HIDDEN_WORDS + MOST_WORDS)


class RepeatWords:
    """Objects are here by their ids, and lists by their addresses.

    The signature has each value's type, and then an array's dtype, rank, extents and strides; or a
    mask and the bits of a number or a length; or 0 and an id. An operand is a value's place, or
    else an array.
    A launch is a kernel's address, its number of words and whether it checks indices. A pair
    follows for each word: a number, and whose address to add. That is 0 for none, 1 for the result,
    and from 2 on for the operands.
    """

    NDARRAY, POSITIONAL, VALUES, SIGNATURE, OPERAND_COUNT, OPERANDS = range(6)
    RUN, LAUNCH_COUNT, LAUNCHES, DTYPE, RANK, SHAPE, STRIDES, FREES_GIL, SIZE = range(6, 15)


def fits(repeat: Word, values: Word) -> int:
    signature = repeat[RepeatWords.SIGNATURE]
    for k in range(repeat[RepeatWords.VALUES]):
        item, rank = values[k] + HEAD, 0
        if item[TYPE] != signature[0]:
            return 0
        if signature[0] == repeat[RepeatWords.NDARRAY]:
            rank = half_word_at(item + 8 * RANK)
            if item[DTYPE] != signature[1] or rank != signature[2]:
                return 0
        elif signature[1]:
            if item[0] & signature[1] != signature[2]:
                return 0
        elif values[k] != signature[2]:
            return 0
        for axis in range(rank):
            if item[SHAPE][axis] != signature[3 + axis]:
                return 0
            if item[STRIDES][axis] != signature[3 + rank + axis]:
                return 0
        signature += 8 * (3 + 2 * rank)
    return 1


def operand(repeat: Word, values: Word, k: int) -> Word:
    own = repeat[RepeatWords.OPERANDS][k]
    if own < MOST_VALUES:
        return values[own]
    return own


def run_in_python(repeat: Word, values: Word) -> int:
    count = repeat[RepeatWords.OPERAND_COUNT]
    for k in range(count):  # A new tuple can start a collection, which might empty their list.
        incref(operand(repeat, values, k))
    arrays, arguments = new_tuple(count), new_tuple(1)
    if not arrays or not arguments:
        for k in range(count):
            decref(operand(repeat, values, k))
        decref(arrays)
        decref(arguments)
        return 0
    for k in range(count):
        (arrays + TUPLE_ITEMS)[k] = operand(repeat, values, k)
    (arguments + TUPLE_ITEMS)[0] = arrays
    result = call_object(repeat[RepeatWords.RUN], arguments)
    decref(arguments)
    return result


def launches_succeed(repeat: Word, values: Word, result: Word) -> int:
    addresses, words, outcome = some_words(), kernel_words(), some_words()
    addresses[0], addresses[1] = 0, (result + HEAD)[DATA]
    for k in range(repeat[RepeatWords.OPERAND_COUNT]):
        addresses[2 + k] = (operand(repeat, values, k) + HEAD)[DATA]
    launch, thread, succeeded = repeat[RepeatWords.LAUNCHES], 0, 1
    if repeat[RepeatWords.FREES_GIL]:
        thread = save_thread()
    for _launch in range(repeat[RepeatWords.LAUNCH_COUNT]):
        outcome[0], words[0], words[1] = 0, outcome, outcome + 8
        for k in range(launch[1]):
            words[_HIDDEN_WORDS + k] = launch[3 + 2 * k] + addresses[launch[4 + 2 * k]]
        status = call_kernel(launch[0], words) & 0xFFFFFFFF
        if status != RETURNED_NONE and (status or outcome[0] & launch[2]):
            succeeded = 0
        launch += 8 * (3 + 2 * launch[1])
    if thread:
        restore_thread(thread)
    return succeeded


def new_result(repeat: Word) -> Word:
    dtype, rank = repeat[RepeatWords.DTYPE], repeat[RepeatWords.RANK]
    shape, strides = repeat[RepeatWords.SHAPE], repeat[RepeatWords.STRIDES]
    incref(dtype)
    return new_array(repeat[RepeatWords.NDARRAY], dtype, rank, shape, strides, 0, 0, 0)


def add_value(values: Word, count: int, value: Word, list_type: int, tuple_type: int) -> int:
    """The new count. If that exceeds `MOST_VALUES`, not all were written."""
    head, items, length = value + HEAD, value + TUPLE_ITEMS, 0
    if head[TYPE] == list_type:
        items, length = head[LIST_ITEMS], head[LENGTH]
    elif head[TYPE] == tuple_type:
        length = head[LENGTH]
    if count + length < MOST_VALUES:
        values[count] = value
        for k in range(length):
            values[count + 1 + k] = items[k]
    return count + 1 + length


def read_values(args: Word, kwargs: int, values: Word, list_type: int) -> int:
    """Write the values of a call, and count them."""
    count, tuple_type, entry = 0, (args + HEAD)[TYPE], some_words()
    for k in range((args + HEAD)[LENGTH]):
        count = add_value(values, count, (args + TUPLE_ITEMS)[k], list_type, tuple_type)
    entry[0] = 0  # The position in the dict. A key and its value follow.
    while next_entry(kwargs, entry, entry + 8, entry + 16):
        count = add_value(values, count, entry[1], list_type, tuple_type)
        count = add_value(values, count, entry[2], list_type, tuple_type)
    return count


def run_repeat(bound: Word, arguments: Word, _: int) -> int:
    """It is given a call's `args` and `kwargs`, and gives its result, or else None.

    It is bound to None, an array of the addresses of `RepeatWords`, and the type `list`. At a bad
    index it gives None too, and the operator then finds that index again, and names it.
    """
    none, table, values = (bound + TUPLE_ITEMS)[0], (bound + TUPLE_ITEMS)[1] + HEAD, some_words()
    positional = (arguments[0] + HEAD)[LENGTH]
    count = read_values(arguments[0], arguments[1], values, (bound + TUPLE_ITEMS)[2])
    for k in range(table[SHAPE][0]):
        repeat = table[DATA][k]
        if repeat[RepeatWords.POSITIONAL] != positional or repeat[RepeatWords.VALUES] != count:
            continue
        if fits(repeat, values):
            if not repeat[RepeatWords.LAUNCH_COUNT]:
                return run_in_python(repeat, values)
            result = new_result(repeat)
            if not result or launches_succeed(repeat, values, result):
                return result
            decref(result)
    incref(none)
    return none
