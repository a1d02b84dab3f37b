"""One thread's part of a launch: it takes tiles, and runs the launch's kernels on each."""

from ...._runtime.c_api import call_object, decref, new_tuple, restore_thread, save_thread
from ...._runtime.subset import Word, add_to, c_function, call, reread
from ...codegen.operations import EXIT
from .records import CallWords, LaunchWords, Patch, Run, allocate, free, new_integer, set_item

take_float_errors = c_function("PyUFunc_getfperr", returns_int=True)
take_gil, give_gil = (
    c_function("PyGILState_Ensure", returns_int=True),
    c_function("PyGILState_Release"),
)
check_signals = c_function("PyErr_CheckSignals", returns_int=True)
fetch_error, clear_error = c_function("PyErr_Fetch"), c_function("PyErr_Clear")

# Work between two looks for a signal: about 20 ms of it, where memory is the limit.
POLLED_WORK = 1 << 28

LINE_WORDS = 16  # Each share's cursor has two cache lines to itself.


def call_on(function: int, argument: int) -> Word:
    """It takes over the reference to its argument."""
    arguments = new_tuple(1)
    if not arguments:
        decref(argument)
        return arguments
    set_item(arguments, 0, argument)
    result = call_object(function, arguments)
    decref(arguments)
    return result


def hold_error(run: Word) -> None:
    """Keep Python's exception for the end of the run. Once writes have begun, they must finish."""
    if run[Run.ERROR]:
        clear_error()
    else:
        fetch_error(run + 8 * Run.ERROR, run + 8 * Run.ERROR_VALUE, run + 8 * Run.ERROR_TRACEBACK)
    if not run[Run.IS_FINAL]:
        run[Run.IS_STOPPED] = 1


def diagnose(run: Word, number: int, words: int) -> None:
    """Have NumPy go over one kernel's call, for what it warns of. With no words, it then warns."""
    state, arguments = take_gil(), new_tuple(3)
    set_item(arguments, 0, new_integer(run))
    set_item(arguments, 1, new_integer(number))
    set_item(arguments, 2, new_integer(words))
    run[Run.IS_DIAGNOSED] = 1
    result = call_object(run[Run.DIAGNOSE], arguments)
    if not result:
        hold_error(run)
    decref(result)
    decref(arguments)
    give_gil(state)


def run_tile(run: Word, launch: Word, scratch: Word, tile: int, rows: int) -> None:
    """A kernel's words go at the start of scratch."""
    registers = run + 8 * Run.REGISTERS
    each, first_row = launch + 8 * LaunchWords.CALLS, tile * launch[LaunchWords.TILE_ROWS]
    while each < launch + 8 * launch[LaunchWords.LENGTH]:
        for k in range(each[CallWords.WORDS]):
            scratch[k] = registers[each[CallWords.FIRST + k]]
        patch = each + 8 * (CallWords.FIRST + each[CallWords.WORDS])
        for _ in range(each[CallWords.PATCHES]):
            moved = (
                first_row * registers[patch[Patch.PER_FIRST]]
                + rows * registers[patch[Patch.PER_ROW]]
                + tile * registers[patch[Patch.PER_TILE]]
            )
            scratch[patch[Patch.WORD]] += moved + scratch * patch[Patch.IS_LOCAL]
            patch += 8 * Patch.LENGTH
        flags = (
            call(each[CallWords.KERNEL], scratch, scratch + each[CallWords.SCRATCH])
            | take_float_errors()
        )
        if flags & (EXIT | run[Run.WATCHED] * each[CallWords.CAN_WARN]):
            if not launch[LaunchWords.IS_FINAL]:
                run[Run.IS_STOPPED] = 1
                return
            diagnose(run, each[CallWords.NUMBER], scratch)
        each += 8 * each[CallWords.LENGTH]


def poll_signals(run: Word) -> None:
    restore_thread(run[Run.THREAD_STATE])
    if check_signals():
        hold_error(run)
    run[Run.THREAD_STATE] = save_thread()


def take_tiles(run: Word, thread: int, scratch: Word) -> None:
    """Each thread starts on its own share, whose data it may still have from the last launch."""
    launch, registers, shares = run[Run.LAUNCH], run + 8 * Run.REGISTERS, run[Run.SHARES]
    rows, height = registers[launch[LaunchWords.ROWS]], launch[LaunchWords.TILE_ROWS]
    tiles = rows // height if rows > height else 1
    tile_work = registers[launch[LaunchWords.WORK]] // tiles
    unpolled: int = run[Run.UNPOLLED]
    take_float_errors()
    for k in range(shares):
        share = (thread + k) % shares
        first, end = tiles * share // shares, tiles * (share + 1) // shares
        while not reread(run, Run.IS_STOPPED):
            tile = first + add_to(run[Run.CURSORS], LINE_WORDS * share, 1)
            if tile >= end:
                break
            own_rows = height if tile < tiles - 1 else rows - tile * height
            run_tile(run, launch, scratch, tile, own_rows)
            unpolled += tile_work
            if not thread and unpolled > POLLED_WORK and run[Run.THREAD_STATE]:
                poll_signals(run)
                take_float_errors()
                unpolled = 0
    if not thread:
        run[Run.UNPOLLED] = unpolled


def help_with(run: Word, thread: int) -> None:
    memory = allocate(run[Run.REGISTERS + run[Run.LAUNCH][LaunchWords.SCRATCH]] + 64)
    if memory:  # Otherwise the other threads do its share.
        take_tiles(run, thread, memory + (-memory & 63))
    free(memory)
