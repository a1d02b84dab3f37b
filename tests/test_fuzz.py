"""A short seeded fuzz of each operator. `make fuzz` runs a long one."""

import fuzz
import numpy as np
import pytest
from checks import finish, run_script, start_python
from operators import OPERATORS

pytestmark = pytest.mark.thorough

CALLS = 12  # For each unit of an operator's weight.


@pytest.mark.parametrize("name", OPERATORS)
def test_operator(name):
    record = OPERATORS[name]
    compared = fuzz.fuzz(range(CALLS * record.weight), [np.dtype(record.dtype)], False, [name])
    assert compared >= CALLS // 4


def test_with_low_limits_and_bounds_checking():
    process = start_python("tests/fuzz.py", "--calls", 300, "--low-limits", NUMBA_BOUNDSCHECK=1)
    assert finish(process).endswith("300 calls agree")


def test_gathers_by_eights_stay_in_bounds():
    script = "print(sum(topi.take(np.ones(9), np.arange(n) % 9).sum() for n in range(40)))"
    assert run_script(script, NUMBA_BOUNDSCHECK=1) == "780.0"


def test_full_hash_tables_stay_in_bounds():
    script = """
        import topi.numpy as tnp
        keys = np.arange(400_001) << 40
        print(topi.explain(tnp.isin, keys, keys[:300]).kernel, tnp.isin(keys, keys[:300]).sum())
        print(len(topi.unique(keys[::-1], is_sorted=False)[0]))
    """
    assert run_script(script, NUMBA_BOUNDSCHECK=1).split() == ["member.hash", "300", "400001"]
