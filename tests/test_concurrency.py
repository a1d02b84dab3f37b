"""Threads, forks, exits and interrupts."""

import _thread
import os
import signal
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from checks import find, finish, run_script, start_python
from rules import CASES

import topi
from topi._runtime import cpus, pool, workers

pytestmark = pytest.mark.thorough

THREAD_SETTINGS = "TOPI_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"
WORK = """
import numpy as np, topi
def work(_=None):
    return int(topi.sum(np.ones(3_000_000, "f4")))
"""

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_eight_threads_from_the_first_compilation(tmp_path):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        def work(k):
            x = np.full(2_000_000, k, "f4")
            return [int(topi.sum(x)) // len(x), int(topi.take(x, np.zeros(len(x), int))[-1])]
        with ThreadPoolExecutor(8) as threads:
            print(list(threads.map(work, range(40))) == [[k, k] for k in range(40)])
    """
    assert run_script(script, TOPI_CACHE_DIR=tmp_path, TOPI_NUM_THREADS=3) == "True"


@pytest.mark.parametrize(
    "method, before",
    [
        pytest.param("fork", "work()", marks=forks),
        ("spawn", "work()"),
        pytest.param("fork", "import torch; torch.ones(9_000_000).sum(); work()", marks=forks),
    ],
)
def test_process_pools(tmp_path, method, before):
    if "torch" in before:
        pytest.importorskip("torch")
    script = tmp_path / "main.py"
    script.write_text(f"""{WORK}
if __name__ == "__main__":
    import multiprocessing
    {before}
    with multiprocessing.get_context({method!r}).Pool(2) as processes:
        print(set(processes.map(work, range(4))))
""")
    assert finish(start_python("-W", "ignore", script, TOPI_NUM_THREADS=3), 200) == "{3000000}"


@forks
def test_fork_while_another_thread_compiles(tmp_path):
    script = """
        import multiprocessing, threading, time, warnings
        from numba.core.compiler_lock import global_compiler_lock as lock
        warnings.simplefilter("ignore")
        holding = threading.Event()
        def compile_slowly():
            with lock:
                holding.set()
                topi.sum(np.ones(3))
        threading.Thread(target=compile_slowly).start()
        holding.wait()
        with multiprocessing.get_context("fork").Pool(1) as child:
            print(child.apply_async(topi.take, ([4, 5], 1)).get(100))
    """
    assert run_script(script, TOPI_CACHE_DIR=tmp_path) == "5"


def test_nested_and_repeated_calls_keep_to_the_thread_limit():
    script = """
        import threading
        rng = np.random.default_rng(0)
        clusters = rng.integers(0, 2**20, 2_000_000) + rng.integers(0, 4, 2_000_000) * 2**60
        for _ in range(3):
            assert (topi.unique(clusters).values == np.unique(clusters)).all()
        print(threading.active_count())
    """
    assert run_script(script, TOPI_NUM_THREADS=4) == "4"


@pytest.mark.parametrize("before", ["", "work()"])
def test_a_call_from_atexit(before):
    script = f"{WORK}\nimport atexit\natexit.register(lambda: print(work()))\n{before}"
    assert run_script(script, TOPI_NUM_THREADS=3) == "3000000"


def test_an_import_after_the_main_thread_has_ended():
    script = """import numba, threading
def late():
    threading.main_thread().join()
    import topi
    print(int(topi.sum([1.0] * 3_000_000)))
threading.Thread(target=late).start()"""
    assert finish(start_python("-c", script, TOPI_NUM_THREADS=3)) == "3000000"


def test_the_same_bits_on_any_number_of_threads():
    noise = np.random.default_rng(0).standard_normal((1500, 3001), "f4")
    sums = [
        ("", "sum", lambda x=x, k=k: (x, k))
        for x in (noise, noise.astype("f8"))
        for k in (None, 0, 1)
    ]
    for _, name, make in [*CASES, *sums]:
        arguments, results = make(), set()
        for threads in (1, 2, 3, 7, 16):
            topi.set_num_threads(threads)
            result = find(topi, name)(*arguments)
            results.add(
                b"".join(x.tobytes() for x in (result if isinstance(result, tuple) else [result]))
            )
        assert len(results) == 1, name


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, ZeroDivisionError])
def test_no_thread_writes_after_a_failed_call(trouble):
    main, running, started = threading.get_ident(), set(), threading.Barrier(3, timeout=60)

    def task(k):
        running.add(k)
        try:
            started.wait()
            if threading.get_ident() != main:
                time.sleep(0.05)
                if k == max(running) and trouble is ZeroDivisionError:
                    raise trouble
                if k == max(running):
                    _thread.interrupt_main()  # While the caller waits for the rest.
                time.sleep(0.2)
        finally:
            running.remove(k)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(trouble):
        pool.run_tasks(task, [(0,), (1,), (2,)], 3)
    signal.signal(signal.SIGINT, handler)
    assert not running
    assert topi.sum(np.ones(3_000_000, "f4")) == 3_000_000


@pytest.mark.parametrize(
    "name, call",
    [
        ("SIGINT", "topi.sum(np.ones(3))"),
        ("SIGINT", "topi.broadcast_reduce(lambda a: a + 1, [2.0])"),
        ("SIGTERM", "topi.take(topi.add(np.ones(1 << 18), np.full(1 << 18, 2.0)), 0)"),
    ],
)
def test_a_signal_during_compilation_leaves_the_compiler_usable(tmp_path, name, call):
    script = f"""
        import signal
        from numba.core.typing.templates import BaseRegistryLoader as Loader
        signal.signal(signal.{name}, signal.default_int_handler)
        register = Loader.new_registrations
        def interrupted(*arguments):  # Numba hands out each of these only once.
            for item in register(*arguments):
                if "BufferType" in repr(item):
                    signal.raise_signal(signal.{name})
                yield item
        Loader.new_registrations = interrupted
        try:
            {call}
        except KeyboardInterrupt:
            print(end="interrupted ")
        Loader.new_registrations = register
        print({call}, signal.getsignal(signal.{name}) is signal.default_int_handler)
    """
    assert run_script(script, TOPI_CACHE_DIR=tmp_path) == "interrupted 3.0 True"


@pytest.mark.skipif(os.name != "posix", reason="needs sigaction")
def test_compiling_leaves_another_librarys_handler(tmp_path):
    """Like Polars, faulthandler puts a C handler in front of Python's."""
    script = """
        import faulthandler, signal, sys
        signal.signal(signal.SIGINT, lambda *_: print("Python's handler"))
        faulthandler.register(signal.SIGINT, sys.stdout, chain=True)
        topi.sum(np.ones(3))
        signal.raise_signal(signal.SIGINT)
    """
    output = run_script(script, TOPI_CACHE_DIR=tmp_path)
    assert "most recent call first" in output and output.endswith("Python's handler")


def test_an_interrupt_while_the_pool_grows_is_raised():
    script = """
        import signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.ones(3_000_000, "f4")
        topi.set_num_threads(1)
        topi.sum(x)
        def interrupt_in(name):
            def watch(frame, event, _):
                if event == "call" and frame.f_code.co_name == name and not sent:
                    sent.append(name)
                    signal.raise_signal(signal.SIGINT)
            sys.setprofile(watch)
        for threads, name in [(2, "lasting_words"), (3, "hire")]:
            sent = []
            topi.set_num_threads(threads)
            try:
                interrupt_in(name), topi.sum(x)
            except KeyboardInterrupt:
                print(end="raised ")
            sys.setprofile(None)
        print(int(topi.sum(x)))
    """
    assert run_script(script, TOPI_NUM_THREADS=4) == "raised raised 3000000"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_follows_cpu_affinity():
    script = """
        import os
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        print(topi.get_num_threads())
    """
    assert run_script(script, **dict.fromkeys(THREAD_SETTINGS)) == "1"


@pytest.mark.parametrize(
    "settings, expected",
    [(("5", "6", "7"), 5), (("", "6", "7"), 6), (("", "", "7,2"), 7), (("", "0", "many"), 99)],
)
def test_the_default_follows_the_first_setting(settings, expected, monkeypatch):
    for pair in zip(THREAD_SETTINGS, settings, strict=True):
        monkeypatch.setenv(*pair)
    monkeypatch.setattr(pool, "_threads", None), monkeypatch.setattr(pool, "cpus", lambda: 99)
    assert topi.get_num_threads() == expected


@pytest.mark.parametrize(
    "groups, settings, expected",
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/box", {"pod/box/cpu.max": "900 100", "pod/cpu.max": "300 100"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        (
            "5:memory:/x\n4:cpu,cpuacct:/docker/1f",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400", "cpu,cpuacct/cpu.cfs_period_us": "100"},
            4,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_the_default_is_within_a_quota(groups, settings, expected, tmp_path, monkeypatch):
    for name, text in {"groups": groups, **settings}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cpus, "GROUP_LIST", tmp_path / "groups")
    monkeypatch.setattr(cpus, "GROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert cpus.cpus() == expected


def test_first_calls_leave_the_warning_filters_alone(tmp_path):
    (tmp_path / "program.py").write_text(r"""
import numpy as np
def pattern(a): return a * len("\d") + len(b"\d") + len(r"\d\\")
def sloppy(a, k=1): return a * 2 + (k is not 1.5)
def product(a): return np.sort(a, 0) + 1
""")
    script = f"""
        import sys, warnings; sys.path.insert(0, {str(tmp_path)!r})
        from concurrent.futures import ThreadPoolExecutor
        import low_limits
        for limit in low_limits.EAGER:
            setattr(*limit)
        with warnings.catch_warnings(record=True):
            from program import pattern, product, sloppy
        class Watched(warnings.catch_warnings):
            def __enter__(self):
                assert not sys._getframe(1).f_globals["__name__"].startswith("topi")
                return super().__enter__()
        warnings.simplefilter("error", SyntaxWarning)
        warnings.filterwarnings("error", "invalid escape|.*runs as written")
        warnings.catch_warnings, before = Watched, list(warnings.filters)
        functions = [topi.jit(pattern), topi.jit(sloppy), topi.fuse(product)]
        with ThreadPoolExecutor(6) as threads:
            sums = threads.map(lambda k: functions[k % 3](np.ones(k + 1))[0], range(12))
        print(*sorted(set(sums)), warnings.filters == before)
        print(*("as written, since" in each.report(full=True) for each in functions[:2]))
    """
    assert run_script(script).split() == "2.0 3.0 8.0 True False True".split()


@pytest.mark.parametrize(
    "imports", ["topi, threadpoolctl", "threadpoolctl, topi", "numpy, threadpoolctl, topi"]
)
def test_threadpoolctl(imports):
    script = f"""import {imports}
with threadpoolctl.threadpool_limits(1):
    print(topi.get_num_threads())
print(topi.get_num_threads())"""
    assert finish(start_python("-c", script, TOPI_NUM_THREADS=5)) == "1\n5"


@pytest.mark.parametrize("setting", ["many", "0", "-2", "1.5"])
def test_a_bad_thread_setting_is_named(monkeypatch, setting):
    monkeypatch.setenv("TOPI_NUM_THREADS", setting)
    monkeypatch.setattr(pool, "_threads", None)
    with pytest.raises(ValueError, match=f"TOPI_NUM_THREADS is '{setting}'"):
        topi.sum(np.ones(3_000_000, "f4"))
    with pytest.raises(ValueError, match="from 1 to"):
        topi.set_num_threads(0)


@forks
def test_helpers_linger_after_short_calls_and_then_sleep():
    script = """
        import ctypes, os, time
        from topi._runtime import workers
        workers.cpus, x = lambda: 2, np.ones(1_100_000, "f4")
        for _ in range(5):
            assert topi.sum(x) == len(x)
        seat = int(workers.descriptor[workers.JobDescriptor.SEATS])
        while not ctypes.c_int64.from_address(seat + 8 * workers.Seat.IS_ASLEEP).value:
            time.sleep(0.001)  # No job follows, so the spin must end by itself.
        print(topi.sum(x) == len(x))
        if not (child := os.fork()):
            os._exit(int(topi.sum(x) != len(x)))
        print(os.waitpid(child, 0)[1])
    """
    assert run_script(script, TOPI_NUM_THREADS=2, PYTHONWARNINGS="ignore").split() == ["True", "0"]


@forks
def test_awake_helpers_take_shares_from_several_callers_and_after_a_fork():
    script = """
        import os
        from concurrent.futures import ThreadPoolExecutor
        from topi._runtime import workers
        workers.cpus = lambda: 3
        rng = np.random.default_rng(0)
        x, weights = rng.random((2, 32, 60, 60), "f4"), rng.random((32, 1, 3, 3), "f4")
        table, rows = rng.random((5000, 64)), rng.integers(0, 5000, 40_000)
        calls = [
            lambda: topi.nn.conv(x, weights, 1, 1, 1, 32),  # Each thread has scratch of its own.
            lambda: topi.take(table, rows, 0),
            lambda fused=topi.fuse(lambda x: np.exp(x).sum(1)): fused(table),
            lambda: topi.argsort(table.ravel()),  # Its tasks are Python's.
        ]
        expected = [call() for call in calls]

        def agrees(k):
            return np.array_equal(calls[k % 4](), expected[k % 4])

        print(all(ThreadPoolExecutor(3).map(agrees, range(300))))
        print(workers.descriptor[workers.JobDescriptor.JOBS] > 0)
        rows[-1] = 5000
        try:
            calls[1]()
        except IndexError:
            print("refused")
        if not (child := os.fork()):
            os._exit(not agrees(0))
        print(os.waitpid(child, 0)[1])
    """
    settings = {"TOPI_NUM_THREADS": 3, "PYTHONWARNINGS": "ignore", "NUMBA_BOUNDSCHECK": 0}
    assert run_script(script, **settings).split() == ["True", "True", "refused", "0"]


def test_a_helper_that_has_not_begun_holds_no_array():
    topi.set_num_threads(2)
    gate, keys = threading.Event(), np.random.default_rng(0).integers(0, 100_000, 300_000)
    workers.start([gate.wait])
    try:
        results = [topi.argsort(keys), topi.sort(keys * 1.0)]
        left = list(map(weakref.ref, results))
        del results
        assert [each() is None for each in left] == [True, True]
    finally:
        gate.set()


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="only it collects as it makes a frame")
def test_a_thread_may_leave_its_frames_at_any_collection_while_its_stack_is_read():
    script = """
        import gc, threading
        from topi._runtime.stacks import other_stacks
        def down(n):
            return down(n - 1) if n else (has_arrived.set(), may_leave.wait())
        def wider(n, a=1, b=2, c=3, d=4, e=5):
            return wider(n - 1) if n else (has_left.set(), may_end.wait())
        def at_collection(phase, _):
            is_reader = threading.current_thread() is threading.main_thread()
            if is_reader and phase == "start" and next(countdown, None) == 0:
                may_leave.set(), has_left.wait()
        names, countdown = set(), iter(())
        gc.callbacks.append(at_collection), gc.set_threshold(1)
        for k in range(40):
            has_arrived, may_leave, has_left, may_end = (threading.Event() for _ in range(4))
            (thread := threading.Thread(target=lambda: (down(30), wider(30)))).start()
            has_arrived.wait()
            countdown = iter(range(k, -1, -1))
            stack, countdown = other_stacks()[thread.ident], iter(())
            names.add(stack[-1].f_code.co_name)
            may_leave.set(), may_end.set(), thread.join()
        gc.disable(), other_stacks()
        print(names, gc.isenabled())
    """
    assert run_script(script) == "{'_bootstrap'} False"
