"""How the other files give a stand-in its methods, and NumPy's functions their recorded forms."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..proxy import StandIn

Recorder = TypeVar("Recorder", bound=Callable[..., Any])

FUNCTIONS: dict[Any, Callable[..., Any]] = {}


def records(*functions: Any) -> Callable[[Recorder], Recorder]:
    """The recorder takes the same arguments. If it returns `NotImplemented`, NumPy runs it."""

    def register(recorder: Recorder) -> Recorder:
        FUNCTIONS.update(dict.fromkeys(functions, recorder))
        return recorder

    return register


def methods(**members: Any) -> None:
    for name, member in members.items():
        setattr(StandIn, name, member)
