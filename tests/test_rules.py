"""Every dispatch rule against the reference, and every kernel through a rule."""

import ast
import itertools
from pathlib import Path

import pytest
from checks import agrees, find, picks, sample
from numba.types import BaseTuple
from rules import CASES, IDS, rounding_of

import topi
from topi._lang.glue.words import flat
from topi._runtime import compiler, dispatch, pool, target
from topi._runtime.calls import planner

PACKAGE = Path(topi.__file__).parent


@pytest.mark.parametrize("rule, name, make", CASES, ids=IDS)
def test_rule(rule, name, make):
    agrees(name, *make(), kernel=rule, rtol=rounding_of(name))


def test_every_rule_has_a_case():
    rules = {rule.name for family in dispatch.TABLE.values() for rule in family}
    assert {case[0] for case in CASES} == rules


def test_no_route_is_named_by_hand():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Route":
                assert not isinstance(node.args[0], ast.Constant), (path, node.lineno)


def test_the_cases_run_every_kernel(monkeypatch):
    def is_factory(node):
        return "kernel" in map(ast.unparse, getattr(node, "decorator_list", []))

    trees = [ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")]
    factories = {f.name for tree in trees for f in ast.walk(tree) if is_factory(f)}
    ran = set()

    def noted(kernel):
        ran.add(kernel._factory.__name__)
        narrow = [
            getattr(x, "bitwidth", 64) < 64 or str(x) == "bool"
            for x in flat(kernel.signature, BaseTuple)
        ]
        assert not any(map(all, itertools.pairwise(narrow))), "Apple's ARM would pack them"
        return kernel.compile().entry_point

    def kept(kernel, call):
        vars(kernel)["call"] = call  # Kernels outlive this test.

    monkeypatch.setattr(compiler.Kernel, "call", property(noted, kept), raising=False)
    monkeypatch.setattr("topi._ops.order.words.has_slow_sort", lambda: True)
    for _, name, make in CASES:
        function, args = find(topi, name), make()
        # A repeated call would reach its kernel by the address.
        planner(function)(*args)[1]() if hasattr(function, "_plan") else function(*args)
    assert len(factories) > 50 and not factories - ran


def test_a_plan_follows_the_number_of_threads():
    arguments = sample(99_999), picks(99_999, 600_001), sample(600_001)
    for threads, rule in [(2, "scatter.points"), (16, "scatter.buckets"), (3, "scatter.points")]:
        topi.set_num_threads(threads)
        agrees("scatter_add", *arguments, kernel=rule)
        pool.serially(agrees, "scatter_add", *arguments)


def test_a_cpu_with_narrow_vectors_writes_past_the_cache_only_if_it_skips_elements(monkeypatch):
    monkeypatch.setattr("topi._ops.copy.vector_bytes", lambda: 32)
    data = sample((2903, 2909), "f4")  # No other test has planned this shape.
    agrees("strided_slice", data, [1, 1], [], kernel="copy.blocks")
    agrees("strided_slice", data, [], [], [1, 2], kernel="copy.uncached")


@pytest.mark.parametrize(
    "sizes, expected",
    [((), (1024, 32768)), (("512K", "16384K"), (512, 16384)), (("256K", "266240K"), (512, 32768))],
)
def test_the_caches_are_read_from_the_machine(sizes, expected, tmp_path, monkeypatch):
    for level, size in enumerate(sizes, 2):
        (folder := tmp_path / f"index{level}").mkdir()
        (folder / "level").write_text(f"{level}\n")
        (folder / "size").write_text(f"{size}\n")
    monkeypatch.setattr(target, "CACHE_FOLDER", tmp_path)
    assert tuple(target.cache_bytes.__wrapped__(level) // 1024 for level in (2, 3)) == expected
