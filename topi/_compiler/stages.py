"""What each stage of the compiler makes of a function's first region, as text. Nothing is run."""

import ast
import inspect
import types
from typing import NamedTuple

from .codegen.kernels import module_of
from .frontend.regions import longest_region
from .guards.sizes import History
from .ir.printer import Printer, conditions
from .passes.pipeline import launches_of
from .runtime.commands import CommandWriter
from .runtime.functions import Profile
from .runtime.native.records import Command
from .runtime.plans import guard_text


class Stages(NamedTuple):
    statements: str
    graph: str
    launches: str
    conditions: str
    llvm: list[str]  # For each kernel.
    commands: str
    guard: str


def stages_of(
    function: types.FunctionType, *calls: tuple[object, ...], exact: bool = True
) -> Stages:
    """Each of `calls` is a tuple of arguments. Sizes that differ between them become symbols.

    The region may read no variable but the parameters.
    """
    window, history = Profile(exact, function).entries[0].window, History()
    for arguments in calls:
        (given := inspect.signature(function).bind(*arguments)).apply_defaults()
        values = [function.__globals__, *(given.arguments[name] for name in window.parameters)]
        with longest_region(window, values, history, exact) as region:
            printer = Printer()
            traced = "\n".join(printer.graph(region.graph))
            launches = launches_of(region.graph)
            writer = CommandWriter(region.graph, launches)
    return Stages(
        "\n".join(
            ast.unparse(each.node) for each in window.statements[: region.end - window.first]
        ),
        traced,
        "\n".join(printer.launches(launches)),
        "\n".join(conditions(region.graph.sizes)),
        [str(module_of(nest.kernel)) for nest in writer.nests],
        " ".join(Command(code).name for code, *_ in writer.commands),
        guard_text(region, launches, [each.source for each in writer.arguments]),
    )
