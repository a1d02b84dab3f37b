"""The workloads under pytest-benchmark, beside NumPy: `pytest bench`."""

import pytest

from .peers import with_numpy, with_topi
from .race import expected_answer
from .workloads import WORKLOADS, Inputs, check


@pytest.mark.parametrize("library", [with_topi, with_numpy], ids=["topi", "numpy"])
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_workload(benchmark, workload, library):
    inputs = workload.make(Inputs())
    call = getattr(library, workload.operation)(*inputs)
    check(call(), expected_answer(workload, inputs))
    benchmark.group = f"{workload.group}: {workload.name}"
    benchmark(call)
