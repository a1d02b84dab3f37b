"""A launch, whose tiles the worker threads share if there are enough of them."""

from ...._runtime.c_api import decref, restore_thread, save_thread
from ...._runtime.pool import ALONE
from ...._runtime.spin_dispatch import close_job, is_worth_sharing, open_job
from ...._runtime.subset import Word, exchange
from ...._runtime.workers import JobDescriptor
from .records import LaunchWords, PlanWords, Run, allocate, free, new_integer
from .tiles import (
    LINE_WORDS,
    call_on,
    help_with,
    hold_error,
    run_tile,
    take_float_errors,
    take_tiles,
)

# With less work than this, giving up the GIL and taking it back could cost more than the work.
LEAST_UNLOCKED_WORK = 1 << 16


def hire(run: Word, descriptor: Word, workers: int) -> None:
    result = call_on(descriptor[JobDescriptor.HIRE], new_integer(workers))
    if not result:
        hold_error(run)
    decref(result)


def launch(run: Word, command: Word) -> int:
    """0 if there was no memory for it."""
    registers, descriptor = run + 8 * Run.REGISTERS, run[Run.PROGRAM][PlanWords.DESCRIPTOR]
    rows, work = registers[command[LaunchWords.ROWS]], registers[command[LaunchWords.WORK]]
    threads = work // run[Run.PROGRAM][PlanWords.WORK_PER_THREAD]
    threads = (
        threads
        if threads < descriptor[JobDescriptor.THREADS]
        else descriptor[JobDescriptor.THREADS]
    )
    is_shared = (threads > 1) & (rows >= 2 * command[LaunchWords.TILE_ROWS])
    is_shared &= not run[Run.WATCHED] & ALONE
    run[Run.IS_FINAL], run[Run.THREAD_STATE] = command[LaunchWords.IS_FINAL], 0
    if not is_shared or not is_worth_sharing(descriptor, work):
        threads = 1
    elif descriptor[JobDescriptor.WORKERS] < threads - 1:
        hire(run, descriptor, threads - 1)
    cursors = 8 * LINE_WORDS * threads
    memory = allocate(cursors + registers[command[LaunchWords.SCRATCH]] + 64)
    if not memory:
        return 0
    scratch = memory + cursors + (-memory & 63)
    if threads > 1 and exchange(descriptor, JobDescriptor.IS_TAKEN, 1):
        threads = 1
    run[Run.LAUNCH], run[Run.SHARES], run[Run.CURSORS] = command, threads, memory
    for k in range(threads):
        memory[LINE_WORDS * k] = 0
    if threads > 1 or work >= LEAST_UNLOCKED_WORK:
        run[Run.THREAD_STATE] = save_thread()
    if threads > 1:
        open_job(descriptor, help_with, run, threads)
        take_tiles(run, 0, scratch)
        close_job(descriptor)
    elif rows < 2 * command[LaunchWords.TILE_ROWS]:
        take_float_errors()
        run_tile(run, command, scratch, 0, rows)
    else:
        take_tiles(run, 0, scratch)
    if run[Run.THREAD_STATE]:
        restore_thread(run[Run.THREAD_STATE])
    free(memory)
    return 1
