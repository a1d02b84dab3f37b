"""Why a line is not compiled, in the user's terms, and what would change that."""

import re

from ..frontend.loops.records import MOST_ELEMENTS

# The first pattern that a verdict holds gives the advice.
# fmt: off
_FOR_ANY = {
    r"once it has run for longer": "Compiling it would take longer than it has run so far.",
    r"source is missing": "Put it in a file or a notebook's cell.",
    r"may read its variables": "Move the arithmetic into a function of its own.",
    r"keeps meeting a warning": "Remove the cause of the warning, or ignore it with `np.errstate`.",
    r"keep changing": "Keep each variable to one type, and each array to one dtype and rank.",
    r"no faster|fused, it took": "Its time is in work that compiled code does no quicker.",
    r"the compiler failed": "That is a fault in topi, and has changed no result.",
}
_FOR_LOOPS = {
    r"little in each": "It would be compiled as part of a longer loop around it.",
    r"a large array": f"Arrays of over {MOST_ELEMENTS:,} elements are fused instead.",
    r"goes through": "Give it a range, a list or an array to go through.",
    r"kept going back": "Most turns do something that only Python can. Move it out of the loop.",
    r"": "Move that out of the loop, or into a branch that few turns take.",
}
_FOR_STATEMENTS = {
    r"too little arithmetic": "One operation has nothing to be fused with.",
    r"in place of an array|dtype": "Only NumPy's own arrays of numbers are fused.",
    r"a call of": "The arithmetic before and after that call is fused separately.",
    r"": "Put that in a statement of its own, so that the rest can be fused.",
}
# fmt: on

_ALREADY_FAST = {
    r".@|\b(dot|matmul|einsum|tensordot)\(|\blinalg\.": "linear algebra",
    r"fft\w*\(": "a Fourier transform",
    r"\b(random|rng)\.": "drawing random numbers",
    r"\b(arg)?sort(ed)?\(": "sorting",
}


def for_verdict(verdict: str, is_loop: bool) -> str:
    table = _FOR_ANY | (_FOR_LOOPS if is_loop else _FOR_STATEMENTS)
    return next(advice for pattern, advice in table.items() if re.search(pattern, verdict))


def for_library(callee: str, text: str) -> tuple[str, str] | None:
    """A verdict and its advice, if the line's time is not in the program's own code."""
    if callee == "import" or re.match(r"(import|from) ", text):
        return "an import", ""
    if work := next((name for each, name in _ALREADY_FAST.items() if re.search(each, text)), None):
        return f"as written: {work}", "The library runs that as machine code already."
    if callee:
        return f"as written: inside `{callee}`", "Only a cheaper call, or fewer, would shorten it."
    return None


def beside_compiled(verdict: str) -> tuple[str, str]:
    """For the time that Python has spent on a line that is compiled, or partly so."""
    if ending := verdict.partition("it ends at ")[2]:
        return f"as written: {ending}", for_verdict(ending, False)
    return (
        "as written, before it was compiled or when that did not fit",
        "A longer run would lessen the first, and steady types and dtypes the second.",
    )


UNSEEN = (
    "as written: nothing to fuse, and no loop that takes long",
    "Its time is in Python's own work, or in a single call of a compiled library.",
)
BRIEF_CALLS = (
    "as written: Python's own work, between brief calls of a library",
    "A loop over small arrays could be compiled, and so could one call on large ones.",
)
