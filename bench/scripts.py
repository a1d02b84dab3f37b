"""What `python -m topi run` costs a program that it cannot help."""

import json
import sysconfig
import tempfile
import time
from pathlib import Path

from . import report
from .startup import run_python

ROUNDS = 3

_PRODUCTS = "import numpy as np\na = np.ones((900, 900))\nfor _ in range(80):\n    b = a @ a"


_WORDS = """
import collections, pathlib, re, sys
counts = collections.Counter()
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.py")) * 3:
    for line in path.read_text("latin-1").splitlines():
        counts.update(re.findall("[a-z]+", line.lower()))
print(counts.most_common(9))
"""


def _commands(folder):
    (products := folder / "products.py").write_text(_PRODUCTS)
    (words := folder / "words.py").write_text(_WORDS)
    (empty := folder / "empty.py").write_text("")
    records = [{"id": k, "tags": ["a", "b"], "score": k / 7} for k in range(120_000)]
    (data := folder / "records.json").write_text(json.dumps(records))
    tests = "pytest -q -p no:cacheprovider --pyargs numpy.lib.tests.test_function_base".split()
    return {
        "An empty script": [empty],
        "Products of matrices": [products],
        "`-m json.tool`": ["-m", "json.tool", data],
        "A script that counts words": [words, sysconfig.get_path("stdlib")],
        "`-m pytest` on some of NumPy's tests": ["-m", *tests, "-k", "not Fraction"],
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
    plain, own = map(min, zip(*pairs, strict=True))
    return [name, f"{plain:.2f} s", f"{own - plain:.2f} s"]


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        rows = [_row(*each) for each in _commands(Path(folder)).items()]
    report.publish("scripts", report.table(["Program", "`python`", "Added"], rows), options.write)
