"""Counts of references. Values only borrow their objects, so none may be freed during a run."""

import functools
import operator

from ...guards import object_layout
from ...guards.object_layout import COUNT, TYPE_OFFSET
from ...ir.flow import Scalar, Word
from .unit import Scope


def has_type(scope: Scope, reference: Word, kind: type) -> Scalar:
    return scope.code.load("int64", reference, TYPE_OFFSET).equals(scope.object(kind))


def count_of(scope: Scope, reference: Word) -> Scalar:
    """In the width that Python writes it in, since a wider load would wait for that store."""
    return scope.code.load("int32" if object_layout.HAS_IMMORTALS else "int64", reference, COUNT)


def take(scope: Scope, reference: Word) -> Word:
    """A new reference."""
    code = scope.code
    if not object_layout.has_plain_counts() or code.procedure.is_cold:
        scope.call("Py_IncRef", reference, gives=None)
    elif object_layout.HAS_IMMORTALS:
        with code.when((count := count_of(scope, reference)) >= 0):
            code.store(count + 1, reference, COUNT)
    else:
        code.store(count_of(scope, reference) + 1, reference, COUNT)
    return reference


def release(scope: Scope, reference: Word) -> None:
    """Of an object that no value borrows, or that something else holds."""
    code = scope.code
    if not object_layout.has_plain_counts():
        scope.call("Py_DecRef", reference, gives=None)
        return
    with code.when(is_shared := (count := count_of(scope, reference)) > 1):
        code.store(count - 1, reference, COUNT)
    with code.unless(is_shared | (object_layout.HAS_IMMORTALS and count < 0)):
        scope.call("Py_DecRef", reference, gives=None)


def let_go(scope: Scope, reference: Word) -> None:
    """Of what a container has lost. The caller has made sure of room to keep it."""
    tests = (has_type(scope, reference, kind) for kind in (float, int, bool))
    is_copied = not scope.is_logged and functools.reduce(operator.or_, tests)
    with scope.code.when(is_copied):  # Values hold the number, and not its object.
        release(scope, reference)
    with scope.code.unless(is_copied):
        scope.keep(reference)
