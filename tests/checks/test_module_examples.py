"""The SQL that opens each module gives the findings in its comments, or the fix that follows it."""

import ast
import re
from pathlib import Path
from textwrap import dedent

import pytest

import pitlint

ROOT = Path(pitlint.__file__).parent
SHOP = ROOT.parent / "fixtures/shop.toml"
MODULES = [*ROOT.glob("checks/**/*.py"), *ROOT.glob("rewrite/driver/*.py")]


@pytest.mark.parametrize(
    "module",
    sorted(module for module in MODULES if module.stem not in ("__init__", "result")),
    ids=lambda module: f"{module.parent.name}/{module.stem}",
)
def test_the_opening_example_is_true(module):
    text = ast.get_docstring(ast.parse(module.read_text()), clean=False)
    sql, *fixed = map(dedent, re.findall(r"(?m)(?:^    .*\n)+", text))
    if fixed:
        assert [pitlint.fix(text=sql, config=SHOP).text] == fixed
        return
    marks = (re.search(r"-- (\w+ PIT\d+)", line) for line in sql.splitlines())
    expected = [(number, mark[1]) for number, mark in enumerate(marks, 1) if mark]
    found = pitlint.lint(text=sql, config=SHOP).findings
    assert expected
    assert [(one.line, f"{one.severity} {one.code}") for one in found] == expected
