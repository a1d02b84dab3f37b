"""The job of sharing one of Numba's kernels. This is machine code: see `subset.py`.

Numba passes a kernel's arguments as pointers and integers. On the 64-bit platforms that it runs on,
each takes one word, and a callee ignores any after its own. So one width of call serves all.

Apple's ARM packs narrow arguments on the stack. A lone bool is still padded to the word that
follows it, but two would share one, so a test checks that no kernel has two in a row.
"""

from .spin_dispatch import close_job, open_job
from .subset import Word, add_to, call_on_words, exchange, local_words
from .workers import JobDescriptor

MOST_WORDS = 66  # With Numba's two before the arguments, and the range after them.

NUMBER = -1  # In a recipe, in place of an array's place.
BUSY, RAISED = -1, 1 << 32

RETURNED_NONE = 0xFFFFFFFE  # The one status besides 0 that is no error.
_ITEMS, _DATA = tuple.__basicsize__, object.__basicsize__  # Bytes into a tuple, and an array.

call_kernel, new_words = call_on_words(MOST_WORDS), local_words(MOST_WORDS + 8)


class Job:
    """It follows the kernel's words. `LAST` is the place of `lo` among those."""

    KERNEL, LAST, SCRATCH, SHARES, CUTS, NEXT, OUTCOME = range(MOST_WORDS, MOST_WORDS + 7)


def take_shares(job: Word, thread: int) -> None:
    words, last = new_words(), job[Job.LAST]
    for k in range(last):
        words[k] = job[k]
    words[0], words[1] = words + 8 * MOST_WORDS, words + 8 * (MOST_WORDS + 1)  # Result and error.
    words[last - 3] += thread * job[Job.SCRATCH]  # A last Buffer is three words.
    while True:
        share = add_to(job, Job.NEXT, 1)
        if share >= job[Job.SHARES]:
            return
        words[last], words[last + 1] = job[Job.CUTS][share], job[Job.CUTS][share + 1]
        words[MOST_WORDS] = 0
        status = call_kernel(job[Job.KERNEL], words) & 0xFFFFFFFF
        is_error = (status != 0) & (status != RETURNED_NONE)
        add_to(job, Job.OUTCOME, RAISED if is_error else words[MOST_WORDS] & 1)


def address_in(arrays: Word, place: int) -> Word:
    return ((arrays + _ITEMS)[place] + _DATA)[0]


def share_kernel(descriptor: Word, tables: Word, values: Word) -> int:
    """How many shares returned true, with `RAISED` for each error.

    `BUSY` if the descriptor is taken.

    `tables` is a tuple of a recipe, numbers and cuts. A recipe is the kernel's address, a count,
    and that many places in the tuple of `values`. The numbers are the scratch bytes of a thread,
    the threads, the shares, and then each `NUMBER` of the recipe.
    """
    if exchange(descriptor, JobDescriptor.IS_TAKEN, 1):
        return BUSY
    job, recipe, numbers, used = new_words(), address_in(tables, 0), address_in(tables, 1), 3
    for k in range(recipe[1]):
        if recipe[2 + k] == NUMBER:
            job[2 + k] = numbers[used]
            used += 1
        else:
            job[2 + k] = address_in(values, recipe[2 + k])
    job[Job.KERNEL], job[Job.LAST], job[Job.CUTS] = recipe[0], 2 + recipe[1], address_in(tables, 2)
    job[Job.SCRATCH], job[Job.SHARES], job[Job.NEXT], job[Job.OUTCOME] = (
        numbers[0],
        numbers[2],
        0,
        0,
    )
    descriptor[JobDescriptor.SINCE_HOPE] = 0
    open_job(descriptor, take_shares, job, numbers[1])
    take_shares(job, 0)
    close_job(descriptor)
    return job[Job.OUTCOME]
