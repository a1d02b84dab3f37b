import argparse
import importlib

from .workloads import GROUPS

BENCHMARKS = {
    "race": "the workloads, against every installed peer",
    "whole_programs": "whole programs under jit, against NumPy and rewrites in JAX",
    "loops": "loops over elements under jit, against plain Python and numba.njit",
    "packages": "other people's programs under jit, against themselves",
    "stencil": "a stencil far beyond the cache under jit, against a rewrite in JAX",
    "scripts": "what `python -m topi run` costs programs that it cannot help",
    "jit_costs": "small arrays, changing numbers and recursion under jit, and its compile times",
    "layers": "the convolutions of two networks, against PyTorch",
    "cores": "a model of many cores, and the CPU time of many threads",
    "sweep": "dtypes, layouts, sizes and distributions, against NumPy",
    "elementwise": "single functions, other layouts and tiny calls, against NumPy",
    "dropin": "each accelerated function of topi.numpy, against NumPy",
    "njit": "calls inside @njit, against the same calls from Python",
    "accuracy": "the errors of the float functions",
    "memory": "peak memory, and growth at ten times the size",
    "startup": "import and first calls, with a warm and a cold cache",
    "cluster": "topi.dask, against dask.array and beyond the workers' memory",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench")
    commands = parser.add_subparsers(dest="benchmark", required=True)
    for name, purpose in BENCHMARKS.items():
        command = commands.add_parser(name, help=purpose)
        scope = command.add_mutually_exclusive_group()
        scope.add_argument("--write", action="store_true", help="update docs/performance.md")
        if name == "race":
            scope.add_argument("--group", choices=GROUPS, nargs="+")
            command.add_argument("--numpy-only", action="store_true")
            command.add_argument("--processes", type=int, default=2, help="to take the best of")
            command.add_argument("--odd", action="store_true", help="also run at nearby odd sizes")
        if name in ("sweep", "cores", "dropin", "whole_programs", "loops", "packages", "layers"):
            scope.add_argument("--only", default="", help="run the cases whose name has this text")
        if name == "sweep":
            command.add_argument("--seed", type=int, default=0)
            command.add_argument("--cases", type=int, help="how many; by default, all the rest")
    options = parser.parse_args()
    importlib.import_module(f"bench.{options.benchmark}").main(options)
