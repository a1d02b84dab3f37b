"""Keep the disk cache bounded, by dropping what has gone unused longest.

A kernel's access time says when it was last used. topi sets that itself, since many disks do not.
"""

import contextlib
import itertools
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

# The tests fill about a quarter of this. Each build is one version of topi in one environment.
MOST_BYTES, MOST_BUILDS = 512 << 20, 12
LONGEST_IDLE_SECONDS = 30 * 24 * 3600  # For a build other than the running one.

# The folder may be shared with the user's own files, so only these names are ever removed.
_BUILD, _STORED = re.compile(r"[0-9a-f]{16}"), re.compile(r"\w+_[0-9a-f]{20}|[0-9a-f]{32}\.tmp")


class _File(NamedTuple):
    used: float
    size: int
    path: str


def mark_used(path: Path) -> None:
    with contextlib.suppress(OSError):  # The cache may be read-only.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))


def _files_in(build: Path) -> list[_File]:
    """The latest used comes first. Another process may be removing them."""
    found = []
    with contextlib.suppress(OSError), os.scandir(build) as entries:
        for entry in entries:
            if _STORED.fullmatch(entry.name):
                with contextlib.suppress(OSError):
                    facts = entry.stat()
                    found.append(_File(facts.st_atime, facts.st_size, entry.path))
    return sorted(found, reverse=True)


def trim(own: Path) -> None:
    """Bring the builds beside the running one, and that one, within the limits."""
    builds = {p: _files_in(p) for p in own.parent.iterdir() if _BUILD.fullmatch(p.name)}
    others = sorted((files for p, files in builds.items() if files and p != own), reverse=True)
    oldest = time.time() - LONGEST_IDLE_SECONDS
    recent = [files for files in others[: MOST_BUILDS - 1] if files[0].used > oldest]
    dropped, total = [file for files in others[len(recent) :] for file in files], 0
    for file in sorted(itertools.chain(builds.get(own, []), *recent), reverse=True):
        if (total := total + file.size) > MOST_BYTES:
            dropped.append(file)
    for file in dropped:
        with contextlib.suppress(OSError):
            os.unlink(file.path)
    for build in {Path(file.path).parent for file in dropped}:
        with contextlib.suppress(OSError):  # Unless it is empty, it stays.
            build.rmdir()
