"""What `help()` and a type checker show of the public names."""

import doctest
import inspect
import re
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from checks import ROOT

import topi
import topi.dask

MODULES = topi, topi.nn, topi.image, topi.vision, topi.kernels, topi.dask
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in {*module.__all__, *["abs", "round"] * (module is topi)}
    if callable(getattr(module, name))
}


def sections_of(function):
    _, *parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(function), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_docstring_has_each_parameter_its_result_its_errors_and_an_example(name):
    sections, signature = sections_of(PUBLIC[name]), inspect.signature(PUBLIC[name])
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", sections.get("Parameters", ""), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(heads))) == set(signature.parameters)
    assert ("Returns" in sections) == (signature.return_annotation != "None")
    assert "Error" in sections["Raises"] and name in sections["Examples"]
    assert "numpy._typing" not in str(signature)  # `ArrayLike`, spelled out, fills a screen.


@pytest.mark.thorough
@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_its_example(name):
    names = {"np": np, "topi": topi, "dask": dask, "da": da}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert outcome.attempted and not outcome.failed


# Each comment is the start of what mypy must say of its line.
TYPED = """
import numpy as np, topi, topi.nn
@topi.jit
def scaled(x: np.ndarray, by: float) -> float: return float(x.sum() * by)
@topi.fuse
def shifted(x: np.ndarray, by: int) -> np.ndarray: return x + by
x = np.ones(3)
reveal_type(scaled(x, 2))  # note: Revealed type is "float"
reveal_type(scaled.report())  # note: Revealed type is "str"
reveal_type(shifted(x, 1))  # note: Revealed type is "numpy.ndarray
reveal_type(shifted(x, 1, out=x))  # note: Revealed type is "numpy.ndarray
reveal_type(topi.sum([[1, 2]], axis=0))  # note: Revealed type is "numpy.ndarray
reveal_type(topi.nn.relu([1.0]))  # note: Revealed type is "numpy.ndarray
reveal_type(topi.unique(x).values)  # note: Revealed type is "numpy.ndarray
reveal_type(topi.group_indices([1]).order)  # note: Revealed type is "numpy.ndarray
scaled(x, "twice")  # error: Argument 2
shifted(x, 0.5)  # error: No overload
topi.scatter(x, [0], [1], bounds="ignore")  # error: Argument "bounds"
topi.exp(x, x)  # error: Too many positional arguments
"""


@pytest.mark.thorough
def test_a_type_checker_sees_real_types_and_wrong_arguments(tmp_path):
    (program := tmp_path / "typed.py").write_text(TYPED)
    command = sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "--follow-imports=silent"
    said = subprocess.run([*command, program], cwd=ROOT, capture_output=True, text=True).stdout
    said = said.replace("builtins.", "")
    for number, line in enumerate(TYPED.splitlines(), 1):
        expected = line.partition("  # ")[2]
        assert (f"typed.py:{number}: {expected}" in said) == bool(expected), (line, said)
