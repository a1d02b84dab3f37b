"""Race topi against every installed peer."""

import dataclasses
import math
import multiprocessing
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from . import peers, report
from .bare_stream import bare_seconds
from .timing import best_times, duration, geometric_mean
from .workloads import WORKLOADS, Inputs, check, nearby_odd

PACKAGES = {
    "PyTorch": "torch",
    "ONNX Runtime": "onnxruntime",
    "TVM": "apache-tvm",
    "OpenCV": "opencv-python-headless",
}
ROUNDS, BEHIND = 3, 0.95
CONTENDING = 2  # After the first process, only peers within this factor of the best run again.


@dataclasses.dataclass
class Heat:
    place: int  # In `WORKLOADS`.
    odd: bool
    runs: list = dataclasses.field(default_factory=list)  # Each process's times, by contestant.
    wrong: list = dataclasses.field(default_factory=list)
    streamed: tuple = ()  # Bytes of each input, and of the result.
    bare: float = math.inf  # Seconds to stream that many.
    peaks: tuple = ()  # Bytes, for topi and NumPy.

    @property
    def workload(self):
        return WORKLOADS[self.place]

    @property
    def times(self):
        return {name: min(run.get(name, math.inf) for run in self.runs) for name in self.runs[0]}

    @property
    def rivals(self):
        """The peers with the right answer, fastest first. NumPy's drifting sums still count."""
        excluded = {"topi", *self.wrong} - {"NumPy"}
        return sorted(self.times.keys() - excluded, key=self.times.get)

    def lead_in(self, times):
        return min(times.get(name, math.inf) for name in self.rivals) / times["topi"]

    @property
    def lead(self):
        return self.lead_in(self.times)

    @property
    def share(self):
        """topi's speed over a bare stream's. Empty where the work is not a stream."""
        return f"{self.bare / self.times['topi']:.0%}" if self.streamed else ""


def expected_answer(workload, inputs):
    if workload.operation == "sum":  # NumPy's float32 sums drift along slow axes.
        return inputs[0].sum(inputs[1], np.float64).astype(np.float32)
    if workload.operation == "argsort":
        return np.argsort(*inputs, kind="stable")
    return peers.prepare("NumPy", workload, inputs)()


def comparable(workload, inputs, result, expected):
    """A peer may order ties as it likes."""
    if workload.operation != "argsort":
        return result, expected
    return (np.take_along_axis(inputs[0], np.asarray(x), -1) for x in (result, expected))


def _peak(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _inspect(heat, inputs, calls):
    workload, expected = heat.workload, expected_answer(heat.workload, inputs)
    check(calls["topi"](), expected, workload.slack)
    for name in calls.keys() - {"topi", "NumPy"}:
        try:
            check(*comparable(workload, inputs, calls[name](), expected), workload.slack)
        except AssertionError:
            heat.wrong.append(name)
    if workload.streams:  # Rows that a slice skips are not read.
        read = [inputs[0][inputs[1][:-1]]] if workload.operation == "slice" else inputs
        heat.streamed = [x.nbytes for x in read if isinstance(x, np.ndarray)], expected.nbytes
    if workload.is_whole:
        heat.peaks = _peak(calls["topi"]), _peak(calls["NumPy"])


def run_heats(heats, names):
    for done, heat in enumerate(heats, 1):
        inputs, own = heat.workload.make(Inputs(nearby_odd if heat.odd else int)), names
        if heat.runs:
            times, rivals = heat.times, heat.rivals
            own = [name for name in rivals if times[name] < CONTENDING * times[rivals[0]]]
        calls = {name: peers.prepare(name, heat.workload, inputs) for name in ("topi", *own)}
        calls = {name: call for name, call in calls.items() if call}
        if not heat.runs:
            _inspect(heat, inputs, calls)
        heat.runs.append(best_times(calls, ROUNDS))
        if heat.streamed:
            heat.bare = min(heat.bare, bare_seconds(*heat.streamed))
        print(
            f"[{done}/{len(heats)}] {heat.workload.name}: {duration(heat.times['topi'])}, "
            f"{heat.lead:.2f}x {heat.rivals[0]}",
            file=sys.stderr,
        )
    return heats


def _table(heats, odd, last_header, last_cell):
    def cells(heat):
        times, leads = heat.times, list(map(heat.lead_in, heat.runs))
        return [
            f"`{heat.workload.name}`",
            *(duration(times[name]) for name in ("topi", "NumPy")),
            f"{heat.rivals[0]} {duration(times[heat.rivals[0]])}",
            f"**{heat.lead:.2f}**",
            f"{min(leads):.2f}–{max(leads):.2f}",
            f"{odd[heat.place].lead:.2f}" if odd else "",
            last_cell(heat),
        ]

    header = ["Workload", "topi", "NumPy", "Fastest peer", "Lead", "Spread", "Odd sizes"]
    return report.table([*header, last_header], map(cells, heats))


def _summary(heats, odd):
    def both(own):
        leads = [heat.lead for heat in own]
        return f"{geometric_mean(leads):.2f} / {min(leads):.2f}" if own else ""

    rows = []
    for group in dict.fromkeys(heat.workload.group for heat in heats):
        own = [heat for heat in heats if heat.workload.group == group]
        over_numpy = geometric_mean([heat.times["NumPy"] / heat.times["topi"] for heat in own])
        at_odd = [odd[heat.place] for heat in own if odd]
        rows.append([group, f"{over_numpy:.1f}", both(own), both(at_odd)])
    return report.table(
        ["Group", "Over NumPy", "Over the fastest peer, mean / least", "Odd sizes"], rows
    )


def _losses(heats, odd):
    """The peer and the share are those at the sizes where topi does worse."""
    rows = []
    for heat in heats:
        sizes = heat, odd.get(heat.place, heat)
        worse = min(sizes, key=lambda each: each.lead)
        if worse.lead < BEHIND:
            leads = f"{heat.lead:.2f}", f"{sizes[1].lead:.2f}" * bool(odd)
            name = f"`{heat.workload.name}`"
            rows.append([name, worse.rivals[0], *leads, worse.share])
    header = [f"Below {BEHIND}x", "Fastest peer", "Lead", "Odd sizes", "Of a bare stream"]
    return [report.table(header, rows)] if rows else []


def _chart(heats, name):
    leads = {heat.workload.name: (heat.lead, heat.rivals[0]) for heat in heats}
    report.chart(name, leads, "fastest peer's time over topi's (right of 1, topi is faster)")


def main(options):
    wanted = ["NumPy"] if options.numpy_only else list(peers.PEERS)
    names, sizes = list(filter(peers.installed, wanted)), {False, options.odd or options.write}
    if missing := [name for name in wanted if name not in names]:
        print(f"Not installed, so skipped: {', '.join(missing)}", file=sys.stderr)
    places = [k for k, w in enumerate(WORKLOADS) if not options.group or w.group in options.group]
    every = [Heat(place, odd) for odd in sorted(sizes) for place in places]
    for _ in range(options.processes):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            every = process.submit(run_heats, every, names).result()
    heats, odd = every[: len(places)], {heat.place: heat for heat in every if heat.odd}
    jobs, single = ([heat for heat in heats if bool(heat.peaks) == own] for own in (True, False))
    packages = [PACKAGES.get(n, n.lower()) for n in names[1:]]

    def peaks(heat):
        return " / ".join(f"{peak / 1e6:.0f}" for peak in heat.peaks)

    details = [
        *([_table(jobs, odd, "Peak MB, topi / NumPy", peaks)] if jobs else []),
        *([_table(single, odd, "Of a bare stream", lambda heat: heat.share)] if single else []),
    ]
    parts = [
        report.machine(*packages),
        _summary(heats, odd),
        *_losses(heats, odd),
    ]
    if wrong := [
        f"{n} on `{h.workload.name}` ({duration(h.times[n])})" for h in heats for n in h.wrong
    ]:
        parts.append(f"Answers off by over 0.2%, which do not count: {'; '.join(wrong)}.")
    if missing:
        parts.append(f"Not installed: {', '.join(missing)}.")
    report.publish("race", "\n\n".join(parts), options.write, "\n\n".join(details))
    if options.write:
        _chart(jobs, "jobs.png")
        _chart(single, "race.png")
