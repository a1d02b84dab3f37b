"""How many CPUs this process may keep busy."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Linux lists a process's control groups in the first. Their settings are under the second.
GROUP_LIST, GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text("ascii", "replace").split()
    except OSError:  # Most systems have none of these files.
        return []


def _group_folders() -> Iterator[Path]:
    """Of the process's groups and all above them. A container sees its own group as the root."""
    for line in _words(GROUP_LIST):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or "cpu" in controllers.split(","):
            own = PurePosixPath(group.lstrip("/"))
            yield from (GROUP_ROOT / controllers / each for each in (own, *own.parents))


def _quotas() -> Iterator[int]:
    """In CPUs, rounded up. Either version of control groups gives a time, and its period."""
    for folder in _group_folders():
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            words = [word for name in names for word in _words(folder / name)]
            if len(words) == 2 and words[0].isdecimal():  # No limit is "max", or -1.
                yield math.ceil(int(words[0]) / int(words[1]))


def cpus() -> int:
    """Those that it may run on, within its container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([allowed or 1, *_quotas()])
