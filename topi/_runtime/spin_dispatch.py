"""How worker threads wait for work, and take it with no GIL. This is machine code: see `subset.py`.

Workers spin at the board for a moment after each job, so that the next one of a loop finds them
awake, and then sleep on a lock. A caller posts a job descriptor, opens the job, and takes part
itself. It leaves only after it has closed the job and seen that no worker is inside. A job is a
function and a word, which both compiled plans and the operators' kernels use.
"""

from .helpers import Board, Seat
from .subset import Word, add_to, c_function, call, exchange, pause, reread

acquire = c_function("PyThread_acquire_lock", returns_int=True)
release = c_function("PyThread_release_lock")

# Waking a worker takes as long as this much work. It is done for less only in the hope of more jobs
# soon. Each time that hope fails, more jobs pass before the next hope, up to this many.
WAKING_WORK, MOST_BACK_OFF = 1 << 21, 127

# With no such hope a worker spins this many times less, since BLAS's threads may want its core.
HOPELESS_CUT = 20

# The caller of Python's tasks needs a moment to enter its own kernel. A worker that asked for the
# GIL before then would sleep after all, so it waits for this share of a spin.
HEAD_START_CUT = 32


def takes_task(board: Word, seat: Word) -> int:
    if reread(board, Board.TASKS) <= 0 or seat[Seat.NUMBER] >= board[Board.THREADS]:
        return 0
    if add_to(board, Board.TASKS, -1) <= 0:
        add_to(board, Board.TASKS, 1)
        return 0
    for _ in range(board[Board.SPINS] // HEAD_START_CUT):
        pause()
    return 1


def work_until_task(board: Word, seat: Word) -> None:
    """A worker's whole life, apart from its tasks in Python."""
    while True:
        idle, helped = 0, 0
        spins = board[Board.SPINS] // (HOPELESS_CUT if reread(board, Board.SINCE_HOPE) else 1)
        while idle <= spins:
            job = reread(board, Board.OPEN)
            if job > seat[Seat.LAST_JOB]:
                add_to(board, Board.INSIDE, 1)
                # While the job is still open, its caller has yet to look who is inside.
                if reread(board, Board.OPEN) == job and seat[Seat.NUMBER] < board[Board.SHARERS]:
                    call(board[Board.FUNCTION], board[Board.ARGUMENT], seat[Seat.NUMBER])
                    idle, helped = 0, helped + 1
                add_to(board, Board.INSIDE, -1)
                seat[Seat.LAST_JOB] = job
            if takes_task(board, seat):
                return
            pause()
            idle += 1
        board[Board.BACK_OFF] = 0 if helped > 2 else (2 * board[Board.BACK_OFF] + 1) & MOST_BACK_OFF
        exchange(seat, Seat.IS_ASLEEP, 1)
        # Work may have come meanwhile. Whoever clears the flag decides whether the lock is used.
        has_work = reread(board, Board.OPEN) > seat[Seat.LAST_JOB]
        has_work |= (reread(board, Board.TASKS) > 0) & (seat[Seat.NUMBER] < board[Board.THREADS])
        if not has_work or not exchange(seat, Seat.IS_ASLEEP, 0):
            acquire(seat[Seat.LOCK], 1)


def wake(board: Word, seats: int, most: int) -> None:
    """At most so many sleepers, among the first so many seats."""
    for k in range(seats if seats < board[Board.WORKERS] else board[Board.WORKERS]):
        seat = board[Board.SEATS + k]
        if most and reread(seat, Seat.IS_ASLEEP) and exchange(seat, Seat.IS_ASLEEP, 0):
            release(seat[Seat.LOCK])
            most -= 1


def post_tasks(board: Word, count: int) -> None:
    board[Board.SINCE_HOPE] = 0
    add_to(board, Board.TASKS, count)
    wake(board, board[Board.THREADS] - 1, count)


def is_worth_sharing(board: Word, work: int) -> int:
    if not board[Board.WORKERS] or not board[Board.SEATS][Seat.IS_ASLEEP]:
        return 1
    jobs = board[Board.SINCE_HOPE]
    board[Board.SINCE_HOPE] = jobs + 1 if jobs < board[Board.BACK_OFF] else 0
    return (work >= WAKING_WORK) | (board[Board.SINCE_HOPE] == 0)


def open_job(board: Word, function: object, argument: Word, threads: int) -> None:
    """For the caller that has set `IS_TAKEN`. A worker calls `function(argument, its number)`."""
    board[Board.FUNCTION], board[Board.ARGUMENT] = function, argument  # type: ignore[assignment]
    board[Board.SHARERS] = threads
    board[Board.JOBS] += 1
    exchange(board, Board.OPEN, board[Board.JOBS])
    wake(board, threads - 1, threads - 1)


def close_job(board: Word) -> None:
    exchange(board, Board.OPEN, 0)
    while reread(board, Board.INSIDE):
        pause()
    exchange(board, Board.IS_TAKEN, 0)
