"""`python -m topi run` is `python`, in all that a program or its user can see, only faster."""

import os
import signal
import subprocess
import sys
import textwrap
import zipfile

import low_limits
import pytest
from checks import finish, start_python

FACTS = """
    '''Its docstring.'''
    import sys, threading
    import numpy as np
    total = 0
    for k in range(50_000):
        total += k % 7
    square, squares = lambda x: x * x, (x for x in [1])
    if total:
        class Point: ...
        def helper(): return total
        width: int = 3
    print(total, helper(), square.__qualname__, squares.__qualname__, Point.__qualname__)
    print({k: v for k, v in globals().items() if k[0] == "_" and k not in ("__loader__", "__spec__")})
    print(type(__loader__), __spec__ and __spec__.name, sorted(dir()), locals() is globals())
    print(sys.argv, sys.orig_argv[1:], sys.path, sys.modules["__main__"].total, threading.active_count())
"""

WORKERS = """
    import multiprocessing, pickle, sys
    class Point:
        def __init__(self, x): self.x = x
    def work(n):
        total = 0
        for k in range(n): total += k % 7
        return Point(total)
    if __name__ == "__main__":
        print(pickle.loads(pickle.dumps(work(300_000))).x, flush=True)
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            print([each.x for each in pool.map(work, [10, 300_000])])
"""

# fmt: off
SCRIPTS = {
    "an error in a loop": "import numpy as np\na = np.ones(300_000)\nfor i in range(300_001):\n    a[i] = i / 2",
    "an error in a helper": "def f(x):\n    return 1 / x\ntry:\n    print([f(k) for k in range(-300_000, 1)])\nexcept ZeroDivisionError as e:\n    raise ValueError('none') from e",
    "an error that it prints": "import traceback\ntry:\n    int('x')\nexcept ValueError:\n    traceback.print_exc()",
    "a syntax error": "print(1)\nx = (",
    "a late syntax error": "print(1)\nreturn 2",
    "syntax that draws a warning": "x = len('\\d')\nfor k in range(3): print(k is 1, x is 1.5)",
    "a status": "import sys\nfor k in range(3): sys.exit(k + 3)",
    "a message": "raise SystemExit(str(2 * 3))",
    "an interrupt": "import signal\nsignal.signal(2, signal.default_int_handler)\nfor k in range(9): signal.raise_signal(signal.SIGINT)",
    "a hook of its own": "import sys, traceback\nsys.excepthook = lambda *e: print(len(traceback.extract_tb(e[2])))\nint('x')",
    "a warning": "import numpy as np\na = np.zeros(9)\nfor k in range(3): b = 1 / a",
    "a future import": "from __future__ import annotations\nfor k in range(2):\n    def f(x: missing): ...\nprint(f.__annotations__)",
    "settings before NumPy": "import os, sys\nfor name in ['OMP_NUM_THREADS']: os.environ[name] = str(1)\nprint('numpy' in sys.modules)",
    "a helper that may set NumPy up": "import sys\ndef main():\n    import cloudpickle\nfor k in range(2): print('numpy' in sys.modules)",
    "another encoding": "# coding: latin-1\nprint(ascii('\xe9' * len('ab')))",
}
# fmt: on


def outcomes(folder, *arguments):
    def outcome(*command):
        done = subprocess.run(
            [sys.executable, *command, *arguments], cwd=folder, capture_output=True, timeout=120
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return outcome("-m", "topi", "run"), outcome()


def assert_as_python(folder, *arguments):
    got, expected = outcomes(folder, *arguments)
    assert got == expected and any(expected)


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(text), "latin-1")
    return path


def report_of(folder, text, *options):
    """What a report says must not hang on a race, which a busy machine can turn either way."""
    start = f"{low_limits.UNRACED_SOURCE}\nfrom topi.__main__ import main\nmain()"
    command = [sys.executable, "-c", start, "run", *options, written(folder / "job.py", text).name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert not done.returncode, done.stderr
    return done.stdout, done.stderr


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_ends_as_it_would(name, tmp_path):
    assert_as_python(tmp_path, written(tmp_path / "job.py", SCRIPTS[name]).name)


@pytest.mark.parametrize("how", ["tools/job.py", "-m tools.job", "-m tools", "tools", "tools.zip"])
def test_a_program_sees_what_it_would(how, tmp_path):
    for name in ("job", "__main__"):
        written(tmp_path / "tools" / f"{name}.py", FACTS)
    with zipfile.ZipFile(tmp_path / "tools.zip", "w") as archive:
        archive.write(tmp_path / "tools" / "__main__.py", "__main__.py")
    assert_as_python(tmp_path, *how.split(), "--report", "-m", "--", "x")


@pytest.mark.parametrize("how", ["-u -m topi", "-um topi", "-u -mtopi", "-umtopi"])
def test_the_interpreter_s_own_flags_stay_in_orig_argv(how, tmp_path):
    written(tmp_path / "job.py", "import sys; print(*sys.orig_argv[1:])")
    command = [sys.executable, *how.split(), "run", "job.py", "topi"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "-u job.py topi\n"


@pytest.mark.parametrize("how", ["missing.py", "-m missing", "-m job"])
def test_a_failure_to_start_has_python_s_own_message(how, tmp_path):
    written(tmp_path / "job.py", "for k in range(3): 1 / k")
    assert_as_python(tmp_path, *how.split())


@pytest.mark.parametrize("method", ["spawn", *["fork"] * hasattr(os, "fork")])
def test_multiprocessing(method, tmp_path):
    assert_as_python(tmp_path, written(tmp_path / "job.py", WORKERS).name, method)


@pytest.mark.parametrize("name", ["statistics", "copy"])
def test_a_file_that_hides_a_standard_module(name, tmp_path):
    written(tmp_path / "own" / f"{name}.py", "print('mine')")
    text = f"total = 0\nfor k in range(900_000): total += k\nprint(total)\nimport {name}"
    assert_as_python(tmp_path, script := str(written(tmp_path / "own" / "job.py", text)))
    (_, _, report), _ = outcomes(tmp_path, "--report", script)
    assert f"hides the standard module `{name}`" in report


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="it needs a mask")
def test_a_blocked_signal_stays_pending(tmp_path):
    text = """
        import os, signal, time
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.1)
        print(signal.sigpending())
    """
    assert_as_python(tmp_path, written(tmp_path / "job.py", text).name)


def test_top_level_code_is_compiled(tmp_path):
    text = """
        import numpy as np
        u, count = np.arange(200_000.0), 0
        def scaled(x): return x * rate + 1
        for step in range(400):
            rate = 1 / (step + 2)
            v = scaled(u)
            u = v * v % 7 - u / 2
        for k in range(3_000_000):
            count += k % 7
        print(count, u.sum())
    """
    output, report = report_of(tmp_path, text, "--full-report")
    assert output == outcomes(tmp_path, "job.py")[1][1]
    assert "job.py:6-8: fused" in report and "job.py:9-10: a loop, compiled" in report


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="it needs a timer")
def test_a_signal_s_handler_sees_the_globals_of_a_compiled_loop(tmp_path):
    text = """
        import signal, numpy as np
        a, n, gaps = np.zeros(1, int), 0, []
        signal.signal(signal.SIGALRM, lambda *_: gaps.append(int(a[0] - n)))
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        while len(gaps) < 40:
            a[0] += 1
            n += 1
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(set(gaps) <= {0, 1})
    """
    output, report = report_of(tmp_path, text, "--report")
    assert output == "True\n" and "a loop, compiled" in report


def test_a_callback_is_adopted_and_still_pickles_and_compiles_as_itself(tmp_path):
    text = """
        import functools, pickle, time, cloudpickle, numpy as np
        def step(u, _):
            return (u * u + 1) / (u + 2) - u / 3
        u, own, deadline = np.ones(100_000), step.__code__, time.time() + 30
        while step.__code__ is own and time.time() < deadline:
            functools.reduce(step, range(100), u)
        print(step.__code__ is own, functools.reduce(step, range(2000), u)[0])
        print(pickle.loads(cloudpickle.dumps(step))(1.0, 0) == step(1.0, 0))
        import numba
        print(numba.njit(step)(1.0, 0) == step(1.0, 0))
    """
    output, report = report_of(tmp_path, text, "--full-report")
    assert output.split()[::2] == ["False", "True"] and output.endswith("True\n")
    assert "job.py:4: fused" in report


def test_an_inexact_function_leaves_other_callers_their_bits(tmp_path):
    text = """
        import functools, time, numpy as np, topi
        class Wave:
            def __init__(self, x):
                self.y = np.sin(x * 3 + 1) * np.exp(x) + 2
        def step(_, x):
            return np.sin(x * 3 + 1) * np.exp(x) + 2
        @topi.jit(exact=False)
        def run(x):
            for _ in range(50):
                Wave(x)
            functools.reduce(step, [x] * 50)
        x, deadline = np.linspace(0, 1, 100_000), time.time() + 60
        expected, own = step(0, x), step.__code__
        while step.__code__ is own and time.time() < deadline:
            run(x)
        run(x)
        results = (y for _ in range(99) for y in (step(0, x), Wave(x).y))
        print(step.__code__ is not own, all((y == expected).all() for y in results))
    """
    script = tmp_path / "job.py"
    script.write_text(textwrap.dedent(text))
    assert finish(start_python(script)) == "True True"


def test_the_report_says_why_a_program_gains_nothing(tmp_path):
    text = """
        import time, json, numpy as np
        a, deadline = np.ones((300, 300)), time.time() + 0.6
        while time.time() < deadline:
            b = a @ a
        while time.time() < deadline + 0.3:
            json.loads(json.dumps([0.5] * 50_000))
    """
    _, report = report_of(tmp_path, text, "--report")
    lines = report.splitlines()
    (at,) = (k for k, line in enumerate(lines) if "job.py:5: as written: linear algebra" in line)
    assert "b = a @ a" in lines[at + 1]
    assert "job.py:7: as written: inside `json." in report and len(lines) <= 24
