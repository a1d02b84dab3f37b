"""Machine code on disk: one checksummed file for each piece, in one folder for each build."""

import contextlib
import hashlib
import itertools
import os
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path

from . import cache_limit

_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Trimming lists every file, so a process does it at its first save, and then once in this many.
_SAVES_BETWEEN_TRIMS, _saves = 50, itertools.count()


def digests_of(patterns: Iterable[str]) -> list[bytes]:
    """Of the package's files that match. A zipped or frozen package has none."""
    package = Path(__file__).parent.parent
    sources = (source for pattern in patterns for source in sorted(package.glob(pattern)))
    return [hashlib.sha256(source.read_bytes()).digest() for source in sources]


def folder_of(build: str) -> Path:
    if chosen := os.environ.get("TOPI_CACHE_DIR"):
        return Path(chosen, build)
    usual = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": "~/Library/Caches"}
    caches = usual.get(sys.platform, os.environ.get("XDG_CACHE_HOME")) or "~/.cache"
    return Path(os.environ.get("NUMBA_CACHE_DIR") or os.path.expanduser(caches), "topi", build)


def _checksum(build: str, name: str, payload: bytes) -> bytes:
    return hashlib.sha256(f"{build}/{name}".encode() + payload).digest()


def read(build: str, name: str) -> bytes | None:
    """None if the file is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = (path := folder_of(build) / name).read_bytes()
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(build, name, payload):
            cache_limit.mark_used(path)
            return payload
    return None


def write(build: str, name: str, payload: bytes) -> None:
    """If the disk allows it. Readers never see half a file."""
    with contextlib.suppress(OSError):
        (folder := folder_of(build)).mkdir(parents=True, exist_ok=True)
        draft = folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(_checksum(build, name, payload) + payload)
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)
        if next(_saves) % _SAVES_BETWEEN_TRIMS == 0:
            cache_limit.trim(folder)
