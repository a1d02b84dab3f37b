"""A Numba that has moved an internal costs only the feature that needs it."""

import types

import numba
import pytest
from checks import finish, start_python

from topi._runtime import internals, lean

SCRIPT = """
import sys, warnings, numba, numpy as np
numba.njit(lambda: 0)()  # Numba itself has found what it needs by now.
{damage}
import topi
for call in (
    lambda: topi.reference.sum([1, 2]),
    lambda: topi.sum([1, 2]),
    lambda: topi.broadcast_reduce(lambda a: a, [1, 2]),
):
    try:
        print("gives", call())
    except Exception as error:
        print("fails:", error)
"""


@pytest.mark.thorough
@pytest.mark.parametrize(
    "damage, working",
    [
        ("del numba.core.ir_utils.build_definitions", 2),
        ("del numba.core.errors.UnsupportedBytecodeError", 2),
        ("del numba.core.compiler.compile_ir", 2),
        ("del numba.core.compiler.CompileResult._reduce", 3),
        ("del numba.core.untyped_passes.RewriteDynamicRaises", 3),
        ("sys.modules['numba.cpython.listobj'] = None", 3),
        ("del numba.core.imputils.iternext_impl", 1),
    ],
)
def test_a_moved_internal(damage, working, tmp_path):
    folders = {"TOPI_CACHE_DIR": "", "NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": tmp_path}
    output = finish(start_python("-c", SCRIPT.format(damage=damage), **folders))
    assert output.count("gives 3") == working, output
    assert "tested with Numba 0.61 to" in output


@pytest.mark.parametrize("guard", [internals.needed_for, internals.optional])
def test_other_errors_are_not_blamed_on_numba(guard):
    for fault, error in [
        (lambda: types.SimpleNamespace().missing, AttributeError),
        (lambda: None + 1, TypeError),
        (lambda: __import__("no_such_module"), ImportError),
    ]:
        with pytest.raises(error), guard("a feature"):
            fault()


def test_a_lost_name_that_topi_inherits_is():
    with pytest.warns(RuntimeWarning, match="tested with"), internals.optional("a feature"):
        object.__new__(lean.Finished)._no_such_name()


def test_a_lost_parameter_is():
    with pytest.raises(RuntimeError, match="tested with"), internals.needed_for("a feature"):
        numba.typeof(1, no_such_parameter=2)
