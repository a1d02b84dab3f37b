"""The examples, and the code in the README and docs."""

import doctest
import re

import numpy as np
import pytest
from checks import ROOT, finish, start_python

from topi._runtime import dispatch

EXAMPLES = sorted(
    {p.stem for p in (ROOT / "examples").glob("*.py")} - {"beside_numpy", "classify", "next_word"}
)


@pytest.mark.thorough
@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    assert "Same answer." in finish(start_python(f"examples/{name}.py"))


def test_demo(tmp_path):
    text = tmp_path / "text.txt"
    text.write_bytes("\ufeffThe café, the cafe\u0301\r\nand the dog".encode())
    assert "the -> café         2 of 3" in finish(
        start_python("examples/next_word.py", text, PYTHONUTF8=1)
    )
    plain = start_python("examples/next_word.py", text, PYTHONIOENCODING="ascii")
    assert r"the -> caf\xe9" in finish(plain)
    text.write_bytes("the café".encode("utf-16"))
    with pytest.raises(AssertionError, match="Cannot read .* as UTF-8"):
        finish(start_python("examples/next_word.py", text))


PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if ">>>" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_page(page, unraced):
    source = page.read_text("utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(
        source, {"__name__": "page"}, page.name, str(page), 0
    )
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert outcome.attempted and not outcome.failed


def test_the_recipe_for_expand_dims():
    text = (ROOT / "docs" / "operators.md").read_text("utf-8")
    (recipe,) = re.findall(r"\| `(expand_dims\(a, tuple[^`]*)`", text)
    for axis, shape in {0: (1, 1, 2, 3), -1: (2, 3, 1, 1), -2: (2, 1, 1, 3)}.items():
        assert eval(recipe, {**vars(np), "a": np.ones((2, 3)), "axis": axis, "n": 2}).shape == shape


def test_the_architecture_names_every_rule_and_only_files_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for family, rules in dispatch.TABLE.items():
        (listed,) = re.findall(rf"^\| {family} \|([^|]*)", text, re.MULTILINE)
        assert re.findall(r"`(\w+)`", listed) == [rule.name.partition(".")[2] for rule in rules]
    for path in re.findall(r"`(?!build/)(\w+/[\w/.]*)`", text):  # A clone has built nothing.
        assert any((ROOT / at / path).exists() for at in ("", "topi", "topi/_compiler")), path


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], (
                    anchor
                )
