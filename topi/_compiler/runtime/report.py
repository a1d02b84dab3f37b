"""Where a program's time went, what `jit` did there, and why, as text."""

import collections
import dataclasses
import linecache
import os
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, get_args

from ..frontend.source import lines_of
from ..frontend.syntax import is_literal
from . import advice
from .entry_points import EntryPoint
from .functions import Profile
from .heads import LARGE_ARRAYS, TOO_LITTLE, Head
from .sampler import Line, SampledPlace, Timeline

_MOST_FINDINGS, _LEAST_SHARE, _WIDTH = 7, 0.05, 100  # With three lines each, they fit a screen.


# Where several have a line, these say which explains the time that it took as written.
_Scope = Literal["statements", "loop", "function", "brief statements"]
_SCOPES = get_args(_Scope)


@dataclasses.dataclass(eq=False)
class _Finding:
    filename: str
    lines: range
    verdict: str
    advice: str = ""
    scope: _Scope = "statements"
    is_compiled: bool = False
    seconds: float = 0.0


def _reached(profiles: Iterable[Profile], found: dict[Profile, None]) -> dict[Profile, None]:
    for profile in profiles:
        if profile not in found:
            found[profile] = None
            _reached((each for site in profile.sites for each in site.profiles), found)
    return found


def _of_head(head: Head) -> _Finding:
    entrance, verdict = head.entrance, head.verdict or head.remark
    first = next(
        (x for x in entrance.body if not is_literal(getattr(x, "value", x))), entrance.body[0]
    )
    lines = range(first.lineno, (entrance.body[-1].end_lineno or 0) + 1)
    scope: _Scope = "loop" if entrance.node else "function"
    why = "" if head.ways and "runs in Python" not in verdict else advice.for_verdict(verdict, True)
    place = entrance.function.filename, lines
    return _Finding(*place, f"a {scope}, {verdict}", why, scope, bool(head.ways))


def _of_entry(entry: EntryPoint, is_tiled: bool) -> _Finding:
    window, verdict = entry.window, entry.verdict
    own = [x.node for x in window.statements[: max(entry.end - window.first, window.lead)]]
    place = (
        window.filename,
        range(min(x.lineno for x in own), max(x.end_lineno or 0 for x in own) + 1),
    )
    if verdict.startswith("fused"):
        verdict = re.sub("(?=;|$)", ", tiled over several turns" * is_tiled, verdict, count=1)
        return _Finding(*place, verdict, is_compiled=True)
    scope: _Scope = "brief statements" if entry.is_brief else "statements"
    return _Finding(*place, verdict, advice.for_verdict(verdict, False), scope)


def _findings(profile: Profile) -> Iterator[_Finding]:
    """None is for lines that a compiled loop or a larger region has taken in."""
    if profile.reason:
        verdict = f"as written, since {profile.reason}"
        why = advice.for_verdict(verdict, False)
        yield _Finding(profile.filename, profile.lines, verdict, why, "function")
    heads = dict.fromkeys([*profile.heads.values(), *(each.head for each in profile.loops)])
    loops = [_of_head(head) for head in heads if head.verdict or head.remark]
    compiled: set[int] = set()
    for finding in sorted(loops, key=lambda each: (not each.is_compiled, -len(each.lines))):
        if finding.lines.start not in compiled:
            compiled.update(finding.lines if finding.is_compiled else ())
            yield finding
    tiled = {x for loop in profile.loops if loop.tiling.is_in_use for x in loop.time_steps}
    entries = (each for each in profile.entries if each.verdict)
    regions = [_of_entry(x, x in tiled and bool(x.queueable_plan)) for x in entries]
    covered: set[int] = set()
    for finding in sorted(regions, key=lambda each: not each.is_compiled):
        is_in_loop = not finding.is_compiled and finding.lines.start in compiled
        if not (covered.issuperset(finding.lines) or is_in_loop):
            covered.update(finding.lines)
            yield finding


def _of_helpers(profiles: Collection[Profile]) -> Iterator[_Finding]:
    """For the time of helpers that have no instrumented code of their own."""
    regions = (x for own in profiles for x in own.entries if x.verdict.startswith("fused"))
    inlined = {place for each in regions for place in each.helpers}
    for place in inlined:
        yield _Finding(*place, "as written, until it was fused into its caller", scope="function")
    callees = (x for own in profiles for site in own.sites for x in list(site.put_off.values()))
    put_off = {(x.co_filename, lines_of(x)) for x in callees} - inlined
    verdict = "it will be looked at once it has run for longer"
    for place in put_off - {(each.filename, each.lines) for each in profiles}:
        yield _Finding(*place, verdict, advice.for_verdict(verdict, False), "function")


def _text_at(filename: str, line: int) -> str:
    return "".join(filter(str.isprintable, linecache.getline(filename, line).strip()))


def _around(line: Line, findings: Sequence[_Finding]) -> list[_Finding]:
    own = (x for x in findings if x.filename == line.filename and line.number in x.lines)
    return sorted(own, key=lambda each: (_SCOPES.index(each.scope), len(each.lines)))


def _refusal_around(place: SampledPlace, findings: Sequence[_Finding]) -> _Finding | None:
    """Python's own work is best explained by a loop that is not compiled, in a caller too."""
    every = (x for line in place.lines for x in _around(line, findings) if not x.is_compiled)
    loops = [x for x in every if x.scope in ("loop", "function") and LARGE_ARRAYS not in x.verdict]
    return min(loops, key=lambda x: (TOO_LITTLE in x.verdict, x.scope != "loop"), default=None)


def _finding_for(place: SampledPlace, findings: Sequence[_Finding]) -> _Finding:
    """One of those, or a new one."""
    (filename, number), around = place.lines[0], _around(place.lines[0], findings)
    compiled = next((each for each in around if each.is_compiled), None)
    if compiled and (place.is_in_topi or compiled.advice):
        return compiled
    refusal, here = _refusal_around(place, findings), range(number, number + 1)
    if place.function:
        return refusal or _Finding(filename, lines_of(place.function), *advice.BRIEF_CALLS)
    if library := advice.for_library(place.callee, _text_at(filename, number).partition("#")[0]):
        return _Finding(filename, here, *library)
    statements = (x for x in around if x.scope == "statements" and not x.is_compiled)
    if found := next(statements, None):
        return found
    if compiled:
        return _Finding(filename, here, *advice.beside_compiled(compiled.verdict))
    return refusal or _Finding(filename, here, *advice.UNSEEN)


def _by_majority(seconds: dict[SampledPlace, float]) -> dict[SampledPlace, float]:
    """A line's time all goes to its commonest place, since any one sample may be late by chance."""
    alike = collections.defaultdict(list)
    for place in seconds:
        alike[place.lines[0], place.is_in_topi].append(place)
    return {
        max(own, key=seconds.__getitem__): sum(seconds[x] for x in own) for own in alike.values()
    }


def _timed(findings: list[_Finding], timelines: Sequence[Timeline]) -> list[_Finding]:
    timed = {(x.filename, x.lines, x.verdict): x for x in findings}
    for timeline in timelines:
        for place, seconds in _by_majority(timeline.seconds.copy()).items():
            x = _finding_for(place, findings)
            timed.setdefault((x.filename, x.lines, x.verdict), x).seconds += seconds
    return sorted(
        timed.values(), key=lambda x: (-x.seconds, not x.is_compiled, x.filename, x.lines.start)
    )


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
    known = [each for profile in every for each in _findings(profile)]
    findings = _timed([*known, *_of_helpers(every)], timelines)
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
