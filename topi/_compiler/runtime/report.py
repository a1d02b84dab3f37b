"""What `jit` did with a function and with those that it called, as text."""

from collections.abc import Iterable, Iterator

from .functions import CallSite, Profile


def _reached(sites: Iterable[CallSite], found: dict[Profile, None]) -> dict[Profile, None]:
    for site in sites:
        for _, profile in list(site.callees.values()):
            if profile and profile not in found:
                found[profile] = None
                _reached(profile.sites, found)
    return found


def _lines(profile: Profile) -> Iterator[str]:
    """One verdict for each line, and none for a line that a region or a loop has taken in."""
    yield profile.place + f": as written, since {profile.reason}" * bool(profile.reason)
    verdicts: dict[float, tuple[bool, str]] = {}
    for entry in profile.entries:
        window, is_fused = entry.window, entry.verdict.startswith("fused")
        nodes = [
            each.node for each in window.statements[: max(entry.end - window.first, window.lead)]
        ]
        first, last = (
            min(node.lineno for node in nodes),
            max(node.end_lineno or 0 for node in nodes),
        )
        if entry.verdict and (first not in verdicts or is_fused > verdicts[first][0]):
            verdicts[first] = (
                is_fused,
                f"  {window.filename}:{first}{f'-{last}' * (last > first)}: {entry.verdict}",
            )
    covered = range(0)
    for head in dict.fromkeys([*profile.heads.values(), *(each.head for each in profile.loops)]):
        entrance = head.entrance
        first, last = entrance.body[0].lineno, entrance.body[-1].end_lineno or 0
        if head.verdict and first not in covered:
            place = f"{entrance.function.filename}:{first}{f'-{last}' * (last > first)}"
            if head.ways:
                covered = range(first, last + 1)
                verdicts = {k: x for k, x in verdicts.items() if x[0] or k not in covered}
            verdicts[first - 0.5] = (
                True,
                f"  {place}: {'a loop, ' * bool(entrance.node)}{head.verdict}",
            )
    yield from (text for _, (_, text) in sorted(verdicts.items()))


def report_from(site: CallSite) -> str:
    """`site` is where the decorated function itself was reached."""
    return "\n".join(line for profile in _reached([site], {}) for line in _lines(profile))
