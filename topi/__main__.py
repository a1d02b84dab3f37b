"""The command line.

`run` speeds up a script, `info` describes the setup, and `warm` fills the cache.
"""

import argparse
import sys

_DTYPES = "float32", "float64", "int64", "uint8"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m topi")
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser(
        "run",
        help="run a script or a module as `python` does, only faster",
        usage="%(prog)s [options] (SCRIPT | -m MODULE) [ARGUMENTS ...]",
        allow_abbrev=False,
    )
    running.add_argument("--report", action="store_true", help="at exit, say where the time went")
    running.add_argument("--full-report", action="store_true", help="the same, with every place")
    running.add_argument("--inexact", action="store_true", help="allow topi's own maths and sums")
    running.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    running.add_argument("target", metavar="SCRIPT", help="a file, a folder, or with -m a module")
    commands.add_parser("info", help="print versions, CPU features, threads and the cache folder")
    warming = commands.add_parser("warm", help="compile the common kernels into the cache")
    warming.add_argument(
        "--dtype",
        nargs="+",
        default=_DTYPES,
        metavar="NAME",
        help=f"the dtypes to compile for (default: {' '.join(_DTYPES)})",
    )
    return parser


def main() -> None:
    parser, given = _parser(), sys.argv[1:]
    # All that follows a script's name is the script's own.
    names = (k for k, each in enumerate(given) if k and not each.startswith("-"))
    end = next(names, len(given)) + 1 if given[:1] == ["run"] else len(given)
    options = parser.parse_args(given[:end])
    if options.command == "run":
        from ._program.command import run

        report = options.full_report if options.report or options.full_report else None
        run(options.target, given[end:], options.is_module, not options.inexact, report)
        return
    from . import _upkeep, _warm, get_num_threads  # Only now, since they load Numba.

    try:
        get_num_threads()
    except ValueError as error:
        sys.exit(str(error))

    if options.command == "info":
        _upkeep.info()
    elif unknown := [each for each in options.dtype if each not in _warm.DTYPES]:
        parser.error(f"invalid choice: {unknown[0]!r} (choose from {', '.join(_warm.DTYPES)})")
    else:
        _upkeep.warm(options.dtype)


if __name__ == "__main__":
    main()
