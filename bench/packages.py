"""Other people's programs under `jit`: the warm lead, the first run, and equal bits."""

import json
import math
import statistics
import sys
import tempfile
from typing import NamedTuple

from . import report
from .package_drivers import DRIVERS, HELD_OUT, KINDS
from .scripts import wall_seconds
from .startup import run_python
from .timing import duration, geometric_mean

SCRIPT_SECONDS = 2.0


class Figures(NamedTuple):
    plain: float
    lead: float
    is_equal: bool
    first_wait: float  # Beyond the plain first run, with `import topi` and an empty cache.
    second_wait: float
    as_script: float  # The lead of `python -m topi run` over `python`, with an empty cache.


def _measured(name):
    with tempfile.TemporaryDirectory() as folder:

        def run(mode):
            return json.loads(run_python(folder, "-m", "bench.package_run", name, mode))

        plain_first, first, second = run("plain"), run("first"), run("first")
        plain, lead, is_equal = run("warm")
    script = "-m", "bench.package_run", name, str(math.ceil(SCRIPT_SECONDS / plain))
    as_script = wall_seconds(*script) / wall_seconds("-m", "topi", "run", *script)
    figures = Figures(plain, lead, is_equal, first - plain_first, second - plain_first, as_script)
    print(name, figures, file=sys.stderr)
    return figures


def main(options):
    rows = {name: _measured(name) for name in DRIVERS if options.only in name}
    header = [
        "Package",
        "Plain",
        "Lead",
        "Equal bits",
        "First wait",
        "Second process",
        "As a script",
    ]
    details = [
        [
            f"`{name}`",
            duration(x.plain),
            f"{x.lead:.2f}",
            "yes" if x.is_equal else "**no**",
            *(f"{wait:.2f} s" for wait in (x.first_wait, x.second_wait)),
            f"{x.as_script:.2f}",
        ]
        for name, x in rows.items()
    ]
    sets = {kind: [driver.__name__ for driver in drivers] for kind, drivers in KINDS.items()}
    summary = []
    for label, names in (sets | {"those not tuned on": HELD_OUT, "all": DRIVERS}).items():
        if own := [rows[name] for name in names if name in rows]:
            leads, waits = [x.lead for x in own], [x.first_wait for x in own]
            figures = geometric_mean(leads), min(leads), statistics.median(waits), max(waits)
            figures += (statistics.median(x.as_script for x in own),)
            summary.append(
                [
                    label,
                    *(f"{each:.2f}" for each in figures),
                    f"{sum(x.is_equal for x in own)} of {len(own)}",
                ]
            )
    table = report.table(
        [
            "Programs",
            "Lead",
            "Least",
            "Median wait, s",
            "Longest",
            "As a script, median",
            "Equal bits",
        ],
        summary,
    )
    report.publish("packages", f"{table}\n\n{report.table(header, details)}", options.write)
