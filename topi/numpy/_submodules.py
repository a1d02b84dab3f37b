"""Make `from topi.numpy.linalg import norm` import NumPy's module, and not a second copy."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class NumPySubmodules:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name.startswith("topi.numpy.") and importlib.util.find_spec(name.removeprefix("topi.")):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(
            module.__name__.removeprefix("topi.")
        )
