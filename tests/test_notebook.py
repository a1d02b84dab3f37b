"""`%load_ext topi`, in a real kernel."""

import os
import re
import time

import low_limits
import pytest

manager = pytest.importorskip("jupyter_client.manager")

LOOP = "total = 0\nfor k in range(3_000_000):\n    total += k % 7"


class Notebook:
    def __init__(self, kernel, client):
        self.kernel, self.client = kernel, client

    def run(self, cell, interrupts=False):
        """All that the cell shows."""
        shown = []

        def show(message):
            content = message["content"]
            text = content.get("data", {}).get("text/plain") or content.get("text", "")
            shown.append(text + "\n".join(content.get("traceback", ())))
            if interrupts and "ready" in text:
                time.sleep(0.7)
                self.kernel.interrupt_kernel()

        self.client.execute_interactive(cell, output_hook=show, timeout=120, stop_on_error=False)
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(shown))


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    environment = os.environ | {"IPYTHONDIR": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    kernel, client = manager.start_new_kernel(cwd=folder, env=environment)
    own = Notebook(kernel, client)
    own.run("%load_ext topi\nimport numpy as np")
    own.run(low_limits.UNRACED_SOURCE)
    yield own
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_a_cell_is_compiled_and_shows_its_last_value(notebook):
    assert notebook.run(f"{LOOP}\ntotal + len([k])") == "8999995"
    assert "a loop, compiled" in notebook.run("%topi_report")
    assert notebook.run("len('ab');") == "" and notebook.run("_ + 1") == "8999996"
    assert notebook.run("[name for name in dir() if 'topi' in name]") == "[]"


def test_a_timed_cell(notebook):
    shown = notebook.run(f"%%time\n{LOOP}\nabs(total)")
    assert "Wall time" in shown and shown.endswith("8999994")
    assert "a loop, compiled" in notebook.run("%topi_report full")


def test_magics_inside_a_function_see_its_variables(notebook):
    notebook.run("def f(n):\n    x = %time sum([k for k in range(n)])\n    return x\nn = 2")
    assert notebook.run("f(4)").endswith(notebook.run("%unload_ext topi\nf(4)")[-1])
    notebook.run("%load_ext topi")
    assert "per loop" in notebook.run("%timeit -n 2 -r 2 abs(n)")


def test_an_error_shows_as_it_would(notebook):
    cell = "for k in range(-300_000, 1):\n    x = 1 / k"
    shown = notebook.run(cell)
    notebook.run("%unload_ext topi")
    plain = notebook.run(cell)
    assert "no" in notebook.run("%topi_report")
    notebook.run("%load_ext topi")
    assert "ZeroDivisionError" in shown
    assert re.sub(r"In\s?\[\d+\]", "", shown) == re.sub(r"In\s?\[\d+\]", "", plain)


def test_an_interrupt_leaves_the_variables_as_they_were(notebook):
    cell = "a, n = np.zeros(1, int), 0\nprint('ready', flush=True)\nwhile True:\n    a[0] += 1\n    n += 1"
    assert "KeyboardInterrupt" in notebook.run(cell, interrupts=True)
    assert "a loop, compiled" in notebook.run("%topi_report")
    assert notebook.run("n > 0 and int(a[0]) - n in (0, 1)") == "True"


def test_autoreload_reaches_a_function_that_is_compiled(notebook):
    def write(factor):
        text = f"def step(u, _):\\n    return (u * u + 1) / (u + 2) * 0 + {factor}"
        notebook.run(f"import os; print('{text}', file=open('model.py', 'w'), flush=True)")
        notebook.run(f"os.utime('model.py', (2e9 + {factor},) * 2)")

    write(1)
    notebook.run("%load_ext autoreload\n%autoreload 2\nimport functools\nfrom model import step")
    cell = "int(functools.reduce(step, range(2500), np.ones(100_000))[0])"
    assert notebook.run(cell) == "1" and "fused" in notebook.run("%topi_report full")
    write(7)
    assert notebook.run(cell) == "7"
