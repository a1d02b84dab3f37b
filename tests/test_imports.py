"""Imports point down."""

import ast
import collections
import importlib.util
import sys
from pathlib import Path

import pytest
from checks import finish, start_python

import topi
from topi._runtime import cache

PACKAGE = Path(topi.__file__).parent
LAYERS = [
    "reference",
    "_args",
    "_runtime",
    "_lang",
    "_loops",
    "_ops",
    "_compiler",
    "_fuse",
    "_program",
    "_nopython",
    "kernels",
]
FACES = ["numpy", "dask", "nn", "image", "vision"]
STAGES = ["guards", "ir", "frontend", "passes", "codegen", "runtime"]
JOBS = ["maths", "memory", "reductions", "glue"]

# They guard a compilation, and put nothing into its code.
UNSEEN_BY_KERNELS = "topi._runtime.compile_lock", "topi._runtime.internals"


def imported_by(part):
    """Every module that the files of a part of the package name, however deep in a function."""
    for path in (PACKAGE / part).rglob("*.py"):
        package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{base}.{alias.name}") for alias in node.names)


def test_every_part_has_a_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*LAYERS, *FACES}


@pytest.mark.parametrize("part", LAYERS + FACES)
def test_imports_point_down(part):
    below = LAYERS[: LAYERS.index(part)] if part in LAYERS else LAYERS
    for path, module in imported_by(part):
        top, _, rest = module.partition(".")
        if path.name == "library.py" and module == "topi.numpy":  # `jit` hands it some calls.
            continue
        if module.startswith("topi._args.hints."):  # Names of types, which hold no logic.
            continue
        assert top != "topi" or rest.partition(".")[0] in (part, *below), (path, module)


@pytest.mark.parametrize("job", JOBS)
def test_imports_point_down_within_the_language(job):
    assert {path.parent.name for path in PACKAGE.glob("_lang/*/__init__.py")} == set(JOBS)
    for path, module in imported_by(f"_lang/{job}"):
        if module.startswith("topi._lang."):
            assert module.split(".")[2] in ("hints", *JOBS[: JOBS.index(job) + 1]), (path, module)


@pytest.mark.parametrize("stage", STAGES)
def test_imports_point_down_within_the_compiler(stage):
    assert {path.parent.name for path in PACKAGE.glob("_compiler/*/__init__.py")} == set(STAGES)
    for path, module in imported_by(f"_compiler/{stage}"):
        if module.startswith("topi._compiler."):
            assert module.split(".")[2] in ("errors", *STAGES[: STAGES.index(stage) + 1]), (
                path,
                module,
            )


def test_the_cache_sees_all_that_compiled_code_imports():
    seen = {path for pattern in cache.COMPILED for path in PACKAGE.glob(pattern)}
    for part in ("_lang", "_loops", "_nopython/plain"):
        for path, name in imported_by(part):
            if name.startswith("topi.") and not name.startswith(UNSEEN_BY_KERNELS):
                module = sys.modules.get(name) or importlib.import_module(name.rpartition(".")[0])
                assert {path, Path(module.__file__)} <= seen, (path, name)


@pytest.mark.parametrize("part", LAYERS + FACES)
def test_the_compiler_stays_in_its_parts(part):
    allowed = {
        "numba": ("_runtime", "_lang", "_loops", "_nopython", "numpy"),
        "llvmlite": ("_runtime", "_lang", "_compiler", "_nopython"),
    }
    for path, module in imported_by(part):
        assert part in allowed.get(module.partition(".")[0], [part]), (path, module)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "imports",
    [
        "import topi, numba",
        "import numba, topi",
        "import topi._ops.gather, numba",  # As when an operator is unpickled.
        "import topi.nn as nn; import numba, types; topi = types.ModuleType('own'); topi.nn = nn",
    ],
)
def test_compiled_code_finds_the_operators_whatever_is_imported_first(imports):
    call = "numba.njit(lambda x: topi.nn.relu(x))(np.array([-1.0, 2]))"
    script = f"{imports}\nimport numpy as np\nprint({call})"
    assert finish(start_python("-c", script)) == "[0. 2.]"


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py"))
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    counts = collections.Counter(each.name.lstrip("_") for each in classes)
    assert not [name for name, count in counts.items() if count > 1]
