"""Where a program's time went, what `jit` did there, and why, as text."""

import collections
import dataclasses
import linecache
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from . import advice
from .functions import Profile
from .heads import Head
from .sampler import Place, Timeline

_MOST_FINDINGS, _LEAST_SHARE, _WIDTH = 7, 0.01, 100  # With three lines each, they fit a screen.


@dataclasses.dataclass(eq=False)
class _Finding:
    filename: str
    lines: range
    verdict: str
    advice: str = ""
    is_compiled: bool = False
    seconds: float = 0.0


def _reached(profiles: Iterable[Profile], found: dict[Profile, None]) -> dict[Profile, None]:
    for profile in profiles:
        if profile not in found:
            found[profile] = None
            _reached((each for site in profile.sites for each in site.profiles), found)
    return found


def _of_head(head: Head) -> _Finding:
    entrance = head.entrance
    lines = range(entrance.body[0].lineno, (entrance.body[-1].end_lineno or 0) + 1)
    own = (
        "" if head.ways and "Python" not in head.verdict else advice.for_verdict(head.verdict, True)
    )
    verdict = "a loop, " * bool(entrance.node) + head.verdict
    return _Finding(entrance.function.filename, lines, verdict, own, bool(head.ways))


def _findings(profile: Profile) -> Iterator[_Finding]:
    """None is for a line that a region or a loop has taken in."""
    if profile.reason:
        verdict = f"as written, since {profile.reason}"
        yield _Finding(profile.filename, profile.lines, verdict, advice.for_verdict(verdict, False))
    covered: set[int] = set()
    heads = dict.fromkeys([*profile.heads.values(), *(each.head for each in profile.loops)])
    loops = (_of_head(head) for head in heads if head.verdict and (head.ways or head.entrance.node))
    for finding in sorted(loops, key=lambda each: (not each.is_compiled, -len(each.lines))):
        if finding.lines.start not in covered:
            covered.update(finding.lines if finding.is_compiled else ())
            yield finding
    fused: set[int] = set()
    tiled = {x for loop in profile.loops if loop.tiling.is_in_use for x in loop.time_steps}
    for entry in sorted(profile.entries, key=lambda each: not each.verdict.startswith("fused")):
        window, is_fused = entry.window, entry.verdict.startswith("fused")
        own = [x.node for x in window.statements[: max(entry.end - window.first, window.lead)]]
        lines = range(min(x.lineno for x in own), max(x.end_lineno or 0 for x in own) + 1)
        is_new = not fused.issuperset(lines) if is_fused else lines.start not in covered
        if entry.verdict and is_new:
            covered.update(lines)
            fused.update(lines if is_fused else ())
            why = "" if is_fused else advice.for_verdict(entry.verdict, False)
            verdict = entry.verdict
            if entry in tiled and entry.queueable_plan:
                verdict = re.sub("(?=;|$)", ", tiled over several turns", verdict, count=1)
            yield _Finding(window.filename, lines, verdict, why, is_fused)


def _text_at(filename: str, line: int) -> str:
    return "".join(filter(str.isprintable, linecache.getline(filename, line).strip()))


def _finding_for(place: Place, findings: Sequence[_Finding]) -> _Finding:
    """A compiled one comes first, then a library's work, then a loop, and then a statement."""
    filename, line, callee = place
    around = [each for each in findings if each.filename == filename and line in each.lines]
    around.sort(
        key=lambda each: (not each.is_compiled, "loop" not in each.verdict[:6], len(each.lines))
    )
    is_large = bool(around) and "a large array" in around[0].verdict
    known = around[is_large:]
    library = advice.for_library(callee, _text_at(filename, line).partition("#")[0])
    is_small_loop = known and known[0].verdict.startswith("a loop") and not library
    if known and (
        (known[0].is_compiled and not (callee and library)) or is_small_loop or not library
    ):
        return known[0]
    return _Finding(
        filename, range(line, line + 1), *(library or (advice.UNSEEN, advice.FOR_UNSEEN))
    )


def _timed(findings: list[_Finding], timelines: Sequence[Timeline]) -> list[_Finding]:
    by_line: dict[tuple[str, int], dict[str, float]] = collections.defaultdict(dict)
    for timeline in timelines:
        for (filename, line, callee), seconds in list(timeline.seconds.items()):
            own = by_line[filename, line]
            own[callee] = own.get(callee, 0) + seconds
    timed = dict.fromkeys(findings)
    for (filename, line), own in by_line.items():
        finding = _finding_for(Place(filename, line, max(own, key=own.__getitem__)), findings)
        finding.seconds += sum(own.values())
        timed[finding] = None
    return sorted(timed, key=lambda x: (-x.seconds, not x.is_compiled, x.filename, x.lines.start))


def _short(filename: str) -> str:
    _, found, inside = filename.rpartition("-packages" + os.sep)
    return inside if found else filename.removeprefix(os.getcwd() + os.sep)


def _lines(finding: _Finding, total: float) -> Iterator[str]:
    first, last = finding.lines[0], finding.lines[-1]
    place = f"{_short(finding.filename)}:{first}{f'-{last}' * (last > first)}"
    time = f"{finding.seconds:.2f} s {finding.seconds / total:4.0%}" if finding.seconds else ""
    yield f"{time:>13}  {place}: {finding.verdict}"
    if finding.advice:
        indent, text = " " * 17, _text_at(finding.filename, first)
        yield from [
            indent + textwrap.shorten(text, _WIDTH - len(indent), placeholder=" ...")
        ] * bool(text)
        yield indent + finding.advice


def report_of(
    name: str, profiles: Iterable[Profile], timelines: Sequence[Timeline], full: bool
) -> str:
    adopted = (x for each in timelines for x in list(each.adopter.profiles))
    every = _reached([*profiles, *adopted], {})
    findings = _timed([each for profile in every for each in _findings(profile)], timelines)
    compiling = sum(each.compiling for each in timelines)
    total = sum(each.seconds for each in findings) + compiling
    shown = findings
    if not full:
        notable = (x for x in findings if x.is_compiled or x.seconds >= _LEAST_SHARE * total)
        shown = list(notable)[:_MOST_FINDINGS]
    compiled = sum(each.seconds for each in findings if each.is_compiled)
    summary = f"about {total:.2f} s: {compiled:.2f} in compiled code, and {compiling:.2f} compiling"
    lines = [f"{name} took {summary if total else 'too little time to tell where it went'}"]
    lines += (line for each in shown for line in _lines(each, total))
    if more := len(findings) - len(shown):
        lines.append(f"The full report has {more} more place{'s' * (more > 1)}.")
    return "\n".join(lines)
