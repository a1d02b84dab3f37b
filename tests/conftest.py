import os

import pytest
from hypothesis import HealthCheck, settings

import topi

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
def three_threads():
    """Reach the threaded paths, with uneven shares, on any machine."""
    topi.set_num_threads(int(os.environ.get("TOPI_NUM_THREADS", 3)))
