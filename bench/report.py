"""Markdown tables, printed or written between markers in the docs."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

import topi

DOCS = Path(__file__).parent.parent / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def machine(*packages):
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", *packages))
    cpu = named[1] if named else platform.machine()
    return (
        f"{cpu}, {topi.get_num_threads()} threads, Python {platform.python_version()}, {versions}."
    )


def publish(section, text, write):
    """Print a section of the performance page, and with `write`, replace it there."""
    print(f"\n{text}")
    if write:
        page = DOCS / "performance.md"
        start, end = f"<!-- {section} -->\n", f"\n<!-- /{section} -->"
        before, rest = page.read_text(encoding="utf-8").split(start)
        page.write_text(before + start + text + rest[rest.index(end) :], encoding="utf-8")
