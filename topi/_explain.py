"""`explain`."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ._runtime.calls import Plan, left_to_numpy, planner, read_plan


def _is_passed_on(function: Any) -> bool:
    """Whether `topi.numpy` offers it as NumPy's own."""
    owner = getattr(function, "__self__", function)
    if isinstance(owner, np.ufunc):
        return True
    if not (callable(function) and str(getattr(function, "__module__", "")).startswith("numpy")):
        return False
    name = getattr(function, "__name__", "")
    face = importlib.import_module("topi.numpy")
    return getattr(np, name, None) is not function or getattr(face, name) is function


def explain(operator: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Plan:
    """Return the `Plan` for `operator(*args, **kwargs)`, without computing its result."""
    if hasattr(operator, "_explain"):
        return operator._explain(*args, **kwargs)
    if hasattr(operator, "_plan"):
        return read_plan(lambda: planner(operator)(*args, **kwargs))
    if _is_passed_on(operator):
        return read_plan(lambda: left_to_numpy(operator, *args, **kwargs))
    raise TypeError(
        f"operator must be an array operator of topi or a function of topi.numpy, not {operator!r}"
    )
