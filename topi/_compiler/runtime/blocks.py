"""Top-level code, of a script or of a notebook's cell, with a hook for each block of statements."""

import ast
import builtins
import ctypes
import dataclasses
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..._runtime.signals import signals_put_off
from ..frontend import top_level
from ..frontend.ownership import is_installed
from ..frontend.source import imported_by
from ..frontend.templates import Constants
from . import budget

if TYPE_CHECKING:
    from .functions import Profile

Tree = ast.Module | ast.Interactive | ast.Expression


@dataclasses.dataclass
class Blocks:
    """All of a program's. Each adds its profile when it is reached."""

    is_exact: bool
    is_wanted: bool = True
    profiles: list["Profile"] = dataclasses.field(default_factory=list)


class _Module(NamedTuple):
    imported: tuple[str, ...]
    may_import_numpy: bool
    blocks: Blocks


class TopLevelBlock:
    globals, locals = builtins.globals, builtins.locals  # The module may rebind those names.

    def __init__(self, statements: list[ast.stmt], module: _Module) -> None:
        self._statements, self._module = statements, module
        self.function: Callable[[], object] | None = None

    def applies(self, scope: dict[str, object], variables: object) -> bool:
        """It is instrumented only when it is reached, since most of a script may be brief."""
        module, allowance = self._module, budget.LOOP_OVERDRAFT * top_level.loops(self._statements)
        if variables is not scope or type(scope) is not dict or not budget.has_credit(-allowance):
            return False
        if not module.blocks.is_wanted:
            return False
        code = sys._getframe(1).f_code
        if "numpy" not in sys.modules and (
            not module.may_import_numpy or is_installed(code.co_filename)
        ):
            return False
        with signals_put_off(), budget.waiting():
            import numpy as np

            from .functions import Profile

            arrays = [name for name, x in list(scope.items()) if type(x) is np.ndarray]
            try:
                code, source = top_level.function_of(
                    self._statements, code, module.imported, arrays
                )
            except (SyntaxError, RecursionError):  # It is nested too deeply.
                return False
            profile = Profile(module.blocks.is_exact, types.FunctionType(code, scope), source)
        module.blocks.profiles.append(profile)
        self.function = types.FunctionType(profile.code, scope)
        return not profile.is_plain

    @staticmethod
    def hide_frame() -> None:
        """The function's frame stands for the module's."""
        _, error, traceback = sys.exc_info()
        if error and traceback and traceback.tb_next:
            error.__traceback__ = traceback.tb_next
            if sys.version_info < (3, 11):  # It raises again with a traceback that it kept apart.
                parts = [ctypes.py_object(x) for x in (type(error), error, traceback.tb_next)]
                for part in parts:  # The call takes these references.
                    ctypes.pythonapi["Py_IncRef"](part)
                ctypes.pythonapi["PyErr_SetExcInfo"](*parts)


def module_code(
    tree: Tree,
    compile_tree: Callable[[Tree], types.CodeType],
    blocks: Blocks,
) -> types.CodeType:
    constants = Constants()
    imported = tuple(imported_by(tree.body)) if isinstance(tree, ast.Module) else ()

    module = _Module(imported, top_level.may_import_numpy_first(tree), blocks)

    def new_hook(statements: list[ast.stmt]) -> str:
        return constants.literal_for(TopLevelBlock(statements, module))

    if isinstance(tree, ast.Module):
        tree = ast.Module(top_level.with_blocks(tree.body, new_hook), tree.type_ignores)
    elif isinstance(tree, ast.Expression):
        tree = ast.Expression(top_level.as_block(tree.body, new_hook))
    else:
        tree = ast.Interactive(
            [
                ast.copy_location(ast.Expr(top_level.as_block(each.value, new_hook)), each)
                if isinstance(each, ast.Expr)
                else each
                for each in tree.body
            ]
        )
    return constants.put_into(compile_tree(tree))
