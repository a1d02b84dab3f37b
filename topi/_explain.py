"""`explain`: plan a call as its operator would, and describe the route in place of running it."""

from __future__ import annotations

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


def explain(operator: Callable[..., Any], /, *args: object, **kwargs: object) -> Plan:
    """Say what a call would run, without computing its result.

    Parameters
    ----------
    operator : callable
        An operator of topi, a function of `topi.numpy`, or a fused function.
    *args, **kwargs
        Its arguments.

    Returns
    -------
    Plan
        `kernel` names the main dispatch rule, and may change between releases. `rank` counts the
        loops left after folding. `threads` is the most that any step uses. `compiled` is false on
        the reference, and where NumPy is left to do it.

    Raises
    ------
    TypeError
        If `operator` is none of those. The call's own errors are raised too.

    Examples
    --------
    >>> topi.explain(topi.sum, np.ones((100, 3), np.float32), axis=1)
    Plan(kernel='reduce.unrolled', dtype=dtype('float32'), rank=2, threads=1, compiled=True)
    """
    if hasattr(operator, "_explain"):
        return operator._explain(*args, **kwargs)
    if hasattr(operator, "_plan"):
        return read_plan(lambda: planner(operator)(*args, **kwargs))
    if _is_passed_on(operator):
        return read_plan(lambda: left_to_numpy(operator, *args, **kwargs))
    raise TypeError(
        f"operator must be an array operator of topi or a function of topi.numpy, not {operator!r}"
    )
