"""Python's parser, for a compiler that may be called at any moment of someone else's program.

Python 3.11 before 3.11.8 has one count of depth for all parses. A collection can pause one, to run
a finaliser. Another parse in that pause would make the first raise a `SystemError`.
"""

import ast
import sys
import threading
import time
from types import FrameType

_IS_SHARED = (3, 11) <= sys.version_info < (3, 11, 8)
_WAITS, _WAIT_SECONDS = 100, 1e-3


def _is_parsing(frame: FrameType | None) -> bool:
    while frame and frame.f_code is not ast.parse.__code__ and frame.f_code is not _parse.__code__:
        frame = frame.f_back
    return frame is not None


def _parse(text: str, flags: int) -> ast.Module:
    return compile(text, "", "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)


def parse(text: str, flags: int = 0) -> ast.Module:
    """It raises `RecursionError` if it is itself inside a paused parse."""
    for _ in range(_WAITS * _IS_SHARED):
        paused = [thread for thread, frame in sys._current_frames().items() if _is_parsing(frame)]
        if not paused:
            break
        if threading.get_ident() in paused:
            raise RecursionError("a parse inside another")
        time.sleep(_WAIT_SECONDS)
    return _parse(text, flags)
