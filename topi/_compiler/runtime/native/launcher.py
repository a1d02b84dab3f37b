"""A launch, shared with worker threads that hold no Python state.

Workers wait at a board. They spin there for a moment after each job, so that the next one of a loop
finds them awake, and then sleep on a lock. The caller posts its run, opens the job, and takes tiles
itself. It leaves only after it has closed the job and seen that no worker is inside.
"""

from ...._runtime.pool import ALONE
from ...._runtime.subset import Word, add_to, c_function, exchange, pause, reread
from .records import Board, Launch, Program, Run, Seat, allocate, free
from .tiles import (
    LINE_WORDS,
    help_with,
    restore_thread,
    run_tile,
    save_thread,
    take_float_errors,
    take_tiles,
)

new_lock, start_thread = (
    c_function("PyThread_allocate_lock"),
    c_function("PyThread_start_new_thread"),
)
acquire, release = (
    c_function("PyThread_acquire_lock", returns_int=True),
    c_function("PyThread_release_lock"),
)

# With less work than this, giving up the GIL and taking it back could cost more than the work.
LEAST_UNLOCKED_WORK = 1 << 16

# Waking a worker takes as long as this much work. It is done for less only in the hope of more jobs
# soon. Each time that hope fails, more jobs pass before the next hope, up to this many.
WAKING_WORK, MOST_BACK_OFF = 1 << 21, 127

# With no such hope a worker spins this many times less, since BLAS's threads may want its core.
HOPELESS_CUT = 20


def work_for_ever(seat: Word) -> None:
    board, done = seat[Seat.BOARD], 0
    while True:
        idle, helped = 0, 0
        spins = board[Board.SPINS] // (HOPELESS_CUT if reread(board, Board.SINCE_HOPE) else 1)
        while idle <= spins:
            job = reread(board, Board.OPEN)
            if job > done:
                add_to(board, Board.INSIDE, 1)
                # While the job is still open, its caller has yet to look who is inside.
                if (
                    reread(board, Board.OPEN) == job
                    and seat[Seat.NUMBER] < board[Board.RUN][Run.SHARES]
                ):
                    help_with(board[Board.RUN], seat[Seat.NUMBER])
                    idle, helped = 0, helped + 1
                add_to(board, Board.INSIDE, -1)
                done = job
            pause()
            idle += 1
        board[Board.BACK_OFF] = 0 if helped > 2 else (2 * board[Board.BACK_OFF] + 1) & MOST_BACK_OFF
        exchange(seat, Seat.IS_ASLEEP, 1)
        # A job may have opened meanwhile. Whoever clears the flag decides whether the lock is used.
        if reread(board, Board.OPEN) <= done or not exchange(seat, Seat.IS_ASLEEP, 0):
            acquire(seat[Seat.LOCK], 1)


def hire(board: Word, workers: int) -> None:
    """Start threads until there are that many, or the system refuses."""
    while board[Board.WORKERS] < workers:
        seat, lock = allocate(8 * LINE_WORDS), new_lock()
        if not seat or not lock:
            return
        acquire(lock, 1)
        seat[Seat.BOARD], seat[Seat.NUMBER] = board, board[Board.WORKERS] + 1
        seat[Seat.LOCK], seat[Seat.IS_ASLEEP] = lock, 0
        if start_thread(work_for_ever, seat) & 0xFFFFFFFF == 0xFFFFFFFF:
            return
        board[Board.SEATS + board[Board.WORKERS]] = seat
        add_to(board, Board.WORKERS, 1)


def share(run: Word, board: Word, scratch: Word) -> None:
    board[Board.RUN] = run
    board[Board.JOBS] += 1
    exchange(board, Board.OPEN, board[Board.JOBS])
    for k in range(run[Run.SHARES] - 1):
        seat = board[Board.SEATS + k]
        if (
            k < board[Board.WORKERS]
            and reread(seat, Seat.IS_ASLEEP)
            and exchange(seat, Seat.IS_ASLEEP, 0)
        ):
            release(seat[Seat.LOCK])
    take_tiles(run, 0, scratch)
    exchange(board, Board.OPEN, 0)
    while reread(board, Board.INSIDE):
        pause()


def is_worth_sharing(board: Word, work: int) -> int:
    if not board[Board.WORKERS] or not board[Board.SEATS][Seat.IS_ASLEEP]:
        return 1
    jobs = board[Board.SINCE_HOPE]
    board[Board.SINCE_HOPE] = jobs + 1 if jobs < board[Board.BACK_OFF] else 0
    return (work >= WAKING_WORK) | (board[Board.SINCE_HOPE] == 0)


def launch(run: Word, command: Word) -> int:
    """0 if there was no memory for it."""
    registers, board = run + 8 * Run.REGISTERS, run[Run.PROGRAM][Program.BOARD]
    rows, work = registers[command[Launch.ROWS]], registers[command[Launch.WORK]]
    threads = work // run[Run.PROGRAM][Program.WORK_PER_THREAD]
    threads = threads if threads < board[Board.THREADS] else board[Board.THREADS]
    is_shared = (threads > 1) & (rows >= 2 * command[Launch.TILE_ROWS])
    is_shared &= not run[Run.WATCHED] & ALONE
    if not is_shared or not is_worth_sharing(board, work) or exchange(board, Board.IS_TAKEN, 1):
        threads = 1
    cursors = 8 * LINE_WORDS * threads
    memory = allocate(cursors + registers[command[Launch.SCRATCH]] + 64)
    scratch = memory + cursors + (-memory & 63)
    if memory:
        run[Run.LAUNCH], run[Run.SHARES], run[Run.CURSORS] = command, threads, memory
        run[Run.IS_FINAL], run[Run.THREAD_STATE] = command[Launch.IS_FINAL], 0
        for k in range(threads):
            memory[LINE_WORDS * k] = 0
        if threads > 1:
            hire(board, threads - 1)
        if threads > 1 or work >= LEAST_UNLOCKED_WORK:
            run[Run.THREAD_STATE] = save_thread()
        if threads > 1:
            share(run, board, scratch)
        elif rows < 2 * command[Launch.TILE_ROWS]:
            take_float_errors()
            run_tile(run, scratch, 0, rows)
        else:
            take_tiles(run, 0, scratch)
    if threads > 1:
        exchange(board, Board.IS_TAKEN, 0)
    if memory and run[Run.THREAD_STATE]:
        restore_thread(run[Run.THREAD_STATE])
    free(memory)
    return memory
