"""Markdown tables, printed or written between markers in the docs."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np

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


def publish(section, text, write, details=""):
    """Print a section of the performance page, and with `write`, replace it there.

    The `details` are only printed.
    """
    print(f"\n{details}\n\n{text}" if details else f"\n{text}")
    if write:
        page = DOCS / "performance.md"
        start, end = f"<!-- {section} -->\n", f"\n<!-- /{section} -->"
        before, rest = page.read_text(encoding="utf-8").split(start)
        page.write_text(before + start + text + rest[rest.index(end) :], encoding="utf-8")


def chart(file_name, leads, label):
    """`leads` gives a ratio and a remark for each bar's name."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1 + len(leads) * 0.2), layout="constrained")
    axes, ratios = figure.subplots(), np.array([ratio for ratio, _ in leads.values()])
    axes.barh(list(leads), ratios - 1, left=1, color=np.where(ratios >= 1, "#2a7ab0", "#c8553d"))
    for k, (ratio, remark) in enumerate(leads.values()):
        axes.text(max(ratio, 1), k, f" {ratio:.2f}x {remark}", va="center", fontsize=8)
    axes.set(xscale="log", ylim=(len(leads) - 0.4, -0.6), xlabel=label)
    axes.set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    axes.set_xlim(0.8 * min(ratios.min(), 1), 2 * ratios.max())
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    figure.savefig(DOCS / file_name, dpi=100)
