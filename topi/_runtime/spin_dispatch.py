"""How worker threads wait for work, and take it with no GIL. This is machine code: see `subset.py`.

Workers spin at the descriptor for a moment after each job, so that the next one of a loop finds
them awake, and then sleep on a lock. A caller posts a job descriptor, opens the job, and takes part
itself. It leaves only after it has closed the job and seen that no worker is inside. A job is a
function and a word, which both compiled plans and the operators' kernels use.
"""

from .subset import Word, add_to, c_function, call, exchange, pause, reread
from .workers import JobDescriptor, Seat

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


def takes_task(descriptor: Word, seat: Word) -> int:
    if (
        reread(descriptor, JobDescriptor.TASKS) <= 0
        or seat[Seat.NUMBER] >= descriptor[JobDescriptor.THREADS]
    ):
        return 0
    if add_to(descriptor, JobDescriptor.TASKS, -1) <= 0:
        add_to(descriptor, JobDescriptor.TASKS, 1)
        return 0
    for _ in range(descriptor[JobDescriptor.SPINS] // HEAD_START_CUT):
        pause()
    return 1


def work_until_task(descriptor: Word, seat: Word) -> None:
    """A worker's whole life, apart from its tasks in Python."""
    while True:
        idle, helped = 0, 0
        spins = descriptor[JobDescriptor.SPINS] // (
            HOPELESS_CUT if reread(descriptor, JobDescriptor.SINCE_HOPE) else 1
        )
        while idle <= spins:
            job = reread(descriptor, JobDescriptor.OPEN)
            if job > seat[Seat.LAST_JOB]:
                add_to(descriptor, JobDescriptor.INSIDE, 1)
                # While the job is still open, its caller has yet to look who is inside.
                if (
                    reread(descriptor, JobDescriptor.OPEN) == job
                    and seat[Seat.NUMBER] < descriptor[JobDescriptor.SHARERS]
                ):
                    call(
                        descriptor[JobDescriptor.FUNCTION],
                        descriptor[JobDescriptor.ARGUMENT],
                        seat[Seat.NUMBER],
                    )
                    idle, helped = 0, helped + 1
                add_to(descriptor, JobDescriptor.INSIDE, -1)
                seat[Seat.LAST_JOB] = job
            if takes_task(descriptor, seat):
                return
            pause()
            idle += 1
        descriptor[JobDescriptor.BACK_OFF] = (
            0 if helped > 2 else (2 * descriptor[JobDescriptor.BACK_OFF] + 1) & MOST_BACK_OFF
        )
        exchange(seat, Seat.IS_ASLEEP, 1)
        # Work may have come meanwhile. Whoever clears the flag decides whether the lock is used.
        has_work = reread(descriptor, JobDescriptor.OPEN) > seat[Seat.LAST_JOB]
        has_work |= (reread(descriptor, JobDescriptor.TASKS) > 0) & (
            seat[Seat.NUMBER] < descriptor[JobDescriptor.THREADS]
        )
        if not has_work or not exchange(seat, Seat.IS_ASLEEP, 0):
            acquire(seat[Seat.LOCK], 1)


def wake(descriptor: Word, seats: int, most: int) -> None:
    """At most so many sleepers, among the first so many seats."""
    for k in range(
        seats if seats < descriptor[JobDescriptor.WORKERS] else descriptor[JobDescriptor.WORKERS]
    ):
        seat = descriptor[JobDescriptor.SEATS + k]
        if most and reread(seat, Seat.IS_ASLEEP) and exchange(seat, Seat.IS_ASLEEP, 0):
            release(seat[Seat.LOCK])
            most -= 1


def post_tasks(descriptor: Word, count: int) -> None:
    descriptor[JobDescriptor.SINCE_HOPE] = 0
    add_to(descriptor, JobDescriptor.TASKS, count)
    wake(descriptor, descriptor[JobDescriptor.THREADS] - 1, count)


def is_worth_sharing(descriptor: Word, work: int) -> int:
    if not descriptor[JobDescriptor.WORKERS] or not descriptor[JobDescriptor.SEATS][Seat.IS_ASLEEP]:
        return 1
    jobs = descriptor[JobDescriptor.SINCE_HOPE]
    descriptor[JobDescriptor.SINCE_HOPE] = (
        jobs + 1 if jobs < descriptor[JobDescriptor.BACK_OFF] else 0
    )
    return (work >= WAKING_WORK) | (descriptor[JobDescriptor.SINCE_HOPE] == 0)


def open_job(descriptor: Word, function: object, argument: Word, threads: int) -> None:
    """For the caller that has set `IS_TAKEN`. A worker calls `function(argument, its number)`."""
    descriptor[JobDescriptor.FUNCTION], descriptor[JobDescriptor.ARGUMENT] = function, argument  # type: ignore[assignment]
    descriptor[JobDescriptor.SHARERS] = threads
    descriptor[JobDescriptor.JOBS] += 1
    exchange(descriptor, JobDescriptor.OPEN, descriptor[JobDescriptor.JOBS])
    wake(descriptor, threads - 1, threads - 1)


def close_job(descriptor: Word) -> None:
    exchange(descriptor, JobDescriptor.OPEN, 0)
    while reread(descriptor, JobDescriptor.INSIDE):
        pause()
    exchange(descriptor, JobDescriptor.IS_TAKEN, 0)
