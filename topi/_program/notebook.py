"""`%load_ext topi`. IPython compiles each statement of a cell, and is given topi's code for it."""

import ast
import types
from collections.abc import Callable
from typing import TYPE_CHECKING

from .._compiler.runtime.blocks import Tree
from .program import Program

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_MAGIC = "topi_report"


class _Extension:
    def __init__(self, shell: "InteractiveShell") -> None:
        self._shell, self._plain_compiler = shell, type(shell.compile)
        self._program = Program(is_exact=True)
        self._events: dict[str, Callable[[object], None]] = {
            "pre_run_cell": self._begin,
            "post_run_cell": self._end,
        }

    def load(self) -> None:
        plain = self._plain_compiler

        def compiled(
            own: object, source: object, filename: str, mode: str, **options: object
        ) -> types.CodeType:
            def compile_tree(tree: object) -> types.CodeType:
                return plain.__call__(own, tree, filename, mode, **options)

            if not isinstance(source, ast.Module | ast.Interactive | ast.Expression):
                return compile_tree(source)
            tree: Tree = source
            return self._program.code_of(tree, compile_tree)

        self._shell.compile.__class__ = type(plain.__name__, (plain,), {"__call__": compiled})
        for event, action in self._events.items():
            self._shell.events.register(event, action)
        self._shell.register_magic_function(self.report, "line", _MAGIC)
        self._program.begin()

    def unload(self) -> None:
        self._shell.compile.__class__ = self._plain_compiler
        for event, action in self._events.items():
            self._shell.events.unregister(event, action)
        del self._shell.magics_manager.magics["line"][_MAGIC]
        self._program.end()
        self._program.release()

    def _begin(self, cell: object) -> None:
        if _MAGIC not in getattr(cell, "raw_cell", ""):
            self._program.forget()
        self._program.begin()

    def _end(self, _: object) -> None:
        self._program.end()

    def report(self, line: str) -> None:
        """Say where the last cell's time went, and why. `%topi_report full` leaves nothing out."""
        print(self._program.report("The last cell", full=line.strip() == "full"))


_extensions: dict[int, _Extension] = {}


def load(shell: "InteractiveShell") -> None:
    if id(shell) not in _extensions:
        _extensions[id(shell)] = _Extension(shell)
        _extensions[id(shell)].load()


def unload(shell: "InteractiveShell") -> None:
    if extension := _extensions.pop(id(shell), None):
        extension.unload()
