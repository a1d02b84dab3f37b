"""The compile cache, and the command line."""

import os
import shutil
import time
from pathlib import Path

import pytest
from checks import finish, run_script, start_python

import topi

pytestmark = pytest.mark.thorough

CALLS = "print(topi.scatter_add([1.0], [0], 2), topi.scatter([1.0], [0], 2))"
ANSWER = "[3.] [2.]"
NO_COMPILER = "topi._runtime.pipeline.compile_finished = None\n"


def files(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_processes_fill_it_at_once_and_a_later_run_only_reads(tmp_path):
    script = f"import topi; {CALLS}"
    processes = [start_python("-c", script, TOPI_CACHE_DIR=tmp_path) for _ in range(4)]
    assert [finish(process) for process in processes] == [ANSWER] * 4
    stored = files(tmp_path)
    assert len(stored) == 2
    assert run_script(NO_COMPILER + CALLS, TOPI_CACHE_DIR=tmp_path) == ANSWER
    assert files(tmp_path) == stored


def test_damaged_files_are_replaced(tmp_path):
    run_script(CALLS, TOPI_CACHE_DIR=tmp_path)
    for damage in (lambda a, b: (b"", b[: len(b) // 2]), lambda a, b: (b, a)):
        stored = files(tmp_path)
        for path, content in zip(stored, damage(*(v[1] for v in stored.values())), strict=True):
            path.write_bytes(content)
        assert run_script(CALLS, TOPI_CACHE_DIR=tmp_path) == ANSWER
        assert run_script(NO_COMPILER + CALLS, TOPI_CACHE_DIR=tmp_path) == ANSWER


def test_a_full_disk(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run_script(limit + CALLS, TOPI_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1) == ANSWER
    assert not files(tmp_path)


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(topi.__file__).parent, tmp_path / "site" / "topi", ignore=ignore)


def test_a_read_only_package_and_home(tmp_path, package):
    home = tmp_path / "home"
    home.touch()  # Not even root can make a folder inside a file.
    before = files(package)
    nowhere = {"HOME": home, "XDG_CACHE_HOME": home, "TOPI_CACHE_DIR": "", "NUMBA_CACHE_DIR": ""}
    assert run_script(CALLS, cwd=package.parent, PYTHONDONTWRITEBYTECODE=1, **nowhere) == ANSWER
    assert files(package) == before


def test_an_edited_helper_never_runs_old_code(tmp_path, package):
    options = {"cwd": package.parent, "TOPI_CACHE_DIR": tmp_path / "cache"}
    assert run_script(CALLS, **options) == ANSWER
    helper = package / "_lang" / "maths" / "scalars.py"
    stamp = helper.stat()
    helper.write_text(helper.read_text().replace("        return b\n", "        return a\n"))
    os.utime(helper, ns=(stamp.st_atime_ns, stamp.st_mtime_ns + 10**9))
    assert run_script(CALLS, **options) == "[3.] [1.]"


def test_an_edited_constant_never_runs_old_code(tmp_path, package):
    options = {"cwd": package.parent, "TOPI_CACHE_DIR": tmp_path / "cache"}
    script, constants = "print(topi._runtime.cache.folder())", package / "_args" / "folding.py"
    before = run_script(script, **options)
    constants.write_text(constants.read_text().replace("SIZE = 1024", "SIZE = 1025"))
    assert run_script(script, **options) != before


def test_an_edited_plan_or_face_compiles_nothing(tmp_path, package):
    options = {"cwd": package.parent, "TOPI_CACHE_DIR": tmp_path / "cache"}
    assert run_script(CALLS, **options) == ANSWER
    for name in ("dask/_reduce.py", "_ops/scatter/rules.py", "_runtime/pool.py"):
        (package / name).write_text((package / name).read_text() + "# An edit.\n")
    assert run_script(NO_COMPILER + CALLS, **options) == ANSWER


def test_a_second_process_compiles_only_the_users_own_code(tmp_path):
    script = (
        "import numba; print(numba.njit(lambda x: topi.sum(topi.unique(x).values))(np.ones(3)))"
    )
    assert run_script(script, TOPI_CACHE_DIR=tmp_path) == "1.0"
    assert run_script(NO_COMPILER + script, TOPI_CACHE_DIR=tmp_path) == "1.0"


def test_an_upgrade_under_a_running_process_gets_none_of_its_code(tmp_path, package):
    options = {"cwd": package.parent, "TOPI_CACHE_DIR": tmp_path / "cache"}
    upgrade = r"""
import pathlib
helper = pathlib.Path("topi/_lang/maths/scalars.py")
helper.write_text(helper.read_text().replace("        return b\n", "        return (a)\n"))
"""
    assert run_script(upgrade + CALLS, **options) == ANSWER
    assert run_script(CALLS, **options) == "[3.] [1.]"


def test_a_zipped_package_stays_off_the_disk(tmp_path, package):
    archive = shutil.make_archive(tmp_path / "topi", "zip", package.parent)
    script = f"{CALLS}; print('.zip' in topi.__file__)"
    options = {"cwd": tmp_path, "PYTHONPATH": archive, "TOPI_CACHE_DIR": tmp_path / "cache"}
    assert run_script(script, **options) == f"{ANSWER}\nTrue"
    assert not files(tmp_path / "cache")


def test_a_users_cached_function(tmp_path):
    script = tmp_path / "user.py"
    script.write_text("""
import numba, topi.numpy as np
@numba.njit(cache=True)
def count(ids):
    counts = np.zeros(3)
    np.add.at(counts, ids, 1.0)
    return np.add(counts, np.sum(ids))
print(count(np.array([2, 2, 0])), count(np.zeros(20_000, int))[0], len(count.stats.cache_hits))
""")
    assert [finish(start_python(script)) for _ in range(2)] == [
        f"[5. 4. 6.] 20000.0 {k}" for k in (0, 1)
    ]


def test_a_users_cached_function_follows_a_change_in_topi(tmp_path, package):
    script = package.parent / "user.py"
    script.write_text("""
import numba, numpy as np
from topi.kernels import scatter_into
@numba.njit(cache=True)
def put(x, k):
    scatter_into(x, np.array([k]), np.array([2.0]))
@numba.njit(cache=True, parallel=True)
def outer(k):
    x = np.ones((2, 1))
    for row in numba.prange(2):
        put(x[row], k * row)
    return x.sum()
print(outer(0), len(outer.stats.cache_hits))
try:
    outer(1)
except IndexError:
    print("raised")
""")

    def run():
        return finish(start_python(script, TOPI_CACHE_DIR=tmp_path / "cache")).split()

    assert [run(), run()] == [["4.0", "0", "raised"], ["4.0", "1", "raised"]]
    helper = package / "_lang" / "maths" / "scalars.py"
    helper.write_text(helper.read_text().replace("        return b\n", "        return (a)\n"))
    assert run() == ["2.0", "0", "raised"]


def stored_build(root, number, idle_days, size=10):
    path = root / f"{number:016x}" / f"kernel_{number:020x}"
    path.parent.mkdir()
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - idle_days * 86400,) * 2)
    return path


def test_the_builds_that_have_gone_unused_longest_are_dropped(tmp_path):
    builds = [stored_build(tmp_path, k, idle_days=k) for k in range(1, 21)]
    (notes := builds[-1].parent / "notes.txt").touch()
    (tmp_path / "mine").mkdir(), (mine := tmp_path / "mine" / builds[0].name).touch()
    assert run_script(CALLS, TOPI_CACHE_DIR=tmp_path) == ANSWER
    assert [path.exists() for path in builds] == [True] * 11 + [False] * 9
    assert not builds[11].parent.exists() and notes.exists() and mine.exists()


def test_the_cache_is_bounded_by_size_and_a_load_counts_as_a_use(tmp_path):
    first, second = "topi.scatter_add([1.0], [0], 2)", "topi.scatter([1.0], [0], 2)"
    run_script(f"{first}; {second}", TOPI_CACHE_DIR=tmp_path)
    for path in (kernels := list(files(tmp_path))):
        os.utime(path, (time.time() - 9 * 86400,) * 2)
    run_script(first, TOPI_CACHE_DIR=tmp_path)
    large = [stored_build(tmp_path, k, k, 200 << 20) for k in (1, 2, 3)]
    stale = stored_build(tmp_path, 4, 31)
    run_script("topi.take([1.0], [0])", TOPI_CACHE_DIR=tmp_path)
    assert [path.exists() for path in (*large, stale)] == [True, True, False, False]
    assert sum(path.exists() for path in kernels) == 1
    run_script(NO_COMPILER + first, TOPI_CACHE_DIR=tmp_path)


def test_info(tmp_path):
    output = finish(start_python("-m", "topi", "info", TOPI_CACHE_DIR=tmp_path, TOPI_NUM_THREADS=5))
    facts = dict(line.split(None, 1) for line in output.splitlines())
    assert (facts["topi"], facts["threads"]) == (topi.__version__, "5")
    assert facts["cache"].startswith(str(tmp_path)) and {"numpy", "numba", "features"} <= set(facts)


@pytest.mark.slow
def test_warm(tmp_path):
    output = finish(
        start_python("-m", "topi", "warm", "--dtype", "float64", TOPI_CACHE_DIR=tmp_path)
    )
    assert output.startswith("[1/") and "kernels in" in output
    script = (
        "x = np.ones(99); print(topi.sum(topi.scatter_add(x, np.arange(99), x)), topi.unique(x)[0])"
    )
    assert run_script(NO_COMPILER + script, TOPI_CACHE_DIR=tmp_path) == "198.0 [1.]"
