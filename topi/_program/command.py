"""`python -m topi run`, which is `python` in every way that the program can tell."""

import ast
import atexit
import builtins
import functools
import importlib.machinery
import io
import os
import pkgutil
import runpy
import sys
import types
import warnings
from collections.abc import Callable

from .._compiler.frontend.ownership import is_installed
from .._compiler.runtime import budget
from .program import Program

_STARTING_SECONDS = 0.1  # About what topi adds by being imported, and at exit.

# Python empties a module's globals when it frees that, and this one's frames are still running.
_own_main = sys.modules["__main__"]


def _new_main() -> dict[str, object]:
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    annotations: dict[str, object] = {"__annotations__": {}} if sys.version_info < (3, 14) else {}
    vars(module).update(
        annotations, __loader__=importlib.machinery.BuiltinImporter, __builtins__=builtins
    )
    return vars(module)


def _instrumented(program: Program, source: str | bytes, plain: types.CodeType) -> types.CodeType:
    compile_tree = functools.partial(
        compile, filename=plain.co_filename, mode="exec", dont_inherit=True
    )
    with warnings.catch_warnings():  # They were given once already. No other thread is running.
        warnings.simplefilter("ignore")
        try:
            return program.code_of(ast.parse(source), compile_tree)
        except (SyntaxError, RecursionError):  # It is nested too deeply.
            return plain


def _replace_first_path(path: str, is_optional: bool = True) -> None:
    """`python -m` has put the working folder there, unless it was told not to."""
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = path
    elif not is_optional:
        sys.path.insert(0, path)


def _script(program: Program, given: str, scope: dict[str, object]) -> Callable[[], object]:
    path = os.path.join(os.getcwd(), given)
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: {reason}", file=sys.stderr)
        sys.exit(2)
    _replace_first_path(os.path.dirname(os.path.realpath(path)))
    if (code := pkgutil.read_code(io.BytesIO(source))) is not None:
        loader: object = importlib.machinery.SourcelessFileLoader("__main__", path)
    else:
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        code = _instrumented(program, source, compile(source, path, "exec", dont_inherit=True))
    scope.update(__loader__=loader, __file__=path, __cached__=None)
    return functools.partial(exec, code, scope)


def _hidden_modules(folder: str) -> list[str]:
    """Those of the standard library that a file there stands in for. topi may need any of them."""
    own = (each.name for each in pkgutil.iter_modules([folder]))
    names = sys.stdlib_module_names.intersection(own).difference(sys.builtin_module_names)
    return [] if is_installed(os.path.join(folder, "")) else sorted(names - {"__main__"})


def _forget_own_imports(names: list[str]) -> None:
    """Python would only have loaded what `site` needs."""
    loaded = list(sys.modules)
    for name in loaded[loaded.index("site") if "site" in loaded else 0 :]:
        if name.partition(".")[0] in names:
            del sys.modules[name]


def _module(program: Program, name: str, sets_first_argument: bool) -> Callable[[], object]:
    """By the function that `python -m` calls, so that messages and tracebacks are its own."""
    names = vars(runpy)
    find = names["_get_module_details"]

    def find_once(*given: object) -> tuple[object, ...]:
        names["_get_module_details"] = find
        found, spec, code = find(*given)
        source = spec.loader.get_source(found) if hasattr(spec.loader, "get_source") else None
        return found, spec, _instrumented(program, source, code) if source else code

    names["_get_module_details"] = find_once
    return functools.partial(names["_run_module_as_main"], name, sets_first_argument)


def _hide_own_frames() -> None:
    """From the traceback of the error that is on its way out."""
    show = sys.excepthook

    def shown(
        kind: type[BaseException], error: BaseException, outer: types.TracebackType | None
    ) -> None:
        entries = []
        while outer:
            entries.append(outer)
            outer = outer.tb_next
        first = next(k for k, each in enumerate(entries) if each.tb_frame.f_globals is globals())
        own = [x for x in entries[first:] if x.tb_frame.f_globals is not globals()]
        for each, following in zip(own, [*own[1:], None], strict=False):
            each.tb_next = following
        sys.excepthook = show
        sys.last_traceback = error.__traceback__ = own[0] if own else None
        show(kind, error, error.__traceback__)

    sys.excepthook = shown


def _interpreter_arguments() -> list[str]:
    """Those before `-m topi`, whose `m` may end a run of flags, as in `-um topi` and `-umtopi`."""
    *earlier, last = sys.orig_argv[: 1 - len(sys.argv)]
    flags = (earlier.pop() if last == "topi" else last.removesuffix("topi")).removesuffix("m")
    return earlier if flags == "-" else [*earlier, flags]


def run(
    target: str, arguments: list[str], is_module: bool, is_exact: bool, report: bool | None
) -> None:
    """`report` says whether one that is printed at exit is to be full."""
    program, scope = Program(is_exact), _new_main()
    budget.charge(_STARTING_SECONDS)
    sys.orig_argv[:] = [*_interpreter_arguments(), *["-m"] * is_module, target, *arguments]
    sys.argv[:] = ["-m" if is_module else target, *arguments]
    try:
        if is_module:
            main = _module(program, target, sets_first_argument=True)
        elif pkgutil.get_importer(path := os.path.join(os.getcwd(), target)):  # A folder or a zip.
            _replace_first_path(path, is_optional=False)
            main = _module(program, "__main__", sets_first_argument=False)
        else:
            main = _script(program, target, scope)
        if report is not None:
            atexit.register(_print_report, program, target, report, os.getpid())
        if hidden := _hidden_modules(sys.path[0] or os.curdir):
            program.give_up(f"its folder hides the standard module `{hidden[0]}`. Rename that file")
            _forget_own_imports(hidden)
        program.begin()

        main()
    except SystemExit:
        raise
    except BaseException:
        _hide_own_frames()
        raise


def _print_report(program: Program, name: str, full: bool, process: int) -> None:
    if os.getpid() == process:
        program.end()
        print(program.report(name, full), file=sys.stderr)
