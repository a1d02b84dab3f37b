"""Plant small faults in topi, one at a time, and list those that the related tests miss.

    python tools/mutate.py --each 5 --seed 0 --family scatter gather

Faults are written into a copy of the source. Libraries that switch between faults at run time, as
mutmut does, wrap each function in Python that Numba cannot compile.
"""

import argparse
import ast
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from topi._runtime import cache

ROOT = Path(__file__).parent.parent

# A family's loops and planners, and the words that pick its tests by their names or files.
# fmt: off
FAMILIES = {
    "scatter": ("_loops/scatter*.py _ops/scatter/*.py", "scatter index_put sparse_to_dense test_accuracy out_may late_bad test_memory test_arithmetic moving_data"),
    "gather": ("_loops/gather.py _loops/bounds.py _ops/gather.py _ops/indexed.py", "gather take adv_index scatter_add late_bad test_memory test_indices moving_data empty_axes"),
    "copy": ("_loops/copy.py _ops/copy.py _ops/slices.py _ops/layout.py", "copy slice strided layout broadcast_to out_may test_memory moving_data"),
    "move": ("_loops/pad.py _loops/repeat.py _loops/interleave.py _ops/move/*.py", "pad repeat join concatenate stack tile trilu one_hot sequence index dense depth transpose flip test_move out_may"),
    "map": ("_loops/map.py _lang/memory/stages.py _lang/maths/operations.py _ops/map/*.py", "map. add: multiply where clip power less test_maths out_may test_memory"),
    "fuse": ("_fuse/**/*.py _ops/broadcast_reduce.py", "test_fuse test_guards broadcast_reduce"),
    "jit": ("_compiler/**/*.py", "test_jit test_guards test_fuse"),
    "reduce": ("_loops/reduce*.py _loops/summarise.py _lang/reductions/aggregations.py _lang/reductions/statistics.py _ops/reduce/*.py", "reduce. sum prod mean min max all: any var std nan_wins ends_early other_reductions equal_values"),
    "normalise": ("_loops/normalise*.py _lang/reductions/recipes.py _ops/normalise/*.py", "norm softmax equal_values between_two"),
    "order": ("_loops/topk.py _loops/order_rows.py _loops/distribute.py _loops/quantile.py _loops/search.py _loops/strays.py _loops/quicksort.py _ops/order/*.py", "order sort topk quantile median member permutation"),
    "unique": ("_loops/unique*.py _loops/survey.py _ops/unique/*.py", "unique full_hash"),
    "group": ("_loops/group*.py _lang/reductions/tallies.py _ops/group/*.py", "group segment"),
    "window": ("_loops/window*.py _lang/reductions/windows.py _ops/window/*.py _args/windows.py", "window rolling pool"),
    "convolution": ("_loops/convolve.py _loops/winograd*.py _loops/pointwise.py _loops/depthwise.py _lang/memory/products.py _ops/contract/*.py", "conv correlate"),
    "image": ("_loops/resample.py _loops/sample*.py _loops/suppress.py _ops/resample/*.py _ops/suppress.py", "image vision resize sample. suppress"),
    "repeats": ("_ops/repeats.py _runtime/repeated_calls.py", "test_repeats"),
    "scan": ("_loops/scan.py _loops/compress.py _loops/histogram.py _ops/scan.py _ops/compress.py _ops/histogram.py", "scan cum compress histogram selections unravel"),
}
# fmt: on

# The quickest to find a fault come first.
TESTS = "guards window_reach norm_range rules answers extremes explain arrays repeats fuzz maths move order unique group window convolution image fuse_memory fuse_passes fuse_shortcuts fuse jit jit_stages jit_errors jit_bits jit_profile broadcast_reduce memory accuracy dtypes"
SLOWEST_SECONDS = 600  # A fault may make a loop endless.

# No test asserts a time, so a fault in what only tunes speed could never be caught.
TUNING = re.compile(r"prefetch|fetch|work|ahead|soon|threads", re.IGNORECASE)

OTHER_SIGN = {ast.Add: ast.Sub, ast.Sub: ast.Add}
OTHER_BOUND = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
EXITS = (ast.Raise, ast.Return, ast.Break, ast.Continue)
CHECKS = re.compile(r"require|refuse|unsupported|\.(same|fixed|typed)$")  # Called for that alone.


class Fault(NamedTuple):
    family: str
    path: Path  # Within the package.
    kind: str
    node: ast.expr
    replacement: str

    def __str__(self):
        change = f"`{ast.unparse(self.node)}` -> `{self.replacement}`"
        return f"{self.path}:{self.node.lineno}:{self.node.col_offset} {self.kind}: {change}"

    def planted_in(self, source):
        lines, node = source.encode().splitlines(keepends=True), self.node
        before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(
            lines[node.end_lineno :]
        )
        return f"{before.decode()}({self.replacement}){after.decode()}"


def changes_to(node):
    """Yield (kind, expression, replacement) for the faults that suit a node."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            yield "constant", node, repr(value + 1)
        case ast.Subscript(slice=ast.Name() | ast.BinOp() | ast.Subscript() as index):
            yield "index", index, "0"
        case ast.BinOp(op=op) if type(op) in OTHER_SIGN:
            yield (
                "index",
                node,
                ast.unparse(ast.BinOp(node.left, OTHER_SIGN[type(op)](), node.right)),
            )
        case ast.Compare(ops=[op]) if type(op) in OTHER_BOUND:
            other = ast.Compare(node.left, [OTHER_BOUND[type(op)]()], node.comparators)
            yield "guard", node, ast.unparse(other)
        case ast.If(body=[*_, last], orelse=[]) if isinstance(last, EXITS):
            yield "guard", node.test, f"({ast.unparse(node.test)}) and False"
        case ast.Expr(value=ast.Call(func=callee) as call) if CHECKS.search(ast.unparse(callee)):
            yield "guard", call, "None"
        case ast.Call(func=ast.Name(id="lesser" | "greater" | "select"), args=[*_, kept]):
            yield "guard", node, ast.unparse(kept)


def running_nodes(node, inside=False):
    """The nodes that run when a function is called, less types, messages and tuning."""
    head = getattr(node, "name", None) or ast.unparse(node).partition("\n")[0]
    if isinstance(node, ast.Raise) or (isinstance(node, ast.stmt) and TUNING.search(head)):
        return
    if inside:
        yield node
    is_function = isinstance(node, ast.FunctionDef)
    for child in node.body if is_function else ast.iter_child_nodes(node):
        if child is not getattr(node, "annotation", None):
            yield from running_nodes(child, inside or is_function)


def faults_of(family, count, seed):
    """As many in loops as in planners, and each kind in turn."""
    package, rng, pools = ROOT / "topi", random.Random(f"{seed} {family}"), {}
    for path in (p for each in FAMILIES[family][0].split() for p in sorted(package.glob(each))):
        own = path.relative_to(package)
        for node in running_nodes(ast.parse(path.read_text("utf-8"))):
            for change in changes_to(node):
                pools.setdefault((change[0], own.parts[0] == "_ops"), []).append(
                    Fault(family, own, *change)
                )
    shuffled = [rng.sample(pool, len(pool)) for _, pool in sorted(pools.items())]
    return [pool[k] for k in range(count) for pool in shuffled if k < len(pool)][:count]


def kernels_using(path):
    """The names of the stored kernels that a change to this file outdates."""
    if path.parts[0] != "_loops":
        return [""] if path.parts[0] == "_lang" else []
    sources = [each.read_text("utf-8") for each in (ROOT / "topi" / "_loops").glob("*.py")]
    users = [each for each in sources if f"from .{path.stem} import" in each]
    return re.findall(
        r"@kernel\ndef (\w+)", "".join([*users, (ROOT / "topi" / path).read_text("utf-8")])
    )


def passes(family, fault=None):
    """Run a family's tests on a copy. Only without a fault do its kernels reach the real cache."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("topi", "tests", "bench", "tools", "examples", "docs"):
            shutil.copytree(ROOT / name, copy / name)
        shutil.copy(ROOT / "setup.cfg", copy)
        if fault:
            target = copy / "topi" / fault.path
            target.write_text(fault.planted_in(target.read_text("utf-8")), "utf-8")
            # The copy keeps these sources' digests, so that only what the fault reaches compiles.
            with (copy / "topi" / "_runtime" / "cache.py").open("a") as file:
                file.write(f"_SOURCES = {cache._SOURCES!r}\n")
            outdated = shutil.ignore_patterns(*(f"{name}*_*" for name in kernels_using(fault.path)))
            shutil.copytree(cache.folder(), copy / cache.build_digest(), ignore=outdated)
        words = " or ".join(FAMILIES[family][1].split())
        command = [sys.executable, "-m", "pytest", "-xq", "-k", words]
        command += [f"tests/test_{name}.py" for name in TESTS.split()]
        environment = {
            **os.environ,
            "TOPI_CACHE_DIR": str(copy if fault else cache.folder().parent),
        }
        try:
            run = subprocess.run(
                command, cwd=copy, env=environment, capture_output=True, timeout=SLOWEST_SECONDS
            )
        except subprocess.TimeoutExpired:
            return False
        if run.returncode and not fault:
            print(run.stdout.decode()[-3000:], run.stderr.decode()[-2000:])
        return run.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--each", type=int, default=6, help="faults in each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--at", nargs="+", default=[""], help="only faults whose line starts so")
    options = parser.parse_args()
    faults = [f for name in options.family for f in faults_of(name, options.each, options.seed)]
    faults = [fault for fault in faults if str(fault).startswith(tuple(options.at))]
    families = list(dict.fromkeys(fault.family for fault in faults))

    def survives(fault):
        survived = passes(fault.family, fault)
        print("SURVIVED" if survived else "caught  ", fault, flush=True)
        return survived

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for family, passed in zip(families, threads.map(passes, families), strict=True):
            if not passed:
                sys.exit(f"The tests of {family} fail with no fault planted.")
        outcomes = list(threads.map(survives, faults))
    print(f"\n{sum(outcomes)} of {len(faults)} faults survived.")
    print(*(fault for fault, survived in zip(faults, outcomes, strict=True) if survived), sep="\n")


if __name__ == "__main__":
    main()
