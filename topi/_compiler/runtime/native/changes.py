"""Changes to Python's containers and objects, and the log that can undo them.

A function that makes a change takes the frame, and whether to log it. It takes over the references
to its key and its value. It returns 0 if it failed, and has then changed nothing.
"""

from ...._runtime.c_api import HEAD, decref, incref
from ...._runtime.subset import Word, c_function, call, copy_bytes, local_words
from ...guards.object_layout import LIST_ITEMS, TYPE_OFFSET, SetWords
from ...ir.frame import Frame, Undo
from .tiles import clear_error, fetch_error

has_error = c_function("PyErr_Occurred")
find_key, set_default = c_function("PyDict_GetItemWithError"), c_function("PyDict_SetDefault")
hash_of = c_function("PyObject_Hash")
new_bytes, bytes_of = c_function("PyBytes_FromStringAndSize"), c_function("PyBytes_AsString")
next_item = c_function("PyIter_Next")
allocate_table, free_table = c_function("PyMem_Malloc"), c_function("PyMem_Free")
set_key, delete_key, set_attribute, append, insert, set_slice = (
    c_function(name, returns_int=True)
    for name in (
        *("PyDict_SetItem", "PyDict_DelItem", "PyObject_SetAttr"),
        *("PyList_Append", "PyList_Insert", "PyList_SetSlice"),
    )
)
contains, compare, reverse, add_key, discard_key = (
    c_function(name, returns_int=True)
    for name in (
        *("PySequence_Contains", "PyObject_RichCompareBool", "PyList_Reverse"),
        *("PySet_Add", "PySet_Discard"),
    )
)

normalise_error, three_words = c_function("PyErr_NormalizeException"), local_words(3)
set_traceback = c_function("PyException_SetTraceback", returns_int=True)

EQUALS = 2  # Python's number for that comparison.


def taken_error() -> Word:
    """A new reference to the exception that is being raised, which then no longer is."""
    parts = three_words()
    fetch_error(parts, parts + 8, parts + 16)
    normalise_error(parts, parts + 8, parts + 16)
    if parts[2]:
        set_traceback(parts[1], parts[2])
    decref(parts[0])
    decref(parts[2])
    return parts[1]


def keep(frame: Word, borrowed: int) -> None:
    incref(borrowed)
    frame[Frame.KEEP][frame[Frame.KEPT]] = borrowed
    frame[Frame.KEPT] += 1


def log(frame: Word, how: object, where: int, old: int, index: int) -> None:
    entry = frame[Frame.LOG] + 8 * Undo.LENGTH * frame[Frame.LOGGED]
    entry[Undo.HOW], entry[Undo.WHERE] = how, where  # type: ignore[assignment]
    entry[Undo.OLD], entry[Undo.INDEX] = old, index
    frame[Frame.LOGGED] += 1


def undo(frame: Word) -> None:
    """What the statement that has exited had done, last first."""
    clear_error()
    while frame[Frame.LOGGED]:
        frame[Frame.LOGGED] -= 1
        entry = frame[Frame.LOG] + 8 * Undo.LENGTH * frame[Frame.LOGGED]
        how, where = entry[Undo.HOW], entry[Undo.WHERE]
        if how <= 8:
            copy_bytes(where, entry + 8 * Undo.OLD, how)
        else:
            decref(call(how, where, entry[Undo.OLD], entry[Undo.INDEX]))


# Lists.


def restore_item(items: Word, old: int, index: int) -> None:
    slots = (items + LIST_ITEMS)[0]
    incref(old)
    decref(slots[index])
    slots[index] = old


def remove_items(items: int, count: int, start: int) -> None:
    set_slice(items, start, start + count, 0)


def put_item_back(items: int, old: int, index: int) -> None:
    insert(items, index, old)


def reverse_items(items: int) -> None:
    reverse(items)


def pull(waiting: Word) -> int:
    """That list has an iterator, and then any item that is not taken yet. -1 is an error.

    An iterator may not raise a second time, so its error waits there too, twice over.
    """
    if (waiting + HEAD)[0] == 1:
        item = next_item((waiting + LIST_ITEMS)[0][0])
        if has_error():
            item = taken_error()
            append(waiting, item)
        if item:
            append(waiting, item)
            decref(item)
    return -1 if has_error() | ((waiting + HEAD)[0] > 2) else (waiting + HEAD)[0] - 1


# Dicts and attributes.


def look_up(table: int, key: int) -> int:
    """A borrowed value, 0 for none, or -1 for an error."""
    found = find_key(table, key)
    decref(key)
    if not found and has_error():
        return -1
    return found


def holds(container: int, item: int) -> int:
    found = contains(container, item)
    decref(item)
    return found


def restore_key(table: int, old: int, key: int) -> None:
    if old:
        set_key(table, key, old)
    else:
        delete_key(table, key)


def put(frame: Word, is_logged: int, table: Word, key: int, value: Word, is_number: int) -> int:
    size, found = (table + HEAD)[0], value
    if value:
        found = set_default(table, key, value)
    is_new = (table + HEAD)[0] > size
    if found and not is_new:
        # Values hold a number, and not its object, so that can go at once.
        if is_logged or not is_number or (found + TYPE_OFFSET)[0] != (value + TYPE_OFFSET)[0]:
            keep(frame, found)
        set_key(table, key, value)
    if found and is_logged:
        keep(frame, key)
        log(frame, restore_key, table, 0 if is_new else found, key)
    decref(key)
    decref(value)
    return found


def remove_key(frame: Word, _: int, table: int, key: int, value: int) -> int:
    """It cannot be undone, since the key would lose its place in the order."""
    keep(frame, value)
    failed = delete_key(table, key)
    decref(key)
    return 0 if failed else 1


def restore_attribute(owner: int, old: int, name: int) -> None:
    set_attribute(owner, name, old)


def put_attribute(frame: Word, is_logged: int, owner: int, name: int, value: int, old: int) -> int:
    keep(frame, old)
    failed = set_attribute(owner, name, value)
    if is_logged and not failed:
        log(frame, restore_attribute, owner, old, name)
    decref(value)
    return 0 if failed else 1


# Sets. The order of a set's items depends on its table, so that is restored exactly.


def entry_of(members: Word, key: int) -> Word:
    """Of a key that is there. It probes as Python does, and in the end visits every entry."""
    own, wanted = members + HEAD, hash_of(key)
    place: int = wanted
    perturbation: int = wanted
    while 1:
        for k in range(10):
            entry = own[SetWords.TABLE] + 16 * (place + k & own[SetWords.MASK])
            if entry[0] and entry[1] == wanted and compare(entry[0], key, EQUALS) > 0:
                return entry
        perturbation = (perturbation >> 5) & 0x7FFFFFFFFFFFFFF
        place = (place & own[SetWords.MASK]) * 5 + 1 + perturbation


def remove_member(members: Word, key: int, old_fill: int) -> None:
    own, entry = members + HEAD, entry_of(members, key)
    discard_key(members, key)
    if own[SetWords.FILL] > old_fill:  # The entry was empty, and is now marked as once used.
        own[SetWords.FILL], entry[0], entry[1] = old_fill, 0, 0


def restore_table(members: Word, key: int, copy: int) -> None:
    """To what it was before that key made it grow. The copy has its words, and then its table."""
    own, saved = members + HEAD, bytes_of(copy)
    size, small = 16 * (saved[SetWords.MASK] + 1), own + 8 * SetWords.SMALL_TABLE
    table = small
    if saved[SetWords.MASK] > SetWords.SMALL_MASK:
        table = allocate_table(size)
    if not table:
        discard_key(members, key)
        return
    if own[SetWords.TABLE] != small:
        free_table(own[SetWords.TABLE])
    copy_bytes(own, saved, 8 * SetWords.TABLE)
    copy_bytes(table, saved + 8 * SetWords.TABLE, size)
    own[SetWords.TABLE] = table
    decref(key)


def may_grow(members: Word, key: int) -> int:
    """Not if it has the key, nor if the key's first entry was once used, which it then takes."""
    if contains(members, key):
        return 0
    own = members + HEAD
    return (own[SetWords.TABLE] + 16 * (hash_of(key) & own[SetWords.MASK]))[1] != -1


def add_member(frame: Word, is_logged: int, members: Word, key: int) -> int:
    own, copy = members + HEAD, 0
    fill, used, mask = own[SetWords.FILL], own[SetWords.USED], own[SetWords.MASK]
    if is_logged and 5 * (fill + 1) >= 3 * mask and may_grow(members, key):
        copy = new_bytes(0, 8 * SetWords.TABLE + 16 * (mask + 1))
        if copy:
            copy_bytes(bytes_of(copy), own, 8 * SetWords.TABLE)
            copy_bytes(bytes_of(copy) + 8 * SetWords.TABLE, own[SetWords.TABLE], 16 * (mask + 1))
    failed = 1
    if not has_error():
        failed = add_key(members, key)
    if copy:
        frame[Frame.HANDLED] += mask
    if is_logged and own[SetWords.USED] > used:
        keep(frame, key)
        if copy:
            keep(frame, copy)
            log(frame, restore_table, members, key, copy)
        else:
            log(frame, remove_member, members, key, fill)
    decref(copy)
    decref(key)
    return 0 if failed else 1


def put_member_back(members: Word, key: int, place: int) -> None:
    own = members + HEAD
    incref(key)
    (own[SetWords.TABLE] + place)[0] = key
    own[SetWords.USED] += 1


def put_hash_back(members: Word, old: int, place: int) -> None:
    ((members + HEAD)[SetWords.TABLE] + place)[1] = old


def discard_member(frame: Word, is_logged: int, members: Word, key: int, must_hold: int) -> int:
    found = contains(members, key)
    if found > 0:
        entry = entry_of(members, key)
        keep(frame, entry[0])
        if is_logged:
            place = entry - (members + HEAD)[SetWords.TABLE]
            log(frame, put_member_back, members, entry[0], place)
            log(frame, put_hash_back, members, entry[1], place)
        discard_key(members, key)
    decref(key)
    return found >= must_hold
