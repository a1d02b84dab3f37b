"""A program that keeps faulting in pages has its large blocks reused, within its own peak."""

import sys

import pytest
from checks import run_script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's counts")

START = """
import resource, time, numpy as np
from topi._compiler.runtime import page_faults
SIZE = 5_000_000  # The C library never keeps so large a block.
def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() / 1e6
tend = page_faults._tender()
tend(True)
start = megabytes()
def held():
    return round((megabytes() - start) / 40)
"""


def test_a_block_is_reused_and_is_zeroed_if_it_must_be():
    text = """
np.ones(SIZE)
print(held(), np.empty(SIZE)[-1], (np.ones(99_999).any() and np.zeros(99_999).any()))
untouched = np.zeros(SIZE)
print(held())
del untouched
np.ones(SIZE)
print(np.empty(SIZE + 1)[9])
a = np.ones(SIZE)
a.resize(2 * SIZE, refcheck=False)
del a
print(np.ones(2 * SIZE).sum() == 2 * SIZE)
"""
    assert run_script(START + text).split() == ["1", "1.0", "False", "0", "0.0", "True"]


def test_spare_blocks_never_add_to_the_peak_and_go_when_they_are_unused():
    text = """
most = 0
for k in range(9):
    a, b = np.ones(SIZE + k), np.ones(SIZE + k % 2)
    most = max(most, held())
    del a, b
print(most, held())
for is_wanted in (True, True):
    tend(is_wanted)
    print(held())
a = np.ones(SIZE)
np.ones(SIZE)
tend(False)
del a
print(held())
"""
    assert run_script(START + text).split() == ["2", "2", "2", "0", "0"]


def test_a_loop_under_jit_stops_faulting_and_numpy_gets_its_allocator_back():
    text = """
import topi, jitted
tend(False)
def is_reused():
    np.ones(SIZE)
    return np.empty(SIZE)[-1] == 1
body = "for _ in range(2000):\\n if is_reused(): return True"
print(is_reused(), jitted.jit(body, "", is_reused=is_reused)())
deadline = time.time() + 30
while is_reused() and time.time() < deadline: time.sleep(0.05)
print(is_reused())
"""
    assert run_script(START + text).split() == ["False", "True", "False"]
