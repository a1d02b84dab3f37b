"""The workloads under pytest-benchmark, beside NumPy: `pytest bench`."""

import pytest

from .peers import prepare
from .race import expected_answer
from .workloads import WORKLOADS, Inputs, check


@pytest.mark.parametrize("library", ["topi", "NumPy"])
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_workload(benchmark, workload, library):
    inputs = workload.make(Inputs())
    call = prepare(library, workload, inputs)
    check(call(), expected_answer(workload, inputs), workload.slack)
    benchmark.group = f"{workload.group}: {workload.name}"
    benchmark(call)
