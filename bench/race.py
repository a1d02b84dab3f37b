"""Race topi against every installed peer."""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

import topi

from . import peers, report
from .peers import with_numpy, with_topi
from .timing import best_times, duration, geometric_mean
from .workloads import WORKLOADS, Inputs, Workload, check, nearby_odd

PACKAGES = {"PyTorch": "torch", "ONNX Runtime": "onnxruntime", "TVM": "apache-tvm"}


class Heat(NamedTuple):
    workload: Workload
    times: dict
    wrong: list
    streamed: int

    @property
    def rival(self):
        """The fastest peer with the right answer. NumPy's drifting sums still count."""
        excluded = {"topi", *self.wrong} - {"NumPy"}
        return min((name for name in self.times if name not in excluded), key=self.times.get)

    @property
    def lead(self):
        return self.times[self.rival] / self.times["topi"]


def expected_answer(workload, inputs):
    if workload.operation == "sum":  # NumPy's float32 sums drift along slow axes.
        return inputs[0].sum(inputs[1], np.float64).astype(np.float32)
    if workload.operation == "argsort":
        return np.argsort(*inputs, kind="stable")
    return getattr(with_numpy, workload.operation)(*inputs)()


def comparable(workload, inputs, result, expected):
    """A peer may order ties as it likes."""
    if workload.operation != "argsort":
        return result, expected
    return (np.take_along_axis(inputs[0], np.asarray(x), -1) for x in (result, expected))


def run_heat(workload, modules, sizes):
    inputs = workload.make(Inputs(sizes))
    expected = expected_answer(workload, inputs)
    calls, wrong = {"topi": getattr(with_topi, workload.operation)(*inputs)}, []
    check(calls["topi"](), expected)
    for name, module in modules.items():
        prepare = getattr(module, workload.operation, None)
        if call := prepare and prepare(*inputs):
            calls[name] = call
            try:
                check(*comparable(workload, inputs, call(), expected))
            except AssertionError:
                wrong.append(name)
    read = sum(x.nbytes for x in inputs if isinstance(x, np.ndarray))
    if workload.operation == "slice":  # Rows that are skipped are not read.
        read = inputs[0][inputs[1][:-1]].nbytes
    written = expected.nbytes if workload.streams else 0
    return Heat(workload, best_times(calls), wrong, read + written)


def copy_bandwidth():
    """Bytes read and written per second by NumPy copying 64 MB on all threads."""
    threads = topi.get_num_threads()
    source, target = (np.array_split(np.ones(8 << 20), threads) for _ in range(2))
    with ThreadPoolExecutor(threads) as pool:
        seconds = best_times({"copy": lambda: list(pool.map(np.copyto, target, source))})["copy"]
    return 2 * (64 << 20) / seconds


def run_all(workloads, modules, sizes):
    heats = []
    for place, workload in enumerate(workloads, 1):
        heat = run_heat(workload, modules, sizes)
        heats.append(heat)
        print(
            f"[{place}/{len(workloads)}] {workload.name}: {duration(heat.times['topi'])}, "
            f"{heat.lead:.2f}x {heat.rival}",
            file=sys.stderr,
        )
    return heats


def _rows(heats, odd, bandwidth):
    for k, heat in enumerate(heats):
        own = heat.times["topi"]
        yield [
            heat.workload.group,
            f"`{heat.workload.name}`",
            duration(own),
            duration(heat.times["NumPy"]),
            f"{heat.rival} {duration(heat.times[heat.rival])}",
            f"**{heat.lead:.2f}**",
            f"{odd[k].lead:.2f}" if odd else "",
            f"{heat.streamed / own / bandwidth:.0%}" if heat.workload.streams else "",
        ]


def _chart(heats):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 8), layout="constrained")
    axes = figure.subplots()
    leads = np.array([heat.lead for heat in heats])
    colours = np.where(leads >= 1, "#2a7ab0", "#c8553d")
    bars = axes.barh([heat.workload.name for heat in heats], leads - 1, left=1, color=colours)
    axes.bar_label(bars, [f"{h.lead:.2f}x {h.rival}" for h in heats], padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(0.4, 3 * leads.max()), ylim=(len(heats), -1))
    axes.set_xticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    axes.minorticks_off()
    axes.set_xlabel("fastest peer's time over topi's (right of 1, topi is faster)")
    axes.axvline(1, color="black", linewidth=0.8)
    figure.savefig(report.DOCS / "race.png", dpi=100)


def main(options):
    modules, missing = peers.load(["NumPy"] if options.numpy_only else peers.PEERS)
    if missing:
        print(f"Not installed, so skipped: {', '.join(missing)}", file=sys.stderr)
    chosen = [w for w in WORKLOADS if not options.group or w.group in options.group]
    heats = run_all(chosen, modules, lambda n: n)
    odd = run_all(chosen, modules, nearby_odd) if options.odd or options.write else []
    bandwidth = copy_bandwidth()
    packages = [PACKAGES.get(name, name.lower()) for name in modules if name != "NumPy"]
    header = [
        "Group",
        "Workload",
        "topi",
        "NumPy",
        "Fastest peer",
        "Lead",
        "Odd sizes",
        "Bandwidth",
    ]
    parts = [
        f"{report.machine(*packages)} Copy bandwidth: {bandwidth / 1e9:.0f} GB/s.",
        report.table(header, _rows(heats, odd, bandwidth)),
    ]
    if large := [h.times["NumPy"] / h.times["topi"] for h in heats if h.workload.group != "small"]:
        parts.append(
            f"Against NumPy, the large workloads' geometric mean is {geometric_mean(large):.1f}x "
            f"and their least lead {min(large):.1f}x."
        )
    if large and not options.numpy_only:
        leads = [heat.lead for heat in heats if heat.workload.group != "small"]
        parts[-1] += (
            f" Against the fastest peer, they are {geometric_mean(leads):.1f}x "
            f"and {min(leads):.2f}x."
        )
    if wrong := [
        f"{n} on `{h.workload.name}` ({duration(h.times[n])})" for h in heats for n in h.wrong
    ]:
        parts.append(f"Answers off by over 0.2%, which do not count: {'; '.join(wrong)}.")
    if missing:
        parts.append(f"Not installed: {', '.join(missing)}.")
    report.publish("race", "\n\n".join(parts), options.write)
    if options.write:
        _chart(heats)
