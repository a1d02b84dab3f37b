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
    r"no faster|was tried": "Its time is in work that compiled code does no quicker.",
    r"the compiler failed": "That is a fault in topi, and has changed no result.",
}
_FOR_LOOPS = {
    r"little in each": "It would be compiled as part of a longer loop around it.",
    r"a large array": f"Arrays of over {MOST_ELEMENTS:,} elements are fused instead.",
    r"goes through": "Give it a range, a list or an array to go through.",
    r"a call of `[A-Z]": "An object that a loop makes is not compiled. Plain variables would be.",
    r"kept going back": "Most turns do something that only Python can. Move it out of the loop.",
    r"": "Move that out of the loop, or into a branch that few turns take.",
}
_FOR_STATEMENTS = {
    r"too little arithmetic": "One operation has nothing to be fused with.",
    r"in place of an array|dtype": "Only NumPy's own arrays of numbers are fused.",
    r"a call of": "The arithmetic before and after that call is fused separately.",
    r"": "On large arrays, the rest could be fused if that had a statement of its own.",
}
# fmt: on

_ALREADY_FAST = {
    r".@|\b(dot|matmul|einsum|tensordot)\(|\blinalg\.": "linear algebra",
    r"fft\w*\(": "a Fourier transform",
    r"\b(random|rng)\.": "drawing random numbers",
    r"\b(arg)?sort(ed)?\(": "sorting",
}


_FOR_FAST = "The library runs that as machine code already."

_SCALES_FIRST = re.compile(r"([*/]|[=(,]\s*-)\s*[\w.]+\s*@")
_FOR_SCALED = "`-A @ x` and `c * A @ x` first go through all of `A`. `c * (A @ x)` does not."


def for_verdict(verdict: str, is_loop: bool) -> str:
    table = _FOR_ANY | (_FOR_LOOPS if is_loop else _FOR_STATEMENTS)
    return next(advice for pattern, advice in table.items() if re.search(pattern, verdict))


def for_library(callee: str, text: str) -> tuple[str, str] | None:
    """A verdict and its advice, if the line's time is not in the program's own code."""
    if callee == "import" or re.match(r"(import|from) ", text):
        return "an import", ""
    if work := next((name for each, name in _ALREADY_FAST.items() if re.search(each, text)), None):
        return f"as written: {work}", _FOR_SCALED if _SCALES_FIRST.search(text) else _FOR_FAST
    if callee == "numpy.append":
        return "as written: `append` copies the whole array", "Gather the parts in a list instead."
    if callee:
        return f"as written: inside `{callee}`", "Only a cheaper call, or fewer, would shorten it."
    return None


def beside_compiled(verdict: str) -> tuple[str, str]:
    """For the time that Python has spent on a line that is compiled, or partly so."""
    if ending := verdict.partition("it ends at ")[2]:
        return f"as written: {ending}", for_verdict(ending, False)
    return "as written, at times", "It is compiled, but not at first, and not for every dtype."


UNSEEN = (
    "as written: no arithmetic on large arrays, and no `for` or `while` to compile",
    "Its time is in Python's own work, or in a single call of a compiled library.",
)
BRIEF_CALLS = (
    "as written: Python's own work, between brief calls of a library",
    "Fewer calls, each of which does more, would shorten it.",
)
