"""A user's function on its way to a task."""

import functools
import io
import uuid
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle

from .._lang.glue.user_function import as_helper, is_helper, is_vectorized

# Numba knows these by identity, so each process keeps one object for each, under a token.
_tokens: dict[Any, str] = {}
_by_token: dict[str, Any] = {}


def _revived(token: str, payload: bytes) -> Any:
    if token not in _by_token:
        loaded = cloudpickle.loads(payload)
        _by_token.setdefault(token, loaded if is_vectorized(loaded) else as_helper(loaded))
    return _by_token[token]


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, unwrapped: object) -> None:
        super().__init__(file)
        self._unwrapped = unwrapped

    def reducer_override(self, value: Any) -> Any:
        ordinary = super().reducer_override(value)
        copied_helper = (
            isinstance(value, FunctionType) and ordinary is not NotImplemented and is_helper(value)
        )
        if value is self._unwrapped or not (copied_helper or is_vectorized(value)):
            return ordinary
        token = _tokens.setdefault(value, uuid.uuid4().hex)
        _by_token[token] = value
        return _revived, (token, _pickled(value))


def _dumps(value: object, unwrapped: object) -> bytes:
    _Pickler(file := io.BytesIO(), unwrapped).dump(value)
    return file.getvalue()


@functools.cache
def _pickled(known: object) -> bytes:
    return _dumps(known, known)


def frozen(fn: str | Callable[..., object]) -> bytes:
    """`fn`, with what it captures as that is now."""
    return _dumps(fn, None)


thawed = functools.lru_cache(maxsize=8)(cloudpickle.loads)
