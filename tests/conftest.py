import os

import same_caches  # noqa: F401

# isort: split
import low_limits
import pytest
from hypothesis import HealthCheck, settings

import topi
from topi._ops import copy
from topi._ops.move import join

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    """Reach the kernels and the threaded paths, with uneven shares, on any machine."""
    monkeypatch.setattr(join, "LEAST_PIECE_BYTES", 0)  # Or NumPy would join every small array.
    monkeypatch.setattr(copy, "vector_bytes", lambda: 64)
    topi.set_num_threads(int(os.environ.get("TOPI_NUM_THREADS", 3)))


@pytest.fixture
def unraced(monkeypatch):
    """`jit` keeps what it fuses, however busy the machine is."""
    for limit in low_limits.UNRACED:
        monkeypatch.setattr(*limit)


@pytest.fixture
def eager_loops(monkeypatch):
    """`jit` compiles every loop, at once and for good."""
    for limit in low_limits.EAGER_LOOPS:
        monkeypatch.setattr(*limit)


@pytest.fixture
def eager(monkeypatch):
    """`jit` fuses every region, at once and for good."""
    for limit in low_limits.EAGER:
        monkeypatch.setattr(*limit)
