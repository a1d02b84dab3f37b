"""What `python -m topi run` costs a program that it cannot help."""

import json
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

from . import report
from .startup import run_python

ROUNDS = 5

_PRODUCTS = "import numpy as np\na = np.ones((900, 900))\nfor _ in range(150):\n    b = a @ a"


def _commands(folder):
    (products := folder / "products.py").write_text(_PRODUCTS)
    (empty := folder / "empty.py").write_text("")
    records = [{"id": k, "tags": ["a", "b"], "score": k / 7} for k in range(250_000)]
    (data := folder / "records.json").write_text(json.dumps(records))
    tests = "pytest -q -p no:cacheprovider --pyargs numpy.lib.tests.test_function_base".split()
    return {
        "An empty script": [empty],
        "Products of matrices": [products],
        "`-m json.tool`": ["-m", "json.tool", data],
        "`-m tabnanny` on `email` and `asyncio`": [
            *("-m", "tabnanny"),
            *(Path(sysconfig.get_path("stdlib"), name) for name in ("email", "asyncio")),
        ],
        "`-m pytest` on some of NumPy's tests": ["-m", *tests],
    }


def wall_seconds(*arguments):
    """With an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        run_python(cache, *arguments)
        return time.perf_counter() - started


def _row(name, command):
    pairs = [
        (wall_seconds(*command), wall_seconds("-m", "topi", "run", *command)) for _ in range(ROUNDS)
    ]
    plain = statistics.median(each for each, _ in pairs)
    return [name, f"{plain:.2f} s", f"{statistics.median(b - a for a, b in pairs):.2f} s"]


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        rows = [_row(*each) for each in _commands(Path(folder)).items()]
    report.publish("scripts", report.table(["Program", "`python`", "Added"], rows), options.write)
