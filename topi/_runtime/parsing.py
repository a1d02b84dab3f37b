"""Python's parser, for a compiler that may be called at any moment of someone else's program.

Python 3.11 before 3.11.8 has one count of depth for all parses. A collection can pause one, to run
a finaliser. Another parse in that pause would make the first raise a `SystemError`.
"""

import ast
import sys
import time
import traceback
from collections.abc import Iterable
from types import FrameType

from .stacks import other_stacks

_IS_SHARED = (3, 11) <= sys.version_info < (3, 11, 8)
_WAITS, _WAIT_SECONDS = 100, 1e-3


def _is_parsing(stack: Iterable[FrameType]) -> bool:
    return any(x.f_code is ast.parse.__code__ or x.f_code is _parse.__code__ for x in stack)


def _parse(text: str, flags: int) -> ast.Module:
    return compile(text, "", "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)


def parse(text: str, flags: int = 0) -> ast.Module:
    """It raises `RecursionError` if it is itself inside a paused parse."""
    for _ in range(_WAITS * _IS_SHARED):
        if _is_parsing(frame for frame, _ in traceback.walk_stack(sys._getframe())):
            raise RecursionError("a parse inside another")
        if not any(map(_is_parsing, other_stacks().values())):
            break
        time.sleep(_WAIT_SECONDS)
    return _parse(text, flags)
